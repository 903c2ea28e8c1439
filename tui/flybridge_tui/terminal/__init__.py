"""The terminal around the dashboard: whether the person looks at it, how to call them, and tmux."""
