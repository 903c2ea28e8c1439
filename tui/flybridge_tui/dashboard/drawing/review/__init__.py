"""The lines of the Diff panel: the list of files, and the rows of each."""
