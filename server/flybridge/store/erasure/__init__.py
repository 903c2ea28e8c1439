"""Erasing texts, names and tasks from everything that a board stores. Only an erasure rewrites earlier commits."""
