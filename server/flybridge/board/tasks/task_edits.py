"""Creating and changing single tasks."""

from collections.abc import Sequence

from flybridge.board.caller import transactional
from flybridge.board.notices import notify
from flybridge.board.task_state import edges, ownership, reviewers
from flybridge.board.task_state.aside import open_parent, set_aside
from flybridge.board.tasks.drafts import TaskDraft, TaskEdit, TaskMove
from flybridge.model.agent import HUMAN, checked_name, fold
from flybridge.model.errors import ConflictError, ForbiddenError, InvalidError
from flybridge.model.limits import TASKS_PER_BOARD
from flybridge.model.task import Task, TaskReference
from flybridge.model.wording import listing, nearest, one_line, task_numbers
from flybridge.store.settings import FILE_NAME
from flybridge.store.transaction import Transaction


def workflow_for(tx: Transaction, workflow_id: int | None) -> int | None:
    """Return the id of the workflow in which to create or remove tasks: the given one, or else the actor's current one.

    Raises if that workflow is completed.
    """
    workflow = tx.current_workflow(tx.actor) if workflow_id is None else tx.workflow(workflow_id)
    if workflow is None:
        return None
    if workflow.result:
        raise ConflictError(f"Workflow {workflow.id} is completed. Call start_workflow for new work.")
    return workflow.id


def make_room(tx: Transaction, more: int) -> None:
    """Raise if `more` new tasks would take the board over its limit."""
    if tx.count() + more > TASKS_PER_BOARD:
        raise InvalidError(f"A board holds at most {TASKS_PER_BOARD:,} tasks. Start another with --board PATH.")


def add(tx: Transaction, draft: TaskDraft, workflow_id: int | None, analysis: str = "") -> Task:
    """Store a new task from a draft, without its dependencies or its parent."""
    check_names_of_checks(tx, draft.checks or ())
    task = Task(
        id=tx.next_id(Task),
        subject=draft.name,
        workflow_id=workflow_id,
        analysis=analysis,
        created_by=tx.actor,
        created_at=tx.now,
        updated_at=tx.now,
        rev=1,
        **draft.given(),
    )
    return tx.put(task)


@transactional
def create(tx: Transaction, draft: TaskDraft, workflow_id: int | None = None) -> Task:
    make_room(tx, 1)
    parents = {}
    if draft.parent_task_id is None:
        task = add(tx, draft, workflow_for(tx, workflow_id))
    else:
        parent = open_parent(tx.task(draft.parent_task_id), workflow_id)
        task = add(tx, draft, parent.workflow_id)
        parents[task.id] = parent.id
    needed = [find_dependency(tx, reference, task.workflow_id).id for reference in draft.dependencies or ()]
    edges.rewire(tx, {task.id: needed}, parents)
    tx.emit("task.created", task.subject, task)
    return tx.task(task.id)


def find_dependency(tx: Transaction, reference: TaskReference, workflow_id: int | None) -> Task:
    """Return the task with this id or name. Of several tasks with the name, one in the given workflow wins."""
    if (task := tx.find_task(reference)) and task.removed_in is None:
        return ownership.declared(task)
    named = tx.named(str(reference))
    named = [task for task in named if task.workflow_id == workflow_id] or named
    if len(named) == 1:
        return named[0]
    if named:
        ids = task_numbers(task.id for task in named)
        raise InvalidError(f"The name '{one_line(str(reference), 80)}' is ambiguous: it fits {ids}. Give the id.")
    recent = (task.subject for task in tx.tasks(offset=max(0, tx.count() - 200)))
    hint = nearest(str(reference), recent, 0.7)
    raise InvalidError(
        f"The dependency or parent '{one_line(str(reference), 80)}' is not a task.{hint} "
        "Give a task's exact name or its id."
    )


def check_names_of_checks(tx: Transaction, names: Sequence[str]) -> None:
    if unknown := [name for name in names if name not in tx.settings.checks]:
        known = listing(tx.settings.checks) or "none"
        raise InvalidError(
            f"checks: '{one_line(unknown[0], 60)}' is not a check. "
            f"Checks are names from {FILE_NAME}, which has {known}."
        )


def guard_checks(tx: Transaction, task: Task, checks: Sequence[str] | None) -> None:
    """Raise if a task's new list of checks adds an unknown check, or if an agent drops a check from it."""
    if checks is not None:
        check_names_of_checks(tx, [name for name in checks if name not in task.checks])
        if tx.actor != HUMAN and (removed := [name for name in task.checks if name not in checks]):
            raise ForbiddenError(
                f"Only the person removes a check. Keep {listing(removed)} in the list of task #{task.id}."
            )


def changeable(task: Task) -> Task:
    """Return the task, or raise if it is completed or observed, and so cannot be changed."""
    if ownership.declared(task).status == "completed":
        raise ConflictError(f"Task #{task.id} is completed, and cannot be changed. Create a new task for more work.")
    return task


def editable(tx: Transaction, reference: TaskReference) -> Task:
    """Return the task, or raise if it cannot be changed or the actor has lost it to another owner."""
    task = changeable(tx.task(reference))
    ownership.refuse_former_owner(tx, tx.actor, task)
    return task


@transactional
def update(tx: Transaction, reference: TaskReference, edit: TaskEdit) -> Task:
    task = editable(tx, reference)
    fields = edit.given()
    if edit.name is not None:
        fields["subject"] = edit.name
    if edit.reason is not None and edit.status is None:
        fields["reason"] = edit.reason
    changes_edges = edit.dependencies is not None or isinstance(edit, TaskMove)
    if not (fields or changes_edges) and (edit.owner, edit.status, edit.reviewer) == (None, None, None):
        raise InvalidError(f"Nothing to update on task #{task.id}. Give a field, such as description, owner or status.")
    if edit.owner is not None or edit.status is not None:
        _guard_claim(tx, task)
    guard_checks(tx, task, edit.checks)

    changed = [name for name, value in fields.items() if getattr(task, name) != value]
    tx.update(task, **fields)
    if task.interrupted and task.owner == tx.actor:
        tx.update(task, interrupted=False)
    changed += _change_edges(tx, task, edit)
    if changed:
        words = {"priority": f"priority to {edit.priority}", "parent_task_id": "parent"}
        what = listing(words.get(name, name) for name in changed)
        tx.emit("task.updated", f"changed {what}", tx.task(task.id), fields=changed)
        notify(tx, task.owner, f"{tx.actor} changed {what} of your task. get_task_detail shows it.", task)
    if edit.status is not None:
        set_aside(tx, tx.task(task.id), edit.status, edit.reason or "")
    if edit.owner is not None:
        _assign(tx, tx.task(task.id), edit.owner)
    if edit.reviewer is not None:
        reviewers.name_reviewer(tx, tx.task(task.id), _resolve_name(tx, edit.reviewer))
    return tx.task(task.id)


def _change_edges(tx: Transaction, task: Task, edit: TaskEdit) -> list[str]:
    """Apply an edit's dependencies and parent. Returns the names of the fields that changed.

    Both change in one step: a parent that becomes a dependency would make a cycle in between.
    """
    dependencies: dict[int, list[int]] = {}
    parents: dict[int, int | None] = {}
    if edit.dependencies is not None:
        dependencies[task.id] = [find_dependency(tx, needed, task.workflow_id).id for needed in edit.dependencies]
    if isinstance(edit, TaskMove):
        if edit.parent_task_id is not None:
            open_parent(tx.task(edit.parent_task_id), None)
        parents[task.id] = edit.parent_task_id
    edges.rewire(tx, dependencies, parents)
    edges.inherit_workflows(tx, parents)
    rewired = tx.task(task.id)
    return [name for name in ("dependencies", "parent_task_id") if getattr(rewired, name) != getattr(task, name)]


@transactional
def relink(
    tx: Transaction,
    reference: TaskReference,
    *,
    add_blocked_by: Sequence[TaskReference] = (),
    add_blocks: Sequence[TaskReference] = (),
    remove_blocked_by: Sequence[TaskReference] = (),
) -> Task:
    """Add and remove single edges."""
    task = tx.task(reference)
    if add_blocked_by or remove_blocked_by:
        removed = {tx.task(needed).id for needed in remove_blocked_by}
        wanted = (*task.dependencies, *(tx.task(needed).id for needed in add_blocked_by))
        update(tx, task.id, TaskEdit(dependencies=tuple(needed for needed in wanted if needed not in removed)))
    for dependent in add_blocks:
        relink(tx, dependent, add_blocked_by=[task.id])
    return tx.task(task.id)


def _guard_claim(tx: Transaction, task: Task) -> None:
    may = ownership.oversees(tx, tx.actor, task) or tx.actor == tx.present_name(task.created_by)
    if not may and ownership.is_held_by_another(tx, tx.actor, task):
        raise ConflictError(
            f"Task #{task.id} is held by {task.owner}. Only its owner, its creator, a coordinator or the person "
            f"changes its owner or status. Ask {task.owner} with send_message."
        )


def _resolve_name(tx: Transaction, name: str) -> str:
    """Return the name to store for an owner or a reviewer: "", the person, a known agent, or a valid new name."""
    if fold(name) in ("", HUMAN):
        return fold(name)
    if agent := tx.find_meant(name):
        return agent.name
    return checked_name(name)


def _assign(tx: Transaction, task: Task, name: str) -> None:
    owner = _resolve_name(tx, name)
    if owner == task.owner:
        return
    if not owner and task.status == "in_progress":
        set_aside(tx, task, "pending", "")
        return
    to_take_up = task.status == "in_progress" and owner != tx.actor
    agent = tx.find_agent(owner)
    is_there = agent is not None and agent.live
    tx.update(ownership.hand_to(tx, task, owner), interrupted=to_take_up, offered=to_take_up and is_there)
    tx.emit("task.assigned", f"assigned to {owner or 'nobody'}", task, owner=owner, previous=task.owner)
    notify(tx, task.owner, f"{tx.actor} gave your task to {owner or 'nobody'}. Stop work on it.", task)
    notify(tx, owner, f"{tx.actor} assigned this task to you. execute_task gives its briefing.", task, is_work=True)
