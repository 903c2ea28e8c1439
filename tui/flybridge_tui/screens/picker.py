"""Choosing one of several things, with the arrows or by typing a part of it."""

from collections.abc import Iterable, Sequence
from typing import ClassVar, Generic, NamedTuple

from textual import events
from textual.binding import BindingType
from textual.widget import Widget

from flybridge.model.wording import one_line
from flybridge_tui.drawing.line import Line, spread, wrapped
from flybridge_tui.panels.rows import Rows
from flybridge_tui.screens.dialog import Dialog, T, keys

_MOST_ROWS = 14


class Choice(NamedTuple, Generic[T]):
    value: T
    label: str
    note: str = ""


class _Choices(Rows, Generic[T]):
    def __init__(self, choices: Sequence[Choice[T]], text: str) -> None:
        super().__init__()
        self.shown = choices
        self._text = text
        self.styles.height = min(len(choices), _MOST_ROWS) + len(self.above(72, 0))

    def count(self) -> int:
        return len(self.shown)

    def above(self, width: int, height: int) -> list[Line]:
        return [*wrapped(self._text, min(width, 72), "muted"), []] if self._text else []

    def row(self, index: int, width: int) -> Line:
        _, label, note = self.shown[index]
        return spread([(one_line(label), "")], [(one_line(note, width // 2), "muted")], width)

    def when_empty(self, width: int) -> list[Line]:
        return [[("Nothing matches.", "muted")]]


class Picker(Dialog[Choice[T]]):
    BINDINGS: ClassVar[list[BindingType]] = keys({"down,tab": "move(1)", "up,shift+tab": "move(-1)"})
    _HINT = "type to narrow · enter choose · esc cancel"

    def __init__(self, title: str, choices: Sequence[Choice[T]], text: str = "") -> None:
        super().__init__(title, self._HINT)
        self._title, self._choices, self._typed = title, choices, ""
        self._list = _Choices(choices, text)

    def content(self) -> Iterable[Widget]:
        yield self._list

    def action_move(self, steps: int) -> None:
        self._list.move(steps)

    def on_rows_clicked(self, event: Rows.Clicked) -> None:
        if event.twice:
            self._choose()

    def on_key(self, event: events.Key) -> None:
        if event.key == "enter":
            self._choose()
        elif event.key == "backspace" or event.is_printable:
            self._typed = self._typed + (event.character or "") if event.is_printable else self._typed[:-1]
            typed = self._typed.casefold()
            matching = (choice for choice in self._choices if typed in choice.label.casefold())
            self._list.shown = sorted(matching, key=lambda choice: not choice.label.casefold().startswith(typed))
            self._list.move_to(0)
            self.label(f"{self._title}: {self._typed}" if typed else self._title, self._HINT)

    def _choose(self) -> None:
        if self._list.shown and self.is_current:
            self.dismiss(self._list.shown[self._list.cursor])


class Confirmation(Picker[bool]):
    BINDINGS: ClassVar[list[BindingType]] = keys({"y": "answer(0)", "n": "answer(1)"})
    _HINT = "y yes · n no"

    def __init__(self, question: str, text: str) -> None:
        super().__init__(question, [Choice(True, "Yes"), Choice(False, "No")], text)

    def action_answer(self, place: int) -> None:
        self.dismiss(self._choices[place])
