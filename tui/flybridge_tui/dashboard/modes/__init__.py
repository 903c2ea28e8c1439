"""What the dashboard can show: one project in five panels, or every project at a glance."""
