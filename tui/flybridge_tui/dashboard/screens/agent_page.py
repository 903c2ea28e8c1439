"""An agent's page: its steps and its conversation as they happen, its facts, and the composer."""

from collections.abc import Callable, Hashable, Iterable
from typing import ClassVar

from textual import events
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from flybridge.board.queue.kinds import KINDS
from flybridge.board.queue.queue_items import Need
from flybridge.model.evidence import Changes
from flybridge.model.wording import counted, one_line
from flybridge.sessions.transcripts.agent_history import Account, Deed
from flybridge_tui.dashboard.drawing.line import Line, spread, width_of
from flybridge_tui.dashboard.drawing.team import agent_facts
from flybridge_tui.dashboard.drawing.team.agents import advice_on_writing
from flybridge_tui.dashboard.drawing.team.steps import GUTTER, Look, Row, rows_of, step_lines
from flybridge_tui.dashboard.panels.canvas import Canvas
from flybridge_tui.dashboard.panels.rows import Rows
from flybridge_tui.dashboard.screens.conversation import Correspondence, Send
from flybridge_tui.dashboard.screens.dialog import keys
from flybridge_tui.dashboard.state.agent_feed import AgentFeed, Work
from flybridge_tui.dashboard.state.picture import Picture

_WIDE, _TALL = 120, 32  # from this size on, the facts stand beside the steps
_SIDE_CELLS = 42
_MOST_NEEDS = 2
_NOT_IN_REPLAY = Changes(unavailable="Replay does not have an agent's own changes.")


class Steps(Rows, can_focus=False):
    """It follows its end until it is scrolled away from there."""

    HAS_CURSOR = False

    def __init__(self, notes: Callable[[int], list[Line]]) -> None:
        super().__init__(id="steps")
        self._notes = notes
        self._rows: list[Row] = []
        self.following = True
        self.placeholder = ""

    def show(self, rows: list[Row]) -> None:
        with self.keeping_place():
            self._rows = rows

    def draw(self, width: int, height: int) -> list[Line]:
        if self.following:
            self.top = self.count()
        return super().draw(width, height)

    def scroll_rows(self, steps: int) -> None:
        self.following = max(0, self.top + steps) >= self.count() - self.room
        super().scroll_rows(steps)

    def count(self) -> int:
        return len(self._rows)

    def index_of(self, key: Hashable) -> int | None:
        """A step that has fewer lines now is found by its first."""
        found = super().index_of(key)
        return super().index_of((*key[:-1], 0)) if found is None and isinstance(key, tuple) else found

    def row_key(self, index: int) -> Hashable:
        return self._rows[index].key

    def row(self, index: int, width: int) -> Line:
        """A time is shown where it changes."""
        _, time, line = self._rows[index]
        is_news = index == self.top or time != self._rows[index - 1].time
        return [(f"{time * is_news:{GUTTER}}", "faint"), *line]

    def below(self, width: int, height: int) -> list[Line]:
        hidden = self.count() - self.top - self.room
        more = [(f"↓ {counted(hidden, 'line')} · ctrl+end", "accent")] if hidden > 0 and not self.following else []
        *notes, last = self._notes(width - width_of(more) - 2 * bool(more))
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
        """The feed has something new, or the lines for a look are made."""

        def __init__(self, look: Look | None = None) -> None:
            super().__init__()
            self.look = look

    def __init__(self, feed: AgentFeed, send: Send, picture: Picture, drafts: dict[str, str], root: str) -> None:
        super().__init__(feed.work.agent.name, send, picture, drafts)
        self.set_classes("")
        self.to_diff = False  # it was closed to go there
        self._feed = feed
        self._wanted = self._look = Look(0, root)  # the one becomes the other once its lines are made
        self._written: object = None
        self._arranged_for = (0, 0)
        self.steps = Steps(self._notes)
        self._above = Facts(lambda width, _: agent_facts.above(self._work, width), id="above")
        self._beside = Facts(lambda *size: agent_facts.beside(self._work, self._picture, *size), id="beside")
        self._beside.styles.width = _SIDE_CELLS
        feed.announce, feed.prepare = lambda: self.post_message(self.News()), self._prepare
        self._work = feed.work

    def content(self) -> Iterable[Widget]:
        self.on_resize()  # before the first frame, since each later change of layout draws the whole screen again
        self._look = self._wanted
        self._refresh()
        yield self._above
        yield Horizontal(self.steps, self._beside)
        yield from super().content()

    def on_mount(self) -> None:
        for follow in (self._feed.follow_steps, self._feed.follow_totals):
            self.run_worker(follow, thread=True)

    def on_unmount(self) -> None:
        self._feed.stop()

    def on_resize(self) -> None:
        if self._arranged_for == self.app.size:
            return
        width, height = self._arranged_for = self.app.size
        wide = width >= _WIDE and height >= _TALL
        self._above.display, self._beside.display = not wide, wide
        self._change_look(self._wanted._replace(width=width - 4 - _SIDE_CELLS * wide))
        hints = [
            "enter send",
            "ctrl+j new line",
            "ctrl+r reply to…",
            "ctrl+s as a rule",
            "pgup scroll",
            "ctrl+o output",
            "ctrl+g diff",
        ]
        self.box.border_subtitle = Content(" · ".join([hints[0], *hints[1 if width >= _WIDE else 4 :], "esc close"]))

    def on_agent_page_news(self, news: News) -> None:
        if news.look == self._wanted:
            self._look = self._wanted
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
        self._change_look(self._wanted._replace(whole=not self._wanted.whole))

    def action_diff(self) -> None:
        if self._work.account is None:
            return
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
        if self._written != (written := (work.account, self._messages, self._look)):
            self._written = written
            self.steps.show(rows_of(work.account, self._messages, self._look, picture.now) if work.account else [])
        for part in (self.steps, self._above, self._beside):
            part.redraw()

    def _change_look(self, look: Look) -> None:
        def change() -> None:
            self._prepare(self._feed.work.account or Account())
            self.post_message(self.News(look))

        if look != self._wanted:
            self._wanted = look
            self.run_worker(change, thread=True)

    def _prepare(self, account: Account) -> None:
        """Off the UI thread, which then finds each step's lines made."""
        made = None
        while made != (look := self._wanted):
            for step in reversed(account.steps):
                if look == self._wanted and not self._feed.stopped:
                    step_lines(step, look)
            made = look

    def _notes(self, width: int) -> list[Line]:
        """The page covers the header, so it says when something else waits."""
        if trouble := self._work.trouble or self._picture.trouble:
            return [[(one_line(trouble, 400), "bad")]]
        name, needs = self._work.agent.name, self._picture.needs
        own = [need for need in needs if need.agent == name and KINDS[need.kind].noted_on_agent_page][:_MOST_NEEDS]
        *first, last = [_need(need) for need in own] or [[]]
        others = sum(need.agent != name for need in needs)
        return [*first, spread(last, [(f"{others:,} more for you in the queue", "muted")] * bool(others), width)]


def _need(need: Need) -> Line:
    what = f"It {KINDS[need.kind].phrase}" if need.source == "wait" else f"For you, {need.kind}"
    return [(f"{what}: ", "bold warn"), (one_line(need.text, 400), "warn")]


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
