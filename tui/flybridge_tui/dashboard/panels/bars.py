"""The single lines around the panels: the header, the tabs and the footer. Their parts can be clicked."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from textual import events
from textual.message import Message

from flybridge.board.queue.queue_items import Need, pressing, ready_to_review
from flybridge.model.agent import HUMAN, PHASES, Agent
from flybridge.model.wording import counted, one_line
from flybridge_tui.dashboard.drawing import effort
from flybridge_tui.dashboard.drawing.glyphs import AGENTS, need_you, receipt
from flybridge_tui.dashboard.drawing.line import Line, bar, clip, fit, joined, styled, width_of
from flybridge_tui.dashboard.drawing.queue import all_quiet
from flybridge_tui.dashboard.keys import KEYS, Keymap
from flybridge_tui.dashboard.panels.canvas import Canvas
from flybridge_tui.dashboard.state.observed import done_of
from flybridge_tui.dashboard.state.picture import Picture

_RECEIPT_SECONDS = 20

_COUNTED = {
    "permission": "awaiting permission",
    "asking": "asking",
    "plan": "with a plan",
    "background": "awaiting a job",
}
_UNCOUNTED = ("working", "idle", "answered")  # the last are counted as ready to review


class Part(NamedTuple):
    line: Line
    key: str = ""  # the name of the key that a click stands for
    spare: bool = False  # left out when there is no room, the last one first


class Bar(Canvas):
    class Pressed(Message):
        def __init__(self, key: str) -> None:
            super().__init__()
            self.key = key

    _left: Sequence[Part] = ()
    _right: Sequence[Part] = ()
    _ends: Sequence[tuple[int, str]] = ()

    def show(self, left: Sequence[Part], right: Sequence[Part] = ()) -> None:
        self._left, self._right = left, right
        self.redraw()

    def draw(self, width: int, height: int) -> list[Line]:
        left = [part for part in self._left if part.line]
        right = [part for part in self._right if part.line]
        for side in (left, right):
            while _cells([*left, *right]) > width and (spare := [part for part in side if part.spare]):
                side.remove(spare[-1])
        if left:  # the first part is clipped to the room that the others leave
            own = min(width_of(left[0].line), max(8, width - _cells([*left[1:], *right]) - 2))
            left[0] = left[0]._replace(line=clip(left[0].line, own))
        line: Line = []
        self._ends = ends = []
        for part in (*left, Part([(" " * (width - _cells([*left, *right])), "")]), *right):
            if part in left or part in right:
                line += [(" ", ""), *part.line, (" ", "")]
            else:  # the gap between the two sides
                line += part.line
            ends.append((width_of(line), part.key))
        return [fit(line, width)]

    def on_click(self, event: events.Click) -> None:
        if key := next((key for end, key in self._ends if event.x < end), ""):
            self.post_message(self.Pressed(key))


def _cells(parts: Sequence[Part]) -> int:
    return sum(width_of(part.line) + 2 for part in parts)


def header(picture: Picture, project: str, keymap: Keymap, elsewhere: int) -> tuple[list[Part], list[Part]]:
    """Return the header's left and right parts. `elsewhere` is how many items need the person in other projects."""
    title = [(one_line(project), "bold")]
    if picture.workflow:
        title = joined([title, [(one_line(picture.workflow.name, 60), "")]])
    left = [Part(title, "workflow"), Part(_progress(picture))]
    others = Part([], "projects")
    if elsewhere:
        others = Part([(f" {elsewhere} elsewhere ({keymap.label('projects')}) ", "warn reverse")], "projects")
    if not picture.live:
        moment = f"{datetime.fromtimestamp(picture.now):%H:%M:%S}"
        return left, [others, Part([(f" ◀ REPLAY {moment} · read-only ", "bold violet reverse")], "back")]
    left += _team_status(picture)

    warning = ""
    if picture.hosts_behind:
        warning = "prompts unseen: run init again"
    elif picture.prompt_trouble:
        warning = "cannot answer"
    counts = queue_counts(picture.queue, keymap)
    if picture.needs or elsewhere:
        return left, [Part(styled(warning, "warn"), spare=True), others, *counts]
    words = all_quiet(picture)
    if picture.prompt_trouble:
        words = f"cannot answer prompts · {words}"
    if warning:
        return left, [Part([(words, "warn")]), *counts]
    return left, [Part([(words, "faint")], spare=True), *counts]


def _progress(picture: Picture) -> Line:
    """Return the progress of the declared tasks or, if there are none, of the agents' to-dos."""
    sums = picture.cards.sums(picture.view.tasks.workflow)
    if not sums.tasks:
        return _to_dos(picture)
    return [*bar(sums.finished / sums.tasks, 10, "good"), (f" {sums.finished:,}/{sums.tasks:,}", "")]


def _team_status(picture: Picture) -> list[Part]:
    """Return the header's parts for the agents, the run, the spending, and whether the picture is up to date."""
    agents = [node.agent for node in picture.agent_tree.live]
    parts = [Part([(counted(len(agents), "agent"), "muted")], "agents")]
    if order := picture.order:
        words = f" runs {order.parallel} at a time"
        if order.merge_into:
            words += ", merges"
        parts.append(Part([("▶", "accent"), (words, "muted")], "run", spare=True))
    parts += phases(agents)
    parts.append(Part(effort.spent_today(picture.spent_today), "complexity", spare=True))
    if picture.unread_transcripts:
        parts.append(Part([(f"reading {counted(picture.unread_transcripts, 'transcript')}…", "muted")]))
    if picture.trouble:
        parts.append(Part([("◌ stale", "bold bad")]))
    else:
        parts.append(Part([("●", "good"), (" live", "muted")]))
    return parts


def queue_counts(queue: Sequence[Need], keymap: Keymap) -> list[Part]:
    """Return how many turns are ready to review and how many items need the person. Only the latter stands out."""
    needs, turns, key = len(pressing(queue)), len(ready_to_review(queue)), keymap.label("next_need")
    parts = []
    if turns and needs:
        parts.append(Part([AGENTS["answered"], (f" {turns} to review", "teal")], "next_need", spare=True))
    elif turns:
        parts.append(Part([AGENTS["answered"], (f" {turns} ready to review ({key})", "teal")], "next_need"))
    if needs:
        parts.append(Part([(f" {needs} {need_you(needs)} ({key}) ", "bold warn reverse")], "next_need"))
    return parts


def phases(agents: Sequence[Agent]) -> list[Part]:
    """Return a count of the agents in each phase that is out of the ordinary. Waiting and failed agents come first."""
    counts = Counter(agent.phase for agent in agents)
    unusual = (phase for phase in PHASES if counts[phase] and phase not in _UNCOUNTED)
    words = {phase: _COUNTED.get(phase, words) for phase, (_, words) in PHASES.items()}
    return [
        Part([AGENTS[phase], (f" {counts[phase]} {words[phase]}", "muted")], "agents", spare=True)
        for phase in sorted(unusual, key=lambda phase: PHASES[phase][0] not in ("waiting", "failed"))
    ]


def _to_dos(picture: Picture) -> Line:
    """Return the progress of the to-dos in the shown agents' current work.

    Observed tasks themselves are not counted: each is created already running, so their count says nothing of progress.
    """
    current = filter(None, (node.task or node.last_task for node in picture.agent_tree.nodes))
    done, count = done_of([card for card in picture.observed.under(current) if card.todo])
    if not count:
        return []
    return [*bar(done / count, 10, "good"), (f" {done:,}/{count:,}", ""), (" to-dos", "muted")]


def tabs(titles: Sequence[str], current: str, keymap: Keymap) -> list[Part]:
    parts = []
    for title in titles:
        role = "bold accent cursor" if title == current else "muted"
        parts.append(Part([(f"{keymap.label(title.lower())} {title}", role)], title.lower()))
    return parts


def last_sent(picture: Picture) -> list[Part]:
    """Return the receipt of the person's last message while it is recent. It is for when the timeline is hidden."""
    own = (message for message in picture.messages.values() if message.sender == HUMAN)
    message = max(own, key=lambda message: message.id, default=None)
    if not message:
        return []
    times = []
    for one in message.receipts.values():
        fallback = picture.now if one.state == "queued" else message.time
        times.append(one.time or fallback)
    if picture.now - max(times) > _RECEIPT_SECONDS:
        return []
    return [Part([(f"✉ {one_line(message.to, 8)} ", "teal"), receipt(message)[0]], "timeline", spare=True)]


def hints(
    names: Sequence[str], keymap: Keymap, *, spare: bool, own_words: Mapping[str, str] | None = None
) -> list[Part]:
    """Return the footer's parts for these keys. `own_words` stand in place of a key's usual ones."""
    words = {name: KEYS[name].hint for name in names} | dict(own_words or {})
    return [
        Part([(keymap.label(name), "bold accent"), (f" {words[name]}", "muted")], name, spare)
        for name in names
        if keymap.label(name)
    ]
