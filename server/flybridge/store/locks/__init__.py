"""Locks on files, which the system frees when their process dies."""
