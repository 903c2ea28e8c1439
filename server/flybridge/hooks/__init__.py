"""The `flybridge-hook` program, which a host runs around each step of an agent."""
