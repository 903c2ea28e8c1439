"""Bringing a plan's tasks and its workflow up to date with the revised plan."""

from collections.abc import Iterator
from itertools import chain

from flybridge.board.notices import notify
from flybridge.board.task_state import edges
from flybridge.board.task_state.aside import set_aside
from flybridge.formats.imports.batch import Batch
from flybridge.formats.imports.revisions import (
    ASIDE,
    DIGESTS,
    TEXTS,
    Earlier,
    digest,
    imported_digest,
    is_aside,
    is_held_by_its_document,
)
from flybridge.model.record import Document
from flybridge.model.task import FINISHED, Task
from flybridge.model.wording import listing, task_numbers
from flybridge.store.board import Board
from flybridge.store.transaction import Transaction

_GONE = "It is no longer in the plan."


class Updates:
    """The changes that a revised plan makes to its workflow and to the tasks that were imported before.

    Work and edits made on the board are never overwritten. Where the board and the file differ, the report warns.
    """

    def __init__(self, board: Board, batch: Batch, earlier: Earlier) -> None:
        self._board, self._earlier = board, earlier
        self._workflow = batch.workflows[0] if earlier.workflow else None
        self._texts: dict[int, dict[str, str]] = {}
        self._kept: list[int] = []
        self._ticked: list[int] = []
        self._held: dict[int, str] = {}
        self._unordered: list[int] = []
        known = {key: task for key, task in earlier.tasks.items() if task.removed_in is None}
        for incoming in batch.tasks:
            if task := known.get(incoming.key):
                self._compare(task, incoming.task.unpacked())
                needs = (known[key] for key in incoming.needs if key in known)
                if _is_untouched(task) and any(one.open and not self._waits_for(task, one) for one in needs):
                    self._unordered.append(task.id)
        missing = [task for task in earlier.missing if task.open]
        not_begun = [task for task in missing if _is_untouched(task) or is_held_by_its_document(task)]
        self._gone = _with_all_subtasks(board, list(filter(_is_as_imported, not_begun)))
        self._stay = [task.id for task in missing if task.id not in self._gone]

    @property
    def workflow_has_changed(self) -> bool:
        old, new = self._earlier.workflow, self._workflow
        return bool(old and new and (old.name, old.description) != (new.name, new.description))

    @property
    def count(self) -> int:
        return len({*self._texts, *self._held, *self._gone})

    def remarks(self) -> Iterator[str]:
        """Yield a sentence for each kind of change that is made."""
        if self.workflow_has_changed:
            yield "The text outside the steps has changed, and briefings carry the new one."
        kinds = {
            "Given the plan's new text": list(self._texts),
            "Held, since the plan now puts them aside": list(self._held),
            "Cancelled, since they are no longer in the plan": self._gone,
        }
        yield from (f"{words}: {task_numbers(sorted(ids))}." for words, ids in kinds.items() if ids)

    def warnings(self) -> Iterator[str]:
        kinds = {
            "Ticked in the file, but left unfinished here": self._ticked,
            "Changed in the file, but left as they are, since they were edited or finished here": self._kept,
            "No longer in the file, but left as they are, since they were begun or edited here": self._stay,
            "Ordered otherwise in the file than here (see `flybridge edit --after`)": self._unordered,
        }
        yield from (f"{words}: {task_numbers(ids)}." for words, ids in kinds.items() if ids)

    def carry_out(self, tx: Transaction) -> None:
        if self.workflow_has_changed and self._earlier.workflow and self._workflow:
            tx.update(self._earlier.workflow, name=self._workflow.name, description=self._workflow.description)
            for task in tx.tasks("in_progress", workflow_id=self._earlier.workflow.id):
                notify(tx, task.owner, f"{tx.actor} revised your task's plan. execute_task with its id shows it.", task)
        for task_id, texts in self._texts.items():
            _rewrite(tx, tx.task(task_id), texts)
        for task_id, reason in self._held.items():
            _bypass_in_dependencies(tx, tx.task(task_id))
            set_aside(tx, _with_source_fields(tx, tx.task(task_id), {ASIDE: True}), "blocked", reason)
        for task_id in self._gone:
            _bypass_in_dependencies(tx, tx.task(task_id))
            set_aside(tx, _detach_from_plan(tx, tx.task(task_id)), "cancelled", _GONE)

    def _compare(self, task: Task, revised: Task) -> None:
        if revised.status == "completed":
            if task.status not in FINISHED:
                self._ticked.append(task.id)
            return
        if revised.status == "blocked" and _is_untouched(task) and _is_newly_aside(task, revised):
            self._held[task.id] = revised.reason
        changed = [
            name
            for name in TEXTS
            if imported_digest(revised, name) != imported_digest(task, name)
            and getattr(revised, name) != getattr(task, name)
        ]
        is_past = task.status in (*FINISHED, "in_review")
        free = [name for name in changed if not is_past and digest(getattr(task, name)) == imported_digest(task, name)]
        if free:
            self._texts[task.id] = {name: getattr(revised, name) for name in free}
        if free != changed:
            self._kept.append(task.id)

    def _waits_for(self, task: Task, needed: Task) -> bool:
        seen, ahead = set[int](), list(task.dependencies)
        while ahead and needed.id not in ahead:
            seen.update(ahead)
            further = chain.from_iterable(self._board.task(one).dependencies for one in ahead)
            ahead = list(set(further) - seen)
        return bool(ahead)


def _is_untouched(task: Task) -> bool:
    return task.status == "pending" and not (task.owner or task.past_owners)


def _is_as_imported(task: Task) -> bool:
    return not task.checks and all(digest(getattr(task, name)) == imported_digest(task, name) for name in TEXTS)


def _is_newly_aside(task: Task, revised: Task) -> bool:
    """True if the revised plan puts the task aside and the earlier one did not.

    So a task that the person released after an import is not held again.
    """
    return is_aside(revised) and not is_aside(task)


def _with_all_subtasks(board: Board, tasks: list[Task]) -> list[int]:
    """Return the ids of the tasks whose open subtasks are all in the result too. Subtasks come before their parents."""
    ids: dict[int, None] = {}
    for task in sorted(tasks, key=lambda task: -len(board.lineage(task))):
        if all(one.id in ids for one in board.subtasks(task.id) if one.open):
            ids[task.id] = None
    return list(ids)


def _with_source_fields(tx: Transaction, task: Task, fields: Document) -> Task:
    assert task.source
    return tx.update(task, source=task.source.model_copy(update={"fields": task.source.fields | fields}))


def _detach_from_plan(tx: Transaction, task: Task) -> Task:
    """Detach the task from its plan by changing its identity. If the step returns to the plan, it is a new task."""
    assert task.source
    return tx.update(task, source=task.source.model_copy(update={"identity": f"gone:{task.id}:{task.source.identity}"}))


def _rewrite(tx: Transaction, task: Task, texts: dict[str, str]) -> None:
    digests = {name: imported_digest(task, name) for name in TEXTS} | {name: digest(texts[name]) for name in texts}
    task = tx.update(_with_source_fields(tx, task, {DIGESTS: digests}), **texts)
    what = listing(texts)
    tx.emit("task.updated", f"changed {what}", task, fields=list(texts))
    notify(tx, task.owner, f"{tx.actor} changed {what} of your task. get_task_detail shows it.", task)


def _bypass_in_dependencies(tx: Transaction, task: Task) -> None:
    """Make the open tasks that depend on this task depend on its dependencies instead."""
    rewired = {
        waiter.id: list(dict.fromkeys(one for one in (*waiter.dependencies, *task.dependencies) if one != task.id))
        for waiter in map(tx.task, task.blocks)
        if waiter.open
    }
    edges.rewire(tx, rewired)
