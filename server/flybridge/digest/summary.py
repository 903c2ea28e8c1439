"""The digest of a period: what finished, failed and was decided, what it cost, and what waits."""

from typing import NamedTuple

from flybridge.board.queue import queue_items
from flybridge.board.queue.queue_items import Need
from flybridge.digest import costs, last_viewed, outcomes
from flybridge.digest.costs import Spending
from flybridge.digest.outcomes import Counts
from flybridge.model import amounts
from flybridge.model.agent import FLYBRIDGE
from flybridge.model.event import DECISION, Event
from flybridge.model.look import Look
from flybridge.model.task import Task
from flybridge.model.wording import counted
from flybridge.store.board import Board
from flybridge.store.store import Store

MOST_LISTED = 50  # of each kind, the latest
_VERBS = {
    "check.failed": "check",
    "task.rejected": "sent back",
    "task.cancelled": "cancelled",
    "task.discarded": "discarded",
}


class Item(NamedTuple):
    event: Event
    task: Task | None  # as it is now
    agent: str  # whose work or decision it is, by its present name; empty for the board's own
    superseded: bool

    @property
    def words(self) -> str:
        verb, summary = _VERBS.get(self.event.type, ""), self.event.summary
        return summary if summary.startswith(verb) else f"{verb}: {summary}"

    @property
    def changes(self) -> str:
        changes = self.task.changes if self.task else None
        if changes is None or changes.unavailable or (changes.missing and not changes.files):
            return "changes unknown"
        if not changes.files:
            return "no files"
        added, removed = sum(file.added for file in changes.files), sum(file.removed for file in changes.files)
        bound = "≥ " if changes.missing or changes.unread else ""
        return f"{bound}{counted(len(changes.files), 'file')} +{added:,} −{removed:,}"


class Digest(NamedTuple):
    since: Look
    until: Look
    counts: Counts
    finished: list[Item]
    failed: list[Item]
    decided: list[Item]
    spent: Spending
    needs: list[Need]

    @property
    def cost(self) -> str:
        effort = self.spent.effort
        if not effort:
            return "cost unknown" if self.spent.shares else "no agent seen at work"
        price = amounts.cost(effort)
        return f"{amounts.tokens(effort)} tokens · {'cost unknown' if price == amounts.UNKNOWN else price}"


def since(store: Store, look: Look) -> Digest:
    board = store.read()
    look = last_viewed.placed(board, look)
    until = last_viewed.at_commit(board, board.head().number, store.now())
    found = outcomes.after(board, look.seq)
    finished, failed, decided = (
        [_item(board, event) for event in events[-MOST_LISTED:]]
        for events in (found.finished, found.failed, found.decided)
    )
    spent = costs.since(store, board, look)
    return Digest(look, until, found.counts, finished, failed, decided, spent, queue_items.needs(board))


def _item(board: Board, event: Event) -> Item:
    task = None if event.task_id is None else board.get(Task, event.task_id)
    agent = board.present_name(event.data.get("agent") or event.data.get("owner") or event.actor)
    superseded = event.type == DECISION and board.history.successor(event.seq) is not None
    return Item(event, task, "" if agent == FLYBRIDGE else agent, superseded)
