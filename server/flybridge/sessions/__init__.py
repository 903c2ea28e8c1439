"""What hooks and transcripts show of an agent's session: its turns, its undeclared work and its cost."""
