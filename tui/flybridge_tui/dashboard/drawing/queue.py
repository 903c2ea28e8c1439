"""Drawing the queue: a row for each item, and the heading and body of the selected item."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from flybridge.board.agents.reach import when_written_to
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
from flybridge_tui.dashboard.state.queue import Item, pressing


class Columns(NamedTuple):
    """The widths, in cells, of the columns that all rows share."""

    project: int
    agent: int


def columns(items: Sequence[Item]) -> Columns:
    projects, agents = (item.project for item in items), (item.need.agent or "" for item in items)
    return Columns(max(map(cell_len, projects), default=0), max([10, *map(cell_len, agents)]))


def title(items: Sequence[Item], in_hand: Item | None = None) -> str:
    """Return the queue's title, which counts the two parts apart: "Needs you · 1 of 2 · Ready to review · 3"."""
    needs = [item.key for item in pressing(items)]
    turns = [item.key for item in items if not item.need.is_pressing]
    parts = []
    for name, keys in (("Needs you", needs), ("Ready to review", turns)):
        if in_hand and in_hand.key in keys:
            parts.append(f"{name} · {keys.index(in_hand.key) + 1} of {len(keys)}")
        elif keys:
            parts.append(f"{name} · {len(keys):,}")
    return " · ".join(parts) or "Needs you"


def row(item: Item, cells: Columns, width: int) -> Line:
    """Return the item's row in the queue, led by its project's name if the queue spans several projects."""
    most = max(10, width // 6)
    project: Line = []
    if item.project:
        project = [*fit([(one_line(item.project), "bold")], min(cells.project, most)), ("  ", "")]
    return [*project, *need_line(item.need, item.picture.now, min(cells.agent, most), width - width_of(project))]


def need_line(need: Need, now: float, name_cells: int, width: int) -> Line:
    """Return one line with the item's label, its agent, its text and its age."""
    role = "muted"
    if need.is_pressing:
        role = "warn"
    start = [
        (f"{KINDS[need.kind].label:{LABEL_CELLS}}", role),
        *fit([(one_line(need.agent or ""), "teal")], name_cells),
    ]
    return spread([*start, (f" {one_line(need.text)}", "")], [(age(max(0, now - need.time)), "faint")], width)


def heading(item: Item) -> Line:
    """Return the selected item's heading: its project, the agent that asks, and its task."""
    need, picture = item.need, item.picture
    waiting = picture.host_wait(need)
    project: Line = []
    if item.project:
        project = [(one_line(item.project), "bold accent")]
    task: Line = []
    if card := picture.card(need.task_id):
        subject_role = "" if waiting else "bold"
        task = [(f"#{card.id} ", "muted"), (one_line(card.subject), subject_role)]
    return joined([project, _who_asks(need, waiting), task])


def _who_asks(need: Need, waiting: HostWait | None) -> Line:
    """Return the heading's middle part, such as "api needs permission for Bash". Only waits and questions have one."""
    phrase = KINDS[need.kind].phrase
    if not waiting:
        if need.source == "message" and phrase:
            return [(one_line(need.agent or ""), "bold teal"), (f" {phrase}", "bold")]
        return []
    if need.kind == "permission" and waiting.request and waiting.request.tool:
        phrase += f" for {one_line(visible(waiting.request.tool))}"
    lead = "An agent of the session " if waiting.wait.is_unnamed else ""
    return [(lead, ""), (one_line(waiting.agent.name), "bold teal"), (f" {phrase}", "bold")]


def story(need: Need, picture: Picture, width: int) -> list[Line]:
    """Return the body of an item that is not a host's wait: its text, or the outcome of the task to review or merge."""
    task = picture.task
    if not task or task.id != need.task_id:
        return wrapped(need.text, width)
    checks = []
    if KINDS[need.kind].shows_checks:
        checks = details.checks(task, picture.task_events, width)
    if need.source == "task":
        return [*details.outcome(task, width), [], *checks, *details.changed_files(task, width)]
    return wrapped(need.text, width) + checks


def wait_story(waiting: HostWait, answers: Sequence[str], chosen: Collection[int], width: int) -> list[Line]:
    """Return the body of an item whose agent waits in its host: the request, or the question to answer next.

    `answers` are those already given to the request's earlier questions. `chosen` are the indexes of the options that
    are ticked in the present question.
    """
    if waiting.wait.kind not in PROMPTS:
        reach = f"An answer gets to {waiting.agent.name} {when_written_to(waiting.agent)}."
        return [*wrapped(visible(waiting.wait.text), width), [], *wrapped(reach, width, "muted")]
    request = waiting.shown
    lines = []
    if warning := _why_unanswerable(waiting):
        lines = wrapped(warning, width, "warn")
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
    """Return where a session's terminal is, as words that follow "it runs": "in tmux pane %3 (/dev/pts/4)"."""
    process, machine = root.shown_by, ""
    if not is_here:
        machine = f" on {root.machine or 'another machine'}"
    if process and process.tty:
        shown_by = process.terminal or "a terminal"
        if process.tmux_pane:
            shown_by = f"tmux pane {process.tmux_pane}"
        return one_line(f"in {shown_by} ({process.tty}){machine}")
    if process:
        return one_line(f"as process {process.pid} ({process.name}){machine}, with no terminal")
    return one_line(f"in {root.host or 'its host'}{machine}, in a terminal that is not known")


def _why_unanswerable(waiting: HostWait) -> str:
    """Return why this dashboard cannot answer the prompt, and where to answer it. Return "" if it can."""
    if waiting.is_held:
        return ""
    if not waiting.is_here:
        why = "Only a dashboard on its own machine can answer."
    elif waiting.request and waiting.request.why_unanswerable:
        why = waiting.request.why_unanswerable
    elif waiting.wait.shown_at:
        why = "This prompt is with its host."
    else:
        why = "This dashboard does not hold this prompt."
    return f"{why} Answer it where it runs: {where(waiting.root, is_here=waiting.is_here)}."


def all_quiet(picture: Picture) -> str:
    """Return the words for an empty queue, which say whether a waiting agent could have been missed.

    A host's prompts are reported only by hooks that `flybridge init` has brought up to date.
    """
    live = [node.agent for node in picture.agent_tree.live]
    if picture.trouble:
        return "needs unknown"
    if picture.hosts_behind:
        return "prompts unseen: run init again"
    if not all(agent.hooks for agent in live):
        return "queue empty, prompts unknown"
    if live and picture.hosts_behind is not None:
        return "nothing needs you"
    return "queue empty"
