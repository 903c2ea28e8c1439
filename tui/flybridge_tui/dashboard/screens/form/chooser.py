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
        """`empty` is shown while nothing is chosen. A field without it always has a value."""
        super().__init__()
        self._offer, self._empty, self.several = offer, empty, several
        self.may_be_empty = bool(empty)
        self.chosen: tuple[Any, ...] = ()

    @cached_property
    def _choices(self) -> dict[Any, Choice[Any]]:
        """Only when they are needed, so that a large board does not delay a new task's form."""
        return {choice.value: choice for choice in self._offer()}

    def _choice(self, value: object) -> Choice[Any]:
        """A task may name a check that has since left the settings."""
        return self._choices.setdefault(value, Choice(value, f"#{value}" if isinstance(value, int) else str(value)))

    def matching(self) -> list[Choice[Any]]:
        """With nothing typed, what can be taken away comes first. Otherwise a task's own number, then whole words."""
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
        self.choose(*(self.chosen if self.several else ()), value)

    def remove_value(self, value: object) -> None:
        if self.may_be_empty:
            self.choose(*(other for other in self.chosen if other != value))

    def check_consume_key(self, key: str, character: str | None) -> bool:
        """A space ticks a row, unless it follows a typed word."""
        return (key != "space" or bool(self.value)) and super().check_consume_key(key, character)

    def on_resize(self) -> None:
        self._show_chosen()

    def _show_chosen(self) -> None:
        """Labels share the width. Where that leaves too little, there are only numbers and names."""
        labels = [one_line(self._choice(value).label) for value in self.chosen]
        width = (self.size.width or 60) - 1
        if cell_len(" · ".join(labels)) > width:
            share = (width + 3) // max(1, len(labels)) - 3
            labels = [_cut(label, share) if share >= 12 else label.partition(" ")[0] for label in labels]
        self.placeholder = _cut(" · ".join(labels) or self._empty, width)
        self.set_class(bool(labels), "filled")


def _cut(text: str, width: int) -> str:
    return "".join(part for part, _ in clip([(text, "")], width))
