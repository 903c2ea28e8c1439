"""Recognises placeholder values in optional arguments. Many models fill in every argument, with "" or 0."""

from collections.abc import Callable
from typing import Any

from flybridge.tools.schema import Schema

HasTaskZero = Callable[[], bool]  # whether the board has a task with id 0, as an imported board can
_TASKS = ("task_id", "parent_task_id", "dependencies", "addBlockedBy", "addBlocks", "removeBlockedBy")
_COUNTED_FROM_ONE = (
    "workflow_id",
    "reply_to",
    "supersedes",
    "ack",
    "line_start",
    "line_end",
    "limit",
    "page",
    "page_size",
)
# For any other argument, an empty string or list of strings has a meaning: it clears the field, such as `owner`.
_NAMES = ("agent", "name", "parent", "parent_task_id", "worktree")


def is_placeholder(name: str, value: Any, schema: Schema, has_task_zero: HasTaskZero) -> bool:
    is_text = schema["type"] == "string" and "enum" not in schema
    if _is_blank(value):
        return name in _NAMES or not (is_text or schema.get("items", {}).get("type") == "string")
    if value == "null":
        return not is_text
    if not _is_zero(value):
        return False
    if name in _TASKS:
        return not has_task_zero()
    return name in _COUNTED_FROM_ONE or "enum" in schema


def is_empty_item(name: str, item: Any, has_task_zero: HasTaskZero) -> bool:
    """True if an item of a list is only a placeholder, as in `[""]`, `[0]` or `[{"path": "", "type": ""}]`."""
    if isinstance(item, dict):
        return all(value is None or value == 0 or _is_blank(value) for value in item.values())
    return _is_blank(item) or (_is_zero(item) and is_placeholder(name, item, {"type": "integer"}, has_task_zero))


def _is_blank(value: Any) -> bool:
    return isinstance(value, str) and not value.strip()


def _is_zero(value: Any) -> bool:
    return value in (0, "0") and value is not False
