"""Reads a Markdown plan as a graph of tasks. Start at `plan_reader`, which calls the other modules in turn."""
