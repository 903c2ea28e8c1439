"""Taking one task's or one agent's lines out of the working tree, and putting them back."""
