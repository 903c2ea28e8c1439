"""Working out the diff of a task, of an agent or of the whole working tree."""
