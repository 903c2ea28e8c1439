"""Flybridge: a shared task board for coding agents."""
