"""Records and events as they may be stored: with a mask in place of each secret."""

from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic import BaseModel

from flybridge.masking import masked
from flybridge.model.event import Event

M = TypeVar("M", bound=BaseModel)

# These fields are never masked. None is free text: each names a file, a process or a record that must be found.
_VERBATIM = frozenset(
    (
        *("id", "identity", "about", "owner", "host_id", "server", "machine", "token", "request"),
        *("path", "paths", "areas", "worktree", "branch", "checkout", "holds", "transcripts", "snapshot_id", "commit"),
        *("changes", "foundation", "effort", "lead_in", "bookmarks", "process", "supervisor", "prompt_since_stop"),
    )
)


def masked_record(record: M, stored: M | None = None) -> M:
    """Return the record with its secrets masked. Fields that equal those of its `stored` version are skipped."""
    earlier = {}
    if stored:
        earlier = _fields_of(stored)
    news = ((name, value) for name, value in _fields_of(record).items() if value and value != earlier.get(name))
    if replacements := _replacements(news):
        return record.model_copy(update=replacements)
    return record


def masked_event(event: Event) -> Event:
    return event._replace(summary=masked(event.summary), data=masked_value(event.data))


def masked_value(value: Any) -> Any:
    """Return a text, a record or a collection of them without secrets."""
    if isinstance(value, str):
        return masked(value)
    if isinstance(value, dict):
        return value | _replacements(value.items())
    if isinstance(value, tuple):
        return tuple(map(masked_value, value))
    if isinstance(value, list):
        return list(map(masked_value, value))
    if isinstance(value, BaseModel):
        return masked_record(value)
    return value


def _fields_of(record: BaseModel) -> dict[str, Any]:
    if record.model_extra:
        return record.__dict__ | record.model_extra
    return record.__dict__


def _replacements(fields: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    replacements = {}
    for name, value in fields:
        if name not in _VERBATIM and (safe := masked_value(value)) != value:
            replacements[name] = safe
    return replacements
