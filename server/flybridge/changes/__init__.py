"""The code that a task or an agent changed: showing it as a diff, committing it and undoing it."""
