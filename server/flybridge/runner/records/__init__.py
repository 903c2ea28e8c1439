"""What the board records of the agents that Flybridge starts. Nothing here starts a process."""
