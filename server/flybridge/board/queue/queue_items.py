"""The one queue of everything that needs the person."""

from functools import partial
from typing import NamedTuple

from flybridge.board import messages
from flybridge.board.agents import waits
from flybridge.board.caller import transactional
from flybridge.board.queue.kinds import KINDS, KindName, Source
from flybridge.model.agent import HUMAN, Agent
from flybridge.model.alert import Alert
from flybridge.model.message import UNREAD, Message
from flybridge.model.task import Task
from flybridge.model.waits import Wait
from flybridge.store.board import Board
from flybridge.store.transaction import Transaction


class Need(NamedTuple):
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


def needs(board: Board) -> list[Need]:
    to_judge = [task for task in board.tasks("in_review", limit=500) if task.reviewer in (HUMAN, "")]
    found = [
        *(_of_wait(board, agent, wait) for agent in board.agents() for wait in agent.waits),
        *map(_of_message, board.inbox(HUMAN, UNREAD)),
        *map(
            partial(_of_task, board),
            [*to_judge, *(task for task in board.unmerged() if not merges_itself(board, task))],
        ),
        *(Need(alert.kind, alert.id, alert.text, alert.time, alert.agent, alert.task_id) for alert in board.alerts()),
    ]
    return sorted(found, key=urgency)


def urgency(need: Need) -> tuple[int, float]:
    """What holds an agent up comes first; within that, the oldest."""
    return KINDS[need.kind].urgency, need.time


def merges_itself(board: Board, task: Task) -> bool:
    owner = board.get(Agent, task.owner)
    return bool(owner and owner.started and owner.started.merge_into and not owner.control)


def _of_wait(board: Board, agent: Agent, wait: Wait) -> Need:
    request, task = waits.request_of(wait), waits.task_of(board, agent.name)
    text = request.line if request else wait.text
    return Need(wait.kind, wait.id, text, wait.time, agent.name, task.id if task else None, wait.request)


def _of_message(mail: Message) -> Need:
    return Need(
        "question" if mail.kind == "question" else "message", mail.id, mail.text, mail.time, mail.sender, mail.task_id
    )


def _of_task(board: Board, task: Task) -> Need:
    why = task.outcome.manual_review_reason if task.outcome else ""
    if (owner := board.get(Agent, task.owner)) and owner.started:
        why = owner.started.cause or why
    text = why or task.summary
    if text != task.subject and not text.startswith(f"{task.subject}: "):  # as a summary that nobody wrote does
        text = f"{task.subject}: {text}"
    return Need("merge" if task.awaits_merge else "review", task.id, text, task.finished_at or 0, task.owner, task.id)


@transactional
def dismiss(tx: Transaction, need: Need) -> None:
    """A review or a merge cannot be dismissed, only decided. A dismissed question tells its agent to go on."""
    if need.kind == "question" and need.agent:
        messages.send(tx, need.agent, "No answer will come. Use your own judgement.", reply_to=need.id, decides=False)
    elif need.source == "message":
        messages.acknowledge(tx, [need.id])
    elif need.source == "wait":
        waits.end(tx, tx.agent(need.agent or ""), lambda wait: wait.id == need.id)
    elif need.source == "alert" and (alert := tx.get(Alert, need.id)) and alert.open:
        tx.update(alert, open=False)
        tx.emit("alert.dismissed", f"dismissed: {alert.text}", alert_id=alert.id)
