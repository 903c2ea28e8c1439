"""Erasing from all that is stored of a board, which is the one time that its past is rewritten."""
