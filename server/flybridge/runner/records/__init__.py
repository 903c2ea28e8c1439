"""The board's records of the agents that Flybridge starts. Nothing in this package starts a process."""
