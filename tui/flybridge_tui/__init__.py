"""The person's side of Flybridge: the dashboard and the `flybridge` command."""
