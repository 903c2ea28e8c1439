"""Agents that wait for the person in their hosts, and answering them from the dashboard."""
