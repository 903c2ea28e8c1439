"""The queue of what needs the person, with the one in hand shown in full."""

from collections.abc import Callable, Hashable, Iterable
from typing import ClassVar, NamedTuple

from textual import events
from textual.binding import BindingType
from textual.widget import Widget

from flybridge.actions.mail.attention import Need
from flybridge.model.wording import one_line
from flybridge_tui.drawing import details
from flybridge_tui.drawing.glyphs import age
from flybridge_tui.drawing.line import Line, fit, joined, spread, wrapped
from flybridge_tui.panels.rows import Rows
from flybridge_tui.screens.dialog import Dialog, keys
from flybridge_tui.state.picture import Picture

_HEIGHT, _LISTED = 20, 5
_LABELS = {"check": "failed check", "stale": "stale agent", "damaged": "damaged file"}
# For each kind of need: a key, and the verb that it stands for.
_ALERT = {"enter": "look", "m": "message", "d": "dismiss"}
VERBS = {
    "question": {"enter": "answer", "d": "dismiss"},
    "message": {"enter": "answer", "d": "dismiss"},
    "review": {"a": "approve", "x": "reject", "enter": "look", "m": "message"},
    "merge": {"a": "merge", "x": "discard", "enter": "look"},
    "budget": {"a": "raise", "m": "message", "d": "dismiss"},
    "stale": {"a": "release", "enter": "look", "d": "dismiss"},
    "damaged": {"d": "dismiss"},
    **dict.fromkeys(("check", "scope", "collision"), _ALERT),
}


class Decision(NamedTuple):
    need: Need
    verb: str
    option: str = ""  # the answer that was picked


class _Queue(Rows):
    def __init__(self, picture: Picture) -> None:
        super().__init__()
        self.picture = picture
        self.styles.height = _HEIGHT

    @property
    def need(self) -> Need | None:
        return self.picture.needs[self.cursor] if self.count() else None

    @property
    def options(self) -> tuple[str, ...]:
        asked = self.picture.messages.get(self.need.id) if self.need and self.need.kind == "question" else None
        return asked.options[:9] if asked else ()

    def count(self) -> int:
        return len(self.picture.needs)

    def key_at(self, index: int) -> Hashable:
        return self.picture.needs[index][:2]

    def row(self, index: int, width: int) -> Line:
        need = self.picture.needs[index]
        start = [(f"{_LABELS.get(need.kind, need.kind):13}", "warn"), *fit([(one_line(need.agent or ""), "teal")], 10)]
        return spread([*start, (f" {one_line(need.text)}", "")], [(age(self.picture.now - need.time), "faint")], width)

    def below(self, width: int, height: int) -> list[Line]:
        if not self.need:
            return []
        room = height - min(self.count(), _LISTED) - 2
        options = [
            [(f"{number} ", "bold accent"), (one_line(option), "")] for number, option in enumerate(self.options, 1)
        ]
        story = self._story(self.need, width)
        if len(story) > (left := max(1, room - len(options))):
            story[left - 1 :] = [[("… enter shows the rest", "faint")]]
        verbs = joined(([(key, "bold accent"), (f" {verb}", "")] for key, verb in VERBS[self.need.kind].items()), "   ")
        return [[("─" * width, "faint")], *(story + options + [[]] * room)[:room], verbs]

    def when_empty(self, width: int) -> list[Line]:
        return [[], [("Nothing needs you now.", "muted")]]

    def _story(self, need: Need, width: int) -> list[Line]:
        card, task = self.picture.card(need.task_id), self.picture.task
        lines: list[Line] = [[(f"#{card.id} ", "muted"), (one_line(card.subject), "bold")]] if card else []
        if task and task.id == need.task_id and need.kind in ("review", "merge"):
            evidence = details.checks(task, self.picture.task_events, width) + details.changed_files(task, width)
            return [*lines, *details.outcome(task, width), [], *evidence]
        lines += wrapped(need.text, width)
        if task and task.id == need.task_id and need.kind == "check":
            lines += details.checks(task, self.picture.task_events, width)
        return [*lines, []]


class Needs(Dialog[Decision]):
    BINDINGS: ClassVar[list[BindingType]] = keys({"n,j,down,tab": "step(1)", "k,up,shift+tab": "step(-1)"})

    def __init__(self, picture: Picture, start: int, on_need: Callable[[Need], object]) -> None:
        """`on_need` is told which one is in hand."""
        super().__init__("Needs you", "n next · esc close")
        self.queue = _Queue(picture)
        self._on_need = on_need
        self.queue.move_to(start)

    def content(self) -> Iterable[Widget]:
        yield self.queue

    def on_mount(self) -> None:
        self.action_step(0)

    def on_rows_clicked(self) -> None:
        self.action_step(0)

    def show(self, picture: Picture) -> None:
        before = self.queue.need
        with self.queue.keeping_place():
            self.queue.picture = picture
        self.queue.redraw()
        if self.queue.need != before:
            self.action_step(0)

    def action_step(self, steps: int) -> None:
        self.queue.move_to((self.queue.cursor + steps) % (self.queue.count() or 1))
        if self.queue.need:
            self._on_need(self.queue.need)

    def on_key(self, event: events.Key) -> None:
        if not (need := self.queue.need) or not self.is_current:
            return
        options = {str(number): option for number, option in enumerate(self.queue.options, 1)}
        if event.key in options:
            self.dismiss(Decision(need, "answer", options[event.key]))
        elif verb := VERBS[need.kind].get(event.key):
            self.dismiss(Decision(need, verb))
