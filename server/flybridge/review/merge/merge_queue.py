"""Merging every task that awaits a merge."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from flybridge.board.caller import Caller
from flybridge.changes import dependency_base
from flybridge.model.errors import BlockedError, FlybridgeError
from flybridge.model.wording import task_numbers
from flybridge.review.merge import merges


class Turn(NamedTuple):
    task_id: int
    outcome: merges.Merge | FlybridgeError


def merge_all(person: Caller, progress: Callable[[int, str], None] = lambda *_: None) -> Iterator[Turn]:
    """Merge every task that awaits a merge, and yield the result or the error for each.

    Tasks go in dependency order, and otherwise in the order in which they finished. A failure stops only the tasks that
    depend on the failed task.
    """
    board = person.store.read()
    queue = board.unmerged()
    queued = {task.id for task in queue}
    needs = {task.id: dependency_base.builds_on(board, task) & queued for task in queue}
    left_out: set[int] = set()
    # `needs` is transitive, so a task needs more than any of its dependencies, and sorts after them.
    for task in sorted(queue, key=lambda task: (len(needs[task.id]), task.finished_at or 0, task.id)):
        try:
            latest = person.store.read().task(task.id)
            if not latest.open:
                continue  # another process has merged it
            if waits := sorted({*latest.waits_for, *(needs[task.id] & left_out)}):
                raise BlockedError(f"It waits for {task_numbers(waits)}.")
            merged = merges.merge(person, task.id, progress=partial(progress, task.id))
        except FlybridgeError as refusal:
            left_out.add(task.id)
            yield Turn(task.id, refusal)
        else:
            yield Turn(task.id, merged)
