"""The person's queue: listing its items from the board's records, and dismissing them."""

from collections.abc import Iterable
from typing import NamedTuple

from flybridge.board import messages
from flybridge.board.agents import waits
from flybridge.board.caller import transactional
from flybridge.board.queue.kinds import KINDS, KindName, Source, Urgency
from flybridge.model.agent import HUMAN, Agent
from flybridge.model.alert import Alert
from flybridge.model.message import UNREAD, Message
from flybridge.model.task import Task
from flybridge.model.waits import Wait
from flybridge.store.board import Board
from flybridge.store.transaction import Transaction


class Need(NamedTuple):
    """One item in the person's queue. `kinds.KINDS` says how each kind is ordered, worded and answered."""

    kind: KindName
    id: int  # of the message, of the task to review or merge, or of the alert or the wait
    text: str
    time: float
    agent: str | None
    task_id: int | None
    request: str = ""  # the id of a host's prompt

    @property
    def source(self) -> Source:
        return KINDS[self.kind].source

    @property
    def blocks_agent(self) -> bool:
        """True if an agent cannot go on until the person has dealt with the item."""
        return KINDS[self.kind].urgency == Urgency.AGENT_BLOCKED

    @property
    def is_pressing(self) -> bool:
        """True if something is blocked or wrong. Any other item is a finished turn, which is only ready to review."""
        return KINDS[self.kind].urgency != Urgency.READY_TO_REVIEW


def needs(board: Board) -> list[Need]:
    """Return the items that need the person, the most urgent first."""
    return pressing(queue(board))


def pressing(items: Iterable[Need]) -> list[Need]:
    return [item for item in items if item.is_pressing]


def ready_to_review(items: Iterable[Need]) -> list[Need]:
    return [item for item in items if not item.is_pressing]


def queue(board: Board) -> list[Need]:
    """Return the whole queue: what needs the person, the most urgent first, and then what is ready to review."""
    to_judge = [task for task in board.tasks("in_review", limit=500) if task.reviewer in (HUMAN, "")]
    to_merge = [task for task in board.unmerged() if not merges_itself(board, task)]
    found = [_need_of_wait(board, agent, wait) for agent in board.agents() for wait in agent.waits]
    found += [_need_of_message(mail) for mail in board.inbox(HUMAN, UNREAD)]
    found += [_need_of_task(board, task) for task in (*to_judge, *to_merge)]
    found += [
        Need(alert.kind, alert.id, alert.text, alert.time, alert.agent, alert.task_id) for alert in board.alerts()
    ]
    return sorted(found, key=urgency)


def urgency(need: Need) -> tuple[int, float]:
    """Return the item's sort key: items that block an agent come first, and among equals the oldest."""
    return KINDS[need.kind].urgency, need.time


def merges_itself(board: Board, task: Task) -> bool:
    """True if the task's agent was started with an order to merge its work, and is not paused or stopped."""
    owner = board.get(Agent, task.owner)
    return bool(owner and owner.started and owner.started.merge_into and not owner.control)


def _need_of_wait(board: Board, agent: Agent, wait: Wait) -> Need:
    request, task = waits.request_of(wait), waits.task_of(board, agent.name)
    text = request.line if request else wait.text
    task_id = task.id if task else None
    return Need(wait.kind, wait.id, text, wait.time, agent.name, task_id, wait.request)


def _need_of_message(mail: Message) -> Need:
    kind: KindName = "question" if mail.kind == "question" else "message"
    return Need(kind, mail.id, mail.text, mail.time, mail.sender, mail.task_id)


def _need_of_task(board: Board, task: Task) -> Need:
    why = task.outcome.manual_review_reason if task.outcome else ""
    if (owner := board.get(Agent, task.owner)) and owner.started:
        why = owner.started.cause or why
    text = why or task.summary
    # A generated summary already begins with the subject.
    if text != task.subject and not text.startswith(f"{task.subject}: "):
        text = f"{task.subject}: {text}"
    kind: KindName = "merge" if task.awaits_merge else "review"
    return Need(kind, task.id, text, task.finished_at or 0, task.owner, task.id)


@transactional
def dismiss(tx: Transaction, need: Need) -> None:
    """Take an item out of the queue without acting on it.

    The agent of a dismissed question is told to use its own judgement. A review or a merge can only be decided, so
    dismissing one does nothing.
    """
    if need.kind == "question" and need.agent:
        messages.send(tx, need.agent, "No answer will come. Use your own judgement.", reply_to=need.id, decides=False)
    elif need.source == "message":
        messages.acknowledge(tx, [need.id])
    elif need.source == "wait":
        waits.end(tx, tx.agent(need.agent or ""), lambda wait: wait.id == need.id)
    elif need.source == "alert" and (alert := tx.get(Alert, need.id)) and alert.open:
        tx.update(alert, open=False)
        tx.emit("alert.dismissed", f"dismissed: {alert.text}", alert_id=alert.id)
