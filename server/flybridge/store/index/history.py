"""Questions about what has happened: events by filter, and ranked search."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable

from pydantic_core import from_json, to_json

from flybridge.model.event import DECISION, Event, Hit
from flybridge.store.index.database import Index, Row
from flybridge.store.index.search import Search, Total

_COLUMNS = "seq, time, type, actor, task_id, workflow_id, summary, data"
_OF_WORK = "type NOT GLOB 'message.*' AND type NOT GLOB 'agent.*'"  # as in the index events_of_work
# The messages that ?1 sent or has been handed, without the board's notices, which only repeat other events.
_OWN_MAIL = """(
    SELECT id FROM messages WHERE sender = ?1
    UNION SELECT message_id FROM receipts WHERE recipient = ?1 AND state IN ('delivered', 'acknowledged')
) CROSS JOIN events INDEXED BY events_by_message ON json_extract(data, '$.message_id') = +id
WHERE type = 'message.sent' AND json_extract(data, '$.kind') != 'notice'"""
_AROUND = """
    SELECT name FROM agents WHERE presence IN ('active', 'idle', 'stale')
    UNION SELECT * FROM (
        SELECT json_extract(data, '$.agent') FROM events WHERE type = 'agent.ended' AND seq > ?1
        ORDER BY seq DESC LIMIT ?2
    ) LIMIT ?2
"""
_NEAR = 16  # this many of the latest events are scanned; for earlier ones a binary search is quicker


class History:
    def __init__(self, index: Index, withholds_decisions: Callable[[], bool] = lambda: False) -> None:
        """Wrap an index. While `withholds_decisions` returns True, decisions are left out of every answer.

        It is called only once a decision is found, since it may run git.
        """
        self._index = index
        self._withholds_decisions = withholds_decisions

    @property
    def last_seq(self) -> int:
        return self._index.value("SELECT max(seq) FROM events") or 0

    def last_seq_until(self, commit: int) -> int:
        """Return the number of the last event in this commit or an earlier one."""
        sql = "SELECT seq FROM events WHERE number <= ?1 AND seq > ?2 ORDER BY seq DESC LIMIT 1"
        newest = self.last_seq
        if seq := self._index.value(sql, commit, newest - _NEAR):
            return int(seq)
        sql = "SELECT number FROM events WHERE seq >= ? ORDER BY seq LIMIT 1"
        return bisect_right(range(1, newest + 1), commit, key=lambda seq: self._index.value(sql, seq))

    def last_seq_before(self, time: float) -> int:
        """Return the number of the last event before this time.

        It does a binary search, since the events are in time order and no SQL index has the times of all.
        """
        sql = "SELECT time FROM events WHERE seq >= ? ORDER BY seq LIMIT 1"
        return bisect_left(range(1, self.last_seq + 1), time, key=lambda seq: self._index.value(sql, seq))

    def statuses(self, task_ids: Collection[int]) -> dict[int, str]:
        """Return the current status of each of these tasks. Observed tasks that were removed are left out."""
        sql = "SELECT value, status FROM json_each(?) CROSS JOIN tasks ON tasks.id = value"
        rows = self._index.run(f"{sql} WHERE removed_in IS NULL OR NOT observed", to_json(list(task_ids)).decode())
        return {row[0]: row[1] for row in rows}

    def agents_around(self, after: int, most: int) -> list[str]:
        """Return up to `most` agents' names: those that have not ended, and the last to end after event `after`."""
        return [name for (name,) in self._index.run(_AROUND, after, most)]

    def event(self, seq: int) -> Event | None:
        return next(iter(self.events(after=seq - 1, until=seq)), None)

    def successor(self, decision: int) -> int | None:
        """Return the event number of the decision that supersedes this one, or None."""
        sql = "SELECT max(seq) FROM events WHERE type = 'decision.logged' AND json_extract(data, '$.supersedes') = ?"
        seq: int | None = self._index.value(sql, decision)
        return seq

    def commit_of(self, seq: int) -> int:
        return self._index.value("SELECT number FROM events WHERE seq = ?", seq) or 0

    def events(
        self,
        *,
        types: Collection[str] = (),
        task_id: int | None = None,
        workflow_id: int | None = None,
        actor: str | None = None,
        after: int = 0,
        until: int | None = None,
        first: int = -1,
        last: int | None = None,
    ) -> list[Event]:
        """Return the matching events, oldest first: all of them, or only the `first` or the `last` few."""
        terms = {"seq > ?": after, "seq <= ?": until, "task_id = ?": task_id, "workflow_id = ?": workflow_id}
        # A task has few events, so its index is the one to use; `+` keeps SQLite off the others.
        plus = "" if task_id is None else "+"
        where, values = _where({**terms, f"{plus}actor = ?": actor})
        if types:
            where += f" AND {plus}type IN ({', '.join('?' * len(types))})"
        sql = f"SELECT {_COLUMNS} FROM events WHERE {where} ORDER BY seq"
        if last is None:
            return self._shown(self._index.run(f"{sql} LIMIT ?", *values, *types, first))
        return self._shown(reversed(self._index.run(f"{sql} DESC LIMIT ?", *values, *types, last)))

    def of_work(
        self,
        *,
        task_id: int | None,
        after: int,
        start: float | None,
        end: float | None,
        limit: int,
        offset: int,
        reader: str | None = None,
    ) -> tuple[int, list[Event]]:
        """Return the number of matching events, and one page of them, newest first.

        Events about messages and agents' states are left out, except for the messages that `reader` sent or was handed.
        """
        where, values = _where({"+seq > ?": after or None, "task_id = ?": task_id, "time >= ?": start, "time < ?": end})
        source = f"FROM events WHERE {_OF_WORK} AND {where}"
        mail = f"FROM {_OWN_MAIL} AND {where}"
        both = f"SELECT {_COLUMNS} {mail} UNION ALL SELECT {_COLUMNS} {source}"
        page = self._index.run(
            f"{both} ORDER BY time DESC, seq DESC LIMIT ? OFFSET ?", reader, *values, *values, limit, offset
        )
        if task_id is None and start is None and end is None:
            total = self._work_until(self.last_seq) - self._work_until(after)
        else:
            total = self._index.value(f"SELECT count(*) {source}", *values)
        total += self._index.value(f"SELECT count(*) {mail}", reader, *values)
        return total, self._shown(page)

    def _shown(self, rows: Iterable[Row]) -> list[Event]:
        return [event for event in map(_event, rows) if event.type != DECISION or not self._withholds_decisions()]

    def _shown_hits(self, hits: list[Hit]) -> list[Hit]:
        return [hit for hit in hits if hit.kind == "task" or self.event(hit.id)]

    def _work_until(self, seq: int) -> int:
        return self._index.value("SELECT work FROM events WHERE seq <= ? ORDER BY seq DESC LIMIT 1", seq) or 0

    def count_matches(self, query: str, beyond: int = 0) -> Total | None:
        """Return the number of matches for a search, or None if the query has no word to search for.

        Counting stops at `search.COUNTED` matches past the first `beyond`.
        """
        return Search(self._index).total(query, beyond)

    def search(self, query: str, now: float, limit: int, offset: int = 0, *, observed_too: bool = False) -> list[Hit]:
        """Return the tasks, decisions and issues that have every word of the query, best first.

        The rank combines how well each matches, its importance and its age.
        """
        return self._shown_hits(Search(self._index, observed_too=observed_too).page(query, now, limit, offset))

    def related(self, text: str, now: float, limit: int) -> list[Hit]:
        """Return the tasks, decisions and issues whose subject is similar to the text's, best first."""
        return self._shown_hits(Search(self._index).related(text, now, limit))


def _where(terms: dict[str, object]) -> tuple[str, list[object]]:
    given = {term: value for term, value in terms.items() if value is not None}
    return " AND ".join(given) or "1", list(given.values())


def _event(row: Row) -> Event:
    return Event._make((*row[:-1], from_json(row[-1])))
