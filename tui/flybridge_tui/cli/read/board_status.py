"""`flybridge status` for one board."""

from flybridge.board.overview import overview
from flybridge.board.queue.queue_items import queue
from flybridge.evidence import refresh
from flybridge.model import amounts
from flybridge.model.agent import HUMAN
from flybridge.model.effort import total
from flybridge.model.evidence_words import words_for
from flybridge.model.run import WHILE_PAUSED
from flybridge.model.task import UNDONE, Task
from flybridge.model.wording import counted, one_line
from flybridge.store.board import Board
from flybridge.store.store import Store
from flybridge_tui.cli.base import (
    say,
    say_json,
    section,
)
from flybridge_tui.cli.read import piece_lines
from flybridge_tui.cli.read.agents import need_line, print_queue, tree

_MOST_TASKS = 30
_OBSERVED = 5


def print_board(store: Store, as_json: bool) -> None:
    if not as_json and not store.exists():
        missing = f"There is no board at {store.folder.path}."
        if store.was_deleted():
            missing += " It was deleted: `flybridge restore` brings it back."
        return say(f"{missing} `flybridge init` starts one and connects agents.")
    refresh.catch_up(store, thoroughly=False)
    board = store.read()
    summary = overview(board)
    if as_json:
        return say_json({"board": str(store.folder.path)} | summary.model_dump())
    observed = board.latest_observed(_OBSERVED)
    if not (summary.total or summary.agents or summary.needs_you or observed or board.all_paused()):
        return say(f"The board of {store.folder.root.name} is empty. Connected agents appear as they work.")
    headline = f"{store.folder.root.name}: {counted(summary.total, 'task')}, {summary.ready:,} ready"
    counts = [f"{number:,} {status.replace('_', ' ')}" for status, number in summary.counts.items() if number]
    if observed and not summary.total:
        headline = f"{store.folder.root.name}: no declared tasks"
    if counts:
        headline += f" ({', '.join(counts)})"
    say(headline)
    if board.all_paused():
        say(WHILE_PAUSED)
    for row in summary.workflows:
        progress = f"workflow {row.id}: {one_line(row.name, 80)}, {row.finished}/{row.tasks} ({row.mode})"
        if spent := amounts.in_brief(board.workflow(row.id).effort):
            progress += f" · {spent}"
        say(progress)
    # A stale agent is listed only if it still holds a task.
    section("Agents", "\n".join(tree(board, [row for row in summary.agents if row.state != "stale" or row.task])))
    section("Latest observed work", "\n".join(_observed_lines(board, observed)))
    section("Latest declared work", "\n".join(_declared_lines(board)))
    with_agents = [task for task in board.tasks("in_review", limit=_MOST_TASKS) if task.reviewer not in (HUMAN, "")]
    section("In review", "\n".join(f"#{t.id} with {t.reviewer}: {one_line(t.subject, 160)}" for t in with_agents))
    return print_queue([(need, need_line(board, need)) for need in queue(board)])


def _observed_lines(board: Board, latest: list[Task]) -> list[str]:
    """Return two lines for each piece of work: its title, then its status, its lines and all that it has spent."""
    lines = []
    for task in latest:
        family = [task, *board.descendants(task.id, observed_too=True)]
        turns = [task]
        if task.piece:
            turns = [one for one in family if one.parent_task_id == task.id]
        standing = [turn for turn in turns if turn.reason != UNDONE] or turns
        steps = [one for one in family if one.todo and one.parent_task_id == standing[-1].id]
        done = ""
        if steps:
            done = f"{sum(step.status == 'completed' for step in steps)}/{len(steps)} to-dos"
        spent = amounts.in_brief(total(one.effort for one in family if not (one.todo or one.piece)))
        facts = [task.status_in_words, f"@{task.owner}", *piece_lines.facts_of(task), done, spent]
        title = f"#{task.id} {one_line(task.subject, 100)}"
        if task.piece:
            title += f" ({counted(len(turns), 'turn')}, the last #{turns[-1].id})"
        lines += [title, f"  {' · '.join(filter(None, facts))}", *_evidence_lines(task)]
    return lines


def _declared_lines(board: Board) -> list[str]:
    """Return the declared tasks that run or finished last, as far as there is evidence for them."""
    latest = [*board.running(limit=_MOST_TASKS), *board.lately_finished(_MOST_TASKS)]
    lines = []
    for task in reversed([task for task in latest if task.evidence and not task.observed][:_OBSERVED]):
        lines += [f"#{task.id} {one_line(task.subject, 100)} ({task.status_in_words})", *_evidence_lines(task)]
    return lines


def _evidence_lines(task: Task) -> list[str]:
    """Return a task's evidence in short and, for stale tests, whose change made them so."""
    if task.evidence is None:
        return []
    words = words_for(task.evidence)
    if task.evidence.tests.state == "stale":
        return [f"  {words.short}: {one_line(words.long[0])}"]
    return [f"  {words.short}"]
