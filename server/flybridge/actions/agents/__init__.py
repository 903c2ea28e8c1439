"""Agents: joining, leaving, their budgets and permissions, and the person's controls."""
