"""Keeping a board sound: background work, repair, sharing and erasure."""
