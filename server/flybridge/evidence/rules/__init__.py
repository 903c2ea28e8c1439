"""The rules of evidence, as pure functions over records. They need no board and no disk."""
