"""Pieces of work as `list`, `status` and `show` print them."""

from collections.abc import Iterator, Sequence

from flybridge.model.evidence_words import words_for
from flybridge.model.task import Task
from flybridge.model.wording import one_line


def facts_of(task: Task) -> list[str]:
    """Return a piece's size, what has become of its lines, and its branch. Another task has none of these."""
    if task.piece is None:
        return []
    facts = []
    if task.piece.files:
        facts.append(str(task.piece.size))
    facts.append(task.piece.fate_in_words)
    if task.piece.branch:
        facts.append(f"on {one_line(task.piece.branch)}")
    return list(filter(None, facts))


def before_their_turns(tasks: Sequence[Task]) -> list[Task]:
    """Return the tasks by id, but with each piece before its first turn, so that the latest turn stays last."""
    first_turns = {task.parent_task_id: task.id for task in reversed(tasks)}

    def place(task: Task) -> tuple[int, int]:
        if task.piece:
            return first_turns.get(task.id, task.id), 0
        return task.id, 1

    if not any(task.piece for task in tasks):  # they may be in another order, as ready ones are
        return list(tasks)
    return sorted(tasks, key=place)


def grouped(observed: Sequence[Task]) -> Iterator[str]:
    """Yield a line for each of these observed tasks, indented below its parent if that is among them."""
    ids = {task.id for task in observed}
    below: dict[int | None, list[Task]] = {}
    for task in observed:
        if task.parent_task_id in ids:
            below.setdefault(task.parent_task_id, []).append(task)
        else:
            below.setdefault(None, []).append(task)
    tops = sorted(below.get(None, []), key=lambda task: task.created_at)
    stack = [(task, "") for task in reversed(tops)]
    while stack:
        task, indent = stack.pop()
        facts = facts_of(task)
        if task.piece and task.evidence:
            facts.append(words_for(task.evidence).short)
        yield indent + " · ".join([task.line(), *facts])
        stack += [(child, f"{indent}    ") for child in reversed(below.get(task.id, []))]
