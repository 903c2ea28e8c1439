"""Deciding whether a task is done: its checks, its verdicts and its merge."""
