"""Work that no agent declared: what hooks and transcripts show of it."""
