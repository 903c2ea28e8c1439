"""Planning, editing and removing tasks and workflows."""
