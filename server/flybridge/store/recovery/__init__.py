"""Backups, and making a whole board again from them or from what is left."""
