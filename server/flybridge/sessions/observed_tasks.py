"""The life of an observed task: it begins with an agent's first edit, plan or spawn, and ends with its turn."""

from pathlib import Path
from typing import Literal

from flybridge.board.agents.turns import unknown_outcome
from flybridge.board.agents.waits import task_of
from flybridge.board.caller import Caller, transactional
from flybridge.board.task_state.pieces import follow_turns, piece_above
from flybridge.board.task_state.status import News, change_status
from flybridge.changes import checkouts
from flybridge.changes.checkouts import Place
from flybridge.changes.diffs import collisions, task_diffs
from flybridge.model.agent import Agent
from flybridge.model.evidence import Changes
from flybridge.model.limits import MESSAGE_CHARACTERS
from flybridge.model.summary import without_markdown
from flybridge.model.task import Task
from flybridge.sessions import abandoned_tasks, pieces
from flybridge.store.board import Board
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction


def begin(caller: Caller) -> None:
    """Begin an observed task for an agent that holds none. This takes its first snapshot, so call it before an edit."""
    checkout = checkouts.checkout_for(caller, Place())
    pieces.settle_before_turn(caller.store, caller.name)
    if task := _open(caller, checkout):
        checkouts.set_out(caller, task, checkout, isolate=False)


@transactional
def _open(tx: Transaction, checkout: Path) -> Task | None:
    agent = tx.agent(tx.actor)
    if not agent.taskless:
        return None
    task = add(tx, _subject(agent), _task_of_parent(tx, agent))
    tx.put(task.changed(effort=agent.lead_in))
    tx.update(agent, lead_in=None)
    news = News("agent.began", task.subject, {"agent": agent.name, "parent": agent.parent})
    task = change_status(tx, task, "in_progress", news, owner=agent.name, started_at=tx.now).task
    if not agent.parent:
        pieces.take_in(tx, agent, task, checkout)
    return tx.task(task.id)


def add(tx: Transaction, subject: str, parent: Task | None, todo: str = "") -> Task:
    """Add an observed task in its parent's workflow, or else the agent's. `todo` is the key of a mirrored to-do."""
    parent_id = workflow_id = None
    if parent:
        parent_id, workflow_id = parent.id, parent.workflow_id
    elif workflow := tx.current_workflow(tx.actor):
        workflow_id = workflow.id
    task = Task(
        id=tx.next_id(Task, observed=True),
        subject=subject,
        parent_task_id=parent_id,
        workflow_id=workflow_id,
        observed=True,
        todo=todo,
        created_by=tx.actor,
        created_at=tx.now,
        updated_at=tx.now,
        rev=1,
    )
    return tx.put(task)


def follow_origin(tx: Transaction, agent: Agent) -> None:
    """Give a sub-agent's running task its true subject and parent, which its host tells only after it has begun."""
    if task := _running(tx, agent.name):
        task = tx.update(task, subject=_subject(agent))
        above = _task_of_parent(tx, agent)
        if above and task.id not in (above.id, *(one.id for one in tx.lineage(above))):
            piece = piece_above(tx, task)
            tx.update(task, parent_task_id=above.id)
            if piece and piece.id == task.parent_task_id:  # it was taken for a session
                follow_turns(tx, piece)


def _task_of_parent(tx: Transaction, agent: Agent) -> Task | None:
    if agent.parent:
        return task_of(tx, agent.parent)
    return None


def end_turn(store: Store, agent: Agent, words: str, *, waits_for_helpers: bool) -> None:
    """End the agent's observed task with its closing words.

    With `waits_for_helpers`, the task goes on while a sub-agent works, since that one's result will wake the agent.
    """
    if store.settings().observe != "work":
        return
    caller, board, words = Caller(store, agent.name), store.read(), words.strip()[:MESSAGE_CHARACTERS]
    task = _running(board, agent.name)
    if task and not (waits_for_helpers and abandoned_tasks.has_helpers_at_work(board, task)):
        _conclude(caller, agent, task, words)
    elif words:
        _note_words(caller, words)


@transactional
def _note_words(tx: Transaction, words: str) -> None:
    if task := _running(tx, tx.actor):
        tx.update(task, summary=words)
    tx.emit("agent.answered", _plain(words), task_of(tx, tx.actor), agent=tx.actor)


def give_way(store: Store, claimed: Task) -> None:
    """End the observed task of an agent that has claimed a declared one. It is kept only if it has changed files."""
    if task := _running(store.read(), claimed.owner):
        _close(Caller(store, claimed.owner), task, "completed", f"Went on with #{claimed.id}.", claimed)


def wind_up(store: Store, *, prompted: str = "") -> None:
    """End the observed tasks that no closing words will end, and mark those that only wait for a stop to take hold."""
    if store.read_only:
        return
    for task in abandoned_tasks.tasks(store, prompted=prompted):
        _end_without_words(Caller(store, task.owner), store.read().agent(task.owner), task)
    if abandoned_tasks.stops_to_show(store.read()):
        _show_stops(Caller.upkeep(store))


@transactional
def _show_stops(tx: Transaction) -> None:
    for task in abandoned_tasks.stops_to_show(tx):
        if task.todo:
            change_status(tx, task, "pending", None)
        else:
            tx.update(task, stopping=not task.stopping)
            if piece := piece_above(tx, task):
                follow_turns(tx, piece)


def _end_without_words(caller: Caller, owner: Agent, task: Task) -> None:
    helpers = (one for one in caller.store.read().subtasks(task.id, observed_too=True) if not one.todo)
    if task.reason:
        _close(caller, task, "cancelled", task.reason)
    elif owner.control == "stopped":
        _conclude(caller, owner, task, task.summary)
    elif not task.summary:
        how = "went silent" if owner.presence == "stale" else "ended"
        _close(caller, task, "cancelled", unknown_outcome(owner, how))
    elif any(one.status == "cancelled" for one in helpers):  # its words came while it waited for that one
        _close(caller, task, "cancelled", _with_words(f"A sub-agent of {owner.name} did not finish.", task.summary))
    else:
        _conclude(caller, owner, task, task.summary)


def _conclude(caller: Caller, agent: Agent, task: Task, words: str) -> None:
    """End a task with its turn. One that the person cut short has not finished, whatever its last words say."""
    cut = agent.told_of
    if agent.control == "stopped":
        cut = "stopped"
    if cut:
        _close(caller, task, "cancelled", _with_words(f"{agent.name} was {cut} before it finished.", words))
    elif words:
        _close(caller, task, "completed", words)
    else:
        _close(caller, task, "cancelled", task.reason or unknown_outcome(agent, "ended its turn"))


def _with_words(reason: str, words: str) -> str:
    if not words:
        return reason
    return f"{reason} It said: {words}"[:MESSAGE_CHARACTERS]


def _close(
    caller: Caller, task: Task, status: Literal["completed", "cancelled"], words: str, successor: Task | None = None
) -> None:
    """Save an observed task's diff and end the task. Its open subtasks pass to `successor`, if there is one."""
    collisions.flag_edited(caller.store)  # a short task may have come and gone between two rounds of the upkeep
    task = checkouts.follow_if_possible(caller, task)
    diff = task_diffs.so_far(caller.store, task, keep=True)
    if diff.files:
        task_diffs.save(caller.store, task, diff)

    def decide(tx: Transaction) -> None:
        if (latest := _running(tx, caller.name)) is None or latest.id != task.id:
            return
        for child in tx.subtasks(task.id, observed_too=True):
            if successor:
                if child.status in ("pending", "in_progress") or _is_empty(diff.changes):
                    tx.update(child, parent_task_id=successor.id)
            elif child.todo and child.status == "in_progress":  # its list outlasts the turn, but nobody is at it
                change_status(tx, child, "pending", None)
        is_sub_agent = bool(tx.agent(caller.name).parent) and not successor
        stays = is_sub_agent or not _is_empty(diff.changes) or bool(tx.subtasks(task.id, observed_too=True))
        news = News("agent.finished", _plain(words), {"agent": caller.name, "status": status})
        told = {"summary": words} if status == "completed" else {"reason": words}
        tx.update(latest, stopping=False)
        done = change_status(tx, latest, status, news, changes=diff.changes, finished_at=tx.now, **told).task
        if not stays:  # a question that took a command to answer
            done = tx.update(done, removed_in=tx.events[-1].seq)
        if (piece := piece_above(tx, done)) and piece.id == done.parent_task_id:
            pieces.note_end_of(tx, done, piece)

    caller.commit(decide)


def _running(board: Board, name: str) -> Task | None:
    """Return the agent's running observed task, if it has one."""
    if not name:
        return None
    return next((task for task in board.running(name) if task.observed), None)


def _is_empty(changes: Changes) -> bool:
    return not (changes.files or changes.unavailable)


def _subject(agent: Agent) -> str:
    return agent.asked or f"The work of {agent.name}"


def _plain(words: str) -> str:
    return without_markdown(words[:2000]).strip() or "finished"
