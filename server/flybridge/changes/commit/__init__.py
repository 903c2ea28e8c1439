"""Committing one task's or one agent's lines."""
