"""A board as it was at an earlier commit, found by undoing the log from the present."""

from collections.abc import Iterator

from flybridge.model.agent import HUMAN, Agent
from flybridge.model.event import Commit
from flybridge.model.message import UNREAD
from flybridge.model.record import Document, Key, Record
from flybridge.model.task import Task
from flybridge.store.board import Board, R
from flybridge.store.index.database import Index
from flybridge.store.index.entries import RECORD_TYPES, Indexer
from flybridge.store.store import Store
from flybridge.store.transaction import Versions, document_of


class EarlierBoard(Board):
    """A board as it was at an earlier commit.

    `get` works for every record. Copying all records would take too long, so lists and counts are complete only for
    agents, their waiting mail, open workflows, what needs the person, and one party's conversation. `history` is that
    of the present board.
    """

    def __init__(self, store: Store, present: Board, commit: int, party: str | None = None) -> None:
        """Rebuild the board as of `commit`. Create and use it inside `present.held_still()`."""
        super().__init__(Index.create(None, ""))
        then, *later = store.commits_in(present, commit - 1, present.head().number)
        self.time = then.time
        self.history = present.history
        self._present, self._differing = present, _undone(present, later)
        listed: Versions = {(record.table, record.key): record for record in _listed(present, party)}
        indexer = Indexer(self.index)
        for record in filter(None, (listed | self._differing).values()):
            indexer.put(None, record)

    def get(self, kind: type[R], key: Key) -> R | None:
        if (kind.table, key) not in self._differing:
            return self._present.get(kind, key)
        return super().get(kind, key)

    def tasks_changed_since(self) -> dict[int, Task | None]:
        """Return the tasks that later commits changed, as they were at this commit. None for one that did not exist."""
        tasks = {}
        for (table, key), record in self._differing.items():
            if table == Task.table:
                assert record is None or isinstance(record, Task)
                tasks[int(key)] = record
        return tasks


def _undone(present: Board, commits: list[Commit]) -> Versions:
    """Return the records that these latest commits changed, as they were before those commits."""
    documents: dict[tuple[str, Key], Document | None] = {}
    for change in reversed([change for commit in commits for change in commit.changes]):
        place = change.table, change.key
        if place not in documents:
            documents[place] = document_of(present.get(RECORD_TYPES[change.table], change.key))
        documents[place] = change.reversed().applied_to(documents[place])
    records: Versions = dict.fromkeys(documents)
    for (table, key), document in documents.items():
        if document is not None:
            records[table, key] = RECORD_TYPES[table].model_validate(document)
    return records


def _listed(present: Board, party: str | None) -> Iterator[Record]:
    for agent in present.every(Agent):
        yield agent
        if agent.presence != "ended":
            yield from present.inbox(agent.name)
    yield from present.open_workflows()
    yield from present.alerts()
    yield from present.inbox(HUMAN, UNREAD)
    yield from present.tasks("in_review")
    yield from present.unmerged()
    if party:
        yield from present.conversation(party, last=500)
