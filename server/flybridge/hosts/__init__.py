"""Agent hosts. Each is a package that turns its host's settings, payloads and transcripts into our own types."""
