"""The terminal around the dashboard: whether the person is looking at it, notifications, their editor, and tmux."""
