"""A form's field whose values come from a list. Typing narrows the list, and the field shows what is chosen."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from rich.cells import cell_len

from flybridge.model.wording import one_line
from flybridge_tui.dashboard.drawing.line import clip
from flybridge_tui.dashboard.screens.picker import Choice, Words, narrowed


class Chooser(Words):
    def __init__(self, offer: Callable[[], Sequence[Choice[Any]]], empty: str, *, several: bool = False) -> None:
        """Set up the field.

        `empty` is the text shown while nothing is chosen. If it is "", the field must have a value.
        """
        super().__init__()
        self._offer, self._empty, self.several = offer, empty, several
        self.may_be_empty = bool(empty)
        self.chosen: tuple[Any, ...] = ()

    @cached_property
    def _choices(self) -> dict[Any, Choice[Any]]:
        """Return the choices by value. They are made on first use, so that a large board does not delay the form."""
        return {choice.value: choice for choice in self._offer()}

    def _choice(self, value: object) -> Choice[Any]:
        """Return the choice for a value, and add one if none is offered: a task may name a check that was removed."""
        label = f"#{value}" if isinstance(value, int) else str(value)
        return self._choices.setdefault(value, Choice(value, label))

    def matching(self) -> list[Choice[Any]]:
        """Return the choices that match the typed text, best first.

        With nothing typed, the chosen values come first if they can be removed. Otherwise the task with exactly that
        number comes first, and then labels that contain the text as whole words.
        """
        if not (typed := self.value.strip()):
            first = [self._choice(value) for value in self.chosen if self.may_be_empty]
            return list({choice.value: choice for choice in (*first, *self._choices.values())}.values())
        exact, whole = typed.removeprefix("#"), f" {typed.casefold()} "
        return sorted(
            narrowed(list(self._choices.values()), typed),
            key=lambda choice: (str(choice.value) != exact, whole not in f" {choice.label.casefold()} "),
        )

    def choose(self, *values: object) -> None:
        self.chosen = tuple(dict.fromkeys(values))
        self._show_chosen()

    def add(self, value: object) -> None:
        if self.several:
            self.choose(*self.chosen, value)
        else:
            self.choose(value)

    def remove_value(self, value: object) -> None:
        if self.may_be_empty:
            self.choose(*(other for other in self.chosen if other != value))

    def check_consume_key(self, key: str, character: str | None) -> bool:
        """True if the input takes the key as text.

        A space with nothing typed goes to the form, where it ticks a row.
        """
        return (key != "space" or bool(self.value)) and super().check_consume_key(key, character)

    def on_resize(self) -> None:
        self._show_chosen()

    def _show_chosen(self) -> None:
        """Show the chosen values' labels, cut to equal widths if need be.

        If space is too short, show their first words.
        """
        labels = [one_line(self._choice(value).label) for value in self.chosen]
        width = (self.size.width or 60) - 1
        if cell_len(" · ".join(labels)) > width:
            share = (width + 3) // max(1, len(labels)) - 3
            if share >= 12:
                labels = [_cut(label, share) for label in labels]
            else:
                labels = [label.partition(" ")[0] for label in labels]
        self.placeholder = _cut(" · ".join(labels) or self._empty, width)
        self.set_class(bool(labels), "filled")


def _cut(text: str, width: int) -> str:
    return "".join(part for part, _ in clip([(text, "")], width))
