"""The form that adds or edits a task."""
