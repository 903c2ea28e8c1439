"""Questions about what has happened: events by filter, and ranked search."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection

from pydantic_core import from_json, to_json

from flybridge.model.event import Event, Hit
from flybridge.store.index.database import Index, Row
from flybridge.store.index.words import all_of, any_of

_COLUMNS = "seq, time, type, actor, task_id, workflow_id, summary, data"
_OF_WORK = "type NOT GLOB 'message.*' AND type NOT GLOB 'agent.*'"  # as in the index events_of_work
# What ?1 sent or has been handed. The board's notices only repeat events of work.
_OWN_MAIL = """(
    SELECT id FROM messages WHERE sender = ?1
    UNION SELECT message_id FROM receipts WHERE recipient = ?1 AND state IN ('delivered', 'acknowledged')
) CROSS JOIN events INDEXED BY events_by_message ON json_extract(data, '$.message_id') = +id
WHERE type = 'message.sent' AND json_extract(data, '$.kind') != 'notice'"""
# A deleted task's decisions and issues go with it. Cleared tasks stay searchable.
_NOT_DELETED = """+rowid NOT IN (
    WITH gone(id) AS (
        SELECT id FROM tasks CROSS JOIN events ON seq = removed_in
        WHERE removed_in IS NOT NULL AND type = 'task.deleted'
    )
    SELECT id FROM gone UNION ALL SELECT -seq FROM events WHERE task_id IN gone
)"""
_DECLARED = "+rowid NOT IN (SELECT id FROM tasks WHERE observed = 1)"
_AROUND = """
    SELECT name FROM agents WHERE presence IN ('active', 'idle', 'stale')
    UNION SELECT * FROM (
        SELECT json_extract(data, '$.agent') FROM events WHERE type = 'agent.ended' AND seq > ?1
        ORDER BY seq DESC LIMIT ?2
    ) LIMIT ?2
"""
_NEAR = 16  # events from the end, beyond which halving is quicker than a scan
_MONTH = 30 * 86_400


class History:
    def __init__(self, index: Index) -> None:
        self._index = index

    @property
    def last_seq(self) -> int:
        return self._index.value("SELECT max(seq) FROM events") or 0

    def last_seq_until(self, commit: int) -> int:
        sql = "SELECT seq FROM events WHERE number <= ?1 AND seq > ?2 ORDER BY seq DESC LIMIT 1"
        newest = self.last_seq
        if seq := self._index.value(sql, commit, newest - _NEAR):
            return int(seq)
        sql = "SELECT number FROM events WHERE seq >= ? ORDER BY seq LIMIT 1"
        return bisect_right(range(1, newest + 1), commit, key=lambda seq: self._index.value(sql, seq))

    def last_seq_before(self, time: float) -> int:
        """By halving, since no index has every event's time, and the log is in its order."""
        sql = "SELECT time FROM events WHERE seq >= ? ORDER BY seq LIMIT 1"
        return bisect_left(range(1, self.last_seq + 1), time, key=lambda seq: self._index.value(sql, seq))

    def statuses(self, task_ids: Collection[int]) -> dict[int, str]:
        """How the tasks of some events stand now, without observed work that came to nothing."""
        sql = "SELECT value, status FROM json_each(?) CROSS JOIN tasks ON tasks.id = value"
        rows = self._index.run(f"{sql} WHERE removed_in IS NULL OR NOT observed", to_json(list(task_ids)).decode())
        return {row[0]: row[1] for row in rows}

    def agents_around(self, after: int, most: int) -> list[str]:
        """Those that have not ended, and those that ended last after this event."""
        return [name for (name,) in self._index.run(_AROUND, after, most)]

    def event(self, seq: int) -> Event | None:
        return next(iter(self.events(after=seq - 1, until=seq)), None)

    def successor(self, decision: int) -> int | None:
        """The decision that supersedes this one."""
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
        """Oldest first: all that match, the `first` few or the `last` few."""
        terms = {"seq > ?": after, "seq <= ?": until, "task_id = ?": task_id, "workflow_id = ?": workflow_id}
        # A task has few events, so its index is the one to use; `+` keeps SQLite off the others.
        plus = "" if task_id is None else "+"
        where, values = _where({**terms, f"{plus}actor = ?": actor})
        if types:
            where += f" AND {plus}type IN ({', '.join('?' * len(types))})"
        order, limit = ("seq", first) if last is None else ("seq DESC", last)
        rows = self._index.run(
            f"SELECT {_COLUMNS} FROM events WHERE {where} ORDER BY {order} LIMIT ?", *values, *types, limit
        )
        return [_event(row) for row in (rows if last is None else reversed(rows))]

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
        """A count and a page, newest first, of all events but mail and agents' states, and of the reader's own mail."""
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
        return total, [_event(row) for row in page]

    def _work_until(self, seq: int) -> int:
        return self._index.value("SELECT work FROM events WHERE seq <= ? ORDER BY seq DESC LIMIT 1", seq) or 0

    def count_matches(self, query: str) -> int | None:
        """None if the query has no word to search for."""
        sql = f"SELECT count(*) FROM words WHERE words MATCH ? AND {_NOT_DELETED} AND {_DECLARED}"
        return self._index.value(sql, expression) if (expression := all_of(query)) else None

    def search(self, query: str, now: float, limit: int, offset: int = 0, *, observed_too: bool = False) -> list[Hit]:
        """What has every word of the query, the best first."""
        return self._best(all_of(query), now, limit, offset, observed_too)

    def related(self, text: str, now: float, limit: int) -> list[Hit]:
        """What is on a like subject, the best first."""
        return self._best(any_of(text), now, limit, 0, False)

    def _best(self, expression: str, now: float, limit: int, offset: int, observed_too: bool) -> list[Hit]:
        """A page of tasks, decisions and issues, by match times importance, faded by age."""
        values = expression, now, _MONTH, max(500, offset + limit), limit, offset, observed_too
        rows = self._index.run(_RANKED, *values) if expression else []
        return [Hit("task", rowid) if rowid >= 0 else Hit("event", -rowid) for (rowid,) in rows]


def _where(terms: dict[str, object]) -> tuple[str, list[object]]:
    given = {term: value for term, value in terms.items() if value is not None}
    return " AND ".join(given) or "1", list(given.values())


def _event(row: Row) -> Event:
    return Event._make((*row[:-1], from_json(row[-1])))


# A decision never falls below half its weight and architecture does not fade at all; the rest halves in a month.
_RANKED = f"""
    WITH matches(found, fit) AS (
        SELECT rowid, -bm25(words, 4.0, 1.0) FROM words
        WHERE words MATCH ?1 AND {_NOT_DELETED} AND (?7 OR {_DECLARED})
        ORDER BY 2 DESC, abs(rowid) DESC LIMIT ?4
    ), weighed(found, fit, weight, floor, time) AS (
        SELECT found, fit,
            CASE WHEN found >= 0 THEN (1.5 - priority / 4.0) * (0.5 + 0.5 * (removed_in IS NULL))
                 WHEN type = 'decision.logged' THEN 1.5 ELSE 0.8 END,
            CASE WHEN type = 'decision.logged' THEN 0.5 + 0.5 * (json_extract(data, '$.category') IS 'architecture')
                 WHEN open THEN 0.5 ELSE 0.1 END,
            coalesce(time, json_extract(document, '$.updated_at'), 0)
        FROM matches LEFT JOIN tasks ON id = found LEFT JOIN events ON seq = -found
    )
    SELECT found FROM weighed
    ORDER BY fit * weight * max(floor, 1.0 / (1.0 + max(0, ?2 - time) / ?3)) DESC, time DESC, found LIMIT ?5 OFFSET ?6
"""
