"""Tasks and workflows: planning, claiming, finishing and removing them."""
