"""`flybridge forget`: erasing a task's text and patches, or one string, from all that is stored."""
