"""A lane for each agent along a time axis: a line while it had a task, and a mark for each event."""

from collections.abc import Sequence
from datetime import datetime
from itertools import groupby

from rich.cells import cell_len

from flybridge.model.agent import FLYBRIDGE
from flybridge.model.event import Event
from flybridge_tui.dashboard.drawing.glyphs import EVENTS, event_glyph, person
from flybridge_tui.dashboard.drawing.line import Line, Span, fit, spread
from flybridge_tui.dashboard.state.picture import Picture

_STARTS = ("task.started", "task.taken_over")
_ENDS = frozenset(
    ("task.completed", "review.requested", "task.failed", "task.released", "task.held", "task.cancelled", "task.stale")
)
_SPANS = (60, 120, 300, 600, 900, 1800, 3600, 7200, 14_400, 28_800, 86_400)  # seconds; the axis seldom rescales


def lanes(picture: Picture, most: int, width: int, first: str | None) -> list[Line]:
    """Return a lane for each of the `most` agents that acted last, and then the time axis.

    The agent `first` gets a lane ahead of all others, as long as it has an event to show.
    """
    events = [event for event in picture.recent if picture.now - event.time < _SPANS[-1]] or picture.recent
    latest = dict.fromkeys(
        event.actor for event in reversed(events) if event.actor != FLYBRIDGE and event.type in EVENTS
    )
    order = {node.agent.name: place for place, node in enumerate(picture.agent_tree.nodes)}
    names = sorted(sorted(latest, key=lambda name: name != first)[:most], key=lambda name: order.get(name, len(order)))
    if not names:
        return []
    label = min(max(12, width // 4), max(cell_len(person(name)) for name in names)) + 1
    axis = _Axis(events, picture.now, width - label)
    work = _work_periods(picture, events, axis.start)
    lines = []
    for name in names:
        role = "bold" if name == first else "muted"
        lane = axis.lane(work.get(name, []), [event for event in events if event.actor == name])
        lines.append([*fit([(person(name), role)], label - 1), (" ", ""), *lane])
    return [*lines, [(" " * label, ""), *axis.scale()]]


def _work_periods(picture: Picture, events: Sequence[Event], start: float) -> dict[str, list[tuple[float, float]]]:
    """Return the (start, end) times during which each agent had a task, by the agent's name."""
    work: dict[str, list[tuple[float, float]]] = {}
    running: dict[int | None, Event] = {}
    for event in events:
        if (event.type in _ENDS or event.type in _STARTS) and (began := running.pop(event.task_id, None)):
            work.setdefault(began.actor, []).append((began.time, event.time))
        if event.type in _STARTS:
            running[event.task_id] = event
    for card in picture.cards.observed.values():
        if card.started_at and card.finished_at and card.finished_at >= start:
            work.setdefault(card.owner, []).append((card.started_at, card.finished_at))
    for card in picture.cards.running.values():
        if not card.interrupted:
            since = card.started_at or start
            if card.id in running:
                since = running[card.id].time
            work.setdefault(card.owner, []).append((since, picture.now))
    return work


class _Axis:
    def __init__(self, events: Sequence[Event], now: float, cells: int) -> None:
        self.start = min(event.time for event in events)
        needed = max(now, events[-1].time) - self.start
        self._seconds = next((span for span in _SPANS if span >= needed), needed)
        self._cells = max(1, cells)

    def lane(self, work: Sequence[tuple[float, float]], events: Sequence[Event]) -> Line:
        cells: list[Span] = [(" ", "")] * self._cells
        for since, until in work:
            first, last = self._column(since), self._column(until)
            cells[first : last + 1] = [("━", "faint")] * (last + 1 - first)
        for event in events:
            if event.type in EVENTS:
                cells[self._column(event.time)] = event_glyph(event)
        return [("".join(text for text, _ in run), role) for role, run in groupby(cells, lambda cell: cell[1])]

    def scale(self) -> Line:
        pattern = "%H:%M" if self._seconds < _SPANS[-1] else "%m-%d %H:%M"
        start, end = (f"{datetime.fromtimestamp(time):{pattern}}" for time in (self.start, self.start + self._seconds))
        rule = "─" * (self._cells - len(start) - len(end) - 2)
        return spread([(f"{start} {rule}", "faint")], [(end, "faint")], self._cells)

    def _column(self, time: float) -> int:
        return max(0, min(self._cells - 1, int((time - self.start) / self._seconds * self._cells)))
