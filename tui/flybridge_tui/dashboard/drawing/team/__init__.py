"""Agents: their tree, their lanes, their steps and their messages."""
