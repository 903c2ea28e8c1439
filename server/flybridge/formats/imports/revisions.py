"""Matches the tasks of an edited plan with those already on the board. Step numbers shift, so they cannot be ids."""

import re
from collections import defaultdict, deque
from collections.abc import Callable
from hashlib import sha256
from typing import NamedTuple

from flybridge.formats.imports.batch import Batch, identity_of
from flybridge.model.task import Task
from flybridge.model.workflow import Workflow
from flybridge.store.board import Board

# Keys in `source.fields`, which editing the task on the board does not change. They hold the task's subject in the
# plan, its parent's subject or its heading, a digest of each text as imported, and whether the plan put it aside.
TITLE, UNDER, DIGESTS, ASIDE = "title", "under", "digests", "aside"
TEXTS = ("description", "implementation_guide")


class Earlier(NamedTuple):
    """The workflow and the tasks that an earlier import of the same document created."""

    workflow: Workflow | None
    tasks: dict[str, Task]  # by their key in the document
    missing: list[Task]  # the tasks that are no longer in the document


def as_imported(task: Task, *, put_aside: bool) -> Task:
    """Return the task with digests of its texts and the `aside` flag, so that a later import can see what changed."""
    assert task.source
    digests = {name: digest(getattr(task, name)) for name in TEXTS if getattr(task, name)}
    fields = {name: value for name, value in {DIGESTS: digests, ASIDE: put_aside}.items() if value}
    return task.model_copy(update={"source": task.source.model_copy(update={"fields": task.source.fields | fields})})


def is_aside(task: Task) -> bool:
    """True if the task's document puts it aside, for example with `(deferred)` in its subject."""
    return bool(task.source and task.source.fields.get(ASIDE))


def is_held_by_its_document(task: Task) -> bool:
    return is_aside(task) and task.status == "blocked" and not (task.owner or task.past_owners)


def digest(text: str) -> str:
    if not text:
        return ""
    return sha256(text.encode(errors="replace")).hexdigest()[:12]


def imported_digest(task: Task, name: str) -> str:
    if not task.source:
        return ""
    digests = task.source.fields.get(DIGESTS)
    if not isinstance(digests, dict):
        return ""
    return str(digests.get(name, ""))


def earlier_import(board: Board, batch: Batch) -> Earlier:
    """Return the earlier import that this batch revises, or an empty `Earlier` if the batch is a new plan.

    People reuse one file for successive plans, so the same path does not mean the same plan.
    """
    here = [task for task in board.every(Task) if identity_of(task).startswith(f"{batch.document}:")]
    listed = [(incoming.key, incoming.task.unpacked()) for incoming in batch.tasks]
    workflows = [one for one in board.every(Workflow) if one.source.startswith(batch.document)]
    ids = {workflow.id for workflow in workflows}
    revised = []
    for workflow in reversed(workflows):
        own = [task for task in here if task.workflow_id == workflow.id or task.workflow_id not in ids]
        found = _match_tasks(own, listed)
        goes_on = workflow.name == batch.workflows[0].name and any(task.open for task in own)
        if goes_on or 2 * len(found) > min(len(own), len(listed)):
            taken = {task.id for task in found.values()}
            missing = [task for task in own if task.id not in taken and task.workflow_id == workflow.id]
            revised.append(Earlier(workflow, found, missing))
    return max(revised, key=lambda earlier: len(earlier.tasks), default=Earlier(None, {}, []))


def _match_tasks(here: list[Task], listed: list[tuple[str, Task]]) -> dict[str, Task]:
    """Match the document's tasks with tasks on the board, and return the board's tasks by key.

    The strictest comparison is tried first. Each task on the board matches at most one in the document.
    """
    found: dict[str, Task] = {}

    def pair(likeness: Callable[[Task], object], fits: Callable[[Task, Task], bool] = lambda *_: True) -> None:
        taken = {task.id for task in found.values()}
        alike = defaultdict[object, deque[Task]](deque)
        for task in here:
            if task.id not in taken:
                alike[likeness(task)].append(task)
        for key, new in listed:
            tasks = alike[likeness(new)]
            if key not in found and tasks and fits(tasks[0], new) and not _is_released_by_document(tasks[0], new):
                found[key] = tasks.popleft()

    pair(lambda task: (_field(task, UNDER), _title(task)))
    pair(_title)
    pair(lambda task: task.source and task.source.id, _has_a_remark)
    pair(_bare_title, lambda old, new: bool(_bare_title(old)) and (is_aside(old) or is_aside(new)))
    return found


def _field(task: Task, name: str) -> str:
    if not task.source:
        return ""
    return str(task.source.fields.get(name, "")).casefold()


def _title(task: Task) -> str:
    """Return the task's subject in the document, in lower case and without a leading tick or strike-through marks.

    A task that was exported through Shrimp has lost that field, so its current subject is used.
    """
    return (_field(task, TITLE) or task.subject.casefold()).lstrip("✅✓✔☑\ufe0f ").replace("~~", "")


def _bare_title(task: Task) -> str:
    """Return the words of the task's title, without remarks in brackets and without punctuation."""
    return " ".join(re.findall(r"\w+", re.sub(r"\([^()]*\)|\[[^\[\]]*\]", "", _title(task))))


def _is_released_by_document(old: Task, new: Task) -> bool:
    """True if a held step is no longer put aside by the document.

    It is then imported as a new task, so that it gets its dependencies.
    """
    return is_held_by_its_document(old) and new.status == "pending"


def _has_a_remark(old: Task, new: Task) -> bool:
    """True if the new title is the old one, alone or followed by a remark such as `(done in a.py)` or `✅`.

    People often add such a remark when they tick a box. A title followed by plain words may be a different task.
    """
    before, after = _title(old), _title(new)
    return bool(before) and after.startswith(before) and not after[len(before) :].lstrip()[:1].isalnum()
