"""What each kind of stored file holds after an erasure."""

import json
import re
from collections.abc import Callable, Set
from contextlib import suppress
from typing import Any

from pydantic_core import from_json, to_json

from flybridge.model.erasure import ERASED_PATCH, Erasure
from flybridge.model.patch import with_hunks_changed
from flybridge.model.task import Task

_TASK_ID = re.compile(r"task_([0-9]{1,15})\.")


def of_log(erasure: Erasure, content: bytes) -> bytes:
    """Return the log's lines with the erasure applied.

    Each line keeps its length, since the index, the backups and the mirrors refer to lines by position.
    """
    return _of_lines(erasure, content, erasure.in_commit)


def of_json_lines(erasure: Erasure, content: bytes) -> bytes:
    return _of_lines(erasure, content, erasure.in_value)


def of_origins(erasure: Erasure, content: bytes) -> bytes:
    """Return the records of who wrote each line with the erasure applied. Of an erased task's lines, nothing stays."""
    lines = of_json_lines(erasure, content).split(b"\n")
    if erasure.tasks and not erasure.spares_code:
        for number, line in enumerate(lines):
            with suppress(ValueError, LookupError, TypeError):
                lines[number] = _without_origins_in(erasure.tasks.keys(), line)
    return b"\n".join(lines)


def _without_origins_in(tasks: Set[int], line: bytes) -> bytes:
    record = json.loads(line)
    erased = [origin for origin in record["origins"] if any(tasks & set(writer[3]) for writer in origin["by"])]
    if not erased:
        return line
    digests = re.findall(r".{6}", record["lines"])
    for start, count in (run for origin in erased for run in origin["at"]):
        digests[start : start + count] = ["??????"] * count
    record |= {"lines": "".join(digests), "origins": [one for one in record["origins"] if one not in erased]}
    return json.dumps(record, separators=(",", ":")).encode()


def of_patch(erasure: Erasure, file_name: str, content: bytes) -> bytes:
    """Return a saved patch, or a running task's published diff, with the erasure applied."""
    if erasure.spares_code:
        return content
    if task_id_in(file_name) in erasure.tasks:
        return ERASED_PATCH
    if file_name.endswith(".json"):  # the diff of a running task, published by another machine
        return of_json_lines(erasure, content)
    lines = {line for text in erasure.texts for line in text.splitlines() if len(line) >= len(ERASED_PATCH)}
    by_line = Erasure(texts=(*erasure.texts, *sorted(lines)))  # a patch has +, - or a space between lines

    def erase(hunks: bytes) -> bytes:
        unsigned = re.sub(rb"\n[-+ ]", b"\n", hunks)
        if any(text in hunks or text in unsigned for text in erasure.as_bytes):
            return by_line.in_bytes(hunks)
        return hunks

    return erasure.in_bytes(with_hunks_changed(content, erase))


def of_record_file(erasure: Erasure, table: str, file_name: str, content: bytes) -> bytes:
    """Return the JSON file of a task, a workflow or an agent with the erasure applied.

    The file may be a copy that somebody edited or broke.
    """
    key = None
    if table == Task.table:
        key = task_id_in(file_name)
    try:
        record = json.loads(content)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        if key in erasure.tasks:
            return b""
        return erasure.in_broken_json(content)
    erased = erasure.in_record(table, key, record)
    if erased == record:
        return erasure.in_bytes(content)
    return json.dumps(erased, indent=2).encode() + b"\n"


def of_comment(erasure: Erasure, content: bytes) -> bytes:
    """Return the file of a review's comment with the erasure applied. One on an erased task loses its quoted lines."""
    try:
        comment = json.loads(content)
        erased = erasure.in_value(comment)
        if comment["task_id"] in erasure.tasks:
            erased["anchor"]["quote"] = []
    except (ValueError, LookupError, TypeError):
        return erasure.in_broken_json(content)
    if erased == comment:
        return content
    return json.dumps(erased).encode()


def task_id_in(file_name: str) -> int | None:
    found = _TASK_ID.match(file_name)
    return int(found[1]) if found else None


def _of_lines(erasure: Erasure, content: bytes, erase: Callable[[Any], Any]) -> bytes:
    if not erasure.clues.search(content):
        return content
    return b"\n".join(_of_line(erasure, line, erase) for line in content.split(b"\n"))


def _of_line(erasure: Erasure, line: bytes, erase: Callable[[Any], Any]) -> bytes:
    """Return one JSON line with the erasure applied, padded with spaces to its old length."""
    if not erasure.clues.search(line):
        return line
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
