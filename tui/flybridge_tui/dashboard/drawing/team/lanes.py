"""A lane for each agent along a time axis, which shows when it worked, waited for the person and was idle."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from rich.cells import cell_len

from flybridge_tui.dashboard.drawing.line import Line, Span, fit, joined, width_of
from flybridge_tui.dashboard.state.lanes import Activity, Stretch
from flybridge_tui.dashboard.state.picture import Picture

# The shapes differ as much as the colours, for a terminal or a reader that has none.
_MARKS: Mapping[Activity, Span] = {
    "working": ("▆", "good"),
    "waiting": ("░", "bold warn"),
    "idle": ("·", "faint"),
    "gone": (" ", ""),
}
_LEGENDS: tuple[Mapping[Activity, str], ...] = (
    {"working": "worked", "waiting": "waited for you", "idle": "idle"},
    {"working": "worked", "waiting": "waited", "idle": "idle"},
)
_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_SPANS = (  # of the axis, which so seldom rescales
    *(minutes * _MINUTE for minutes in (1, 2, 3, 5, 7, 10, 15, 20, 30, 45, 60, 90)),
    *(hours * _HOUR for hours in (2, 3, 4, 6, 8, 12, 18, 24)),
)
_LOOKS_BACK = (2 * _HOUR, _DAY, math.inf)  # the first in which an agent worked is drawn
_INSTANT = 1e-3  # the seconds that a period counts for at least


class _Period(NamedTuple):
    since: float
    until: float
    activity: Activity


def lanes(picture: Picture, most: int, width: int, first: str | None) -> list[Line]:
    """Return the lanes of up to `most` agents, and then the time axis with the legend.

    The agent `first` gets a lane ahead of all others, and live agents ahead of those that have gone.
    """
    periods = {name: _periods(lane, picture.now) for name, lane in picture.lanes.items()}
    start = _start_of([period for own in periods.values() for period in own], picture.now)
    if start is None:
        return []
    live = {node.agent.name for node in picture.agent_tree.live}
    order = {node.agent.name: place for place, node in enumerate(picture.agent_tree.nodes)}

    def rank(name: str) -> tuple[bool, bool, float]:
        last_busy = max((period.until for period in periods[name] if period.activity != "idle"), default=0)
        return name != first, name not in live, -last_busy

    in_sight = [name for name, own in periods.items() if own and own[-1].until >= start]
    names = sorted(sorted(in_sight, key=rank)[:most], key=lambda name: order.get(name, len(order)))
    label = min(max(12, width // 4), max(map(cell_len, names))) + 1
    axis = _Axis(start, picture.now, width - label)
    lines = []
    for name in names:
        role = "bold" if name == first else "muted"
        lines.append([*fit([(name, role)], label - 1), (" ", ""), *axis.lane(periods[name])])
    return [*lines, [(" " * label, ""), *axis.scale()]]


def _periods(lane: Sequence[Stretch], now: float) -> list[_Period]:
    """Return the periods in which an agent was there."""
    ends = [*(stretch.since for stretch in lane[1:]), now]
    return [
        _Period(stretch.since, max(stretch.since, end), stretch.activity)
        for stretch, end in zip(lane, ends, strict=False)
        if stretch.activity != "gone"
    ]


def _start_of(periods: Sequence[_Period], now: float) -> float | None:
    """Return where the axis begins, so that a night's rest does not squeeze the morning. None if nobody has worked."""
    for seconds in _LOOKS_BACK:
        starts = [one.since for one in periods if one.activity == "working" and one.until >= now - seconds]
        if starts:
            return max(min(starts), now - seconds)
    return None


class _Axis:
    def __init__(self, start: float, now: float, cells: int) -> None:
        self._start, self._cells = start, max(1, cells)
        self._seconds = next((span for span in _SPANS if span >= now - start), now - start)

    def lane(self, periods: Sequence[_Period]) -> Line:
        """Return the marks of one agent. A cell is idle only if the agent neither worked nor waited in it."""
        shares: list[dict[Activity, float]] = [defaultdict(float) for _ in range(self._cells)]
        step = self._seconds / self._cells
        for period in periods:
            if period.until < self._start:
                continue
            for column in range(self._column(period.since), self._column(period.until) + 1):
                left = self._start + column * step
                seconds = min(period.until, left + step) - max(period.since, left)
                shares[column][period.activity] += max(seconds, _INSTANT)
        marks = [_MARKS[_foremost(share)] for share in shares]
        return [(glyph * len(list(run)), role) for (glyph, role), run in groupby(marks)]

    def scale(self) -> Line:
        """Return the times at both ends and, between them, the longest legend that fits."""
        pattern = "%m-%d"
        if self._seconds < _DAY:
            pattern = "%H:%M"
        elif self._seconds < 6 * _DAY:
            pattern = "%a %H:%M"
        start, end = (f"{datetime.fromtimestamp(at):{pattern}}" for at in (self._start, self._start + self._seconds))
        room = self._cells - len(start) - len(end)
        legends = (
            joined(([_MARKS[activity], (f" {word}", "faint")] for activity, word in words.items()), "  ")
            for words in _LEGENDS
        )
        legend = next((one for one in legends if width_of(one) + 2 <= room), [])
        gap = max(1, room - width_of(legend))
        return [(start + " " * (gap // 2), "faint"), *legend, (" " * (gap - gap // 2) + end, "faint")]

    def _column(self, time: float) -> int:
        return max(0, min(self._cells - 1, int((time - self._start) / self._seconds * self._cells)))


def _foremost(seconds: Mapping[Activity, float]) -> Activity:
    """Return the activity that a cell shows, given how long each lasted in it."""
    busy: list[Activity] = [activity for activity in ("waiting", "working") if activity in seconds]
    if busy:
        return max(busy, key=seconds.__getitem__)
    if seconds:
        return "idle"
    return "gone"
