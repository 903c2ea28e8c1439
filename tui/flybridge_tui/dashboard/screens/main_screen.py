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
        """For a moment."""
        if self._said_timer:
            self._said_timer.stop()
        self._said = text
        self._said_timer = self.set_timer(_SAID_SECONDS, lambda: self.say("")) if text else None
        self._show_bars()

    def remark(self, trouble: str) -> list[Part]:
        """What takes the place of the footer's keys, if anything."""
        words = self._said or trouble
        return [Part([(one_line(words, 400), "good" if self._said else "bad")])] if words else []

    def _show_bars(self) -> None:
        raise NotImplementedError
