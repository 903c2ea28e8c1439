"""An agent's page: its steps and its conversation as they happen, its facts, and the composer."""

from collections.abc import Callable, Hashable, Iterable
from typing import ClassVar

from textual import events
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from flybridge.actions.observing.account import Account, Deed
from flybridge.model.evidence import Changes
from flybridge.model.wording import counted, one_line
from flybridge_tui.drawing import agent_facts
from flybridge_tui.drawing.agents import advice_on_writing
from flybridge_tui.drawing.line import Line, spread
from flybridge_tui.drawing.steps import GUTTER, Look, Row, rows_of, step_lines
from flybridge_tui.panels.canvas import Canvas
from flybridge_tui.panels.rows import Rows
from flybridge_tui.screens.conversation import Correspondence, Send
from flybridge_tui.screens.dialog import keys
from flybridge_tui.state.agent_feed import AgentFeed, Work
from flybridge_tui.state.picture import Picture

_WIDE, _TALL = 120, 32  # from this size on, the facts stand beside the steps
_SIDE_CELLS = 42
_MOST_NEEDS = 2
_NOT_IN_REPLAY = Changes(unavailable="Replay does not have an agent's own changes.")


class Steps(Rows, can_focus=False):
    """It follows its end until it is scrolled away from there."""

    HAS_CURSOR = False

    def __init__(self, write: Callable[[int], list[Row]], notes: Callable[[int], list[Line]]) -> None:
        super().__init__(id="steps")
        self._write, self._notes = write, notes
        self._rows: list[Row] = []
        self._written_for = 0
        self.following = True
        self.placeholder = ""

    def rewrite(self) -> None:
        self._written_for = 0
        self.redraw()

    def draw(self, width: int, height: int) -> list[Line]:
        if self._written_for != width:
            with self.keeping_place():
                self._rows, self._written_for = self._write(width - 2), width
        if self.following:
            self.top = self.count()
        return super().draw(width, height)

    def scroll_rows(self, steps: int) -> None:
        self.following = max(0, self.top + steps) >= self.count() - self.room
        super().scroll_rows(steps)

    def count(self) -> int:
        return len(self._rows)

    def row_key(self, index: int) -> Hashable:
        return self._rows[index].key

    def row(self, index: int, width: int) -> Line:
        return [(f"{self._rows[index].time:{GUTTER}}", "faint"), *self._rows[index].line]

    def below(self, width: int, height: int) -> list[Line]:
        hidden = self.count() - self.top - self.room
        more = [(f"↓ {counted(hidden, 'line')} · ctrl+end", "accent")] if hidden > 0 and not self.following else []
        *notes, last = self._notes(width) or [[]]
        return [*notes, spread(last, more, width)]

    def when_empty(self, width: int) -> list[Line]:
        return [[(self.placeholder, "muted")]]


class Facts(Canvas):
    class FilesClicked(Message):
        pass

    def __init__(self, write: Callable[[int, int], list[Line]], *, id: str) -> None:
        super().__init__(id=id)
        self._write = write

    def draw(self, width: int, height: int) -> list[Line]:
        return self._write(width, height)

    def on_click(self, event: events.Click) -> None:
        if spot := event.get_content_offset(self):
            starts = (line[0][0].strip() for line in self.lines[: spot.y + 1] if line)
            if agent_facts.CHANGED in starts and any(text.strip() for text, _ in self.lines[spot.y]):
                self.post_message(self.FilesClicked())


class AgentPage(Correspondence):
    BINDINGS: ClassVar[list[BindingType]] = keys(
        {"ctrl+g": "diff", "ctrl+o": "whole", "ctrl+home": "turn(-1000000)", "ctrl+end": "turn(1000000)"}
    )

    class News(Message):
        def can_replace(self, message: Message) -> bool:
            return isinstance(message, AgentPage.News)

    def __init__(self, feed: AgentFeed, send: Send, picture: Picture, drafts: dict[str, str], root: str) -> None:
        super().__init__(feed.work.agent.name, send, picture, drafts)
        self.set_classes("")
        self.to_diff = False  # it was closed to go there
        self._feed, self._look = feed, Look(0, root)
        self._written: object = None
        self.steps = Steps(self._rows, self._notes)
        self._above = Facts(lambda width, _: agent_facts.above(self._work, width), id="above")
        self._beside = Facts(lambda *size: agent_facts.beside(self._work, self._picture, *size), id="beside")
        self._beside.styles.width = _SIDE_CELLS
        feed.announce, feed.prepare = lambda: self.post_message(self.News()), self._prepare
        self._work = feed.work

    def content(self) -> Iterable[Widget]:
        yield self._above
        yield Horizontal(self.steps, self._beside)
        yield from super().content()

    def on_mount(self) -> None:
        self.on_resize()
        self._refresh()
        for follow in (self._feed.follow_steps, self._feed.follow_totals):
            self.run_worker(follow, thread=True)

    def on_unmount(self) -> None:
        self._feed.stop()

    def on_resize(self) -> None:
        width, height = self.app.size
        wide = width >= _WIDE and height >= _TALL
        self._above.display, self._beside.display = not wide, wide
        self._look = self._look._replace(width=width - 4 - _SIDE_CELLS * wide)
        hints = ["enter send", "ctrl+j new line", "ctrl+r reply to…", "pgup scroll", "ctrl+o output", "ctrl+g diff"]
        self.box.border_subtitle = Content(" · ".join([hints[0], *hints[1 if width >= _WIDE else 3 :], "esc close"]))

    def on_agent_page_news(self) -> None:
        self._refresh()
        if self._work.account or self._work.trouble:
            self.call_after_refresh(self._feed.first_shown)

    def on_facts_files_clicked(self) -> None:
        self.action_diff()

    def show(self, picture: Picture) -> None:
        super().show(picture)
        self._refresh()

    def accepted(self, text: str) -> None:
        self.stay_open()
        self.action_turn(self.steps.count())

    def action_turn(self, pages: int) -> None:
        self.steps.scroll_rows(pages * max(1, self.steps.room - 1))

    def action_whole(self) -> None:
        self._look = self._look._replace(whole=not self._look.whole)
        self.steps.rewrite()

    def action_diff(self) -> None:
        if self._work.tasks:
            self.to_diff = True
            self.close(None)
        else:
            self.hint([(f"{self._work.agent.name} has had no task, so it has no diff.", "warn")])

    def _refresh(self) -> None:
        picture, work = self._picture, self._feed.work
        self._work = work = work if picture.live else _as_it_was(work, picture)
        if self.advice != (advice := advice_on_writing(work.agent)):
            self.advice, self.box.border_title = advice, Content(work.agent.name)
            self.composer.placeholder = Content(f"To {work.agent.name}")
            self.hint(self.composer.suggestions())
        self.steps.placeholder = "It has taken no step yet." if work.account else ""
        if self._written != (written := (work.account, self._messages)):
            self._written = written
            self.steps.rewrite()
        for part in (self.steps, self._above, self._beside):
            part.redraw()

    def _prepare(self, account: Account) -> None:
        """In the feed's thread, so that the screen finds each step's lines made."""
        for step in reversed(account.steps):
            step_lines(step, self._look)

    def _rows(self, width: int) -> list[Row]:
        account = self._work.account
        return rows_of(account, self._messages, self._look._replace(width=width), self._picture.now) if account else []

    def _notes(self, width: int) -> list[Line]:
        if trouble := self._work.trouble or self._picture.trouble:
            return [[(one_line(trouble, 400), "bad")]]
        own = [need for need in self._picture.needs if need.agent == self._work.agent.name and need.kind != "message"]
        return [
            [("needs you ", "bold warn"), (one_line(f"{need.kind}: {need.text}", 400), "warn")]
            for need in own[:_MOST_NEEDS]
        ]


def _as_it_was(work: Work, picture: Picture) -> Work:
    node, account = picture.agent_tree.find(work.agent.name), work.account
    if account:
        steps = [
            step._replace(outcome="open", output="", ended=None)
            if isinstance(step, Deed) and (step.ended or 0) > picture.now
            else step
            for step in account.steps
            if (step.time or 0) <= picture.now
        ]
        account = account._replace(steps=steps, asked=node.agent.asked if node else "")
    agent = node.agent if node else work.agent
    return Work(agent, account, work.tasks, agent.effort if node else None, _NOT_IN_REPLAY)
