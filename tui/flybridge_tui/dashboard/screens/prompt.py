"""Asking the person for some text."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import ClassVar

from textual.binding import BindingType
from textual.widget import Widget

from flybridge.model.errors import FlybridgeError
from flybridge.model.wording import one_line
from flybridge_tui.dashboard.drawing.line import Line, wrapped
from flybridge_tui.dashboard.panels.bars import Bar, Part
from flybridge_tui.dashboard.screens.composer import Composer
from flybridge_tui.dashboard.screens.dialog import Dialog, keys
from flybridge_tui.dashboard.screens.widgets import Page
from flybridge_tui.dashboard.state.picture import Picture

Accept = Callable[[str], Awaitable[object]]
_CAUTION_SECONDS = 2


class Prompt(Dialog[str]):
    """A dialog that asks for a text and passes it to `accept`.

    It closes once `accept` returns. If `accept` raises a `FlybridgeError`, the text stays, with the error below it.
    """

    BINDINGS: ClassVar[list[BindingType]] = keys({"pageup": "turn(-1)", "pagedown": "turn(1)"})

    def __init__(self, title: str, verb: str, accept: Accept, picture: Picture, drafts: dict[str, str]) -> None:
        super().__init__(title, f"enter {verb} · ctrl+j new line · esc close", "low")
        self._accept, self._drafts, self._draft_key = accept, drafts, title
        self.composer = Composer(drafts.get(title, ""), "", picture)
        self.context = ""  # shown above the text
        self.suggestion = ""  # stands selected where there is no draft, so that typing replaces it
        self.advice = ""  # shown below the text
        self.look_for_caution: Callable[[], str] | None = None  # slow; gives a warning to show in the advice's place
        self._caution = ""
        self.on_typing: Callable[[str], object] = lambda _: None
        self.keeps_draft: Callable[[str], bool] = lambda _: True
        self.takes_nothing = False  # an empty text is an answer too
        self._hint = Bar(id="hint")

    def content(self) -> Iterable[Widget]:
        if self.context:
            yield Page(lambda width: wrapped(self.context, width, "muted"), id="context")
        yield from (self.composer, self._hint)

    @property
    def shows_whole_context(self) -> bool:
        """True unless a part of the context is scrolled out of sight."""
        return all(page.max_scroll_y == 0 for page in self.query("#context"))

    def show(self, picture: Picture) -> None:
        self.composer.picture = picture

    def action_turn(self, pages: int) -> None:
        for page in self.query(Page):
            page.turn(pages)

    def on_mount(self) -> None:
        self.hint([])
        if self.suggestion and not self.composer.text:
            self.composer.text = self.suggestion
            self.composer.select_all()
        if self.look_for_caution:
            self.run_worker(self._keep_cautioning(self.look_for_caution))

    def on_unmount(self) -> None:
        self._drafts.pop(self._draft_key, None)
        if self.keeps_draft(self.composer.text) and self.composer.text != self.suggestion:
            self._drafts[self._draft_key] = self.composer.text

    def on_text_area_changed(self) -> None:
        self.hint(self.composer.suggestions())
        self.on_typing(self.composer.text)

    async def on_composer_submitted(self, event: Composer.Submitted) -> None:
        if not self.is_active or event.text != self.composer.text.strip() or not (event.text or self.takes_nothing):
            return  # a second enter, typed before the first was dealt with
        try:
            await self._accept(event.text)
        except FlybridgeError as refusal:
            self.hint([(one_line(str(refusal)), "bad")])
        else:
            self.accepted(event.text)

    def accepted(self, text: str) -> None:
        """Clear the draft and close, after `accept` has taken the text. Dialogs that stay open override this."""
        self.on_typing = lambda _: None
        self.composer.clear()
        self.close(text)

    async def _keep_cautioning(self, look: Callable[[], str]) -> None:
        while True:
            caution = await asyncio.to_thread(look)
            if caution != self._caution:
                self._caution = caution
                self.hint([])
            await asyncio.sleep(_CAUTION_SECONDS)

    def hint(self, line: Line) -> None:
        """Show the line below the text, or the dialog's advice if the line is empty."""
        if self._caution and not line:
            line = [(one_line(self._caution), "warn")]
        self._hint.show([Part(line or [(one_line(self.advice), "faint")])])
