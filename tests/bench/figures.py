"""Timing, and the rows of the table."""

import statistics
import time
from typing import NamedTuple


class Row(NamedTuple):
    measure: str
    figure: str
    against: str = ""
    target: str = ""
    met: bool = True

    def __str__(self):
        verdict = "" if not self.target else "met" if self.met else "**missed**"
        return f"| {self.measure} | {self.figure} | {self.against} | {self.target} | {verdict} |"


HEADING = "| Measure | Flybridge | Against | Target | |\n|---|---|---|---|---|"


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def medians(works, turns, in_a_row=1):
    """Taken in turns, so that a busy moment of the machine falls on all alike. The first turn only warms up."""
    samples = {name: [] for name in works}
    for _ in range(turns + 1):
        for name, work in works.items():
            samples[name] += [timed(work) for _ in range(in_a_row)]
    return {name: statistics.median(seconds[in_a_row:]) for name, seconds in samples.items()}


def p95(samples):
    return statistics.quantiles(samples, n=20)[-1]


def shown(seconds):
    if seconds >= 1:
        return f"{seconds:.1f} s"
    return f"{seconds * 1000:.{2 if seconds < 0.01 else 0}f} ms"


def ratio(measure, seconds, floor, floor_name, most=None):
    against = f"{seconds / floor:.2f}× {floor_name} ({shown(floor)})"
    return Row(measure, shown(seconds), against, f"≤ {most:g}×" if most else "", not most or seconds <= most * floor)


def within(measure, seconds, most):
    return Row(measure, shown(seconds), target=f"≤ {shown(most)}", met=seconds <= most)
