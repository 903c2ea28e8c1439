"""The timeline: a lane for each agent, above the list of milestones or of all events."""

import math
from bisect import bisect_left
from collections.abc import Hashable
from datetime import date
from itertools import chain, groupby
from typing import TYPE_CHECKING, NamedTuple

from rich.cells import cell_len

from flybridge.model.agent import FLYBRIDGE, HUMAN
from flybridge.model.event import Event
from flybridge_tui.dashboard.drawing.events import day_line, event_line, unread_line
from flybridge_tui.dashboard.drawing.glyphs import day_of, person
from flybridge_tui.dashboard.drawing.line import Line, fit, wrapped
from flybridge_tui.dashboard.drawing.team.lanes import lanes
from flybridge_tui.dashboard.panels.panel import Panel
from flybridge_tui.dashboard.state.picture import Picture
from flybridge_tui.dashboard.state.timeline import MESSAGE, concerns, folded
from flybridge_tui.dashboard.state.view import Selection

if TYPE_CHECKING:
    from flybridge.model.look import Look

_OF_A_TURN = ("agent.answered", "agent.finished", "agent.tested", "agent.waiting")


class _Day(NamedTuple):
    """The divider above a day's first event."""

    seq: float
    day: date


class _Unread(NamedTuple):
    """The divider above the first event that came after the person had left."""

    seq: float
    since: float


_Row = Event | _Day | _Unread


class TimelinePanel(Panel):
    """The Timeline panel. It follows the newest events until the person moves up, and again once they pass the end."""

    TITLE = "Timeline"
    HINTS = ("message", "details", "filter", "earlier", "later")
    following = True
    _name_cells = 0
    _unread: "Look | None" = None
    _listed: tuple[list[Event], date, list[_Row]] | None = None
    _lanes: tuple[object, list[Line]] | None = None

    @property
    def _rows(self) -> list[_Row]:
        events, today = self.picture.events, day_of(self.picture.now)
        if not self._listed or self._listed[0] is not events or self._listed[1] != today:
            self._listed = events, today, _with_dividers(events, today, self._unread)
        return self._listed[2]

    def mark_unread(self, after: "Look | None") -> None:
        if after != self._unread:
            with self.keeping_place():
                self._unread, self._listed = after, None
            self.redraw()

    def count(self) -> int:
        return len(self._rows)

    def row_key(self, index: int) -> float:
        return self._rows[index].seq

    def index_of(self, key: Hashable) -> int | None:
        if not isinstance(key, int | float):
            return None
        return bisect_left(self._rows, key, key=lambda row: row.seq)

    @property
    def event(self) -> Event | None:
        """Return the event under the cursor, or None while the panel follows the newest events."""
        if self.following or not self.count():
            return None
        row = self._rows[self.cursor]
        return row if isinstance(row, Event) else None

    def show(self, picture: Picture) -> None:
        if (picture.view.commit, picture.view.events) != (self.picture.view.commit, self.picture.view.events):
            self.following = True
        super().show(picture)

    def selection(self) -> Selection | None:
        event = self.event
        if event is None or self.picture.view.events == "selected":
            return None
        if event.actor == HUMAN:
            agent = event.data.get("to")
        elif event.actor == FLYBRIDGE:
            agent = event.data.get("agent")
        else:
            agent = event.actor
        if not self.picture.agent_tree.find(agent):
            agent = None
        return Selection(event.task_id, agent, by_agent=event.type == MESSAGE)

    def move(self, steps: int) -> None:
        start = self.count() if self.following else self.cursor
        self.move_to(start + steps)

    def move_to(self, index: int) -> None:
        """Move the cursor to this row, skipping dividers. Past the last row, follow the newest events again."""
        index = max(0, index)
        self.following = index >= self.count()
        if not self.following:
            onward = range(index, -1, -1) if index < self.cursor else ()
            index = next(i for i in chain(onward, range(index, self.count())) if isinstance(self._rows[i], Event))
        super().move_to(index)

    def scroll_rows(self, steps: int) -> None:
        self.following = steps > 0 and self.top + steps + self.room >= self.count()
        super().scroll_rows(steps)

    def shows_cursor(self) -> bool:
        return not self.following

    def facts(self) -> list[str]:
        view = self.picture.view
        facts = []
        if view.events == "selected" and view.selection.by_agent:
            facts.append(f"only {view.selection.agent}")
        elif view.events == "selected":
            facts.append(f"only #{view.selection.task}")
        elif view.events == "all":
            facts.append("everything")
        elif view.events != "milestones":
            facts.append(f"only {view.events}")
        if not self.following:
            facts.append(f"held, {self.keymap.label('bottom')} follows")
        return facts

    def above(self, width: int, height: int) -> list[Line]:
        picture, most = self.picture, max(1, height * 2 // 5 - 1)
        key = (picture.commit, picture.now // 2, picture.view.selection.agent, most, width)
        if not self._lanes or self._lanes[0] != key:
            self._lanes = key, lanes(picture, most, width, picture.view.selection.agent)
        return self._lanes[1]

    def body(self, width: int) -> list[Line]:
        if self.following:
            self.cursor, self.top = self.count() - 1, self.count()
        names = {event.actor for event in self.picture.events[-200:]} - {FLYBRIDGE}
        self._name_cells = min(max((cell_len(person(name)) for name in names), default=0), max(6, width // 5))
        lines, first = super().body(width), self._rows[self.top]
        may_cover = len(lines) > 1 and (self.following or self.cursor != self.top)
        if may_cover and isinstance(first, Event) and day_of(first.time) != day_of(self.picture.now):
            # The divider of an earlier day stays at the top while that day's events are visible.
            lines[0] = [
                (" ", ""),
                *fit(day_line(day_of(first.time), self.picture.now, width - 2), width - 2),
                lines[0][-1],
            ]
        return lines

    def margin(self, index: int) -> Line:
        row = self._rows[index]
        if isinstance(row, Event) and concerns(row, self.picture.view.selection):
            return [("▏", "accent")]
        return [(" ", "accent")]

    def row(self, index: int, width: int) -> Line:
        event = self._rows[index]
        if isinstance(event, _Day):
            return day_line(event.day, self.picture.now, width)
        if isinstance(event, _Unread):
            return unread_line(event.since, self.picture.now, width)
        card = self.picture.card(event.task_id)
        if event.type in _OF_A_TURN and (card is None or card.observed):
            event = event._replace(task_id=None)  # a turn's number tells little, and takes the room of its words
        if event.type == "agent.began" and card:
            event = event._replace(summary=card.subject)  # a host may describe a sub-agent only after it has begun
        message = None
        if event.type == MESSAGE:
            message = self.picture.messages.get(event.data.get("message_id", 0))
        return event_line(event, message, event.time, self._name_cells, width, card)

    def when_empty(self, width: int) -> list[Line]:
        words = "What was asked, tests that turn red or green, commits, decisions and ends appear here."
        if self.picture.view.events not in ("milestones", "all"):
            words = f"No such event. Press {self.keymap.label('back')} to see the milestones."
        elif self.picture.recent:
            words = f"No milestone yet. Press {self.keymap.label('filter')} to see everything."
        return [[], *wrapped(words, width, "muted")]


def _with_dividers(events: list[Event], today: date, unread: "Look | None") -> list[_Row]:
    """Return the events with a divider above each day and above the first unread event.

    Today gets a divider only if it follows another day.
    """
    rows: list[_Row] = []
    seen = unread.seq if unread else math.inf
    day, was_new = today, False
    for (own, is_new), group in groupby(events, lambda event: (day_of(event.time), event.seq > seen)):
        part = folded(group)
        if unread and is_new and not was_new:
            rows.append(_Unread(part[0].seq - 0.75, unread.time))
        if own != day:
            rows.append(_Day(part[0].seq - 0.5, own))
        rows += part
        day, was_new = own, is_new
    return rows
