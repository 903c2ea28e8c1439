"""The cycle rule of the task graph.

A task has two moments, its start and its finish. It starts after its dependencies finish, and no sooner than its
parent may start. It finishes after it starts and after its subtasks finish. A cycle among these moments is a deadlock,
which covers depending on an ancestor or on a descendant.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple


class Links(NamedTuple):
    dependents: Iterable[int]
    subtasks: Iterable[int]
    parent: int | None


_Moment = tuple[int, bool]  # a task, and whether this is its finish


def find_cycle(changed: Iterable[int], links: Callable[[int], Links]) -> list[int] | None:
    """Return the task ids of a cycle that can be reached from the changed tasks, or None if there is none.

    Each task in the list waits for the next, and the last repeats the first. The search goes from a task to the tasks
    that wait for it, so adding work to a long history costs little.
    """

    def later(moment: _Moment) -> Iterator[_Moment]:
        task_id, is_finish = moment
        dependents, subtasks, parent = links(task_id)
        if is_finish:
            yield from ((dependent, False) for dependent in dependents)
            if parent is not None:
                yield parent, True
        else:
            yield task_id, True
            yield from ((subtask, False) for subtask in subtasks)

    cleared: set[_Moment] = set()
    for task_id in changed:
        path = {(task_id, False): later((task_id, False))}
        while path:
            moment = next(reversed(path))
            following = next((m for m in path[moment] if m not in cleared), None)
            if following is None:
                cleared.add(path.popitem()[0])
            elif following in path:
                loop = [*list(path)[list(path).index(following) :], following]
                ids = [member for member, _ in groupby(member for member, _ in reversed(loop))]
                if len(ids) == 1:  # a task that waits for itself
                    return [ids[0], ids[0]]
                return ids
            else:
                path[following] = later(following)
    return None
