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
    """The list of an agent's steps. It stays scrolled to the newest step until the person scrolls up."""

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
        """Return the index of the row with that key.

        If its step has since lost that line, return the step's first row.
        """
        found = super().index_of(key)
        if found is None and isinstance(key, tuple):
            return super().index_of((*key[:-1], 0))
        return found

    def row_key(self, index: int) -> Hashable:
        return self._rows[index].key

    def row(self, index: int, width: int) -> Line:
        """Return one row, with its time in the margin unless the visible row above has the same time."""
        _, time, line = self._rows[index]
        if index != self.top and time == self._rows[index - 1].time:
            time = ""
        return [(f"{time:{GUTTER}}", "faint"), *line]

    def below(self, width: int, height: int) -> list[Line]:
        hidden = self.count() - self.top - self.room
        more: Line = []
        notes_width = width
        if hidden > 0 and not self.following:
            more = [(f"↓ {counted(hidden, 'line')} · ctrl+end", "accent")]
            notes_width -= width_of(more) + 2
        *notes, last = self._notes(notes_width)
        return [*notes, spread(last, more, width)]

    def when_empty(self, width: int) -> list[Line]:
        return [[(self.placeholder, "muted")]]


class Facts(Canvas):
    """A block of facts about the agent, above or beside its steps. A click on its changed files opens the diff."""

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
        """Says that the feed has something new, or that the lines for the layout `look` are ready."""

        def __init__(self, look: Look | None = None) -> None:
            super().__init__()
            self.look = look

    def __init__(self, feed: AgentFeed, send: Send, picture: Picture, drafts: dict[str, str], root: str) -> None:
        super().__init__(feed.work.agent.name, send, picture, drafts)
        self.set_classes("")
        self.to_diff = False  # the person closed the page in order to see the agent's diff
        self._feed = feed
        # `_look` is the layout on screen. `_wanted` replaces it once a thread has made the lines for it.
        self._wanted = self._look = Look(0, root)
        self._rows_made_from: object = None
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
        steps_width = width - 4
        if wide:
            steps_width -= _SIDE_CELLS
        self._change_look(self._wanted._replace(width=steps_width))
        hints = ["enter send"]
        if width >= _WIDE:
            hints += ["ctrl+j new line", "ctrl+r reply to…", "ctrl+s as a rule"]
        hints += ["pgup scroll", "ctrl+o output", "ctrl+g diff", "esc close"]
        self.box.border_subtitle = Content(" · ".join(hints))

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
        """Switch between the whole output of each step and its short form."""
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
        if not picture.live:
            work = _work_at_replay_time(work, picture)
        self._work = work
        advice = advice_on_writing(work.agent)
        if advice != self.advice:
            self.advice, self.box.border_title = advice, Content(work.agent.name)
            self.composer.placeholder = Content(f"To {work.agent.name}")
            self.hint(self.composer.suggestions())
        self.steps.placeholder = "It has taken no step yet." if work.account else ""
        inputs = (work.account, self._messages, self._look)
        if inputs != self._rows_made_from:
            self._rows_made_from = inputs
            rows = []
            if work.account:
                rows = rows_of(work.account, self._messages, self._look, picture.now)
            self.steps.show(rows)
        for part in (self.steps, self._above, self._beside):
            part.redraw()

    def _change_look(self, look: Look) -> None:
        """Make the steps' lines for another layout in a thread, and switch to that layout when they are ready."""

        def change() -> None:
            self._prepare(self._feed.work.account or Account())
            self.post_message(self.News(look))

        if look != self._wanted:
            self._wanted = look
            self.run_worker(change, thread=True)

    def _prepare(self, account: Account) -> None:
        """Fill the cache of each step's lines for the wanted layout, starting again if that layout changes meanwhile.

        This runs off the UI thread, so that drawing only has to look the lines up.
        """
        made = None
        while made != (look := self._wanted):
            for step in reversed(account.steps):
                if look == self._wanted and not self._feed.stopped:
                    step_lines(step, look)
            made = look

    def _notes(self, width: int) -> list[Line]:
        """Return the lines below the steps: an error, or this agent's queue items and the number of other items.

        The page covers the header, where the person would otherwise see that something waits.
        """
        if trouble := self._work.trouble or self._picture.trouble:
            return [[(one_line(trouble, 400), "bad")]]
        name, needs = self._work.agent.name, self._picture.needs
        own = [need for need in needs if need.agent == name and KINDS[need.kind].noted_on_agent_page][:_MOST_NEEDS]
        *first, last = [_need_note(need) for need in own] or [[]]
        elsewhere: Line = []
        if others := sum(need.agent != name for need in needs):
            elsewhere = [(f"{others:,} more for you in the queue", "muted")]
        return [*first, spread(last, elsewhere, width)]


def _need_note(need: Need) -> Line:
    if need.source == "wait":
        what = f"It {KINDS[need.kind].phrase}"
    else:
        what = f"For you, {need.kind}"
    return [(f"{what}: ", "bold warn"), (one_line(need.text, 400), "warn")]


def _work_at_replay_time(work: Work, picture: Picture) -> Work:
    """Return the agent's work as it stood at the replayed moment: without later steps, and with calls still open."""
    node, account = picture.agent_tree.find(work.agent.name), work.account
    agent, effort, asked = work.agent, None, ""
    if node:
        agent, effort, asked = node.agent, node.agent.effort, node.agent.asked
    if account:
        steps = []
        for step in account.steps:
            if (step.time or 0) > picture.now:
                continue
            if isinstance(step, Deed) and (step.ended or 0) > picture.now:
                step = step._replace(outcome="open", output="", ended=None)
            steps.append(step)
        account = account._replace(steps=steps, asked=asked)
    return Work(agent, account, work.tasks, effort, _NOT_IN_REPLAY)
