"""The timeline: a lane for each agent, above the list of events."""

from bisect import bisect_left
from collections.abc import Hashable

from rich.cells import cell_len

from flybridge.model.agent import FLYBRIDGE, HUMAN
from flybridge.model.event import Event
from flybridge_tui.drawing.events import event_line
from flybridge_tui.drawing.glyphs import person
from flybridge_tui.drawing.lanes import lanes
from flybridge_tui.drawing.line import Line, wrapped
from flybridge_tui.panels.panel import Panel
from flybridge_tui.state.picture import Picture
from flybridge_tui.state.timeline import MESSAGE, concerns
from flybridge_tui.state.view import Selection


class TimelinePanel(Panel):
    """It shows the newest events until the person moves up, and again once they move past the end."""

    TITLE = "Timeline"
    HINTS = ("message", "details", "filter", "earlier", "later")
    following = True
    _name_cells = 0
    _lanes: tuple[object, list[Line]] | None = None

    def count(self) -> int:
        return len(self.picture.events)

    def row_key(self, index: int) -> int:
        return self.picture.events[index].seq

    def index_of(self, key: Hashable) -> int | None:
        return bisect_left(self.picture.events, key, key=lambda event: event.seq) if isinstance(key, int) else None

    @property
    def event(self) -> Event | None:
        """The one under the cursor."""
        return None if self.following or not self.count() else self.picture.events[self.cursor]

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
        self.following = index >= self.count()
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
        self._name_cells = min(max((cell_len(person(name)) for name in names), default=0), max(6, width // 7))
        return super().body(width)

    def margin(self, index: int) -> Line:
        linked = concerns(self.picture.events[index], self.picture.view.selection)
        return [("▏" if linked else " ", "accent")]

    def row(self, index: int, width: int) -> Line:
        event = self.picture.events[index]
        message = self.picture.messages.get(event.data.get("message_id", 0)) if event.type == MESSAGE else None
        return event_line(event, message, self.picture.now, self._name_cells, width)

    def when_empty(self, width: int) -> list[Line]:
        if self.picture.view.events != "all":
            return [[], *wrapped(f"No such event. Press {self.keymap.label('back')} to see all.", width, "muted")]
        return [[], *wrapped("Milestones, decisions, issues and messages appear here as they happen.", width, "muted")]
