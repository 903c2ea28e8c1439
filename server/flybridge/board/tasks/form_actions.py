"""Saving the person's form, from the dashboard or from a command."""

from typing import Any, TypeVar

from pydantic import ValidationError

from flybridge.board.caller import transactional
from flybridge.board.tasks import task_edits
from flybridge.board.tasks.drafts import TaskDraft, TaskEdit, TaskFields, TaskMove
from flybridge.board.tasks.form import ClashError, Form, Revision
from flybridge.model.errors import ConflictError, InvalidError
from flybridge.model.limits import SUBJECT_CHARACTERS
from flybridge.model.task import Task
from flybridge.model.wording import explain
from flybridge.store.board import Board
from flybridge.store.transaction import Transaction

F = TypeVar("F", bound=TaskFields)


def filled_in(board: Board, task_id: int) -> Form:
    """Return a form with the task's present values.

    Raises for a task that `save` would refuse, so that the person learns this before typing anything.
    """
    task = task_edits.changeable(board.task(task_id))
    if task.status == "cancelled":
        raise ConflictError(f"Task #{task.id} is cancelled. Restore it in the dashboard first, or add a new task.")
    return Form.of(task)


@transactional
def add(tx: Transaction, form: Form, workflow_id: int | None = None, reviewer: str | None = None) -> Task:
    return _with_reviewer(tx, task_edits.create(tx, _validated(TaskDraft, form._asdict()), workflow_id), reviewer)


@transactional
def save(tx: Transaction, task_id: int, revision: Revision, reviewer: str | None = None) -> Task:
    """Save the fields that the person changed. Raises ClashError if someone else has changed one of them meanwhile."""
    if theirs := revision.clashes(filled_in(tx, task_id)):
        raise ClashError(task_id, _last_editor(tx, task_id, set(theirs)), theirs)
    if changes := revision.changes:
        kind = TaskMove if "parent_task_id" in changes else TaskEdit
        task_edits.update(tx, task_id, _validated(kind, changes))
    return _with_reviewer(tx, tx.task(task_id), reviewer)


def _with_reviewer(tx: Transaction, task: Task, name: str | None) -> Task:
    if name is None:
        return task
    return task_edits.update(tx, task.id, _validated(TaskEdit, {"reviewer": name}))


def _validated(kind: type[F], fields: dict[str, Any]) -> F:
    if (subject := fields.get("subject")) is not None:
        if not subject.strip():
            raise InvalidError("A task needs a subject. Say in a few words what is to be done.")
        if len(subject) > SUBJECT_CHARACTERS:
            raise InvalidError(
                f"A subject holds at most {SUBJECT_CHARACTERS} characters. Put the rest in the description."
            )
    try:
        return kind.model_validate(fields | {"name": subject})
    except ValidationError as error:
        raise InvalidError(explain(error)) from error


def _last_editor(board: Board, task_id: int, fields: set[str]) -> str:
    """Return who made the task's last edit, if that edit changed any of these fields, and otherwise "Someone".

    Not every change is logged with its fields: a plan that is split anew is not.
    """
    edits = board.history.events(task_id=task_id, types=("task.updated",), last=1)
    return next((edit.actor for edit in edits if fields & set(edit.data.get("fields", ()))), "Someone")
