"""Beads' `issues.jsonl`: one issue a line."""

import json
from contextlib import suppress

from flybridge.actions.imports.batch import Batch, Incoming
from flybridge.formats.fields import Fields, Keys, as_id
from flybridge.formats.format import Format, Reader
from flybridge.formats.source import Source
from flybridge.model.errors import InvalidError
from flybridge.model.record import Document
from flybridge.store.disk import parse_json


def recognises(source: Source) -> bool:
    if source.is_folder:
        return False
    with suppress(ValueError, RecursionError):
        first = json.loads(source.content.lstrip()[:1_000_000].partition(b"\n")[0])
        return isinstance(first, dict) and "title" in first and "tasks" not in first
    return source.path.suffix.lower() == ".jsonl"  # so that the reader can name what is wrong with it


def read(source: Source) -> Batch:
    batch = Batch(FORMAT.title)
    keys = Keys(batch)
    lines = [(number, line) for number, line in enumerate(source.content.splitlines(), 1) if line.strip()]
    for number, line in source.one_by_one(lines):
        fields = Fields(batch, f"Line {number}", _issue(line, f"Line {number} of {source.path}"))
        if fields.is_deleted:
            batch.deleted += 1
        else:
            batch.tasks.append(_incoming(fields, keys))
    return batch


def _issue(line: bytes, where: str) -> Document:
    record = parse_json(line, where, is_a_line=True)
    if not isinstance(record, dict) or not record.keys() & {"id", "title"}:
        raise InvalidError(f"{where} should be a Beads issue: a JSON object with an id and a title.")
    return record


def _incoming(fields: Fields, keys: Keys) -> Incoming:
    old_id = fields.id("id")
    key = keys.claim(old_id, fields.where)
    needs, parent, links = [], None, []
    for kind, other in _links(fields):
        if kind == "blocks":
            needs.append(other)
        elif kind == "parent-child" and parent in (None, other):
            parent = other
        else:
            links.append(f"Linked to {other} ({kind}).")
    task = fields.task(
        FORMAT.name,
        old_id,
        key,
        subject=fields.subject("title"),
        description=fields.text("description"),
        notes="\n".join(filter(None, [fields.text("notes"), *links])),
        implementation_guide=fields.text("design"),
        verification_criteria=fields.text("acceptance_criteria"),
        summary=fields.text("close_reason"),
        owner=fields.text("assignee").strip() or fields.text("owner").strip(),
        created_by=fields.text("created_by"),
        priority=fields.priority("priority"),
        created_at=fields.time("created_at"),
        updated_at=fields.time("updated_at"),
        finished_at=fields.time("closed_at"),
    )
    return Incoming(key, task, needs, parent=parent)


def _links(fields: Fields) -> list[tuple[str, str]]:
    """Each one's type and target. The list stays among the task's fields, since it says more about each."""
    listed = fields.rest.get("dependencies") or []
    items = listed if isinstance(listed, list) else [listed]
    links = [
        (str(item.get("type") or "blocks").strip().lower(), other)
        for item in items
        if isinstance(item, dict) and (other := as_id(item.get("depends_on_id")))
    ]
    if len(links) < len(items):
        fields.keep("dependencies", listed, "holds something without a depends_on_id")
    return links


FORMAT = Format("beads", "Beads", Reader(recognises, read, places=(".beads/issues.jsonl",)))
