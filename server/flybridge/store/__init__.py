"""The board folder: its log, its index, its JSON files, and the files that live beside it."""
