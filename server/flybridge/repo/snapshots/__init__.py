"""Snapshots and comparisons of files, whose git objects stay inside the board."""
