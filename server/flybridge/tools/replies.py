"""Shaping replies, and keeping them small enough for every host."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, TypeVar

from pydantic_core import to_json

from flybridge.model.event import DECISION, ISSUE, MILESTONE, Event
from flybridge.model.evidence import Changes
from flybridge.model.limits import REPLY_CHARACTERS
from flybridge.model.record import Document
from flybridge.model.task import Task
from flybridge.model.wording import counted, one_line
from flybridge.store.board import Board

T = TypeVar("T")
PLAIN_TEXT = "plain_text"  # a reply's text under this key is sent after the JSON, without JSON's escapes
_CUTS = ((6000, 400), (3000, 200), (1500, 200), (600, 100), (300, 50), (120, 20), (60, 8), (40, 2))  # characters, items
_LEVELS = 4  # the depth of a reply's own structure. Anything deeper, such as a milestone's metadata, is cut as text
_GUIDANCE_CHARACTERS = 3_000
_THE_REST = "Cut to fit. get_task_detail with full: true gives a whole task, and list_tasks pages through the rest."


def compact(value: object) -> str:
    return to_json(value, inf_nan_mode="null").decode()


def fitted(reply: Document) -> str:
    """Return the reply as JSON. If it is too long, cut its longest texts and lists, and add a `truncated` note."""
    text = compact(reply)
    for characters, items in _CUTS:
        if len(text) < REPLY_CHARACTERS:
            break
        cut = _cut(reply, characters, items, _LEVELS)
        if "guidance" in reply:
            cut["guidance"] = _cut(reply["guidance"], _GUIDANCE_CHARACTERS, items, 0)
        if "rules" in reply:  # never cut: their size is limited, and they are recorded as told to the agent
            cut["rules"] = reply["rules"]
        text = compact(cut | {"truncated": _THE_REST})
    return text


def _cut(value: Any, characters: int, items: int, levels: int) -> Any:
    if isinstance(value, list | tuple | dict) and not levels:
        text = compact(value)
        if len(text) <= characters:
            return value
        return _cut(text, characters, items, 0)
    if isinstance(value, list | tuple):
        return [_cut(item, characters, items, levels - 1) for item in value[:items]]
    if isinstance(value, dict):
        return {name: _cut(item, characters, items, levels - 1) for name, item in value.items()}
    if isinstance(value, str) and len(value) > characters:
        return f"{value[:characters]}… ({len(value) - characters:,} more)"
    return value


def page_of(items: Iterable[T]) -> list[T]:
    """Return as many of the first items as fit in a reply, and at least one if there are any."""
    page: list[T] = []
    room = REPLY_CHARACTERS - 500
    for item in items:
        room -= len(compact(item)) + 1
        if page and room < 0:
            break
        page.append(item)
    return page


def next_offset(offset: int, shown: int, total: int) -> int | None:
    """Return the offset of the page after one that shows `shown` items, or None if that page is the last."""
    if offset + shown < total:
        return offset + shown
    return None


def timestamp(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def record_of(event: Event) -> Document:
    """Return a milestone, decision or issue as it appears in a reply."""
    data = {name: value for name, value in event.data.items() if value not in (None, "", [])}
    return {"id": event.seq, "agent": event.actor, "created_at": timestamp(event.time)} | data


def superseded(board: Board, event: Event) -> Document:
    """Return a `superseded_by` field if the event is a decision that a later one replaced, or else no fields."""
    if event.type == DECISION and (successor := board.history.successor(event.seq)):
        return {"superseded_by": successor}
    return {}


def plan_of(board: Board, task: Task) -> str:
    """Return the description of the task's workflow, such as a plan's text outside its steps, or "" if it has none."""
    if task.workflow_id is None:
        return ""
    return board.workflow(task.workflow_id).description


def whole_task(board: Board, task: Task) -> Document:
    document = task_with_records(board, task)
    if plan := plan_of(board, task):
        document["plan"] = plan
    return document


def task_with_records(board: Board, task: Task) -> Document:
    events = board.history.events(task_id=task.id, types=(DECISION, ISSUE, MILESTONE))
    kinds = {"decisions": DECISION, "issues": ISSUE, "milestones": MILESTONE}
    records = {
        name: [record_of(event) | superseded(board, event) for event in events if event.type == kind]
        for name, kind in kinds.items()
    }
    return task.file_document() | records


def files_changed(changes: Changes) -> dict[str, list[str]] | None:
    """Return the changed files by kind of change, or None if the diff is unavailable."""
    if changes.unavailable:
        return None
    return changes.by_kind()


def files_and_scope(task: Task, changes: Changes) -> Document:
    """Return the reply fields that list the changed files and say whether they lie in the task's areas.

    If the diff is unavailable, `files_changed` and `scope_match` are null, so that unknown is not mistaken for none.
    """
    warnings = []
    if changes.unavailable:
        warnings.append(f"The diff is unavailable: {changes.unavailable}")
    elif task.branch and not changes.files:
        warnings.append("Nothing changed in the task's worktree. Work done elsewhere is neither checked nor merged.")
    if changes.missing:
        warnings.append(changes.missing)
    if changes.scope_unknown:
        warnings.append(changes.scope_unknown)
    if changes.unexpected:
        warnings.append(f"{counted(len(changes.unexpected), 'file')} changed outside the task's areas.")
    if changes.shared:
        warnings.append(f"{counted(len(changes.shared), 'file')} may also hold the work of someone else.")
    warnings += [f"{one_line(file.path, 200)} is listed only: {file.unread}." for file in changes.unread[:10]]
    scope_match = None
    if not (changes.unavailable or changes.unmatched_areas):
        scope_match = not changes.unexpected
    verification = {
        "scope_match": scope_match,
        "unexpected_files": changes.unexpected,
        "shared_files": changes.shared,
        "warnings": warnings,
    }
    if changes.left_out:
        verification["others_files"] = list(changes.left_out)
    return {"files_changed": files_changed(changes), "verification": verification}
