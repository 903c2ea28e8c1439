"""Shrimp Task Manager's `tasks.json`, and the `conversation_log.json` beside it."""

import json
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

from pydantic import ValidationError

from flybridge.board.tasks import journal
from flybridge.formats.fields import Fields, Keys, as_id, foreign_identity, iso, normalized_word
from flybridge.formats.format import Format, Reader, Selection, json_text
from flybridge.formats.imports.batch import (
    LOG_ENTRY,
    Batch,
    Incoming,
    LogEntry,
    PackedTask,
    entry_id_of,
    identity_of,
    uuid_of,
)
from flybridge.formats.source import Source
from flybridge.model.event import Event
from flybridge.model.record import Document
from flybridge.model.task import FILE_TYPE_SPELLINGS, STATUSES, RelatedFile, Status, Task
from flybridge.model.workflow import Workflow

TASKS, LOG = "tasks.json", "conversation_log.json"
_OURS = "flybridge"  # the key under which an export keeps what Shrimp has no field for
_TEXTS = {
    "notes": "notes",
    "implementationGuide": "implementation_guide",
    "verificationCriteria": "verification_criteria",
    "analysisResult": "analysis",
    "summary": "summary",
    "agent": "owner",
}
_NEAREST_STATUS: Mapping[Status, Status] = {"in_review": "in_progress", "failed": "blocked", "cancelled": "completed"}


def recognises(source: Source) -> bool:
    tasks = source.document.get("tasks")
    return tasks == [] or (isinstance(tasks, list) and any(isinstance(task, dict) and "name" in task for task in tasks))


def read(source: Source) -> Batch:
    batch = Batch(FORMAT.title)
    keys = Keys(batch)
    for where, record in source.one_by_one(list(source.objects(source.document["tasks"], "tasks"))):
        fields = Fields(batch, where, record)
        if fields.is_deleted:
            batch.deleted += 1
        else:
            batch.tasks.append(_incoming(batch, fields, keys))
    workflows = {workflow.source: workflow for workflow in batch.workflows}
    workflows |= {workflow.source: workflow for workflow in batch.workflows if workflow.description}
    batch.workflows = list(workflows.values())
    if (file := source.path.with_name(LOG)).exists():
        log = Source(file)
        entries = log.objects(log.document.get("entries"), "entries")
        batch.log = [_log_entry(Fields(batch, f"{LOG}, {where}", entry)) for where, entry in entries]
    return batch


def _incoming(batch: Batch, fields: Fields, keys: Keys) -> Incoming:
    old_id = fields.id("id")
    key = keys.claim(old_id, fields.where)
    needs = fields.ids("dependencies", inside="taskId")
    our_record: Document = {}
    if isinstance(fields.rest.get(_OURS), dict):
        our_record = fields.rest.pop(_OURS)
    ours = Fields(batch, fields.where, our_record)
    with_priority = ours if "priority" in ours.rest else fields
    task = fields.task(
        FORMAT.name,
        old_id,
        key,
        subject=fields.subject("name"),
        description=fields.text("description"),
        related_files=_related_files(fields),
        created_at=fields.time("createdAt"),
        updated_at=fields.time("updatedAt"),
        finished_at=fields.time("completedAt"),
        priority=with_priority.priority("priority"),
        identity=ours.text("identity"),
        reason=ours.text("reason") or None,
        **{name: fields.text(theirs) for theirs, name in _TEXTS.items() if theirs in fields.rest},
    )
    exact = ours.text("status")
    # Restore a status that Shrimp does not have, unless the task's status was changed in Shrimp since the export.
    if exact and any(exact == status and _NEAREST_STATUS.get(status) == task.status for status in STATUSES):
        task = task.model_copy(update={"status": exact, "progress": None})
    workflow = ours.text("workflow_identity") or None
    if workflow:
        name, description = ours.subject("workflow"), ours.text("workflow_description")
        batch.workflows.append(Workflow(id=0, name=name, description=description, source=workflow))
    return Incoming(key, PackedTask.of(task), needs, parent=ours.id("parent") or None, workflow=workflow)


def _related_files(fields: Fields) -> list[RelatedFile]:
    if not (listed := fields.rest.pop("relatedFiles", None)):
        return []
    items = listed if isinstance(listed, list) else [listed]
    files = [file for item in items if (file := _related_file(item))]
    if [_without_empty_values(_file_document(file)).keys() for file in files] != [
        _without_empty_values(item).keys() for item in items
    ]:
        fields.keep("relatedFiles", listed, "has parts that do not fit our related files")
    return files


def _without_empty_values(item: object) -> Document:
    if not isinstance(item, dict):
        return {}
    return {name: value for name, value in item.items() if value}


def _related_file(item: object) -> RelatedFile | None:
    """Parse one of Shrimp's related files, or return None if it is invalid. An invalid line range is only dropped."""
    if not isinstance(item, dict):
        return None
    kind = normalized_word(item.get("type") or "OTHER").upper()
    kind = FILE_TYPE_SPELLINGS.get(kind, kind)
    known = {"path": item.get("path"), "type": kind, "description": item.get("description") or ""}
    for lines in ({"line_start": item.get("lineStart"), "line_end": item.get("lineEnd")}, {}):
        with suppress(ValidationError):
            return RelatedFile.model_validate(known | lines)
    return None


def _log_entry(fields: Fields) -> LogEntry:
    entry_id = fields.id("id") or uuid_of(json.dumps(fields.rest, sort_keys=True))
    return LogEntry(
        id=entry_id,
        time=fields.time("timestamp"),
        participant=fields.text("participant").strip().upper() or "MCP",
        summary=fields.text("summary"),
        task=as_id(fields.rest.get("relatedTaskId")),
        fields=fields.rest,
    )


def write(selection: Selection) -> dict[str, str]:
    tasks = selection.tasks()
    ids = _shrimp_ids(tasks)
    workflows = {workflow.id: workflow for workflow in selection.board.every(Workflow)}
    documents = []
    for task in tasks:
        workflow = workflows.get(task.workflow_id or 0)
        documents.append(_task_document(task, ids, workflow))
        if workflow and workflow.description:  # it may be long, so only the first of its tasks carries it
            workflows[workflow.id] = workflow.changed(description="")
    _, newest_first = selection.board.history.of_work(task_id=None, after=0, start=None, end=None, limit=-1, offset=0)
    events = [event for event in reversed(newest_first) if selection.includes(event)]
    return {
        TASKS: json_text({"tasks": documents}),
        LOG: json_text({"entries": [_entry_document(event, ids) for event in events]}),
    }


def _shrimp_ids(tasks: list[Task]) -> dict[int, str]:
    """Return the Shrimp id of each task. A task imported from Shrimp gets its old id, unless another task shares it."""
    old = {task.id: task.source.id for task in tasks if task.source and task.source.format == FORMAT.name}
    uses = Counter(old.values())
    usable = {task_id: old_id for task_id, old_id in old.items() if old_id and uses[old_id] == 1}
    return {task.id: usable.get(task.id) or uuid_of(identity_of(task)) for task in tasks}


def _task_document(task: Task, ids: Mapping[int, str], workflow: Workflow | None) -> Document:
    usual_identity = foreign_identity(FORMAT.name, ids[task.id], task.created_at, task.subject)
    optional = {
        **{theirs: getattr(task, name) for theirs, name in _TEXTS.items()},
        "relatedFiles": [_file_document(file) for file in task.related_files],
        "completedAt": task.finished_at and not task.open and iso(task.finished_at),
        _OURS: _without_empty_values(
            {
                "identity": identity_of(task) != usual_identity and identity_of(task),
                "status": task.status in _NEAREST_STATUS and task.status,
                "reason": task.reason,
                "priority": task.priority != 2 and f"P{task.priority}",
                "parent": task.parent_task_id is not None and ids.get(task.parent_task_id),
                "workflow": workflow and workflow.name,
                "workflow_description": workflow and workflow.description,
                "workflow_identity": workflow and identity_of(workflow),
            }
        ),
    }
    document = {
        "id": ids[task.id],
        "name": task.subject,
        "description": task.description,
        "status": _NEAREST_STATUS.get(task.status, task.status),
        "dependencies": [{"taskId": ids[needed]} for needed in task.dependencies if needed in ids],
        "createdAt": iso(task.created_at),
        "updatedAt": iso(task.updated_at),
        **_without_empty_values(optional),
    }
    if task.source and task.source.id == ids[task.id]:  # it came from Shrimp, so give back the fields that were kept
        document |= {name: value for name, value in task.source.fields.items() if name not in document}
    return document


def _file_document(file: RelatedFile) -> Document:
    lines = {"lineStart": file.line_start, "lineEnd": file.line_end}
    return {"path": file.path, "type": file.type, "description": file.description} | _without_empty_values(lines)


def _entry_document(event: Event, ids: Mapping[int, str]) -> Document:
    entry: Document = {
        "id": entry_id_of(event),
        "timestamp": iso(event.time),
        "participant": journal.participant_of(event),
    }
    if event.type == LOG_ENTRY:
        entry |= {"summary": event.data["text"], **event.data["fields"]}
    else:
        entry |= {"summary": event.summary, "context": event.type}
    if event.task_id is not None and (related := ids.get(event.task_id)):
        entry["relatedTaskId"] = related
    return entry


FORMAT = Format(
    "shrimp", "Shrimp", Reader(recognises, read, places=(f"data/{TASKS}", f".shrimp*/{TASKS}", TASKS)), write
)
