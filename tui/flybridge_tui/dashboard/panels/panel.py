"""What the five panels have in common."""

from typing import ClassVar

from textual.content import Content

from flybridge.model.wording import one_line
from flybridge_tui.dashboard.keys import KEYS, Keymap
from flybridge_tui.dashboard.panels.rows import Rows
from flybridge_tui.dashboard.state.picture import Picture
from flybridge_tui.dashboard.state.view import Selection


class Panel(Rows):
    TITLE: ClassVar[str]  # in lower case, the name of the key that goes to it
    HINTS: ClassVar[tuple[str, ...]]  # the keys that the footer offers

    def __init__(self, keymap: Keymap) -> None:
        super().__init__(id=self.TITLE.lower())
        self.keymap = keymap
        self.picture = Picture()
        self._title = ""

    def show(self, picture: Picture) -> None:
        with self.keeping_place():
            self.picture = picture
        self.redraw()

    def redraw(self) -> None:
        title = " · ".join(filter(None, [f"{self.keymap.label(self.TITLE.lower())} {self.TITLE}", *self.facts()]))
        if title != self._title:
            self._title, self.border_title = title, Content(one_line(title))
        super().redraw()

    def facts(self) -> list[str]:
        """Return the short facts that follow the panel's name in its title. Empty strings are left out."""
        return []

    def hints(self) -> dict[str, str]:
        """Return the keys that the footer offers now, the most useful first, each with its words."""
        return {name: KEYS[name].hint for name in self.HINTS}

    def selection(self) -> Selection | None:
        """Return the task and agent under the cursor, or None if the cursor selects nothing in this panel."""
        return None

    def follow(self, selection: Selection) -> None:
        """React to a selection that the person made in another panel."""

    def sideways(self, direction: int) -> None:
        """React to the left key (`direction` -1) or the right key (1)."""
