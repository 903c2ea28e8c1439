"""The queue of what needs the person, with the one in hand shown in full."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import ClassVar, NamedTuple

from textual.binding import BindingType
from textual.widget import Widget
from textual.widgets import OptionList, Rule

from flybridge.actions.mail.attention import Need
from flybridge.model.wording import one_line
from flybridge_tui.drawing import details
from flybridge_tui.drawing.glyphs import age
from flybridge_tui.drawing.line import Line, fit, spread, wrapped
from flybridge_tui.panels.bars import Bar, Part
from flybridge_tui.screens.dialog import Dialog, keys
from flybridge_tui.screens.widgets import Menu, Page
from flybridge_tui.state.picture import Picture

_LINES, _LISTED = 18, 5  # what the queue, the story and the answers share, and the most that the queue takes
_LABELS = {"check": "failed check", "stale": "stale agent", "stuck": "stuck agent", "damaged": "damaged file"}
# For each kind of need: a key, and the verb that it stands for.
_ALERT = {"enter": "look", "m": "message", "d": "dismiss"}
VERBS = {
    "question": {"enter": "answer", "d": "dismiss"},
    "message": {"enter": "answer", "d": "dismiss"},
    "review": {"a": "approve", "x": "reject", "enter": "look", "m": "message"},
    "merge": {"a": "merge", "x": "discard", "enter": "look"},
    "budget": {"a": "raise", "m": "message", "d": "dismiss"},
    "stale": {"a": "release", "enter": "look", "d": "dismiss"},
    **dict.fromkeys(("permission", "host_question", "plan", "reply", "failure"), _ALERT),
    "damaged": {"d": "dismiss"},
    **dict.fromkeys(("check", "scope", "collision", "stuck"), _ALERT),
}


class Decision(NamedTuple):
    need: Need
    verb: str
    option: str = ""  # the answer that was picked


class Needs(Dialog[Decision]):
    BINDINGS: ClassVar[list[BindingType]] = keys(
        {"n,j,down,tab": "step(1)", "k,up,shift+tab": "step(-1)", "pagedown": "turn(1)", "pageup": "turn(-1)"}
        | {key: f"decide('{key}')" for verbs in VERBS.values() for key in verbs}
        | {str(place + 1): f"answer({place})" for place in range(9)}
    )

    def __init__(self, picture: Picture, start: int, on_need: Callable[[Need], object]) -> None:
        """`on_need` is told which one is in hand."""
        super().__init__("Needs you", "n next · esc close")
        self._picture, self._on_need = picture, on_need
        self.place = min(start, len(picture.needs) - 1)
        self._queue, self._answers = Menu(id="queue"), Menu(id="answers")
        self._story, self._verbs = Page(self._write, id="story"), Bar(id="verbs")
        self._listed: list[tuple[Need, str]] = []
        self._in_hand: Need | None = None

    @property
    def need(self) -> Need | None:
        return self._picture.needs[self.place] if self._picture.needs else None

    @property
    def _options(self) -> tuple[str, ...]:
        asked = self._picture.messages.get(self.need.id) if self.need and self.need.kind == "question" else None
        return asked.options[:9] if asked else ()

    def content(self) -> Iterable[Widget]:
        yield from (self._queue, Rule(), self._story, self._answers, self._verbs)

    def on_mount(self) -> None:
        self.show(self._picture)

    def show(self, picture: Picture) -> None:
        held = self.need[:2] if self.need else None
        places = (place for place, need in enumerate(picture.needs) if need[:2] == held)
        self._picture, self.place = picture, next(places, max(0, min(self.place, len(picture.needs) - 1)))
        if not self._queue.is_mounted:
            return
        if (listed := [(need, age(picture.now - need.time)) for need in picture.needs]) != self._listed:
            self._listed, top = listed, self._queue.scroll_y
            self._queue.fill((partial(_row, *entry) for entry in listed), self.place)
            self._queue.scroll_to(y=top, animate=False)
        self._show_need()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if event.option in self._answers.options:
            self.action_answer(event.option_index)
        elif event.option in self._queue.options:
            self.action_step(event.option_index - self.place)

    def on_bar_pressed(self, event: Bar.Pressed) -> None:
        event.stop()
        self.action_decide(event.key)

    def action_step(self, steps: int) -> None:
        self._queue.highlighted = self.place = (self.place + steps) % (len(self._picture.needs) or 1)
        self._show_need()

    def action_turn(self, pages: int) -> None:
        self._story.turn(pages)

    def action_decide(self, key: str) -> None:
        if self.need and (verb := VERBS[self.need.kind].get(key)):
            self.close(Decision(self.need, verb))

    def action_answer(self, place: int) -> None:
        if self.need and place < len(self._options):
            self.close(Decision(self.need, "answer", self._options[place]))

    def _show_need(self) -> None:
        need, options = self.need, self._options
        self._story.styles.max_height = _LINES - min(len(self._listed), _LISTED) - len(options)
        self._story.rewrite()
        if need == self._in_hand:
            return
        self._in_hand = need
        self._story.scroll_home(animate=False, immediate=True)
        self._answers.fill((partial(_answer, *entry) for entry in enumerate(options, 1)), None)
        verbs = VERBS[need.kind] if need else {}
        self._verbs.show([Part([(key, "bold accent"), (f" {verb} ", "")], key) for key, verb in verbs.items()])
        if need:
            self._on_need(need)

    def _write(self, width: int) -> list[Line]:
        if not (need := self.need):
            return [[("What needs you is unknown." if self._picture.trouble else "Nothing needs you now.", "muted")]]
        card, task = self._picture.card(need.task_id), self._picture.task
        lines: list[Line] = [[(f"#{card.id} ", "muted"), (one_line(card.subject), "bold")]] if card else []
        if task and task.id == need.task_id and need.kind in ("review", "merge"):
            evidence = details.checks(task, self._picture.task_events, width) + details.changed_files(task, width)
            return [*lines, *details.outcome(task, width), [], *evidence]
        lines += wrapped(need.text, width)
        if task and task.id == need.task_id and need.kind == "check":
            lines += details.checks(task, self._picture.task_events, width)
        return [*lines, []]


def _row(need: Need, waited: str, width: int) -> Line:
    start = [(f"{_LABELS.get(need.kind, need.kind):13}", "warn"), *fit([(one_line(need.agent or ""), "teal")], 10)]
    return spread([*start, (f" {one_line(need.text)}", "")], [(waited, "faint")], width)


def _answer(number: int, option: str, width: int) -> Line:
    return [(f"{number} ", "bold accent"), (one_line(option), "")]
