"""Asking for words to search for, while a panel narrows behind the box."""

import asyncio
from collections.abc import Callable
from typing import ClassVar

from textual.binding import BindingType

from flybridge_tui.dashboard.screens.dialog import keys
from flybridge_tui.dashboard.screens.prompt import Prompt
from flybridge_tui.dashboard.state.picture import Picture


class Search(Prompt):
    """The search box. No text is refused, so `enter` closes it at once and the next key acts on the results."""

    BINDINGS: ClassVar[list[BindingType]] = keys({"enter": "keep"})

    def __init__(self, title: str, text: str, advice: str, narrow: Callable[[str], object], picture: Picture) -> None:
        super().__init__(title, "keep", lambda _: asyncio.sleep(0), picture, {title: text})
        self.advice, self.takes_nothing = advice, True
        self.on_typing = lambda typed: narrow(typed.strip())

    def action_keep(self) -> None:
        self.accepted(self.composer.text.strip())

    def action_close(self) -> None:
        self.on_typing = lambda _: None
        super().action_close()
