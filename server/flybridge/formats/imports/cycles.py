"""Finds the edges that an import must drop because they would close a cycle.

A cycle is defined as in `model.graph`. Calling that module once per bad edge would take quadratic time on a large file
with many cycles, so this one walks the graph once and cuts each cycle as it finds it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from flybridge.board.task_state.edges import Edge
from flybridge.model.graph import Links
from flybridge.store.progress import each

_Moment = tuple[int, bool]  # a node of the graph: a task's id, with True for its finish or False for its start


def cut_nesting_loops(parents: dict[int, int]) -> list[Edge]:
    """Remove, and return, the links that would make a task its own ancestor."""
    cut = []
    visited_from: dict[int, int] = {}
    for start in list(parents):
        task_id = start
        while task_id in parents and task_id not in visited_from:
            visited_from[task_id] = start
            task_id = parents[task_id]
            if visited_from.get(task_id) == start:
                cut.append((task_id, parents.pop(task_id)))
    return cut


def cycle_closers(dependencies: Iterable[Edge], parents: dict[int, int], on_board: Callable[[int], Links]) -> set[Edge]:
    """Return the new dependencies that must be dropped to leave no cycle.

    The board's own links together with `parents` must already be free of cycles.
    """
    dependents, subtasks = defaultdict[int, list[int]](list), defaultdict[int, list[int]](list)
    new = dict.fromkeys(dependencies)
    for waiter, needed in new:
        dependents[needed].append(waiter)
    for child, parent in parents.items():
        subtasks[parent].append(child)
    cut: set[Edge] = set()

    def later(moment: _Moment) -> Iterator[_Moment]:
        task_id, is_finish = moment
        old = on_board(task_id)
        if is_finish:
            waiters = (*old.dependents, *dependents.get(task_id, ()))
            yield from ((waiter, False) for waiter in waiters if (waiter, task_id) not in cut)
            if (parent := parents.get(task_id, old.parent)) is not None:
                yield parent, True
        else:
            yield task_id, True
            yield from ((subtask, False) for subtask in (*old.subtasks, *subtasks.get(task_id, ())))

    cleared: set[_Moment] = set()
    for task_id in each("Looking for cycles", sorted(dependents)):
        path = {(task_id, False): later((task_id, False))}
        while path:
            moment = next(reversed(path))
            following = next((candidate for candidate in path[moment] if candidate not in cleared), None)
            if following is None:
                cleared.add(path.popitem()[0])
            elif following not in path:
                path[following] = later(following)
            else:
                # A cycle: back up to the last new dependency on the path, and cut it. Popped nodes are revisited later.
                while _dependency(moment, following) not in new:
                    following = path.popitem()[0]
                    moment = next(reversed(path))
                cut.add((following[0], moment[0]))
    return cut


def _dependency(earlier: _Moment, later: _Moment) -> Edge | None:
    """Return the dependency that a step in the graph stands for. Only a step from a finish to a start is one."""
    if earlier[1] and not later[1]:
        return later[0], earlier[0]
    return None
