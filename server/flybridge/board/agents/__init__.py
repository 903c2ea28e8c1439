"""Agents: joining, leaving, waiting for the person, and being paused or stopped."""
