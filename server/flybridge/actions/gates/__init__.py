"""Agents can write in the project, so an edit there that lifts a check, a review or a budget waits for the person."""
