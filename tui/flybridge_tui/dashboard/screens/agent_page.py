"""An agent's page: its steps and its conversation as they happen, its facts, and the composer."""

from collections.abc import Awaitable, Callable, Iterable
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from flybridge.board.queue.kinds import KINDS
from flybridge.board.queue.queue_items import Need
from flybridge.model.evidence import Changes
from flybridge.model.wording import one_line
from flybridge.sessions.transcripts.agent_history import Account, Deed
from flybridge_tui.dashboard.drawing.line import Line, spread
from flybridge_tui.dashboard.drawing.team import agent_facts
from flybridge_tui.dashboard.drawing.team.agents import advice_on_writing
from flybridge_tui.dashboard.drawing.team.steps import Look, rows_of, step_lines
from flybridge_tui.dashboard.panels.canvas import Canvas
from flybridge_tui.dashboard.panels.rows import Rows
from flybridge_tui.dashboard.screens.conversation import Correspondence, Send
from flybridge_tui.dashboard.screens.dialog import keys
from flybridge_tui.dashboard.screens.step_list import Steps
from flybridge_tui.dashboard.state.agent_feed import AgentFeed, Work
from flybridge_tui.dashboard.state.picture import Picture

_WIDE, _TALL = 120, 32  # from this size on, the facts stand beside the steps
_WIDE_HINTS = 140  # from this width on, the border has room for all keys
_SIDE_CELLS = 42
_MOST_NEEDS = 2
_NOT_IN_REPLAY = Changes(unavailable="Replay does not have an agent's own changes.")
_ON_A_STEP = ("step", "see", "take_back", "write")  # the actions that need a chosen step

StepAction = Callable[[int], Awaitable[None]]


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
    """Keys go to the composer, unless a step is chosen."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *keys({"ctrl+g": "diff", "ctrl+o": "whole", "ctrl+home": "turn(-1000000)", "ctrl+end": "latest"}),
        *keys({"up": "choose('up')", "tab": "choose('tab')"}),
        *keys({"up,k": "step(-1)", "down,j": "step(1)", "enter": "see", "tab": "write"}),
        Binding("U", "take_back", show=False, priority=True, id="undo"),
    ]

    class News(Message):
        """Says that the feed has something new, or that the lines for the layout `look` are ready."""

        def __init__(self, look: Look | None = None) -> None:
            super().__init__()
            self.look = look

    def __init__(self, feed: AgentFeed, send: Send, picture: Picture, drafts: dict[str, str], root: str) -> None:
        super().__init__(feed.work.agent.name, send, picture, drafts)
        self.set_classes("")
        self.to_diff = False  # the person closed the page in order to see the agent's diff
        self.see: StepAction | None = None  # shows what a step changed
        self.take_back: StepAction | None = None
        self.undo_key = ""
        self.opening_note: Line = []  # shown below the composer until the next key
        self.asked_at_opening = ""  # the prompt of the step that the page opens on, should the transcript lack it
        self._feed = feed
        # `_look` is the layout on screen. `_wanted` replaces it once a thread has made the lines for it.
        self._wanted = self._look = Look(0, root)
        self._rows_made_from: object = None
        self._arranged_for = (0, 0)
        self.steps = Steps(self._notes)
        self.steps.chosen = self._opened_on = feed.around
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
        self.call_later(self._settle_in)

    def _settle_in(self) -> None:
        """Take the focus from the composer if the page opens on a step. The dialog has put it there by now."""
        if self.steps.chosen:
            self._choose(self.steps.chosen)
        self.hint(self.opening_note)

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
        self._show_keys()

    def _show_keys(self) -> None:
        if self.steps.chosen:
            hints = ["enter changes", "tab write"]
            if self.undo_key:
                hints.insert(1, f"{self.undo_key} take back")
            more = ["↑↓ step", "pgup scroll"]
        else:
            hints = ["enter send", "↑ steps"]
            more = ["ctrl+j new line", "ctrl+r reply to…", "ctrl+s as a rule", "pgup scroll"]
        if self.app.size.width >= _WIDE_HINTS:
            hints += more
        hints += ["ctrl+o output", "ctrl+g diff", "esc close"]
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
        self.action_latest()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """True if a key is the page's. Otherwise it goes on to the composer."""
        if action in _ON_A_STEP:
            return self.steps.chosen is not None
        if action != "choose":
            return True
        if self.steps.chosen is not None:
            return False
        if parameters == ("up",):
            return not self.composer.text
        return not self.composer.suggestions()

    def action_choose(self, _key: str) -> None:
        """Put the cursor on the last step that is in view, or else on the latest."""
        if number := self.steps.last_in_view():
            self._choose(number)

    def action_step(self, by: int) -> None:
        """Move the cursor to the next or the previous step. Below the latest comes the composer."""
        numbers, account, chosen = self.steps.numbers, self._work.account, self.steps.chosen
        if not (numbers and account and chosen):
            return
        if chosen not in numbers:
            self._choose(min(numbers, key=lambda number: abs(number - chosen)))
        elif 0 <= (index := numbers.index(chosen) + by) < len(numbers):
            self._choose(numbers[index])
        elif (by > 0 and account.has_later) or (by < 0 and account.cut and chosen > 1):
            self._feed.around = chosen + by
            self._choose(chosen + by)
        elif by > 0:
            self.action_latest()

    async def action_see(self) -> None:
        if self.see and self.steps.chosen:
            await self.see(self.steps.chosen)

    async def action_take_back(self) -> None:
        if self.take_back and self.steps.chosen:
            await self.take_back(self.steps.chosen)

    def action_write(self) -> None:
        self._choose(None)

    def action_latest(self) -> None:
        self._feed.around = None
        self._choose(None)
        self.action_turn(self.steps.count())

    async def on_rows_clicked(self, event: Rows.Clicked) -> None:
        event.stop()
        self._choose(self.steps.clicked)
        if event.twice:
            await self.action_see()

    def on_descendant_focus(self) -> None:
        if self.focused is self.composer and self.steps.can_focus:  # by a click
            self._choose(None)

    def _choose(self, number: int | None) -> None:
        """Put the cursor and the focus on a step, or with None give the keys back to the composer."""
        self.steps.can_focus = number is not None
        self.set_focus(self.composer if number is None else self.steps)
        self.steps.choose(number)
        self._show_keys()
        self.hint([])
        self._refresh()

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
        self.steps.asked = self._asked()
        for part in (self.steps, self._above, self._beside):
            part.redraw()

    def _asked(self) -> str:
        """Return the prompt that led to the chosen step, or "" if that is not known."""
        account, chosen = self._work.account, self.steps.chosen
        if account and chosen and (prompt := account.prompt_before(chosen)):
            return prompt.text
        if chosen == self._opened_on:
            return self.asked_at_opening
        return ""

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
        chosen = self.steps.chosen
        if chosen and self._work.account and self._work.account.unknown and chosen not in self.steps.numbers:
            return [[(f"Step {chosen} is not among the calls that the board still has.", "warn")]]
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
