"""The commands that set a board up, mend it and move its data."""
