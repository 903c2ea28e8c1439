"""Reads the output of Beads' `bd export`, one record a line. Issues that Beads would not offer as work are held."""

import json
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

from flybridge.formats.deferred_tasks import hold_subtasks, hold_task
from flybridge.formats.fields import Fields, Keys, as_id, as_time, iso, normalized_word
from flybridge.formats.format import Format, Reader
from flybridge.formats.imports.batch import Batch, Incoming, PackedTask
from flybridge.formats.source import Source
from flybridge.model.errors import InvalidError
from flybridge.model.record import Document
from flybridge.model.wording import counted, one_line
from flybridge.store.disk import parse_json

_BLOCKING = ("blocks", "conditional-blocks", "waits-for")
_NOT_WORK = ("gate", "molecule", "merge-request", "rig", "agent", "role", "message")  # types that `bd ready` leaves out
_EXPORT = "Run `bd export -o issues.jsonl` in that project, and import that file."


def recognises(source: Source) -> bool:
    if source.is_folder:
        return False
    with suppress(ValueError, RecursionError):
        first = json.loads(source.content.lstrip()[:1_000_000].partition(b"\n")[0])
        return isinstance(first, dict) and bool(first.keys() & {"title", "_type", "_schema"}) and "tasks" not in first
    return source.path.suffix.lower() == ".jsonl"  # so that the reader can name what is wrong with it


def read(source: Source) -> Batch:
    batch = Batch(FORMAT.title)
    keys, others = Keys(batch), Counter[str]()
    gates: dict[str, list[str]] = {}
    shelved: list[str] = []
    lines = [(number, line) for number, line in enumerate(source.content.splitlines(), 1) if line.strip()]
    for number, line in source.one_by_one(lines):
        kind, record = _record(line, f"Line {number} of {source.path}")
        fields = Fields(batch, f"Line {number}", record)
        if kind != "issue":
            others[kind] += 1
        elif fields.is_deleted:
            batch.deleted += 1
        else:
            links = _links(fields)
            reason = _why_shelved(fields, links, source.now)
            incoming = _incoming(fields, keys, links)
            batch.tasks.append(hold_task(incoming, reason or _why_not_work(record)))
            gates[incoming.key] = [other for kind, other in links if kind == "waits-for"]
            if reason:
                shelved.append(incoming.key)
    batch.tasks = hold_subtasks(_waiting_for_children(batch.tasks, gates), shelved)
    batch.warnings += [f"Skipped {counted(count, 'line')} of type '{kind}'." for kind, count in others.items()]
    if any((source.path.parent / database).is_dir() for database in ("dolt", "embeddeddolt")):
        batch.warnings.append(f"Beads keeps its issues in the database beside this file, which may be newer. {_EXPORT}")
    return batch


def advice(folder: Path) -> str:
    if folder.resolve().name == ".beads" or (folder / ".beads").is_dir():
        return f"Beads keeps its issues in a database. {_EXPORT}"
    return ""


def _record(line: bytes, where: str) -> tuple[str, Document]:
    """Parse one line, and return its record's type and the record. Older files hold only issues and name no type."""
    record = parse_json(line, where, is_a_line=True)
    if isinstance(record, dict):
        default_kind = "schema" if "_schema" in record else "issue"
        kind = one_line(normalized_word(record.pop("_type", None)), 40) or default_kind
        if kind != "issue" or record.keys() & {"id", "title"}:
            return kind, record
    raise InvalidError(f"{where} should be a Beads issue: a JSON object with an id and a title.")


def _why_shelved(fields: Fields, links: list[tuple[str, str]], now: float) -> str:
    """Return the reason to hold an issue and all of its descendants, or "" if there is none."""
    if until := fields.rest.get("defer_until"):
        if (time := as_time(until)) is None:
            fields.keep("defer_until", until, "is not an ISO 8601 date or a Unix time, so the task is held")
            return "Beads deferred it until a date that could not be read."
        if time > now:
            return f"Beads deferred it until {iso(time)}."
    if normalized_word(fields.rest.get("status")) == "deferred":
        return "Beads deferred it."
    if fields.rest.get("is_template"):
        return "It is a template in Beads."
    conditions = (other for kind, other in links if kind == "conditional-blocks")
    return next((f"In Beads it is to be done only if {one_line(other, 100)} fails." for other in conditions), "")


def _why_not_work(record: Document) -> str:
    if (kind := record.get("issue_type")) in _NOT_WORK:
        return f"Beads does not offer issues of type {kind} as work."
    marks = (mark for mark in ("pinned", "ephemeral") if record.get(mark))
    return next((f"Beads does not offer {mark} issues as work." for mark in marks), "")


def _waiting_for_children(tasks: list[Incoming], gates: dict[str, list[str]]) -> list[Incoming]:
    """Return the tasks, with each `waits-for` link extended to the children of its target.

    In Beads that link waits for the target's children, which can still be open when the target is closed.
    """
    children = defaultdict[str | None, list[str]](list)
    for task in tasks:
        children[task.parent].append(task.key)
    return [
        task._replace(needs=[*task.needs, *(child for gate in gates[task.key] for child in children[gate])])
        for task in tasks
    ]


def _incoming(fields: Fields, keys: Keys, listed: list[tuple[str, str]]) -> Incoming:
    old_id = fields.id("id")
    key = keys.claim(old_id, fields.where)
    needs, parent, links = [], None, []
    for kind, other in listed:
        if kind in _BLOCKING:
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
        owner=fields.text("assignee").strip(),  # Beads' own `owner` is the address of whoever created it
        created_by=fields.text("created_by"),
        priority=fields.priority("priority"),
        created_at=fields.time("created_at"),
        updated_at=fields.time("updated_at"),
        finished_at=fields.time("closed_at"),
    )
    return Incoming(key, PackedTask.of(task), needs, parent=parent)


def _links(fields: Fields) -> list[tuple[str, str]]:
    """Return the type and the target of each of the issue's links.

    The `dependencies` list stays in the task's source fields, since it has more details about each link.
    """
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


FORMAT = Format("beads", "Beads", Reader(recognises, read, places=(".beads/issues.jsonl",), advice=advice))
