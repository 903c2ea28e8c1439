"""Reads one record of another tool. Fields that are not read, or not understood, are kept in the task's `source`."""

import json
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from pydantic import ValidationError

from flybridge.formats.imports.batch import Batch, uuid_of
from flybridge.model.errors import InvalidError
from flybridge.model.limits import SUBJECT_CHARACTERS, TEXT_BYTES
from flybridge.model.record import Document
from flybridge.model.task import Source, Status, Task
from flybridge.model.wording import explain, one_line

_STATUSES: Mapping[Status, tuple[str, ...]] = {
    "pending": ("", "pending", "open", "todo", "to_do", "待處理", "待处理"),
    "in_progress": ("in_progress", "inprogress", "hooked", "進行中", "进行中"),
    "in_review": ("in_review", "review"),
    "blocked": ("blocked", "deferred", "pinned", "被阻擋", "被阻挡"),
    "completed": ("completed", "complete", "done", "closed", "已完成"),
    "failed": ("failed",),
    "cancelled": ("cancelled", "canceled"),
}
_STATUS_OF = {word: status for status, words in _STATUSES.items() for word in words}
_DELETED = ("deleted", "tombstone")
_PRIORITIES = {"critical": 0, "high": 1, "medium": 2, "low": 3} | {
    word: number for number in range(5) for word in (f"{number}", f"p{number}")
}
_LAST_SECOND = 2**37 - 1  # as in `limits.Time`. A larger number is in milliseconds


class Keys:
    """Gives each record a unique key: its id, plus a count if the id is repeated. References mean the first record."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._seen: dict[str, int] = {}

    def claim(self, old_id: str, where: str) -> str:
        key = old_id
        while key in self._seen:
            self._seen[key] += 1
            key = f"{key} ({self._seen[key]})"
        self._seen[key] = 1
        if key != old_id:
            self._batch.warnings.append(f"{where} has a repeated or missing id, and gets a new one.")
        return key


class Fields:
    """The fields of one record. Each reading method removes the first of `names` that has a value, and returns that."""

    def __init__(self, batch: Batch, where: str, record: Document) -> None:
        self.where = where
        self.rest = dict(record)
        self._batch = batch

    @property
    def is_deleted(self) -> bool:
        return normalized_word(self.rest.get("status")) in _DELETED

    def text(self, *names: str) -> str:
        name, value = self._take(names)
        if value is None:
            return ""
        text = _as_text(value)
        if len(text) > TEXT_BYTES // 4 and len(encoded := text.encode(errors="replace")) > TEXT_BYTES:
            self.keep(name, value, "is over 256 KB and was cut")
            return encoded[:TEXT_BYTES].decode(errors="ignore")
        return text

    def subject(self, *names: str) -> str:
        name, value = self._take(names)
        subject = _as_text(value)
        if not subject.strip():
            self._batch.warnings.append(f"{self.where} has no {names[0]}.")
            return "(untitled)"
        if len(subject) > SUBJECT_CHARACTERS:
            self.keep(name, value, f"is over {SUBJECT_CHARACTERS} characters and was cut")
            return subject[: SUBJECT_CHARACTERS - 1] + "…"
        return subject

    def id(self, *names: str) -> str:
        """Take an id field. Return "" if it is missing or is not an id."""
        name, value = self._take(names)
        if value is None:
            return ""
        if (old_id := as_id(value)) is None:
            self.keep(name, value, "is not an id")
        return old_id or ""

    def ids(self, *names: str, inside: str = "") -> list[str]:
        """Take a list of ids. If an item of the list is an object, its id is read from the key `inside`."""
        name, value = self._take(names)
        if value is None or value == "":
            return []
        items = value if isinstance(value, list) else [value]
        ids = []
        for item in items:
            value_of_id = item.get(inside) if isinstance(item, dict) else item
            ids.append(as_id(value_of_id))
        if None in ids:
            self.keep(name, value, "holds something that is not an id")
        return [old_id for old_id in ids if old_id is not None]

    def time(self, *names: str) -> float | None:
        name, value = self._take(names)
        if value is None or value == "":
            return None
        if (time := as_time(value)) is None:
            self.keep(name, value, "is not an ISO 8601 date or a Unix time")
        return time

    def priority(self, *names: str, default: int = 2) -> int:
        name, value = self._take(names)
        word = normalized_word(as_id(value) or value)
        if word and word not in _PRIORITIES:
            self.keep(name, value, "is not a priority that we know")
        return _PRIORITIES.get(word, default)

    def status(self) -> tuple[Status, str]:
        """Take the status, and return it with a reason if the task is held.

        An unknown status holds the task, so that no agent takes it by mistake.
        """
        name, value = self._take(["status"])
        if (word := normalized_word(value)) not in _STATUS_OF:
            self.keep(name, value, f"is '{one_line(_as_text(value), 40)}', which we do not know, so the task is held")
        if (status := _STATUS_OF.get(word, "blocked")) != "blocked":
            return status, ""
        return status, f"Its status was {one_line(_as_text(value), 80)} before the import."

    def keep(self, name: str, value: object, problem: str) -> None:
        self.rest[name] = value
        self._batch.warnings.append(f"{self.where}: {name} {problem}. The original is in the task's source.fields.")

    def task(self, format: str, old_id: str, key: str, **fields: Any) -> Task:
        """Build the task from `fields`. Call this last, because it stores the unread fields in the task's `source`.

        An `identity` among `fields` replaces the one that `foreign_identity` would give.
        """
        status, reason = self.status()
        given = {name: value for name, value in fields.items() if value is not None}
        fields = {"status": status, "reason": reason} | given
        if fields["status"] == "completed":
            fields["progress"] = 100
        identity = fields.pop("identity", "") or foreign_identity(
            format, key, fields.get("created_at"), fields["subject"]
        )
        try:
            return Task(id=0, source=Source(format=format, id=old_id, identity=identity, fields=self.rest), **fields)
        except ValidationError as error:
            raise InvalidError(f"{self.where} cannot be imported: {explain(error)}. Nothing was imported.") from error

    def _take(self, names: Sequence[str]) -> tuple[str, Any]:
        for name in names:
            if (value := self.rest.pop(name, None)) is not None:
                return name, value
        return names[0], None


def foreign_identity(format: str, key: str, created_at: float | None, subject: str) -> str:
    """Return the identity by which a later import recognises another tool's task.

    Tools reuse small ids, so it includes the creation time, or the subject if there is no time.
    """
    distinction = iso(created_at) if created_at else normalized_word(subject)
    return uuid_of(json.dumps([format, key, distinction]))


def as_id(value: object) -> str | None:
    """Return the value as an id, or None if it cannot be one. `7`, `7.0` and `" 7"` all give `"7"`."""
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return str(value)


def iso(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        return "\n".join(value)
    return json.dumps(value, ensure_ascii=False)


def normalized_word(word: object) -> str:
    """Normalize a word, so that `In Progress`, `in-progress` and the like all give `in_progress`."""
    if word is None or (isinstance(word, str) and word in _STATUS_OF):
        return word or ""
    return "_".join(unicodedata.normalize("NFKC", _as_text(word)).lower().replace("-", " ").split()).rstrip(".")


def as_time(value: object) -> float | None:
    """Return an ISO 8601 date or a Unix time in seconds, or None if it is neither. A date with no zone is in UTC."""
    with suppress(ValueError, OverflowError):
        if isinstance(value, str) and "-" in value:
            moment = datetime.fromisoformat(value.strip())
            if not moment.tzinfo:
                moment = moment.replace(tzinfo=UTC)
            seconds = moment.timestamp()
        else:
            seconds = float(as_id(value) or "nan")
            if seconds > _LAST_SECOND:
                seconds /= 1000
        if 0 <= seconds <= _LAST_SECOND:
            return seconds
    return None
