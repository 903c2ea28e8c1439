"""The SQLite index, which is made from the log and answers every read."""
