"""One reader for each host, in a module with the host's name."""
