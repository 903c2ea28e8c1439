"""The commands that plan, start, steer and judge work."""
