"""Finding the test runs in a transcript, and how each ended."""
