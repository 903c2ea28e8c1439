"""Starts agent hosts on tasks and supervises them. Only the person's commands and dashboard keys call this package."""
