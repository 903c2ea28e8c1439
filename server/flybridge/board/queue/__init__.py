"""The queue of everything that needs the person."""
