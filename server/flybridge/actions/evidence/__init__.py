"""What shows that a task is done: its diff, its checks, its review and its merge."""
