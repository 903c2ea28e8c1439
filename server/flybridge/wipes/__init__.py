"""Wipes: calls that have removed whole uncommitted changes of others. Noticing them, and bringing the changes back."""
