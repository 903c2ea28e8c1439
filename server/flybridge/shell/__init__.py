"""Reading a shell command without running it: which files it writes, from which, and when that cannot be told."""
