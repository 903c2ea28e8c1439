"""Merging or discarding the worktree of an isolated task."""
