"""What each kind of stored file holds after an erasure."""

import json
import re
from collections.abc import Callable
from typing import Any

from pydantic_core import from_json, to_json

from flybridge.model.erasure import ERASED_PATCH, Erasure
from flybridge.model.patch import with_hunks_changed
from flybridge.model.task import Task

_TASK_ID = re.compile(r"task_([0-9]{1,15})\.")


def of_log(erasure: Erasure, content: bytes) -> bytes:
    """Return lines of a log. Each keeps its length, since the index, the backups and the mirrors go by positions."""
    return _of_lines(erasure, content, erasure.in_commit)


def of_json_lines(erasure: Erasure, content: bytes) -> bytes:
    return _of_lines(erasure, content, erasure.in_value)


def of_patch(erasure: Erasure, file_name: str, content: bytes) -> bytes:
    if erasure.spares_code:
        return content
    if task_id_in(file_name) in erasure.tasks:
        return ERASED_PATCH
    if file_name.endswith(".json"):  # a running task's, from another machine
        return of_json_lines(erasure, content)
    lines = {line for text in erasure.texts for line in text.splitlines() if len(line) >= len(ERASED_PATCH)}
    by_line = Erasure(texts=(*erasure.texts, *sorted(lines)))  # in a patch, a sign stands before each

    def erase(hunks: bytes) -> bytes:
        unsigned = re.sub(rb"\n[-+ ]", b"\n", hunks)
        has_a_text = any(text in hunks or text in unsigned for text in erasure.as_bytes)
        return by_line.in_bytes(hunks) if has_a_text else hunks

    return erasure.in_bytes(with_hunks_changed(content, erase))


def of_record_file(erasure: Erasure, table: str, file_name: str, content: bytes) -> bytes:
    """Return the JSON file of a task, a workflow or an agent. It may be a copy that somebody edited or broke."""
    key = task_id_in(file_name) if table == Task.table else None
    try:
        record = json.loads(content)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        return b"" if key in erasure.tasks else erasure.in_broken_json(content)
    erased = erasure.in_record(table, key, record)
    return erasure.in_bytes(content) if erased == record else json.dumps(erased, indent=2).encode() + b"\n"


def task_id_in(file_name: str) -> int | None:
    found = _TASK_ID.match(file_name)
    return int(found[1]) if found else None


def _of_lines(erasure: Erasure, content: bytes, erase: Callable[[Any], Any]) -> bytes:
    if not erasure.clues.search(content):
        return content
    lines = content.split(b"\n")
    return b"\n".join(_of_line(erasure, line, erase) if erasure.clues.search(line) else line for line in lines)


def _of_line(erasure: Erasure, line: bytes, erase: Callable[[Any], Any]) -> bytes:
    try:
        value = from_json(line)
        erased = erase(value)
    except (ValueError, LookupError, TypeError, AttributeError):
        return erasure.in_broken_json(line)
    if erased == value:
        return line
    encoded = to_json(erased)
    assert len(encoded) <= len(line)
    return encoded[:-1].ljust(len(line) - 1) + encoded[-1:]
