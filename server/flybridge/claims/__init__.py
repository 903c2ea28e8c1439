"""Taking a task: choosing it, claiming it, and giving it a place to work."""
