"""The list below a form's rows, which offers the choices of the field that has the focus."""

from functools import partial
from typing import Any

from textual.containers import Vertical
from textual.content import Content
from textual.widgets import OptionList

from flybridge.model.wording import one_line
from flybridge_tui.dashboard.drawing.line import Line, spread
from flybridge_tui.dashboard.screens.form.chooser import Chooser
from flybridge_tui.dashboard.screens.picker import Choice
from flybridge_tui.dashboard.screens.widgets import Menu

_MOST = 50  # a list lays out every row that it has, on each key


class Choices(Vertical):
    """No row is highlighted until the person types or moves, so until then enter still saves the form."""

    def __init__(self) -> None:
        self._menu = Menu()
        super().__init__(self._menu)
        self.display = False
        self.chooser: Chooser | None = None
        self.is_ticking = False  # rows were ticked with space, so enter only ends that
        self._typed = ""
        self._shown: list[Choice[Any]] = []

    @property
    def highlighted(self) -> Choice[Any] | None:
        return self._shown[self._menu.highlighted] if self._shown and self._menu.highlighted is not None else None

    def follow(self, chooser: Chooser | None) -> None:
        if self.chooser is not None and self.chooser is not chooser:
            self.chooser.clear()
        if (chooser, chooser.value if chooser else "") != (self.chooser, self._typed):
            self.chooser = chooser
            self.offer()

    def offer(self) -> None:
        self._typed = self.chooser.value if self.chooser else ""
        self.is_ticking = False
        matching = self.chooser.matching() if self.chooser else []
        self._shown = matching[:_MOST]
        self.display = bool(matching or self._typed)
        more = f"{_MOST} of {len(matching):,} · " if len(matching) > _MOST else ""
        self.border_title = Content(f" {more}type to narrow " if matching else " nothing matches ")
        self._draw(0 if matching and self._typed.strip() else None)

    def move(self, steps: int) -> None:
        if self._shown:
            self._menu.move(0 if self._menu.highlighted is None else steps)

    def toggle(self, choice: Choice[Any]) -> None:
        """The rows keep their places, so that the next click or key meets what the person sees."""
        if self.chooser:
            (self.chooser.remove_value if choice.value in self.chooser.chosen else self.chooser.add)(choice.value)
            scrolled = self._menu.scroll_y
            self._draw(self._menu.highlighted)
            self._menu.scroll_to(y=scrolled, animate=False)

    def finish(self) -> None:
        if self.chooser:
            self.chooser.clear()
            self.offer()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if event.option in self._menu.options:
            self.toggle(self._shown[event.option_index])
            self._menu.highlighted = None
            if self._typed:
                self.finish()

    def _draw(self, highlighted: int | None) -> None:
        chosen = self.chooser.chosen if self.chooser else ()
        self._menu.fill((partial(_row, choice, choice.value in chosen) for choice in self._shown), highlighted)
        if highlighted is None:
            self._menu.scroll_home(animate=False, immediate=True)


def _row(choice: Choice[Any], is_chosen: bool, width: int) -> Line:
    left = [("✔ ", "accent") if is_chosen else ("· ", "faint"), (one_line(choice.label), "")]
    return spread(left, [(one_line(choice.note, max(2, width // 2)), "muted")], width)
