"""The timeline: a lane for each agent, above the list of events."""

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


class _Day(NamedTuple):
    """The rule above a day's first event."""

    seq: float
    day: date


class _Unread(NamedTuple):
    """The rule above the first event that came after the person had left."""

    seq: float
    since: float


_Row = Event | _Day | _Unread


class TimelinePanel(Panel):
    """It shows the newest events until the person moves up, and again once they move past the end."""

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
            self._listed = events, today, _with_rules(events, today, self._unread)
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
        return bisect_left(self._rows, key, key=lambda row: row.seq) if isinstance(key, int | float) else None

    @property
    def event(self) -> Event | None:
        """The one under the cursor."""
        row = None if self.following or not self.count() else self._rows[self.cursor]
        return row if isinstance(row, Event) else None

    def show(self, picture: Picture) -> None:
        if (picture.view.commit, picture.view.events) != (self.picture.view.commit, self.picture.view.events):
            self.following = True
        super().show(picture)

    def selection(self) -> Selection | None:
        event = self.event
        if event is None or self.picture.view.events == "selected":
            return None
        agent = event.data.get("to") if event.actor == HUMAN else event.actor
        node = self.picture.agent_tree.find(agent if event.actor != FLYBRIDGE else event.data.get("agent"))
        return Selection(event.task_id, node.agent.name if node else None, by_agent=event.type == MESSAGE)

    def move(self, steps: int) -> None:
        self.move_to((self.count() if self.following else self.cursor) + steps)

    def move_to(self, index: int) -> None:
        """The cursor passes over the rules."""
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
        selected = view.selection.agent if view.selection.by_agent else f"#{view.selection.task}"
        shown = {"all": "", "selected": f"only {selected}"}.get(view.events, f"only {view.events}")
        return [shown, "" if self.following else f"held, {self.keymap.label('bottom')} follows"]

    def above(self, width: int, height: int) -> list[Line]:
        picture, most = self.picture, max(1, height * 2 // 5 - 1)
        key = (id(picture.recent), picture.now // 2, picture.view.selection.agent, most, width)
        if not self._lanes or self._lanes[0] != key:
            self._lanes = key, lanes(picture, most, width, picture.view.selection.agent)
        return self._lanes[1]

    def body(self, width: int) -> list[Line]:
        if self.following:
            self.cursor, self.top = self.count() - 1, self.count()
        names = {event.actor for event in self.picture.events[-200:]} - {FLYBRIDGE}
        self._name_cells = min(max((cell_len(person(name)) for name in names), default=0), max(6, width // 4))
        lines, first = super().body(width), self._rows[self.top]
        may_cover = len(lines) > 1 and (self.following or self.cursor != self.top)
        if may_cover and isinstance(first, Event) and day_of(first.time) != day_of(self.picture.now):
            # The rule of an earlier day stays in sight while its events do.
            lines[0] = [
                (" ", ""),
                *fit(day_line(day_of(first.time), self.picture.now, width - 2), width - 2),
                lines[0][-1],
            ]
        return lines

    def margin(self, index: int) -> Line:
        row = self._rows[index]
        linked = isinstance(row, Event) and concerns(row, self.picture.view.selection)
        return [("▏" if linked else " ", "accent")]

    def row(self, index: int, width: int) -> Line:
        event = self._rows[index]
        if isinstance(event, _Day):
            return day_line(event.day, self.picture.now, width)
        if isinstance(event, _Unread):
            return unread_line(event.since, self.picture.now, width)
        if event.type == "agent.began" and (card := self.picture.card(event.task_id)):
            event = event._replace(summary=card.subject)  # a host may describe a sub-agent only after it has begun
        message = self.picture.messages.get(event.data.get("message_id", 0)) if event.type == MESSAGE else None
        return event_line(event, message, event.time, self._name_cells, width)

    def when_empty(self, width: int) -> list[Line]:
        if self.picture.view.events != "all":
            return [[], *wrapped(f"No such event. Press {self.keymap.label('back')} to see all.", width, "muted")]
        return [[], *wrapped("Prompts, test runs, decisions and messages appear here as they happen.", width, "muted")]


def _with_rules(events: list[Event], today: date, unread: "Look | None") -> list[_Row]:
    """Today needs a rule only below another day."""
    rows: list[_Row] = []
    day, was_new, seen = today, False, unread.seq if unread else math.inf
    for (own, is_new), group in groupby(events, lambda event: (day_of(event.time), event.seq > seen)):
        part = folded(group)
        if unread and is_new and not was_new:
            rows.append(_Unread(part[0].seq - 0.75, unread.time))
        if own != day:
            rows.append(_Day(part[0].seq - 0.5, own))
        rows += part
        day, was_new = own, is_new
    return rows
