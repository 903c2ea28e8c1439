"""Showing what a drop takes out of the working tree, and asking why."""

from collections.abc import Iterable, Sequence

from textual.widget import Widget

from flybridge.model.diff import FileDiff
from flybridge_tui.dashboard.drawing.line import Line, wrapped
from flybridge_tui.dashboard.drawing.patches import patch_lines
from flybridge_tui.dashboard.screens.prompt import Accept, Prompt
from flybridge_tui.dashboard.screens.widgets import Page
from flybridge_tui.dashboard.state.picture import Picture


class DropPrompt(Prompt):
    def __init__(self, title: str, accept: Accept, picture: Picture, files: Sequence[FileDiff], note: str) -> None:
        super().__init__(title, "drop", accept, picture, {})
        self.takes_nothing = True
        self._files, self._note = files, note

    def content(self) -> Iterable[Widget]:
        yield Page(self._preview, id="context")
        yield from super().content()

    def _preview(self, width: int) -> list[Line]:
        lead = wrapped(f"{self._note} The files will change like this:".strip(), width, "warn")
        return [*lead, *patch_lines(self._files, width)]
