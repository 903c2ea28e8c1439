"""Task Master's `tasks.json`. Each tag becomes a workflow, and each subtask a task."""

from collections.abc import Iterator
from typing import NamedTuple

from flybridge.formats.deferred_tasks import hold_subtasks
from flybridge.formats.fields import Fields, Keys
from flybridge.formats.format import Format, Reader
from flybridge.formats.imports.batch import Batch, Incoming, PackedTask
from flybridge.formats.source import Source
from flybridge.model.limits import SUBJECT_CHARACTERS
from flybridge.model.record import Document
from flybridge.model.wording import one_line
from flybridge.model.workflow import Workflow

_DEFAULT_TAG = "master"  # the tag that Task Master assumes for a file without tags
_NOT_WORKED_ON = ("blocked", "cancelled", "completed", "failed")


class _Record(NamedTuple):
    fields: Fields
    old_id: str  # such as 3.2
    key: str
    parent: str | None
    siblings: dict[str, str]  # for a subtask: the keys of its parent's subtasks, by their ids without the parent's
    prefix: str
    workflow: str


def _tags(document: Document) -> dict[str, Document]:
    tags = {name: tag for name, tag in document.items() if isinstance(tag, dict) and "tasks" in tag}
    if not isinstance(document.get("tasks"), list):
        return tags
    untagged = {name: value for name, value in document.items() if name not in tags}
    name_for_untagged = "untagged" if _DEFAULT_TAG in tags else _DEFAULT_TAG
    return {name_for_untagged: untagged} | tags


def recognises(source: Source) -> bool:
    tasks = source.document.get("tasks")
    if isinstance(tasks, list) and any(isinstance(task, dict) and "title" in task for task in tasks):
        return True
    return any(isinstance(tag, dict) and "tasks" in tag for tag in source.document.values())


def read(source: Source) -> Batch:
    batch = Batch(FORMAT.title)
    keys, tags = Keys(batch), _tags(source.document)
    records: list[_Record] = []
    for name, tag in tags.items():
        workflow = _workflow(batch, name, tag)
        batch.workflows.append(workflow)
        top = _Record(Fields(batch, name, {}), "", f"{name}\n", None, {}, f"{name}\n", workflow.source)
        records += _flattened(source, batch, keys, top, tag["tasks"], f"{name}.tasks")
    if not isinstance(source.document.get("tasks"), list):
        others = (name for name in source.document if name not in tags)
        batch.warnings += [f"'{one_line(name, 60)}' is not a tag with tasks, and was not read." for name in others]
    tasks: dict[str | None, Incoming] = {}
    for record in source.one_by_one(records):
        tasks[record.key] = _incoming(record, tasks.get(record.parent))
    shelved = [task.key for task in tasks.values() if task.task.status in _NOT_WORKED_ON]
    batch.tasks = hold_subtasks(list(tasks.values()), shelved)
    return batch


def _workflow(batch: Batch, name: str, tag: Document) -> Workflow:
    metadata = tag.get("metadata")
    if not isinstance(metadata, dict):
        metadata = {"metadata": metadata}
    fields = Fields(batch, f"{name}.metadata", metadata)
    created, description = fields.time("created"), fields.text("description")
    rest = fields.rest | {key: value for key, value in tag.items() if key not in ("tasks", "metadata")}
    workflow = Workflow(
        id=0,
        name=one_line(name, SUBJECT_CHARACTERS) or _DEFAULT_TAG,
        description=description,
        created_at=created or 0,
        source=f"{FORMAT.name}:{name}:{created or ''}",
    )
    kept = {key: value for key, value in rest.items() if value is not None}
    if not kept:
        return workflow
    return workflow.model_copy(update={"source_fields": kept})


def _flattened(
    source: Source, batch: Batch, keys: Keys, above: _Record, listed: object, what: str
) -> Iterator[_Record]:
    """Yield the tasks of a tag, or the subtasks of a task, each followed by its own subtasks."""
    is_tag = above.key == above.prefix
    siblings: dict[str, str] = {}
    for where, item in source.objects(listed, what):
        fields = Fields(batch, where, item)
        own_id, subtasks = fields.id("id"), fields.rest.pop("subtasks", None) or []
        if fields.is_deleted and not subtasks:
            batch.deleted += 1
            continue
        if is_tag:
            key = keys.claim(above.prefix + own_id, where)
            record = above._replace(fields=fields, old_id=own_id, key=key)
        else:
            bare = own_id.removeprefix(f"{above.old_id}.")  # some files give a subtask's id in full
            key = keys.claim(f"{above.key}.{bare}", where)
            siblings.setdefault(bare, key)
            old_id = f"{above.old_id}.{bare}"
            record = above._replace(fields=fields, old_id=old_id, key=key, parent=above.key, siblings=siblings)
        yield record
        yield from _flattened(source, batch, keys, record, subtasks, f"{where}.subtasks")


def _incoming(record: _Record, parent: Incoming | None) -> Incoming:
    fields = record.fields
    needs = [record.siblings.get(needed) or record.prefix + needed for needed in fields.ids("dependencies")]
    default_priority = parent.task.priority if parent else 2
    task = fields.task(
        FORMAT.name,
        record.old_id,
        record.key,
        subject=fields.subject("title"),
        description=fields.text("description"),
        implementation_guide=fields.text("details"),
        verification_criteria=fields.text("testStrategy"),
        owner=fields.text("assignee").strip(),
        priority=fields.priority("priority", default=default_priority),
        created_at=fields.time("createdAt"),
        updated_at=fields.time("updatedAt"),
        finished_at=fields.time("completedAt"),
    )
    return Incoming(
        record.key, PackedTask.of(task), needs, parent=record.parent, workflow=record.workflow, key_prefix=record.prefix
    )


FORMAT = Format(
    "task-master",
    "Task Master",
    Reader(recognises, read, places=(".taskmaster/tasks/tasks.json", "tasks/tasks.json")),
)
