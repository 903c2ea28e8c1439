"""Committing some lines of the working tree, and no others."""
