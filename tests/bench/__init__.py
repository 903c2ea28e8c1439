"""The benchmarks: `python -m tests.bench --help`. They read /proc and use a pseudo-terminal, so they need Linux."""
