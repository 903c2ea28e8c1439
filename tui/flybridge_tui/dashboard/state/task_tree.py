"""The task graph as a tree in which each task stands once: under its parent, or else under its last dependency."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from flybridge.model.card import Card
from flybridge_tui.dashboard.state.finished_tasks import is_over

# Below these levels, dependents and subtasks run straight down, or they would push the subjects off the screen.
_DEEPEST_DEPENDENT, _DEEPEST_SUBTASK = 4, 8
CHAINED = "↳ "


class TaskTree(NamedTuple):
    ids: list[int]  # in the order drawn. A piece of work takes two lines, and so stands twice
    guides: list[str]  # the tree lines to the left of each task
    rows: dict[int, int]  # each task's row, by its id. What is folded into a piece of work has the piece's
    above: dict[int, int]  # the task that each task is drawn under
    hidden: dict[int, int]  # how many tasks each folded one hides
    finished: int = 0  # how many are left out only because they are finished
    tasks: int = 0  # how many it has, folded or not


def lay_out(cards: Mapping[int, Card], toggled: Collection[int] = (), live: Collection[int] = ()) -> TaskTree:
    """Arrange the cards as a tree, leaving out whatever lies below a folded task.

    A piece of work is folded unless it is in `toggled`, and any other task only if it is. `live` has the observed work
    that a session is at.
    """
    task_tree = TaskTree([], [], {}, {}, {}, tasks=len(cards))
    below = _link_tasks(cards, task_tree.above)
    stack = [(root, "", "") for root in reversed(_roots(cards, task_tree.above, live))]
    while stack:
        task_id, guide, trunk = stack.pop()
        task_tree.rows[task_id] = len(task_tree.ids)
        task_tree.ids.append(task_id)
        task_tree.guides.append(guide)
        children, is_piece = below.get(task_id, []), cards[task_id].piece
        is_folded = is_piece != (task_id in toggled)
        if is_piece:
            task_tree.ids.append(task_id)
            task_tree.guides.append("│ " if children and not is_folded else "  ")
        if not children:
            continue
        if is_folded:
            hidden = _descendants(children, below)
            task_tree.hidden[task_id] = len(hidden)
            if is_piece:
                task_tree.rows.update(dict.fromkeys(hidden, task_tree.rows[task_id]))
            continue
        subtasks = [child for child in children if cards[child].parent_task_id == task_id]
        stack += reversed(_branches(subtasks, children[len(subtasks) :], trunk, chained=guide.endswith(CHAINED)))
    return task_tree


def _roots(cards: Mapping[int, Card], above: Mapping[int, int], live: Collection[int]) -> list[int]:
    """Return the tasks that stand under no other: an open plan, live work, what is left to commit, and then the rest.

    The plan keeps its order as its tasks finish. Observed work that is no longer live has the latest first.
    """
    roots = [cards[task_id] for task_id in sorted(cards.keys() - above.keys())]
    planned = [card.id for card in roots if not card.observed]
    current = [card.id for card in roots if card.observed and card.id in live]
    resting = [card for card in roots if card.observed and card.id not in live]
    resting.sort(key=lambda card: card.finished_at or 0, reverse=True)
    to_commit = [card.id for card in resting if card.has_open_lines]
    over = [card.id for card in resting if not card.has_open_lines]
    if any(not card.observed and not is_over(card) for card in cards.values()):
        return [*planned, *current, *to_commit, *over]
    return [*current, *to_commit, *planned, *over]


def _branches(subtasks: list[int], dependents: list[int], trunk: str, *, chained: bool) -> list[tuple[int, str, str]]:
    """Return (id, guide, trunk) for each child of a task.

    The guide is drawn to the left of the child. The trunk is the prefix from which its own children's guides start.
    """
    depth = len(trunk) // 2
    nested = []
    if depth < _DEEPEST_SUBTASK:
        nested += [(task_id, "┄") for task_id in subtasks]
    if depth < _DEEPEST_DEPENDENT:
        nested += [(task_id, "─") for task_id in dependents]
    start = trunk
    if chained:
        start += "  "
    branches = [(task_id, f"{start}├{stroke}", f"{start}│ ") for task_id, stroke in nested[:-1]]
    branches += [(task_id, f"{start}└{stroke}", f"{start}  ") for task_id, stroke in nested[-1:]]
    return branches + [(task_id, trunk + CHAINED, trunk) for task_id in (subtasks + dependents)[len(nested) :]]


def _link_tasks(cards: Mapping[int, Card], above: dict[int, int]) -> dict[int, list[int]]:
    """Return the tasks to draw under each task, subtasks before dependents. Also fills `above` with the reverse."""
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


def _descendants(children: list[int], below: dict[int, list[int]]) -> list[int]:
    family = list(children)
    for member in family:
        family.extend(below.get(member, ()))
    return family
