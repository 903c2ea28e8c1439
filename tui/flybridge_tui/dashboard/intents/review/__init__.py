"""The keys of the Diff panel: marking as seen, commenting, dropping, committing and searching."""
