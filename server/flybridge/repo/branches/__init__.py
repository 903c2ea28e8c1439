"""The code that changes the person's repository: worktrees, branches, commits and merges."""
