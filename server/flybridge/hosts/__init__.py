"""Agent hosts: the hook entry point and the set-up, one module per host."""
