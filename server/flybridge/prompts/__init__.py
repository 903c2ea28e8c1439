"""A host's permission prompts and questions: their way to a dashboard, and the answer's way back."""
