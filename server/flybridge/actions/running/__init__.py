"""What the board knows of the agents that Flybridge starts. Nothing here starts a process."""
