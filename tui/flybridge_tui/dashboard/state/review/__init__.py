"""A diff as the person reviews it: its files, their rows, and how far the review has come."""
