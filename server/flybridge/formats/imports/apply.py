"""Adding an import to a board, in one commit."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from flybridge.board.caller import Caller
from flybridge.board.task_state import edges
from flybridge.formats.imports.batch import LOG_ENTRY, Batch, ImportReport, LogEntry, WholeBoard
from flybridge.formats.imports.plan import Plan
from flybridge.model.agent import FLYBRIDGE, HUMAN
from flybridge.model.event import Event
from flybridge.model.limits import TEXT_BYTES
from flybridge.model.record import Mark
from flybridge.model.task import Task
from flybridge.model.wording import one_line
from flybridge.model.workflow import Workflow
from flybridge.store import progress
from flybridge.store.board import Board
from flybridge.store.disk import replace_file
from flybridge.store.transaction import Transaction
from flybridge.upkeep import triggers


def preview(board: Board, batch: Batch) -> ImportReport:
    if whole := _whole_board(board, batch):
        return _report_on_whole(batch, whole, dry_run=True)
    return Plan(board, batch, board.last_id(Task) + 1).report(dry_run=True)


def add(caller: Caller, batch: Batch) -> ImportReport:
    def decide(tx: Transaction) -> tuple[ImportReport, Mapping[int, str]]:
        if whole := _whole_board(tx, batch):
            _put_whole(tx, whole)
            return _report_on_whole(batch, whole, dry_run=False), whole.patches
        plan = Plan(tx, batch, tx.next_id(Task))
        report = plan.report(dry_run=False)
        _carry_out(tx, plan, report)
        return report, {task_id: incoming.patch for task_id, incoming in plan.new.items() if incoming.patch}

    report, patches = caller.commit(decide)
    with caller.store.named_failures():
        for task_id, patch in patches.items():
            replace_file(caller.store.folder.patch_file(task_id), patch.encode())
    return report


def _carry_out(tx: Transaction, plan: Plan, report: ImportReport) -> None:
    for workflow in plan.workflows:
        tx.put(workflow.changed(created_at=workflow.created_at or tx.now))
    _put_tasks(tx, plan)
    plan.updates.carry_out(tx)
    for entry in plan.log:
        _put_log_entry(tx, entry, plan.ids.get(entry.task or ""))
    if plan.new or plan.workflows or plan.log or report.revisions:
        tx.emit("tasks.imported", report.summary, format=report.format, tasks=report.tasks)


def _put_tasks(tx: Transaction, plan: Plan) -> None:
    """Add the new tasks with their journals, and link them with the tasks that are already on the board.

    Each new task is stored once with its edges already set, since storing most of them twice would double the time.
    """
    needs = _grouped(plan.dependencies)
    blocks = _grouped((needed, waiter) for waiter, needed in plan.dependencies)
    still_open = {task_id for task_id, incoming in plan.new.items() if incoming.task.open}
    notes = defaultdict[int, list[str]](list)
    for dropped in plan.dropped:
        notes[dropped.task_id].append(dropped.note)

    def new_tasks() -> Iterator[Task]:
        for task_id, incoming in progress.each("Adding", plan.new.items(), "tasks"):
            given, needed = incoming.task.fields(), needs.get(task_id, ())
            fields = {
                "id": task_id,
                "rev": 1,
                "workflow_id": plan.workflow_ids.get(incoming.workflow or ""),
                "parent_task_id": plan.parents.get(task_id),
                "dependencies": needed,
                "blockedBy": [other for other in needed if other in still_open],
                "blocks": sorted(blocks.get(task_id, ())),
                "notes": _with_notes(given.get("notes", ""), notes.get(task_id, [])),
                "interrupted": incoming.task.status == "in_progress",  # its former worker does not report to this board
                "created_at": given.get("created_at") or tx.now,
                "updated_at": given.get("updated_at") or given.get("created_at") or tx.now,
            }
            if tx.actor != HUMAN:
                fields["created_by"] = tx.actor
            yield Task.model_validate(given | fields)

    tx.add_tasks(new_tasks())
    first, renumbered = len(tx.events), {}
    for task_id, incoming in plan.new.items():
        for event in incoming.journal:
            _append_event(
                tx, event._replace(task_id=task_id, workflow_id=plan.workflow_ids.get(incoming.workflow or ""))
            )
            renumbered[event.seq] = tx.events[-1].seq
    tx.events[first:] = [_with_supersedes_renumbered(event, renumbered) for event in tx.events[first:]]

    neighbours = {task_id for edge in plan.dependencies for task_id in edge} - plan.new.keys()
    for task in map(tx.task, neighbours):
        tx.update(task, dependencies=(*task.dependencies, *needs[task.id]), blocks=(*task.blocks, *blocks[task.id]))
    near_the_board = [*neighbours, *(waiter for needed in neighbours for waiter in blocks[needed])]
    edges.settle(tx, [*near_the_board, *plan.parents.values(), *plan.parents])


def _with_supersedes_renumbered(event: Event, renumbered: dict[int, int]) -> Event:
    """Return the event with its `supersedes` number changed from the source board's numbering to this board's.

    The field is dropped if the superseded decision was not imported.
    """
    data = {name: value for name, value in event.data.items() if name != "supersedes"}
    earlier = event.data.get("supersedes")
    if isinstance(earlier, int) and earlier in renumbered:
        data["supersedes"] = renumbered[earlier]
    return event._replace(data=data)


def _grouped(pairs: Iterable[edges.Edge]) -> defaultdict[int, list[int]]:
    groups = defaultdict[int, list[int]](list)
    for one, other in pairs:
        groups[one].append(other)
    return groups


def _with_notes(text: str, notes: list[str]) -> str:
    """Append the notes to the text, cut to the field's size limit. The import's report still lists all of them."""
    if not notes:
        return text
    joined = "\n".join(filter(None, [text, *notes]))
    return joined.encode()[:TEXT_BYTES].decode(errors="ignore")


def _put_log_entry(tx: Transaction, entry: LogEntry, task_id: int | None) -> None:
    workflow_id = None
    if task_id is not None:
        workflow_id = tx.task(task_id).workflow_id
    data = {"id": entry.id, "participant": entry.participant, "text": entry.summary, "fields": entry.fields}
    summary = one_line(entry.summary, 300)
    _append_event(tx, Event(0, entry.time or tx.now, LOG_ENTRY, FLYBRIDGE, task_id, workflow_id, summary, data))


def _append_event(tx: Transaction, event: Event) -> None:
    """Append an imported event under the next sequence number, keeping its own time and actor."""
    last_seq = tx.events[-1].seq if tx.events else tx.history.last_seq
    tx.events.append(event._replace(seq=last_seq + 1))


# Restoring a whole Flybridge export into a board that has no events yet.


def _whole_board(board: Board, batch: Batch) -> WholeBoard | None:
    if board.history.last_seq:
        return None
    return batch.whole_board


def _put_whole(tx: Transaction, whole: WholeBoard) -> None:
    for record in whole.records:
        if not isinstance(record, Task):
            tx.put(record)
    tasks = [record for record in whole.records if isinstance(record, Task)]
    tx.add_tasks(progress.each("Adding", tasks, "tasks"))
    edges.settle(tx, _tasks_to_settle(whole.tasks))
    if whole.events:
        tx.events.extend(whole.events)
        # Imported events must not trigger the commands that the settings run on new events.
        tx.put(Mark(name=triggers.COMMANDS_RUN, seq=whole.events[-1].seq))


def _tasks_to_settle(tasks: list[Task]) -> Iterator[int]:
    """Yield the ids of the tasks whose blockers must be recomputed, as someone may have edited a status in the export.

    Most tasks are skipped: they have no parent or subtasks, and their `blockedBy` matches their open dependencies.
    """
    still_open = {task.id for task in tasks if task.open}
    parents = {task.parent_task_id for task in tasks}
    for task in tasks:
        is_nested = task.parent_task_id is not None or task.id in parents
        blockers = tuple(needed for needed in task.dependencies if needed in still_open)
        if is_nested or task.inherited_blockers or task.open_subtasks or task.blockedBy != blockers:
            yield task.id


def _report_on_whole(batch: Batch, whole: WholeBoard, *, dry_run: bool) -> ImportReport:
    tasks = whole.tasks
    return ImportReport(
        format=batch.format,
        dry_run=dry_run,
        statuses=Counter(task.status for task in tasks),
        edges=sum(len(task.dependencies) + (task.parent_task_id is not None) for task in tasks),
        workflows=sum(isinstance(record, Workflow) for record in whole.records),
        log_entries=len(whole.events),
    )
