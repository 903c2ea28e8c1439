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
