"""Choosing one of several things: with the arrows, with the mouse, or by typing a part of it."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import ClassVar, Generic, NamedTuple

from textual import events
from textual.binding import BindingType
from textual.widget import Widget
from textual.widgets import Input, OptionList

from flybridge.model.wording import one_line
from flybridge_tui.dashboard.drawing.line import Line, spread, wrapped
from flybridge_tui.dashboard.screens.dialog import Dialog, T, in_order, keys
from flybridge_tui.dashboard.screens.widgets import Menu, Page

_MOST_ROWS = 14


class Choice(NamedTuple, Generic[T]):
    value: T
    label: str
    note: str = ""


class _ChoiceDialog(Dialog[Choice[T]]):
    BINDINGS: ClassVar[list[BindingType]] = keys(
        {
            "enter": "choose",
            "down,tab": "move(1)",
            "up,shift+tab": "move(-1)",
            "pagedown": f"move({_MOST_ROWS})",
            "pageup": f"move(-{_MOST_ROWS})",
        }
    )

    def __init__(self, title: str, hint: str, choices: Sequence[Choice[T]], text: str) -> None:
        super().__init__(title, hint)
        self._choices = self._shown = choices
        self._text = text
        self.menu = Menu()
        self.menu.styles.height = min(len(choices), _MOST_ROWS)  # so the box keeps still while the list narrows

    def content(self) -> Iterable[Widget]:
        if self._text:
            yield Page(lambda width: wrapped(self._text, width, "muted"), id="question")
        yield self.menu

    def on_mount(self) -> None:
        self._offer(self._choices)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if event.option in self.menu.options:
            self.close(self._shown[event.option_index])

    def action_move(self, steps: int) -> None:
        self.menu.move(steps)

    def action_choose(self) -> None:
        if self._shown:
            self.close(self._shown[self.menu.highlighted or 0])

    def _offer(self, choices: Sequence[Choice[T]]) -> None:
        self._shown = choices
        self.menu.disabled = not choices
        if choices:
            self.menu.fill(partial(_row, choice) for choice in choices)
        else:
            self.menu.fill([lambda _: [("Nothing matches.", "muted")]], None)


def _row(choice: Choice[T], width: int) -> Line:
    return spread([(one_line(choice.label), "")], [(one_line(choice.note, width // 2), "muted")], width)


class Words(Input):
    """A one-line input whose keys take effect in the order typed."""

    BINDINGS: ClassVar[list[BindingType]] = in_order(Input.BINDINGS)

    def __init__(self, placeholder: str = "") -> None:
        super().__init__(placeholder=placeholder, select_on_focus=False)
        self.cursor_blink = False

    def on_paste(self, event: events.Paste) -> None:
        event.text = one_line(event.text)


class Picker(_ChoiceDialog[T]):
    """A list of choices that narrows as the person types."""

    def __init__(self, title: str, choices: Sequence[Choice[T]], text: str = "") -> None:
        super().__init__(title, "enter choose · esc cancel", choices, text)
        self._words = Words("Type to narrow")
        self._narrowed_by = ""

    def content(self) -> Iterable[Widget]:
        yield from super().content()
        yield self._words

    async def catch_up(self) -> None:
        await super().catch_up()
        self._narrow()

    def on_input_changed(self) -> None:
        self._narrow()

    def _narrow(self) -> None:
        if (typed := self._words.value) != self._narrowed_by:
            self._narrowed_by = typed
            self._offer(narrowed(self._choices, typed))


def narrowed(choices: Sequence[Choice[T]], typed: str) -> list[Choice[T]]:
    """Return the choices whose labels contain every typed word.

    Labels that begin with the typed text come first, and then labels that contain it as a phrase.
    """
    typed = typed.casefold()
    labelled = [(choice.label.casefold(), choice) for choice in choices]
    for word in typed.split():
        labelled = [pair for pair in labelled if word in pair[0]]
    labelled.sort(key=lambda pair: (not pair[0].startswith(typed), typed not in pair[0]))
    return [choice for _, choice in labelled]


class Confirmation(_ChoiceDialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = keys({"y,Y": "answer(0)", "n,N": "answer(1)"})

    def __init__(self, question: str, text: str) -> None:
        super().__init__(question, "y yes · n no", [Choice(True, "Yes"), Choice(False, "No")], text)

    def action_answer(self, place: int) -> None:
        self.close(self._choices[place])
