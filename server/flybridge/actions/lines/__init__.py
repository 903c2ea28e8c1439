"""Who wrote each line, and committing or undoing the lines of one task."""
