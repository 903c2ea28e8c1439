"""The queue's rows, and the item in hand."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from flybridge.board.agents.agent_controls import when_reached
from flybridge.board.queue.kinds import KINDS, LABEL_CELLS
from flybridge.board.queue.queue_items import Need
from flybridge.model.agent import Agent
from flybridge.model.waits import PROMPTS
from flybridge.model.wording import one_line, visible
from flybridge_tui.dashboard.drawing import details
from flybridge_tui.dashboard.drawing.glyphs import age
from flybridge_tui.dashboard.drawing.line import Line, fit, joined, spread, width_of, wrapped
from flybridge_tui.dashboard.drawing.requests import question_lines, request_lines
from flybridge_tui.dashboard.state.host_waits import HostWait
from flybridge_tui.dashboard.state.picture import Picture
from flybridge_tui.dashboard.state.queue import Item


class Columns(NamedTuple):
    project: int
    agent: int


def columns(items: Sequence[Item]) -> Columns:
    projects, agents = (item.project for item in items), (item.need.agent or "" for item in items)
    return Columns(max(map(cell_len, projects), default=0), max([10, *map(cell_len, agents)]))


def row(item: Item, cells: Columns, width: int) -> Line:
    most = max(10, width // 6)
    project = [*fit([(one_line(item.project), "bold")], min(cells.project, most)), ("  ", "")] if item.project else []
    return [*project, *need_line(item.need, item.picture.now, min(cells.agent, most), width - width_of(project))]


def need_line(need: Need, now: float, name_cells: int, width: int) -> Line:
    start = [
        (f"{KINDS[need.kind].label:{LABEL_CELLS}}", "warn"),
        *fit([(one_line(need.agent or ""), "teal")], name_cells),
    ]
    return spread([*start, (f" {one_line(need.text)}", "")], [(age(max(0, now - need.time)), "faint")], width)


def heading(item: Item) -> Line:
    """Who asks, in which project, and for which task."""
    need, picture = item.need, item.picture
    project = [(one_line(item.project), "bold accent")] if item.project else []
    card, waiting = picture.card(need.task_id), picture.host_wait(need)
    task = [(f"#{card.id} ", "muted"), (one_line(card.subject), "" if waiting else "bold")] if card else []
    if not waiting:
        asker: Line = []
        if need.source == "message" and KINDS[need.kind].phrase:
            asker = [(one_line(need.agent or ""), "bold teal"), (f" {KINDS[need.kind].phrase}", "bold")]
        return joined([project, asker, task])
    tool = waiting.request.tool if waiting.request and need.kind == "permission" else ""
    who = "An agent of the session " * waiting.wait.is_unnamed
    deed = f" {KINDS[need.kind].phrase}" + (f" for {one_line(visible(tool))}" if tool else "")
    return joined([project, [(who, ""), (one_line(waiting.agent.name), "bold teal"), (deed, "bold")], task])


def story(need: Need, picture: Picture, width: int) -> list[Line]:
    task = picture.task if picture.task and picture.task.id == need.task_id else None
    checks = []
    if task and KINDS[need.kind].shows_checks:
        checks = details.checks(task, picture.task_events, width)
    if task and need.source == "task":
        return [*details.outcome(task, width), [], *checks, *details.changed_files(task, width)]
    return wrapped(need.text, width) + checks


def wait_story(waiting: HostWait, answers: Sequence[str], chosen: Collection[int], width: int) -> list[Line]:
    """`answers` are to its first questions, and `chosen` the options that are ticked in the next."""
    if waiting.wait.kind not in PROMPTS:
        reach = f"An answer gets to {waiting.agent.name} {when_reached(waiting.agent, wakes=True)}."
        return [*wrapped(visible(waiting.wait.text), width), [], *wrapped(reach, width, "muted")]
    request = waiting.shown
    lines = wrapped(_standing(waiting), width, "warn") if _standing(waiting) else []
    if not request:
        return lines + wrapped(visible(waiting.wait.text), width)
    if not waiting.is_held:
        lines += [line for question in request.questions for line in question_lines(question, (), width)]
    elif request.questions:
        if (count := len(request.questions)) > 1:
            so_far = [[(f"✔ {one_line(answer, 30)}", "good")] for answer in answers]
            lines.append(joined([[(f"Question {len(answers) + 1} of {count}", "muted")], *so_far]))
        lines += question_lines(request.questions[len(answers)], chosen, width)
    return lines + request_lines(request, width)


def where(root: Agent, *, is_here: bool) -> str:
    """A session's terminal, to follow "it runs"."""
    process, machine = root.shown_by, "" if is_here else f" on {root.machine or 'another machine'}"
    if process and process.tty:
        shown_by = f"tmux pane {process.tmux_pane}" if process.tmux_pane else process.terminal or "a terminal"
        return one_line(f"in {shown_by} ({process.tty}){machine}")
    if process:
        return one_line(f"as process {process.pid} ({process.name}){machine}, with no terminal")
    return one_line(f"in {root.host or 'its host'}{machine}, in a terminal that is not known")


def _standing(waiting: HostWait) -> str:
    """What the keys cannot say."""
    if waiting.is_held:
        return ""
    if not waiting.is_here:
        why = "Only a dashboard on its own machine can answer."
    elif waiting.request and waiting.request.why_unanswerable:
        why = waiting.request.why_unanswerable
    else:
        why = "This prompt is with its host." if waiting.wait.shown_at else "This dashboard does not hold this prompt."
    return f"{why} Answer it where it runs: {where(waiting.root, is_here=waiting.is_here)}."


def all_quiet(picture: Picture) -> str:
    """What an empty queue means. Only hooks that `init` has brought up to date tell of a prompt."""
    live = [node.agent for node in picture.agent_tree.live]
    if picture.trouble:
        return "needs unknown"
    if picture.hosts_behind:
        return "prompts unseen: run init again"
    if not all(agent.hooks for agent in live):
        return "queue empty, prompts unknown"
    return "nothing needs you" if live and picture.hosts_behind is not None else "queue empty"
