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
from flybridge.model.evidence_words import words_for
from flybridge.model.look import Look
from flybridge.model.task import Task
from flybridge.model.wording import counted
from flybridge.store.board import Board
from flybridge.store.store import Store

MOST_LISTED = 50  # only the latest so many items of each list are shown
_VERBS = {
    "check.failed": "check",
    "task.rejected": "sent back",
    "task.cancelled": "cancelled",
    "task.discarded": "discarded",
}


class Item(NamedTuple):
    """One event in the digest, with its task and its agent."""

    event: Event
    task: Task | None  # as it is now
    agent: str  # the present name of the agent that did or decided it; empty if Flybridge itself did
    superseded: bool  # it is a decision that a later one replaced

    @property
    def words(self) -> str:
        """Return the event's summary, led by a word such as "cancelled" where it does not say what happened."""
        verb, summary = _VERBS.get(self.event.type, ""), self.event.summary
        if summary.startswith(verb):
            return summary
        return f"{verb}: {summary}"

    @property
    def changes(self) -> str:
        """Return the size of the task's changes in words, such as "3 files +40 −2"."""
        changes = self.task.changes if self.task else None
        if changes is None or changes.unavailable or (changes.missing and not changes.files):
            return "changes unknown"
        if not changes.files:
            return "no files"
        added, removed = sum(file.added for file in changes.files), sum(file.removed for file in changes.files)
        bound = "≥ " if changes.missing or changes.unread else ""
        return f"{bound}{counted(len(changes.files), 'file')} +{added:,} −{removed:,}"

    @property
    def evidence(self) -> str:
        """Return the task's evidence in short, such as "tests stale, 1 secret". Empty if there is none."""
        evidence = self.task.evidence if self.task else None
        if evidence and (evidence.flags or evidence.tests.command or self.changes != "no files"):
            return words_for(evidence).short
        return ""


class Digest(NamedTuple):
    since: Look
    until: Look
    counts: Counts
    finished: list[Item]
    failed: list[Item]
    decided: list[Item]
    spent: Spending
    queue: list[Need]

    @property
    def cost(self) -> str:
        """Return the period's tokens and price in words, or say that they are unknown."""
        effort = self.spent.effort
        if not effort and not self.spent.shares:
            return "no agent seen at work"
        if not effort:
            return "cost unknown"
        price = amounts.cost(effort)
        if price == amounts.UNKNOWN:
            price = "cost unknown"
        return f"{amounts.tokens(effort)} tokens · {price}"


def since(store: Store, look: Look) -> Digest:
    """Return the digest of everything from `look` until now."""
    board = store.read()
    look = last_viewed.placed(board, look)
    until = last_viewed.at_commit(board, board.head().number, store.now())
    found = outcomes.after(board, look.seq)
    finished, failed, decided = (
        [_item(board, event) for event in events[-MOST_LISTED:]]
        for events in (found.finished, found.failed, found.decided)
    )
    spent = costs.since(store, board, look)
    return Digest(look, until, found.counts, finished, failed, decided, spent, queue_items.queue(board))


def _item(board: Board, event: Event) -> Item:
    task = None if event.task_id is None else board.get(Task, event.task_id)
    agent = board.present_name(event.data.get("agent") or event.data.get("owner") or event.actor)
    if agent == FLYBRIDGE:
        agent = ""
    superseded = event.type == DECISION and board.history.successor(event.seq) is not None
    return Item(event, task, agent, superseded)
