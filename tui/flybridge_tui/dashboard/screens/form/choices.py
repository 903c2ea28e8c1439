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

_MOST = 50  # rows listed at most, since Textual lays out every row of a list on each key


class Choices(Vertical):
    """The list of the focused field's choices.

    No row is highlighted until the person types or moves, so until then enter still saves the form.
    """

    def __init__(self) -> None:
        self._menu = Menu()
        super().__init__(self._menu)
        self.display = False
        self.chooser: Chooser | None = None
        self.is_ticking = False  # rows were ticked with space, so enter ends the ticking and toggles nothing
        self._typed = ""
        self._shown: list[Choice[Any]] = []

    @property
    def highlighted(self) -> Choice[Any] | None:
        if not self._shown or self._menu.highlighted is None:
            return None
        return self._shown[self._menu.highlighted]

    def follow(self, chooser: Chooser | None) -> None:
        """List the choices of `chooser`, the focused field, and clear what was typed in the field that was left."""
        if self.chooser is not None and self.chooser is not chooser:
            self.chooser.clear()
        typed = chooser.value if chooser else ""
        if (chooser, typed) != (self.chooser, self._typed):
            self.chooser = chooser
            self.offer()

    def offer(self) -> None:
        """List the choices that match what is typed in the field."""
        self._typed, self.is_ticking = "", False
        matching = []
        if self.chooser:
            self._typed, matching = self.chooser.value, self.chooser.matching()
        self._shown = matching[:_MOST]
        self.display = bool(matching or self._typed)
        if len(matching) > _MOST:
            self.border_title = Content(f" {_MOST} of {len(matching):,} · type to narrow ")
        elif matching:
            self.border_title = Content(" type to narrow ")
        else:
            self.border_title = Content(" nothing matches ")
        if matching and self._typed.strip():
            self._draw(highlighted=0)
        else:
            self._draw(highlighted=None)

    def move(self, steps: int) -> None:
        if not self._shown:
            return
        if self._menu.highlighted is None:
            steps = 0  # the first move highlights the first row
        self._menu.move(steps)

    def toggle(self, choice: Choice[Any]) -> None:
        """Add the choice to the field, or remove it if it is already chosen.

        The rows keep their places, so that the next click or key acts on the row that the person sees.
        """
        if self.chooser:
            if choice.value in self.chooser.chosen:
                self.chooser.remove_value(choice.value)
            else:
                self.chooser.add(choice.value)
            scrolled = self._menu.scroll_y
            self._draw(self._menu.highlighted)
            self._menu.scroll_to(y=scrolled, animate=False)

    def finish(self) -> None:
        """Clear what was typed in the field, and list all its choices again."""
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
    tick = ("✔ ", "accent") if is_chosen else ("· ", "faint")
    left = [tick, (one_line(choice.label), "")]
    return spread(left, [(one_line(choice.note, max(2, width // 2)), "muted")], width)
