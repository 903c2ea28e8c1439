"""The box in which the person writes: several lines, pasted text, and completion of @agent and #task."""

import re
from itertools import islice
from typing import ClassVar

from textual import events
from textual.binding import BindingType
from textual.message import Message
from textual.widgets import TextArea

from flybridge.model.wording import inert, one_line
from flybridge_tui.dashboard.drawing.line import Line, joined
from flybridge_tui.dashboard.screens.dialog import in_order
from flybridge_tui.dashboard.state.picture import Picture

_MENTION = re.compile(r"(?:^|\s)([@#]\S*)$")
_NEW_LINE = ("ctrl+j", "shift+enter", "alt+enter")


class Composer(TextArea):
    BINDINGS: ClassVar[list[BindingType]] = in_order(TextArea.BINDINGS)

    class Submitted(Message):
        def __init__(self, text: str) -> None:
            super().__init__()
            self.text = text

    def __init__(self, draft: str, placeholder: str, picture: Picture) -> None:
        super().__init__(draft, placeholder=placeholder, highlight_cursor_line=False)
        self.picture = picture
        self.cursor_blink = False

    def on_mount(self) -> None:
        self.move_cursor(self.document.end)

    def on_key(self, event: events.Key) -> None:
        if event.key == "enter":
            self.post_message(self.Submitted(self.text.strip()))
        elif event.key in _NEW_LINE:
            self.insert("\n")
        elif event.key == "tab":
            self._complete()
        else:
            return
        event.prevent_default()
        event.stop()

    def on_paste(self, event: events.Paste) -> None:
        event.text = inert("\n".join(event.text.splitlines()))

    def suggestions(self) -> Line:
        """Return the hint line that lists the completions, of which tab takes the first.

        It is empty if there are none.
        """
        offers = []
        for word, note in self._completions():
            if note:
                note = f" {one_line(note, 30)}"
            offers.append([(word, "accent"), (note, "muted")])
        if not offers:
            return []
        return [("tab ", "bold accent"), *joined(offers)]

    def _mention(self) -> str:
        """Return the @agent or #task that is being typed just before the cursor, or ""."""
        row, column = self.cursor_location
        match = _MENTION.search(self.document.get_line(row)[:column])
        return match[1] if match else ""

    def _completions(self) -> list[tuple[str, str]]:
        """Return up to six completions of the mention at the cursor, each with a note to show beside it.

        A task matches by its number or by a part of its subject. An exact number comes first, then running tasks.
        """
        mention, cards = self._mention(), self.picture.cards
        sign, typed = mention[:1], mention[1:].casefold()
        if sign == "@":
            names = (node.agent.name for node in self.picture.agent_tree.nodes)
            return [(f"@{name}", "") for name in names if name.casefold().startswith(typed)][:6]
        if sign != "#":
            return []
        exact = []
        if typed.isdecimal() and len(typed) < 16 and int(typed) in cards.by_id:
            exact = [cards.by_id[int(typed)]]
        candidates = (*exact, *cards.running.values(), *islice(reversed(cards.by_id.values()), 5_000))
        matching = {
            f"#{card.id}": card.subject
            for card in candidates
            if str(card.id).startswith(typed) or (not typed.isdecimal() and typed in card.subject.casefold())
        }
        return list(matching.items())[:6]

    def _complete(self) -> None:
        if found := self._completions():
            row, column = self.cursor_location
            self.replace(f"{found[0][0]} ", (row, column - len(self._mention())), (row, column))
