"""How often the guard asks, against what git really loses. `python -m tests.bench.discards` runs it."""
