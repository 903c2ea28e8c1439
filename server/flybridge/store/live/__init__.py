"""Files through which hooks and servers say what is happening now, without the board's lock."""
