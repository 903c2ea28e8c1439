"""What `flybridge forget` takes out of a board, as pure rules over the stored JSON. They never make a text longer."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from itertools import takewhile
from typing import Any

from pydantic import Field

from flybridge.model.record import Document, Value
from flybridge.model.task import TODO_CHECKSUM, Task

MARK = "[erased]"
SHORTEST = len(MARK)
ERASED_PATCH = f"{MARK}\n".encode()
NAME_PREFIX = "erased-"
_DISTINCTIVE_LENGTH = 20  # a shorter text of a task may occur in an unrelated sentence by chance

_TEXT_OF_A_TASK = (
    *("subject", "description", "notes", "implementation_guide", "verification_criteria", "analysis", "reason"),
    *("summary", "outcome", "report", "check_results", "verdicts", "related_files", "source", "evidence"),
)
_TEXT_OF_OTHER_RECORDS = ("text", "options", "wanted")  # of its messages and alerts
# Keys inside those fields, and in an event's data, that are kept: they only say who, where or of what kind.
_NO_TEXT = frozenset(
    (
        *("agent", "parent", "owner", "by", "to", "sender", "reviewer", "machine", "name", "path", "paths", "commit"),
        *("id", "identity", "format", "type", "kind", "category", "status", "wanted", "result", "tests_status"),
        *("state", "changed_by", "file", "files"),
    )
)
_WRITTEN_BY_OTHERS = ("tasks", "workflows", "rules")
_EVENTS_WRITTEN_BY_OTHERS = ("decision.", "rule.", "workflow.")


class Erasure(Value):
    texts: tuple[str, ...] = ()  # erased wherever they stand
    # Each task's id with its creation time, which tells it from another board's task with the same id.
    tasks: dict[int, float] = Field(default={})
    quotes: tuple[str, ...] = ()  # those tasks' texts, erased where an agent's record or a notice repeats them
    names: dict[str, str] = Field(default={})  # agents' names that give a text away, each with its new one
    spares_code: bool = False  # patches stay as they are

    @cached_property
    def clues(self) -> re.Pattern[bytes]:
        """Return a pattern that matches every line of JSON that this erasure would change.

        Most lines do not match, and so need no parsing.
        """
        starts = [text[:SHORTEST] for text in (*self._spellings, *self.quotes)] + list(self.names)
        words = {max(re.findall(r"[\w-]+", start, re.ASCII), key=len, default="") for start in starts}
        ids = [rf'"(?:task_id|key)":\s*{task_id}\b' for task_id in self.tasks]
        return re.compile("|".join([*map(re.escape, sorted(words)), *ids] or ["(?!)"]).encode())

    def of_another_board(self) -> "Erasure":
        """Return the part of this erasure that also holds for a board whose task ids mean other tasks."""
        return Erasure(texts=self.texts, spares_code=self.spares_code)

    def in_commit(self, commit: Document) -> Document:
        """Return a commit of the log, with this erasure applied to its events and its changes."""
        changes = [self._in_change(change) for change in commit["changes"]]
        return commit | {"events": [self._in_event(event) for event in commit["events"]], "changes": changes}

    def in_record(self, table: str, key: object, record: Document | None) -> Document | None:
        """Return a record, or the part of a record that a change holds, with this erasure applied."""
        if record is None:
            return None
        if table == Task.table and key in self.tasks:
            unknown = record.keys() - Task.model_fields.keys()
            record = record | _blanked(record, (*_TEXT_OF_A_TASK, *unknown))
            list_name, _, item = record.get("todo", "").partition(" ")
            if len(item) >= SHORTEST and not re.fullmatch(TODO_CHECKSUM, item):
                record["todo"] = f"{list_name} {MARK}"
        elif table in ("messages", "alerts") and record.get("task_id") in self.tasks:
            record = record | _blanked(record, _TEXT_OF_OTHER_RECORDS)
        elif table not in _WRITTEN_BY_OTHERS:
            record = _map_strings(record, self._without_quotes)
        erased: Document = self.in_value(record)
        return erased

    def in_value(self, value: Any) -> Any:
        """Return a JSON value with the texts erased and the agents' names replaced."""
        return _map_strings(value, self._without_texts, keys_too=True)

    def in_bytes(self, content: bytes) -> bytes:
        """Return content that is not JSON with the texts erased. The content keeps its length."""
        for spelling in self.as_bytes:
            content = content.replace(spelling, MARK.encode().ljust(len(spelling)))
        return content

    def in_broken_json(self, content: bytes) -> bytes:
        """Return a torn line or a damaged JSON file with the texts, quotes and names erased.

        Such content cannot be parsed, so only its bytes are searched. It keeps its length.
        """
        texts = (*self._spellings, *self.quotes, *self.names)
        escaped = (json.dumps(text, ensure_ascii=is_ascii)[1:-1] for text in texts for is_ascii in (True, False))
        return Erasure(texts=(*texts, *escaped)).in_bytes(content)

    @cached_property
    def as_bytes(self) -> list[bytes]:
        """Return each way in which a file may hold the texts: with either line ending, or in UTF-16."""
        texts = {ended for text in self.texts for ended in (text, text.replace("\n", "\r\n"))}
        return [
            text.encode(encoding)
            for text in sorted(texts, key=len, reverse=True)
            for encoding in ("utf-8", "utf-16-le")
        ]

    def _in_change(self, change: Document) -> Document:
        sides = {side: self.in_record(change["table"], change["key"], change[side]) for side in ("was", "now")}
        return change | sides | {"key": self.in_value(change["key"])}

    def _in_event(self, event: Document) -> Document:
        words = {name: event[name] for name in ("summary", "data")}
        if event["task_id"] in self.tasks:
            words = _blanked(words, words)
        elif event["task_id"] is None and not event["type"].startswith(_EVENTS_WRITTEN_BY_OTHERS):
            words = _map_strings(words, self._without_quotes)
        erased: Document = self.in_value(words | {"actor": event["actor"]})
        return event | erased

    def _without_texts(self, text: str) -> str:
        if text in self.names:
            return self.names[text]
        for name in filter(_is_distinctive_name, self.names):
            text = re.sub(rf"(?<![\w-]){re.escape(name)}(?![\w-])", self.names[name], text)
        for spelling in self._spellings:
            text = _without(text, spelling)
        return text

    def _without_quotes(self, text: str) -> str:
        for quote in self.quotes:
            if text == quote or (len(text) >= _DISTINCTIVE_LENGTH and quote.startswith(text)):
                return MARK
            if len(quote) >= _DISTINCTIVE_LENGTH:
                text = _without(text, quote)
            else:
                text = text.replace(f'"{quote}"', f'"{MARK}"')
        return text

    @cached_property
    def _spellings(self) -> list[str]:
        """Return the texts, also as they stand on one line or with CRLF. The longest comes first."""
        forms = {form for text in self.texts for form in (text, " ".join(text.split()), text.replace("\n", "\r\n"))}
        return sorted((form for form in forms if len(form) >= SHORTEST), key=lambda form: (-len(form), form))


def texts_of_task(record: Document) -> Iterator[str]:
    """Yield each text in a task's record, or in the part of one that a change holds."""
    found: list[str] = []

    def note(text: str) -> str:
        found.append(text)
        return text

    _map_strings({name: record[name] for name in _TEXT_OF_A_TASK if name in record}, note, but=_NO_TEXT)
    yield from found


def erased_between(before: Any, after: Any) -> Iterator[tuple[str, str]]:
    """Yield each piece that a JSON value has lost to an erasure, with what stands in its place."""
    if isinstance(before, dict) and isinstance(after, dict):
        before, after = [*before, *before.values()], [*after, *after.values()]
    if isinstance(before, list) and isinstance(after, list):
        for old, new in zip(before, after, strict=False):
            yield from erased_between(old, new)
    elif isinstance(before, str) and isinstance(after, str) and before != after:
        pieces = re.split(rf"({re.escape(MARK)}|{NAME_PREFIX}[0-9]+)", after)
        if lost := re.fullmatch("(.+?)".join(map(re.escape, pieces[::2])), before, re.DOTALL):
            yield from ((old, new) for old, new in zip(lost.groups(), pieces[1::2], strict=True) if old != new)


def _without(text: str, secret: str) -> str:
    """Return the text with a mark for each copy of the secret, and for each that was cut short with an ellipsis."""
    start = text.find(secret[:SHORTEST])
    while start >= 0:
        pairs = zip(text[start : start + len(secret)], secret, strict=False)
        length = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        if length == len(secret) or text.startswith("…", start + length):
            text = text[:start] + MARK + text[start + length :]
        start = text.find(secret[:SHORTEST], start + 1)
    return text


def _blanked(record: Document, fields: Collection[str]) -> Document:
    """Return the given fields of a record, with each text in them replaced by the mark, or by "-" if it is shorter."""

    def blank(text: str) -> str:
        if len(text) >= SHORTEST:
            return MARK
        return "-" if text else ""

    return {name: _map_strings(record[name], blank, but=_NO_TEXT) for name in fields if name in record}


def _map_strings(value: Any, change: Callable[[str], str], *, but: Collection[str] = (), keys_too: bool = False) -> Any:
    """Return a JSON value with each of its strings changed, except those under the keys in `but`."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [_map_strings(item, change, but=but, keys_too=keys_too) for item in value]
    if not isinstance(value, dict):
        return value
    changed = {}
    for key, item in value.items():
        if key not in but:
            item = _map_strings(item, change, but=but, keys_too=keys_too)
        if keys_too:
            key = change(key)
        changed[key] = item
    return changed


def _is_distinctive_name(name: str) -> bool:
    return not name.isalpha() or len(name) >= 12
