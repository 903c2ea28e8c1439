"""What changes the person's repository: worktrees, branches, commits and merges."""
