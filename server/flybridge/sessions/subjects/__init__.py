"""The line that tells what a turn is about, from its prompt and from what came before it. These are pure rules."""
