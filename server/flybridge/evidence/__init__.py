"""Evidence for a piece of work: whether its tests hold, and what in its lines and words needs a look."""
