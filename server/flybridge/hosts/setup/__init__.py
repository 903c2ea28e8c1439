"""`flybridge init`: putting Flybridge into hosts' settings, and taking it out again."""
