"""What the team is to remember: standing rules and decisions."""
