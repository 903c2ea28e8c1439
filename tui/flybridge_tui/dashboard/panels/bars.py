"""The single lines around the panels: the header, the tabs and the footer. Their parts can be clicked."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from textual import events
from textual.message import Message

from flybridge.model.agent import HUMAN, PHASES, Agent
from flybridge.model.wording import counted, one_line
from flybridge_tui.dashboard.drawing import effort
from flybridge_tui.dashboard.drawing.glyphs import AGENTS, receipt
from flybridge_tui.dashboard.drawing.line import Line, bar, clip, fit, joined, width_of
from flybridge_tui.dashboard.drawing.queue import all_quiet
from flybridge_tui.dashboard.keys import KEYS, Keymap
from flybridge_tui.dashboard.panels.canvas import Canvas
from flybridge_tui.dashboard.state.observed import done_of
from flybridge_tui.dashboard.state.picture import Picture

_RECEIPT_SECONDS = 20

_COUNTED = {"permission": "awaiting permission", "asking": "asking", "plan": "with a plan", "answered": "finished"}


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
        if left:  # the first part takes the slack, or gives way
            own = min(width_of(left[0].line), max(8, width - _cells([*left[1:], *right]) - 2))
            left[0] = left[0]._replace(line=clip(left[0].line, own))
        line: Line = []
        self._ends = ends = []
        for part in (*left, Part([(" " * (width - _cells([*left, *right])), "")]), *right):
            line += [(" ", ""), *part.line, (" ", "")] if part in left or part in right else part.line
            ends.append((width_of(line), part.key))
        return [fit(line, width)]

    def on_click(self, event: events.Click) -> None:
        if key := next((key for end, key in self._ends if event.x < end), ""):
            self.post_message(self.Pressed(key))


def _cells(parts: Sequence[Part]) -> int:
    return sum(width_of(part.line) + 2 for part in parts)


def header(picture: Picture, project: str, keymap: Keymap, elsewhere: int) -> tuple[list[Part], list[Part]]:
    """`elsewhere` is how much waits in other projects."""
    sums, workflow = picture.cards.sums(picture.view.tasks.workflow), picture.workflow
    title = joined([[(one_line(project), "bold")], [(one_line(workflow.name, 60), "")] if workflow else []])
    progress = [*bar(sums.finished / (sums.tasks or 1), 10, "good"), (f" {sums.finished:,}/{sums.tasks:,}", "")]
    left = [
        Part(title, "workflow"),
        Part(progress if sums.tasks else _to_dos(picture)),
        Part([(counted(len(picture.agent_tree.live), "agent"), "muted")], "agents"),
    ]
    others = Part(
        [(f" {elsewhere} elsewhere ({keymap.label('projects')}) ", "warn reverse")] * bool(elsewhere), "projects"
    )
    if not picture.live:
        moment = f"{datetime.fromtimestamp(picture.now):%H:%M:%S}"
        return left[:2], [others, Part([(f" ◀ REPLAY {moment} · read-only ", "bold violet reverse")], "back")]
    left.append(Part([("◌ stale", "bold bad")] if picture.trouble else [("●", "good"), (" live", "muted")]))
    left.insert(-1, Part(effort.spent(picture.team_effort), "complexity", spare=True))
    if picture.unread_transcripts:
        left.insert(-1, Part([(f"reading {counted(picture.unread_transcripts, 'transcript')}…", "muted")]))
    left[3:3] = phases([node.agent for node in picture.agent_tree.live])
    if order := picture.order:
        words = f" runs {order.parallel} at a time{', merges' * bool(order.merge_into)}"
        left.insert(3, Part([("▶", "accent"), (words, "muted")], "run", spare=True))
    limit = "prompts unseen: run init again" if picture.hosts_behind else picture.desk_trouble and "cannot answer"
    if not picture.needs and elsewhere:
        return left, [Part([(limit, "warn")] * bool(limit), spare=True), others]
    if not picture.needs:
        words = f"cannot answer prompts · {all_quiet(picture)}" if picture.desk_trouble else all_quiet(picture)
        return left, [Part([(words, "warn" if limit else "faint")], spare=not limit)]
    return left, [Part([(limit, "warn")] * bool(limit), spare=True), others, waiting(len(picture.needs), keymap)]


def waiting(count: int, keymap: Keymap) -> Part:
    words = f" {count} need{'s' if count == 1 else ''} you ({keymap.label('next_need')}) "
    return Part([(words, "bold warn reverse")], "next_need")


def phases(agents: Sequence[Agent]) -> list[Part]:
    """How many agents are in each phase that is out of the ordinary, those that wait first."""
    counts = Counter(agent.phase for agent in agents)
    unusual = (phase for phase in PHASES if counts[phase] and phase not in ("working", "idle"))
    words = {phase: _COUNTED.get(phase, words) for phase, (_, words) in PHASES.items()}
    return [
        Part([AGENTS[phase], (f" {counts[phase]} {words[phase]}", "muted")], "agents", spare=True)
        for phase in sorted(unusual, key=lambda phase: PHASES[phase][0] not in ("waiting", "failed"))
    ]


def _to_dos(picture: Picture) -> Line:
    """Of the shown agents' current work. Observed tasks are born running, so their count is no measure of progress."""
    current = filter(None, (node.task or node.last_task for node in picture.agent_tree.nodes))
    done, count = done_of([card for card in picture.observed.under(current) if card.todo])
    return [*bar(done / count, 10, "good"), (f" {done:,}/{count:,}", ""), (" to-dos", "muted")] if count else []


def tabs(titles: Sequence[str], current: str, keymap: Keymap) -> list[Part]:
    return [
        Part(
            [(f"{keymap.label(title.lower())} {title}", "bold accent cursor" if title == current else "muted")],
            title.lower(),
        )
        for title in titles
    ]


def last_sent(picture: Picture) -> list[Part]:
    """The receipt of the person's last message, for when the timeline is out of sight."""
    own = (message for message in picture.messages.values() if message.sender == HUMAN)
    message = max(own, key=lambda message: message.id, default=None)
    if not message:
        return []
    times = [own.time or (picture.now if own.state == "queued" else message.time) for own in message.receipts.values()]
    if picture.now - max(times) > _RECEIPT_SECONDS:
        return []
    return [Part([(f"✉ {one_line(message.to, 8)} ", "teal"), receipt(message)[0]], "timeline", spare=True)]


def hints(names: Sequence[str], keymap: Keymap, *, spare: bool) -> list[Part]:
    return [
        Part([(keymap.label(name), "bold accent"), (f" {KEYS[name].hint}", "muted")], name, spare)
        for name in names
        if keymap.label(name)
    ]
