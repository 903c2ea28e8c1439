"""The person's review of a diff, line by line: what they have seen, their comments, and who gets those."""
