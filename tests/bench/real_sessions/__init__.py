"""Measuring Flybridge on transcripts of real sessions, which are kept outside the project."""
