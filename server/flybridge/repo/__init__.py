"""The project's own files: git snapshots, diffs, worktrees, excerpts and commands."""
