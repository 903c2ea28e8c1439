"""A board as it was at an earlier commit, found by undoing the log from the present."""

from collections.abc import Iterable
from typing import NamedTuple

from flybridge.actions.mail.messages import UNREAD
from flybridge.model.agent import HUMAN, Agent
from flybridge.model.card import Card
from flybridge.model.record import Document, Key, Record
from flybridge.model.task import Task
from flybridge.store.board import Board, R
from flybridge.store.index.database import Index
from flybridge.store.index.indexing import RECORD_TYPES, Indexer
from flybridge.store.store import Store
from flybridge.store.transaction import Versions


class Past(NamedTuple):
    board: Board
    cards: dict[int, Card | None]  # those that differ from the present
    time: float


class _EarlierBoard(Board):
    """Any record by its key, but lists only of what the screen lists: a copy of every task would take too long."""

    def __init__(self, present: Board, earlier: Versions, listed: Iterable[Record]) -> None:
        super().__init__(Index.create(None, ""))
        self._present, self._earlier = present, earlier
        self.history = present.history
        indexer = Indexer(self.index)
        for record in filter(None, ({(record.table, record.key): record for record in listed} | earlier).values()):
            indexer.put(None, record)

    def get(self, kind: type[R], key: Key) -> R | None:
        if (kind.table, key) not in self._earlier:
            return self._present.get(kind, key)
        return super().get(kind, key)


def look_back(store: Store, present: Board, head: int, commit: int, party: str | None) -> Past:
    """Call inside a transaction on `present`, whose last commit is `head`."""
    then, *later = store.commits_in(present, commit - 1, head)
    documents: dict[tuple[str, Key], Document | None] = {}
    for change in reversed([change for undone in later for change in undone.changes]):
        place = change.table, change.key
        if place not in documents:
            record = present.get(RECORD_TYPES[change.table], change.key)
            documents[place] = record.document() if record else None
        documents[place] = change.reversed().applied_to(documents[place])
    earlier: Versions = {
        (table, key): None if document is None else RECORD_TYPES[table].model_validate(document)
        for (table, key), document in documents.items()
    }
    agents = present.every(Agent)
    listed = (
        *agents,
        *present.alerts(),
        *present.inbox(HUMAN, UNREAD),
        *(message for agent in agents if agent.presence != "ended" for message in present.inbox(agent.name)),
        *(present.conversation(party, last=500) if party else ()),
        *present.tasks("in_review"),
        *present.unmerged(),
    )
    cards = {int(key): card_of(task) for (table, key), task in earlier.items() if table == Task.table}
    return Past(_EarlierBoard(present, earlier, listed), cards, then.time)


def card_of(task: Record | None) -> Card | None:
    return Card.of(task) if isinstance(task, Task) and task.removed_in is None else None
