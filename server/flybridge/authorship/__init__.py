"""Who changed each line: agents' tool calls, the versions of files, and how sure each author is. It needs no board."""
