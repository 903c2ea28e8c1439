"""Giving the person's message to an idle session through its host's own input, so that it counts as theirs."""
