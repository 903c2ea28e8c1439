"""Adding other tools' tasks to a board."""
