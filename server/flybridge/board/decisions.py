"""Recording decisions, including the person's answers, and finding those that still hold and concern a task."""

from collections.abc import Iterable

from flybridge.model.agent import HUMAN
from flybridge.model.errors import ConflictError, ForbiddenError, NotFoundError
from flybridge.model.event import DECISION, Event
from flybridge.model.phrases import telling_phrases
from flybridge.model.task import Task
from flybridge.model.wording import one_line
from flybridge.store.board import Board
from flybridge.store.transaction import Transaction

_RECENT = 100  # how many of the latest decisions are searched for a similar subject
_ON_ONE_TASK = 30


def record(
    tx: Transaction, task: Task | None, question: str, chosen: str, *, supersedes: int | None = None, **data: object
) -> Event:
    """Log a decision. It supersedes the decision `supersedes`, or else the task's earlier decision on the same
    question.

    Only the person can supersede a decision of the person's.
    """
    earlier = _superseded(tx, task, question, supersedes)
    link = {"supersedes": earlier.seq} if earlier else {}
    summary = f"{one_line(question, 140)} → {chosen}"
    return tx.emit(DECISION, summary, task, workflow_id=None, question=question, chosen=chosen, **data, **link)


def _superseded(tx: Transaction, task: Task | None, question: str, supersedes: int | None) -> Event | None:
    """Return the decision that a new decision supersedes, if any. Raises if an agent names one of the person's."""
    if supersedes is None:
        earlier = _same_question(tx, task, question)
        if earlier and earlier.actor == HUMAN and tx.actor != HUMAN:
            return None
        return earlier
    earlier = to_supersede(tx, supersedes)
    if earlier.actor == HUMAN and tx.actor != HUMAN:
        raise ForbiddenError(
            f"Decision {earlier.seq} is the person's. ask_human with supersedes asks them to overturn it."
        )
    return earlier


def record_answer(
    tx: Transaction, task: Task | None, asker: str, question: str, answer: str, supersedes: int | None = None
) -> Event:
    """Log the person's answer to a question as a decision.

    If the decision `supersedes` has been superseded since the question was asked, the answer supersedes its successor.
    """
    if supersedes is not None and (earlier := tx.history.event(supersedes)):
        supersedes = _last_successor(tx, earlier).seq
    details = {"reasoning": f"The person's answer to {asker}.", "options_considered": [], "trade_offs": ""}
    return record(tx, task, question, answer, supersedes=supersedes, category="other", **details)


def to_supersede(board: Board, number: int) -> Event:
    """Return the decision with this number. Raises if there is none, or if it is already superseded."""
    event = board.history.event(number)
    if event is None or event.type != DECISION:
        raise NotFoundError(f"supersedes: there is no decision {number}. query_task and briefings give the ids.")
    if successor := board.history.successor(number):
        raise ConflictError(f"supersedes: decision {number} is superseded already, by {successor}. Name that one.")
    return event


def current(board: Board, events: Iterable[Event]) -> list[Event]:
    """Return the events without the decisions that have been superseded."""
    return [event for event in events if not (event.type == DECISION and board.history.successor(event.seq))]


def bearing_on(board: Board, task: Task, most: int) -> list[Event]:
    """Return up to `most` current decisions that concern the task, the latest first.

    They are the decisions on the task, its ancestors and its dependencies, the person's recent answers, and recent
    decisions that share keywords with the task.
    """
    near = dict.fromkeys([task.id, *(one.id for one in board.lineage(task)), *task.dependencies[:20]])
    events = (board.history.events(task_id=one, types=[DECISION], last=_ON_ONE_TASK) for one in near)
    own = [_last_successor(board, event) for some in events for event in some]
    words = set(telling_phrases(f"{task.subject} {task.description}"))
    recent = [event for event in board.history.events(types=[DECISION], last=_RECENT) if not is_gone(board, event)]
    answers = [event for event in recent if event.actor == HUMAN and _shares_workflow(event, task)]
    alike = [event for event in recent if len(words.intersection(telling_phrases(event.summary))) >= 2]
    # The person's words are the last to be left out.
    tiers = ([event for event in own if event.actor == HUMAN], answers[-most // 2 :], own, alike)
    ranked = {event.seq: event for tier in tiers for event in sorted(current(board, tier), reverse=True, key=_order)}
    return sorted(list(ranked.values())[:most], key=_order, reverse=True)


def since(board: Board, task: Task, time: float) -> list[Event]:
    """Return the decisions made after `time` that are on the task, or that supersede one of the task's decisions."""
    events = board.history.events(task_id=task.id, types=[DECISION], last=_ON_ONE_TASK)
    latest = {event.seq: event for event in (_last_successor(board, one) for one in events)}
    return [event for event in latest.values() if event.time > time]


def _order(event: Event) -> tuple[float, int]:
    return event.time, event.seq


def _shares_workflow(event: Event, task: Task) -> bool:
    return event.task_id is None or event.workflow_id == task.workflow_id


def _last_successor(board: Board, event: Event) -> Event:
    """Return the decision that has in the end superseded this one, on whichever task, or else this one."""
    for _ in range(_RECENT):  # an export that was edited could hold a loop
        successor = board.history.successor(event.seq)
        if not successor:
            break
        later = board.history.event(successor)
        if not later:
            break
        event = later
    return event


def is_gone(board: Board, event: Event) -> bool:
    """True if the event belongs to a task that was removed."""
    if event.task_id is None:
        return False
    task = board.get(Task, event.task_id)
    return task is not None and task.removed_in is not None


def _same_question(board: Board, task: Task | None, question: str) -> Event | None:
    if task is None:
        return None
    events = board.history.events(task_id=task.id, types=[DECISION], last=_ON_ONE_TASK)
    words = question.casefold().split()
    same = [event for event in events if str(event.data.get("question")).casefold().split() == words]
    return next(reversed(current(board, same)), None)
