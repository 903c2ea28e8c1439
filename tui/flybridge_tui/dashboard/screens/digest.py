"""The dialog that shows what happened while the person was away. It uses the board's own key bindings."""

from collections.abc import Callable, Hashable, Iterable
from typing import ClassVar, NamedTuple

from textual.binding import Binding, BindingType
from textual.widget import Widget

from flybridge.digest.summary import Digest, Item
from flybridge_tui.dashboard.drawing import digest as drawing
from flybridge_tui.dashboard.drawing.digest import Entry
from flybridge_tui.dashboard.drawing.line import Line
from flybridge_tui.dashboard.keys import KEYS, Keymap
from flybridge_tui.dashboard.panels.rows import Rows
from flybridge_tui.dashboard.screens.dialog import Dialog
from flybridge_tui.dashboard.state.picture import Picture

_TOTAL_ROWS, _DETAIL_ROWS, _BORDER_ROWS = 2, 4, 2
_FAR = 1_000_000
_STEPS = {"down": 1, "up": -1, "top": -_FAR, "bottom": _FAR}
_PAGES = {"page_down": 1, "fold": 1, "page_up": -1}
# These keys close the digest and go on to the board. They only show things, so none acts on what the digest hides.
_PASSED_ON = frozenset((
    "next_need", "tasks", "agents", "complexity", "timeline", "diff", "next_panel", "previous_panel", "search",
    "workflow", "projects", "commands", "help",
))  # fmt: skip


class Exit(NamedTuple):
    """The key with which the person left the digest."""

    key: str  # the key's name in keys.py
    entry: Entry | None = None  # the entry to act on; None if the key is for the board
    is_early: bool = False  # the key was pressed before the digest could be seen


class _List(Rows):
    DEFAULT_CSS = "_List { height: 1fr; }"

    def __init__(self, digest: Digest, picture: Picture) -> None:
        super().__init__()
        self._digest = digest
        self._make_rows(picture)

    @property
    def entry(self) -> Entry | None:
        return self._rows[self.cursor].entry if self._rows else None

    def _make_rows(self, picture: Picture) -> None:
        self._now, self._rows = picture.now, drawing.rows(self._digest, picture.queue)
        self._names = drawing.name_cells(self._rows)

    def show(self, picture: Picture) -> None:
        with self.keeping_place():
            self._make_rows(picture)
        if self.entry is None:
            self.move_to(self.cursor)
        self.redraw()

    def count(self) -> int:
        return len(self._rows)

    def row_key(self, index: int) -> Hashable:
        return self._rows[index].key

    def row(self, index: int, width: int) -> Line:
        _, entry, line = self._rows[index]
        if entry:
            return drawing.entry_line(entry, self._now, self._names, width)
        return line or []

    def move_to(self, index: int) -> None:
        """Move the cursor to the row at `index`.

        If that is a heading, go on to the next entry in the same direction.
        """
        places = [place for place, row in enumerate(self._rows) if row.entry] or [0]
        if index < self.cursor:
            super().move_to(max((place for place in places if place <= index), default=places[0]))
        else:
            super().move_to(min((place for place in places if place >= index), default=places[-1]))

    def above(self, width: int, height: int) -> list[Line]:
        return drawing.totals(self._digest, width)

    def below(self, width: int, height: int) -> list[Line]:
        if not self._rows:
            return []
        return drawing.in_hand(self.entry, width, _DETAIL_ROWS)


class DigestDialog(Dialog[Exit]):
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(key.default, f"press('{key.name}')", id=key.name, priority=True) for key in KEYS.values()),
        Binding("escape", "close", priority=True),  # also where `back` has another key
    ]

    def __init__(
        self, digest: Digest, picture: Picture, keymap: Keymap, *, quits: bool, is_early: Callable[[], bool]
    ) -> None:
        """Set up the dialog. With `quits`, the quit key quits the dashboard and does not just close the digest.

        `is_early` returns True if the present key was pressed before the digest could be seen, and so was meant for the
        board.
        """
        hints = {"details": "open", "diff": "diff", "next_need": "queue", "back": "close"}
        if quits:
            hints["quit"] = "quit"
        super().__init__(
            drawing.title(digest), " · ".join(f"{keymap.label(key)} {does}" for key, does in hints.items()), "large"
        )
        self._quits, self._is_early = quits, is_early
        self.list = _List(digest, picture)
        self.list.move_to(0)
        self._fit_height()

    def content(self) -> Iterable[Widget]:
        yield self.list

    def show(self, picture: Picture) -> None:
        self.list.show(picture)
        self._fit_height()

    def _fit_height(self) -> None:
        height = _BORDER_ROWS + _TOTAL_ROWS
        if rows := self.list.count():
            height += rows + _DETAIL_ROWS
        self.box.styles.height = height

    def on_rows_clicked(self, event: Rows.Clicked) -> None:
        if event.twice and self.list.entry:
            self.close(Exit("details", self.list.entry))

    def action_press(self, name: str) -> None:
        entry = self.list.entry
        if self._is_early() and name != "catch_up":
            self.close(Exit(name, is_early=True))
        elif name in _STEPS or name in _PAGES:
            self.list.move(_STEPS.get(name) or _PAGES[name] * self.list.room)
        elif entry and (name == "details" or (name == "diff" and isinstance(entry, Item) and entry.task)):
            self.close(Exit(name, entry))
        elif name in _PASSED_ON or (name == "quit" and self._quits):
            self.close(Exit(name))
        elif name in ("back", "quit", "details"):
            self.close(None)
