"""An agent's steps and the lines that they changed: why a line is here, and rewinding."""
