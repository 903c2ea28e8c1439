"""Ranked search, at a cost that does not grow with the number of matches.

FTS5 reads every occurrence of a word to expand it as a prefix, and again to score it. So only up to `COUNTED` matches
are scored that way. If there are more, the newest of each kind are ranked by whether the words are in the title or in
the body, and the other matches follow unranked.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pydantic_core import to_json

from flybridge.model.event import Hit
from flybridge.model.phrases import CJK
from flybridge.store.index.database import Index
from flybridge.store.index.words import ARCHITECTURE, query_phrases, similarity_phrases

COUNTED = 1_000
_NEWEST = 100  # how many matches of each kind are sampled for each expression
_ENDINGS = 16  # a prefix with up to this many completions is expanded here, and one with more by FTS5
_MONTH = 30 * 86_400


class Total(NamedTuple):
    matches: int
    is_exact: bool  # if not, there are more matches than that


class Search:
    def __init__(self, index: Index, *, observed_too: bool = False) -> None:
        self._index = index
        self._hidden = _DELETED
        if not observed_too:
            self._hidden += " UNION ALL SELECT id FROM tasks WHERE observed = 1"

    def total(self, query: str, beyond: int) -> Total | None:
        if not (phrases := query_phrases(query)):
            return None
        most = beyond + COUNTED
        found = self._count(self._match_expression(phrases), most + 1)
        return Total(min(found, most), found <= most)

    def page(self, query: str, now: float, limit: int, offset: int) -> list[Hit]:
        if not (phrases := query_phrases(query)):
            return []
        every = self._match_expression(phrases)
        if self._count(every, COUNTED + 1) <= COUNTED:
            ranked = self._ranked(now, scored=" ".join(f'"{phrase}"*' for phrase in phrases))
            return _hits(ranked[offset : offset + limit])
        ranked = self._ranked(now, common=phrases, sampled=[every, f"title : ({every})"])
        found = ranked[offset : offset + limit]
        if len(found) < limit:
            found += self._rest(every, ranked, limit - len(found), max(0, offset - len(ranked)))
        return _hits(found)

    def related(self, text: str, now: float, limit: int) -> list[Hit]:
        phrases = similarity_phrases(text)
        common = [phrase for phrase in phrases if self._count(f'"{phrase}"', COUNTED + 1) > COUNTED]
        rare = [phrase for phrase in phrases if phrase not in common]
        longest = sorted(common, key=len)[-3:]  # few texts hold more than three, and finding those would read all
        sampled = []
        if common:
            sampled = [_joined("AND", longest), f"title : ({_joined('OR', common)})"]
        found = self._ranked(now, scored=_joined("OR", rare), common=common, sampled=sampled)[:limit]
        if common and rare:  # however old, the best match of the rare words is not crowded out by the common ones
            best = self._index.value(f"WITH hidden AS ({self._hidden}) {_SCORED}", None, None, _joined("OR", rare))
            if best is not None and best not in found:
                found = [*found[: limit - 1], best]
        return _hits(found)

    def _match_expression(self, phrases: Sequence[str]) -> str:
        """Return an FTS5 expression that requires every phrase. A phrase's last word may be the start of a word."""
        return " AND ".join(f"({self._expand_prefix(phrase)})" for phrase in phrases)

    def _expand_prefix(self, phrase: str) -> str:
        """Return an FTS5 expression for a phrase that ends in a prefix. If the completions are few, it lists them."""
        before, _, last = phrase.rpartition(" ")
        if not last.isascii() and re.fullmatch(CJK, last):  # always a whole word
            return f'"{phrase}"'
        if not last.isascii():  # only FTS5 knows how it folds such letters
            return f'"{phrase}"*'
        start = word = last.lower()
        phrases = [f"{before} {start}"]
        while len(phrases) <= _ENDINGS:
            word = self._index.value("SELECT term FROM terms WHERE term >= ? LIMIT 1", word + " ") or ""
            if not word.startswith(start):
                return _joined("OR", phrases)
            phrases.append(f"{before} {word}")
        return f'"{phrase}"*'

    def _count(self, expression: str, most: int) -> int:
        sql = f"WITH hidden AS ({self._hidden}) SELECT count(*) FROM (SELECT 1 FROM {_matching('?')} LIMIT ?)"
        return int(self._index.value(sql, expression, most))

    def _ranked(
        self, now: float, *, scored: str = "", common: Sequence[str] = (), sampled: Sequence[str] = ()
    ) -> list[int]:
        """Return the rowids of a set of candidates, best first.

        The candidates are the best matches of the expression `scored`, and the newest matches of each expression in
        `sampled`. Each of the `common` phrases that a candidate holds adds to its score.
        """
        parts = []
        if scored:
            parts.append(_SCORED)
        for place in range(len(sampled)):
            parts += [
                f"SELECT rowid, 0 FROM {_matching(f'?{place + 4}')} AND {kind} LIMIT {_NEWEST}" for kind in _KINDS
            ]
        if not parts:
            return []
        candidates = " UNION ALL ".join(f"SELECT * FROM ({part})" for part in parts)
        patterns = to_json([f"%{phrase.replace(' ', '%')}%" for phrase in common]).decode()
        sql = _RANKED.format(hidden=self._hidden, candidates=candidates)
        return [rowid for (rowid,) in self._index.run(sql, now, patterns, scored, *sampled)]

    def _rest(self, expression: str, ranked: Sequence[int], limit: int, offset: int) -> list[int]:
        """Return a page of the matches that are not in `ranked`.

        Tasks come first, then decisions and issues, then architecture decisions, each with the newest first.
        """
        rest = f"SELECT rowid FROM {_matching('?1')} AND +rowid NOT IN (SELECT value FROM json_each(?2))"
        found: list[int] = []
        for kind in _KINDS:
            if (wanted := offset + limit - len(found)) > 0:
                sql = f"WITH hidden AS ({self._hidden}) {rest} AND {kind} LIMIT ?3"
                found += [rowid for (rowid,) in self._index.run(sql, expression, to_json(ranked).decode(), wanted)]
        return found[offset:]


def _joined(operator: str, phrases: Sequence[str]) -> str:
    return f" {operator} ".join(f'"{phrase}"' for phrase in phrases)


def _matching(parameter: str) -> str:
    return f"words WHERE words MATCH {parameter} AND +rowid NOT IN hidden"


def _hits(rowids: Sequence[int]) -> list[Hit]:
    return [_hit(rowid) for rowid in rowids]


def _hit(rowid: int) -> Hit:
    if rowid >= 0:
        return Hit("task", rowid)
    return Hit("event", -rowid % ARCHITECTURE)


# The ranges of `words.rowid_of`, each with the newest first.
_KINDS = (
    "rowid >= 0 ORDER BY rowid DESC",
    f"rowid < 0 AND rowid > -{ARCHITECTURE} ORDER BY rowid",
    f"rowid <= -{ARCHITECTURE} ORDER BY rowid",
)
# A deleted task's decisions and issues go with it. Cleared tasks stay searchable.
_DELETED = f"""
    WITH gone(id) AS (
        SELECT id FROM tasks CROSS JOIN events ON seq = removed_in
        WHERE removed_in IS NOT NULL AND type = 'task.deleted'
    )
    SELECT id FROM gone UNION ALL SELECT -seq FROM events WHERE task_id IN gone
    UNION ALL SELECT -seq - {ARCHITECTURE} FROM events WHERE task_id IN gone
"""
_SCORED = (
    f"SELECT rowid, -bm25(words, 4.0, 1.0) FROM {_matching('?3')} ORDER BY 2 DESC, abs(rowid) DESC LIMIT {COUNTED}"
)
# A common phrase counts as BM25 would count one occurrence of it, in the title or else in the body.
# A decision never falls below half its weight and architecture does not fade at all; the rest halves in a month.
_RANKED = f"""
    WITH hidden AS ({{hidden}}), candidates(found, score) AS ({{candidates}}), matches(found, fit) AS (
        SELECT found, max(score) + CASE ?2 WHEN '[]' THEN 0 ELSE (
            SELECT total(CASE WHEN title LIKE value THEN 1.7 WHEN body LIKE value THEN 1 ELSE 0.01 END)
            FROM words CROSS JOIN json_each(?2) WHERE words.rowid = found
        ) END FROM candidates GROUP BY found
    ), weighed(found, fit, weight, floor, time) AS (
        SELECT found, fit,
            CASE WHEN found >= 0 THEN (1.5 - priority / 4.0) * (0.5 + 0.5 * (removed_in IS NULL))
                 WHEN type = 'decision.logged' THEN 1.5 ELSE 0.8 END,
            CASE WHEN type = 'decision.logged' THEN 0.5 + 0.5 * (found <= -{ARCHITECTURE})
                 WHEN open THEN 0.5 ELSE 0.1 END,
            coalesce(time, json_extract(document, '$.updated_at'), 0)
        FROM matches LEFT JOIN tasks ON id = found LEFT JOIN events ON found < 0 AND seq = -found % {ARCHITECTURE}
    )
    SELECT found FROM weighed
    ORDER BY fit * weight * max(floor, 1.0 / (1.0 + max(0, ?1 - time) / {_MONTH})) DESC, time DESC, found
"""
