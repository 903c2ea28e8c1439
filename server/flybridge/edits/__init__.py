"""What a tool call says that it will do to a file. These are pure rules, and light enough for hooks."""
