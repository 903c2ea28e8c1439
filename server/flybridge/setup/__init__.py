"""`flybridge init`: putting Flybridge into hosts' settings, checking that it works, and taking it out again."""
