"""Our own lossless export: every record, event and patch of a board, in one JSON file."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from flybridge import stored_paths
from flybridge.formats.fields import Keys, as_id
from flybridge.formats.format import Format, Reader, Selection, json_text
from flybridge.formats.imports.batch import NATIVE, Batch, Incoming, PackedTask, WholeBoard, identity_of
from flybridge.formats.imports.cycles import cut_nesting_loops, cycle_closers
from flybridge.formats.source import Source
from flybridge.model import task as model
from flybridge.model.agent import Agent, checked_name, fold
from flybridge.model.alert import Alert
from flybridge.model.errors import InvalidError
from flybridge.model.event import DECISION, ISSUE, MILESTONE, Event
from flybridge.model.graph import Links
from flybridge.model.message import Message
from flybridge.model.record import Document, Mark, Record
from flybridge.model.rule import Rule
from flybridge.model.task import Task
from flybridge.model.wording import explain
from flybridge.model.workflow import Workflow
from flybridge.store.folder import FORMAT as BOARD_FORMAT
from flybridge.store.upgrade import upgraded
from flybridge.upkeep import triggers

R = TypeVar("R", bound=Record)
_VERSION = "flybridge_export"
_OF_THE_TEAM = (Agent, Message, Alert, Mark, Rule)
# Fields that are reset on another board, where the task has a different id and its snapshots and worktree are missing.
_LEFT_BEHIND: Document = {
    "snapshot_id": "",
    "machine": "",
    "worktree": "",
    "branch": "",
    "reviewer": "",
    "review_asked_at": None,
}
_RECOUNTED: Document = {"inherited_blockers": (), "open_subtasks": 0}


def write(selection: Selection) -> dict[str, str]:
    if selection.workflow:
        raise InvalidError("The json export holds the whole board. Leave --workflow out.")
    board = selection.board
    records: dict[str, Sequence[Record]] = {kind.table: board.every(kind) for kind in (Workflow, Task, *_OF_THE_TEAM)}
    records[Mark.table] = [mark for mark in records[Mark.table] if mark.key != triggers.COMMANDS_RUN]
    patches = sorted(selection.folder.path.glob(f"{stored_paths.DIFFS}/task_*.patch"))
    document = {
        _VERSION: BOARD_FORMAT,
        **{table: [record.document() for record in listed] for table, listed in records.items()},
        "events": [event._asdict() for event in board.history.events()],
        "patches": {file.stem.removeprefix("task_"): file.read_bytes().decode(errors="replace") for file in patches},
    }
    return {stored_paths.HEADER: json_text(document)}


def read(source: Source) -> Batch:
    version = as_id(source.document[_VERSION])
    if version not in [str(number) for number in range(1, BOARD_FORMAT + 1)]:
        raise InvalidError(
            f"{source.path} is not an export in format {BOARD_FORMAT} or earlier. Upgrade Flybridge to import it."
        )
    tasks, workflows = _records(source, Task), _records(source, Workflow)
    team = [record for kind in _OF_THE_TEAM for record in _records(source, kind)]
    if version == "1":
        team = [upgraded(record) for record in team]
    try:
        events = TypeAdapter(list[Event]).validate_python(source.document.get("events", []))
        patches = TypeAdapter(dict[int, str]).validate_python(source.document.get("patches", {}))
    except ValidationError as error:
        raise InvalidError(f"{source.path}: its events or patches are not valid: {explain(error)}.") from error

    whole = WholeBoard([*workflows, *tasks, *team], events, patches)
    batch = _as_batch(whole, workflows)
    if _is_consistent(whole):
        batch.whole_board = whole
    else:
        batch.warnings.append("The export's records contradict each other, so only its workflows and tasks were read.")
    return batch


def _records(source: Source, kind: type[R]) -> list[R]:
    listed = list(source.objects(source.document.get(kind.table, []), kind.table))
    items: Iterable[tuple[str, Document]] = listed
    if kind is Task:
        items = source.one_by_one(listed)
    records = []
    for where, document in items:
        try:
            records.append(kind.model_validate(document))
        except ValidationError as error:
            raise InvalidError(f"{source.path}: {where} is not valid: {explain(error)}.") from error
    return records


def _as_batch(whole: WholeBoard, workflows: list[Workflow]) -> Batch:
    """Return only the export's workflows and tasks, as a batch for a board that already has events of its own."""
    batch = Batch(FORMAT.title)
    sources = {workflow.id: identity_of(workflow) for workflow in workflows}
    batch.workflows = [workflow.model_copy(update={"source": sources[workflow.id]}) for workflow in workflows]
    journals = defaultdict[int | None, list[Event]](list)
    for event in whole.events:
        if event.type in (MILESTONE, DECISION, ISSUE):
            journals[event.task_id].append(event)
    keys = Keys(batch)
    for task in whole.tasks:
        origin = task.source or model.Source(format=NATIVE, id=str(task.id), identity=identity_of(task))
        parent = None if task.parent_task_id is None else str(task.parent_task_id)
        incoming = Incoming(
            key=keys.claim(str(task.id), f"Task {task.id}"),
            task=PackedTask.of(task.model_copy(update=_LEFT_BEHIND | _RECOUNTED | {"source": origin})),
            needs=[str(needed) for needed in task.dependencies],
            blocks=[str(waiter) for waiter in task.blocks],
            parent=parent,
            workflow=sources.get(task.workflow_id or 0),
            journal=journals.get(task.id, ()),
            patch=whole.patches.get(task.id, ""),
        )
        batch.tasks.append(incoming)
    batch.deleted = sum(isinstance(record, Task) for record in whole.records) - len(batch.tasks)
    return batch


def _is_consistent(whole: WholeBoard) -> bool:
    """True if the records are consistent and can be stored as they are. That always holds for an unedited export."""
    places = {(record.table, record.key) for record in whole.records}
    names = [record.name for record in whole.records if isinstance(record, Agent)]
    tasks = whole.tasks
    return (
        len(places) == len(whole.records)
        and len({fold(checked_name(name)) for name in names}) == len(names)
        and all(earlier.seq < later.seq for earlier, later in pairwise(whole.events))
        and all(task.workflow_id is None or (Workflow.table, task.workflow_id) in places for task in tasks)
        and _is_a_sound_graph(tasks)
    )


def _is_a_sound_graph(tasks: Sequence[Task]) -> bool:
    ids = {task.id for task in tasks}
    dependencies = {(task.id, needed) for task in tasks for needed in task.dependencies}
    parents = {task.id: task.parent_task_id for task in tasks if task.parent_task_id is not None}
    return (
        dependencies == {(waiter, task.id) for task in tasks for waiter in task.blocks}
        and ids.issuperset(parents.values())
        and not cut_nesting_loops(parents)
        and not cycle_closers(dependencies, parents, lambda _: Links((), (), None))
    )


FORMAT = Format("json", "a Flybridge export", Reader(lambda source: _VERSION in source.document, read), write)
