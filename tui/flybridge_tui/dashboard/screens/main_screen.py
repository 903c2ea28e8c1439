"""A screen that lies below the dialogs, with a footer in which it confirms what a key did."""

from textual.screen import Screen
from textual.timer import Timer

from flybridge.model.wording import one_line
from flybridge_tui.dashboard.panels.bars import Part

_SAID_SECONDS = 5


class MainScreen(Screen[None], inherit_bindings=False):
    _said = ""
    _said_timer: Timer | None = None

    def say(self, text: str) -> None:
        """Show the text in the footer for a few seconds. An empty text clears it."""
        if self._said_timer:
            self._said_timer.stop()
        self._said, self._said_timer = text, None
        if text:
            self._said_timer = self.set_timer(_SAID_SECONDS, lambda: self.say(""))
        self._show_bars()

    def remark(self, trouble: str) -> list[Part]:
        """Return what the footer shows in place of its keys: the text last given to `say`, or else `trouble`, or
        nothing.
        """
        if self._said:
            return [Part([(one_line(self._said, 400), "good")])]
        if trouble:
            return [Part([(one_line(trouble, 400), "bad")])]
        return []

    def _show_bars(self) -> None:
        raise NotImplementedError
