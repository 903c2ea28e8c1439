"""The log, which is the board's truth: in its folder, or in PostgreSQL with a mirror there."""
