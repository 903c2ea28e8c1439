"""Reading a folder with one JSON file per task and edges on both sides, such as `.tasks/` or a host's task list."""

import re
from pathlib import Path

from flybridge.formats.fields import Fields, Keys
from flybridge.formats.format import Format, Reader
from flybridge.formats.imports.batch import Batch, Incoming, PackedTask
from flybridge.formats.source import Source, check_size, read_bytes
from flybridge.model.errors import InvalidError
from flybridge.store.disk import parse_json


def task_folder(name: str, title: str, *, file_name: str, places: tuple[str, ...]) -> Format:
    """Return the format of a folder with a file for each task.

    `file_name` is a regular expression for such a file's name, and its one group is the task's id.
    """
    pattern = re.compile(file_name, re.IGNORECASE)

    def files(source: Source) -> list[tuple[str, Path]]:
        candidates = source.path.iterdir() if source.is_folder else [source.path]
        found = [(match[1], file) for file in candidates if (match := pattern.fullmatch(file.name))]
        return sorted(found, key=lambda pair: (len(pair[0]), pair[0]))  # 2 before 10

    def recognises(source: Source) -> bool:
        return bool(files(source)) and (source.is_folder or "subject" in source.document)

    return Format(name, title, Reader(recognises, lambda source: _read(name, title, source, files(source)), places))


def _read(name: str, title: str, source: Source, files: list[tuple[str, Path]]) -> Batch:
    batch = Batch(title)
    keys = Keys(batch)
    check_size(source.path, [file for _, file in files])
    for id_in_name, file in source.one_by_one(files):
        record = parse_json(read_bytes(file), str(file))
        if not isinstance(record, dict):
            raise InvalidError(f"{file} should hold one JSON object, the task.")
        fields = Fields(batch, file.name, record)
        if fields.is_deleted:
            batch.deleted += 1
        else:
            batch.tasks.append(_incoming(name, fields, keys, id_in_name))
    if source.is_folder:
        others = sorted({*source.path.glob("*.json")} - {file for _, file in files})
        batch.warnings += [f"{file.name} is not named like a task's file, and was not read." for file in others]
    return batch


def _incoming(format: str, fields: Fields, keys: Keys, id_in_name: str) -> Incoming:
    old_id = fields.id("id") or id_in_name
    key = keys.claim(old_id, fields.where)
    needs = fields.ids("dependencies") + fields.ids("blockedBy", "blocked_by")
    blocks, parent = fields.ids("blocks"), fields.id("parent_task_id")
    task = fields.task(
        format,
        old_id,
        key,
        subject=fields.subject("subject", "title"),
        description=fields.text("description"),
        notes=fields.text("notes"),
        owner=fields.text("owner").strip(),
        priority=fields.priority("priority"),
        created_at=fields.time("created_at", "createdAt"),
        updated_at=fields.time("updated_at", "updatedAt"),
        finished_at=fields.time("finished_at", "completed_at", "completedAt"),
    )
    return Incoming(key, PackedTask.of(task), needs, blocks, parent or None)
