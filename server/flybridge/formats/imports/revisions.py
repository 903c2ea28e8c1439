"""Finding a document's tasks on the board again after it was edited. Its numbers shift, so they are no ids."""

import re
from collections import defaultdict, deque
from collections.abc import Callable
from hashlib import sha256
from typing import NamedTuple

from flybridge.formats.imports.batch import Batch, identity_of
from flybridge.model.task import Task
from flybridge.model.workflow import Workflow
from flybridge.store.board import Board

# In `source.fields`, where editing the task here does not change them: its subject, its parent's or its heading, a
# digest of each text as the document had it, and whether the document put it aside.
TITLE, UNDER, DIGESTS, ASIDE = "title", "under", "digests", "aside"
TEXTS = ("description", "implementation_guide")


class Earlier(NamedTuple):
    """What an earlier import of the same document brought."""

    workflow: Workflow | None
    tasks: dict[str, Task]  # by their key in the document
    missing: list[Task]  # those that the document no longer has


def as_imported(task: Task, *, put_aside: bool) -> Task:
    """Returns the task with the fields by which a later import tells what the document changed."""
    assert task.source
    digests = {name: digest(getattr(task, name)) for name in TEXTS if getattr(task, name)}
    fields = {name: value for name, value in {DIGESTS: digests, ASIDE: put_aside}.items() if value}
    return task.model_copy(update={"source": task.source.model_copy(update={"fields": task.source.fields | fields})})


def is_aside(task: Task) -> bool:
    """True if its document puts it aside, as with `(deferred)` in its subject."""
    return bool(task.source and task.source.fields.get(ASIDE))


def is_held_by_its_document(task: Task) -> bool:
    return is_aside(task) and task.status == "blocked" and not (task.owner or task.past_owners)


def digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:12] if text else ""


def imported_digest(task: Task, name: str) -> str:
    digests = task.source.fields.get(DIGESTS) if task.source else None
    return str(digests.get(name, "")) if isinstance(digests, dict) else ""


def earlier_import(board: Board, batch: Batch) -> Earlier:
    """Returns the import that this one revises. People write one plan after another to one file, so it may be none."""
    here = [task for task in board.every(Task) if identity_of(task).startswith(f"{batch.document}:")]
    listed = [(incoming.key, incoming.task.unpacked()) for incoming in batch.tasks]
    workflows = [one for one in board.every(Workflow) if one.source.startswith(batch.document)]
    ids = {workflow.id for workflow in workflows}
    revised = []
    for workflow in reversed(workflows):
        own = [task for task in here if task.workflow_id == workflow.id or task.workflow_id not in ids]
        found = _paired(own, listed)
        goes_on = workflow.name == batch.workflows[0].name and any(task.open for task in own)
        if goes_on or 2 * len(found) > min(len(own), len(listed)):
            taken = {task.id for task in found.values()}
            missing = [task for task in own if task.id not in taken and task.workflow_id == workflow.id]
            revised.append(Earlier(workflow, found, missing))
    return max(revised, key=lambda earlier: len(earlier.tasks), default=Earlier(None, {}, []))


def _paired(here: list[Task], listed: list[tuple[str, Task]]) -> dict[str, Task]:
    """Returns the tasks here by key. The surest likeness goes first, and a task here stands for at most one."""
    found: dict[str, Task] = {}

    def pair(likeness: Callable[[Task], object], fits: Callable[[Task, Task], bool] = lambda *_: True) -> None:
        taken = {task.id for task in found.values()}
        alike = defaultdict[object, deque[Task]](deque)
        for task in here:
            if task.id not in taken:
                alike[likeness(task)].append(task)
        for key, new in listed:
            tasks = alike[likeness(new)]
            if key not in found and tasks and fits(tasks[0], new) and not _comes_back(tasks[0], new):
                found[key] = tasks.popleft()

    pair(lambda task: (_field(task, UNDER), _title(task)))
    pair(_title)
    pair(lambda task: task.source and task.source.id, _has_a_remark)
    pair(_bare_title, lambda old, new: bool(_bare_title(old)) and (is_aside(old) or is_aside(new)))
    return found


def _field(task: Task, name: str) -> str:
    return str(task.source.fields.get(name, "") if task.source else "").casefold()


def _title(task: Task) -> str:
    """Returns its subject in the document, without a tick in front. A task that went through Shrimp has no field."""
    return (_field(task, TITLE) or task.subject.casefold()).lstrip("✅✓✔☑\ufe0f ").replace("~~", "")


def _bare_title(task: Task) -> str:
    """Returns the words of its subject, without remarks in brackets and without punctuation."""
    return " ".join(re.findall(r"\w+", re.sub(r"\([^()]*\)|\[[^\[\]]*\]", "", _title(task))))


def _comes_back(old: Task, new: Task) -> bool:
    """True for a held step that the document no longer puts aside. As a new task it gets its place in the order."""
    return is_held_by_its_document(old) and new.status == "pending"


def _has_a_remark(old: Task, new: Task) -> bool:
    """Whoever ticks a box often adds `(done in a.py)` or `✅`. More words alone may well be another task."""
    before, after = _title(old), _title(new)
    return bool(before) and after.startswith(before) and not after[len(before) :].lstrip()[:1].isalnum()
