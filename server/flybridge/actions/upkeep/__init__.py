"""Keeping a board sound: background work, hand edits, repair and sharing."""
