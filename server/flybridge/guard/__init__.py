"""Working out, before a shell command runs, whose uncommitted lines it would discard or commit."""
