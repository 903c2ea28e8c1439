"""The task graph as a tree in which each task stands once: under its parent, or else under its last dependency."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from flybridge.model.card import Card

# Below these levels, dependents and subtasks run straight down, or they would push the subjects off the screen.
_DEEPEST_DEPENDENT, _DEEPEST_SUBTASK = 4, 8
CHAINED = "↳ "


class TaskTree(NamedTuple):
    ids: list[int]  # in the order drawn
    guides: list[str]  # the lines to the left of each
    rows: dict[int, int]  # by id
    above: dict[int, int]  # the task that each hangs from
    hidden: dict[int, int]  # how many tasks each folded one hides
    finished: int = 0  # how many are left out only because they are finished


def lay_out(cards: Mapping[int, Card], folded: Collection[int] = ()) -> TaskTree:
    task_tree = TaskTree([], [], {}, {}, {})
    below = _hang(cards, task_tree.above)
    stack = [(root, "", "") for root in sorted(cards.keys() - task_tree.above.keys(), reverse=True)]
    while stack:
        task_id, guide, trunk = stack.pop()
        task_tree.rows[task_id] = len(task_tree.ids)
        task_tree.ids.append(task_id)
        task_tree.guides.append(guide)
        if not (children := below.get(task_id)):
            continue
        if task_id in folded:
            task_tree.hidden[task_id] = _size(children, below)
            continue
        subtasks = [child for child in children if cards[child].parent_task_id == task_id]
        stack += reversed(_branches(subtasks, children[len(subtasks) :], trunk, chained=guide.endswith(CHAINED)))
    return task_tree


def _branches(subtasks: list[int], dependents: list[int], trunk: str, *, chained: bool) -> list[tuple[int, str, str]]:
    """Each task with its guide, and the trunk from which its own branches start."""
    depth = len(trunk) // 2
    nested = [(task_id, "┄") for task_id in subtasks] if depth < _DEEPEST_SUBTASK else []
    nested += [(task_id, "─") for task_id in dependents] if depth < _DEEPEST_DEPENDENT else []
    start = trunk + "  " * chained
    branches = [(task_id, f"{start}├{stroke}", f"{start}│ ") for task_id, stroke in nested[:-1]]
    branches += [(task_id, f"{start}└{stroke}", f"{start}  ") for task_id, stroke in nested[-1:]]
    return branches + [(task_id, trunk + CHAINED, trunk) for task_id in (subtasks + dependents)[len(nested) :]]


def _hang(cards: Mapping[int, Card], above: dict[int, int]) -> dict[int, list[int]]:
    """Fills `above`, and returns what hangs from each task: its subtasks, then its dependents."""
    subtasks, dependents = [], []
    for task_id in sorted(cards):
        card = cards[task_id]
        if card.parent_task_id is not None and card.parent_task_id in cards:
            above[task_id] = card.parent_task_id
            subtasks.append(task_id)
        elif shown := [needed for needed in card.dependencies if needed in cards]:
            above[task_id] = max(shown)
            dependents.append(task_id)
    below: dict[int, list[int]] = {}
    for task_id in subtasks + dependents:
        below.setdefault(above[task_id], []).append(task_id)
    return below


def _size(children: list[int], below: dict[int, list[int]]) -> int:
    family = list(children)
    for member in family:
        family.extend(below.get(member, ()))
    return len(family)
