"""Reading agents' transcripts for their steps, tokens, cost and test runs."""
