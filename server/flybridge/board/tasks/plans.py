"""Splitting a plan into tasks, in one transaction."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from flybridge.board import permissions
from flybridge.board.caller import Caller
from flybridge.board.notices import notify
from flybridge.board.task_state import edges
from flybridge.board.task_state.aside import open_parent
from flybridge.board.tasks import removal, task_edits
from flybridge.board.tasks.drafts import SplitMode, TaskDraft
from flybridge.model.agent import Agent
from flybridge.model.errors import ForbiddenError, InvalidError
from flybridge.model.task import FINISHED, Task, TaskReference
from flybridge.model.wording import counted, one_line, task_numbers
from flybridge.store.transaction import Transaction


class Split(NamedTuple):
    tasks: list[Task]  # in the order given
    removal: removal.Removal | None


def split(
    caller: Caller,
    drafts: Sequence[TaskDraft],
    mode: SplitMode = "append",
    workflow_id: int | None = None,
    analysis: str = "",
    *,
    may_remove: bool = True,
) -> Split:
    name, times = Counter(draft.name for draft in drafts).most_common(1)[0]
    if times > 1:
        raise InvalidError(f"The name '{one_line(name, 80)}' is repeated in tasks. Give each task a name of its own.")
    if mode in ("overwrite", "clear_all_tasks"):
        permissions.require(caller.store.read().get(Agent, caller.name), "destructive", f"update_mode {mode}")
        removal.prepare(caller.store)
    return caller.commit(lambda tx: _split(tx, drafts, mode, workflow_id, analysis, may_remove))


def _split(
    tx: Transaction,
    drafts: Sequence[TaskDraft],
    mode: SplitMode,
    asked_for: int | None,
    analysis: str,
    may_remove: bool,
) -> Split:
    workflow_id = task_edits.workflow_for(tx, asked_for)
    removed = None
    if mode in ("overwrite", "clear_all_tasks"):
        removed = removal.clear_workflow(tx, workflow_id, finished_too=mode == "clear_all_tasks")
    if removed and not may_remove:
        raise ForbiddenError(
            f"update_mode {mode} would remove {counted(len(removed.task_ids), 'task')}, and the host does not ask "
            "the person before split_tasks. Nothing changed. Use update_mode selective or append. "
            "To remove tasks first, call clear_all_tasks if you have it, or ask the person."
        )
    task_edits.make_room(tx, len(drafts))

    # The analysis is the plan's, and can be long: the log has it once, and each task the start of it.
    placed = {draft.name: _add_or_update(tx, draft, mode, workflow_id, analysis[:1000]) for draft in drafts}

    def find(reference: TaskReference) -> int:
        if isinstance(reference, str) and reference in placed:
            return placed[reference].id
        return task_edits.find_dependency(tx, reference, workflow_id).id

    dependencies = {placed[d.name].id: [*map(find, d.dependencies)] for d in drafts if d.dependencies is not None}
    parents = {placed[d.name].id: find(d.parent_task_id) for d in drafts if d.parent_task_id is not None}
    for parent in set(parents.values()):
        open_parent(tx.task(parent), asked_for)
    edges.rewire(tx, dependencies, parents)
    edges.inherit_workflows(tx, parents)

    if analysis:
        tx.emit(
            "plan.split",
            f"split into {counted(len(drafts), 'task')}: {analysis}",
            workflow_id=workflow_id,
            analysis=analysis,
        )
    for task in placed.values():
        is_new = tx.before.get((Task.table, task.id), task) is None
        if is_new:
            tx.emit("task.created", task.subject, tx.task(task.id))
        else:
            tx.emit("task.updated", task.subject, tx.task(task.id))
    return Split([tx.task(task.id) for task in placed.values()], removed)


def _add_or_update(tx: Transaction, draft: TaskDraft, mode: SplitMode, workflow_id: int | None, analysis: str) -> Task:
    """Add a task for the draft or, in `selective` mode, update the workflow's unfinished task with the same name."""
    named = tx.named(draft.name) if mode == "selective" else []
    same = [task for task in named if task.workflow_id == workflow_id and task.status not in FINISHED]
    if not same:
        return task_edits.add(tx, draft, workflow_id, analysis)
    if len(same) > 1:
        ids = task_numbers(task.id for task in same)
        raise InvalidError(f"The name '{one_line(draft.name, 80)}' is ambiguous: it fits {ids}. Use update_task.")
    task = task_edits.editable(tx, same[0].id)
    task_edits.guard_checks(tx, task, draft.checks)
    updated = tx.update(task, analysis=analysis or task.analysis, **draft.given())
    if updated != task:
        notify(tx, task.owner, f"{tx.actor} planned your task anew. get_task_detail shows it.", task)
    return updated
