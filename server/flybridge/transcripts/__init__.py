"""The hosts' own transcripts, read where they lie. These are internal formats, so nothing in them is trusted."""
