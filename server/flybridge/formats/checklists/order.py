"""Works out each task's dependencies: those that the plan states, and those that its numbers and phases imply."""

import heapq
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from flybridge.formats.checklists.labels import Numbering
from flybridge.formats.checklists.outline import Node


class Order:
    def __init__(self, plan: Numbering, waves: Mapping[Node, list[Node]], held: Collection[Node]) -> None:
        self._plan, self._waves, self._held = plan, waves, held
        self._around_waves = {above for task in waves for above in plan.ancestry(task)}
        self._named: dict[Node, list[Node]] = {}
        self.unresolved: dict[Node, list[str]] = {}
        for task in plan.tasks:
            meant = [found for name in plan.markers[task].names for found in plan.resolve(name, task)]
            self._named[task] = [found for found in meant if isinstance(found, Node)]
            self.unresolved[task] = [found for found in meant if isinstance(found, str)]
        self._holders = {child: holder for holder in _nodes(plan.root) for child in holder.children}
        self._named_siblings = self._sibling_dependencies()
        self.needs: dict[Node, list[Node]] = {}
        self._order_children(plan.root, [])

    def _order_children(self, holder: Node, gate: list[Node]) -> list[Node]:
        """Set the dependencies of the holder's children, which all come after the tasks in `gate`.

        Return the tasks that a later step must wait for in order to come after all of these children.
        """
        ends: list[Node] = []
        front = before = gate  # `front` is what the next step waits for, `before` what the previous step waited for
        first = last = None
        for node in self._in_sequence(holder.children):
            if not node.is_step:
                ends += self._order_node(node, gate, gate)
                continue
            if first and last and self._restarts_numbering(node, first, last):
                ends += front
                front, first, last = gate, None, None
            if not (last and self._runs_in_parallel(node, last)):
                before = front
            front = self._order_node(node, before, front)
            first, last = first or node, node
        placed = _unique([*ends, *front])
        awaited = {needed for task in placed if not task.is_ticked for needed in self.needs[task]}
        return [task for task in placed if task not in awaited] or placed

    def _order_node(self, node: Node, implied: list[Node], front: list[Node]) -> list[Node]:
        """Set the node's dependencies, and return the tasks that the next step must wait for.

        `implied` holds the tasks that the node follows by its position. The result is `front` with the node added and
        the node's own dependencies removed.
        """
        if not node.is_task:
            return _unique([*(task for task in front if task not in implied), *self._order_children(node, implied)])
        is_stated = node in self._waves or self._states_all_dependencies(node)
        # A subtask inherits its parent's dependencies, which could delay it past its wave. So a parent of tasks in
        # waves passes the implied dependencies on to its children and takes none itself.
        passes_on = node in self._around_waves and not is_stated
        own = [] if is_stated or passes_on else implied
        needs = self.needs[node] = _unique([*own, *self._waves.get(node, ()), *self._named[node]])
        passed_on = implied if passes_on else []
        below = self._order_children(node, passed_on)
        if node in self._held:
            return front
        if node.is_ticked:  # a finished task blocks nothing, so keep the open tasks before it and under it in the front
            front = _unique([*front, *(task for task in below if not task.is_ticked)])
        awaited = {task for task in needs if task.is_ticked or not node.is_ticked}
        return [*(task for task in front if task not in awaited), node]

    def _states_all_dependencies(self, task: Node) -> bool:
        """True if the dependencies that the task states replace those that its position implies.

        They never do in a Spec Kit plan, which names only notable dependencies and marks parallel tasks with `[P]`.
        Nor do they if a name matches no task, so that a typo does not start the task early.
        """
        return self._plan.markers[task].names_all and not (self._plan.is_spec_kit or self.unresolved[task])

    def _runs_in_parallel(self, node: Node, last: Node) -> bool:
        both = (self._plan.markers.get(node), self._plan.markers.get(last))
        return all(markers and markers.parallel for markers in both) and node.heading == last.heading

    def _restarts_numbering(self, node: Node, first: Node, last: Node) -> bool:
        """True if the node begins a new checklist whose numbers restart, and so does not wait for the list before."""
        if self._plan.is_spec_kit or node.step or node.stretch == last.stretch or node.is_task != first.is_task:
            return False
        return [] < self._number_parts(node) <= self._number_parts(first) and node.line > last.line

    def _number_parts(self, node: Node) -> list[int]:
        return [int(part) for part in re.findall(r"[0-9]+", self._plan.written.get(node) or str(node.number))]

    def _sibling_dependencies(self) -> defaultdict[Node, set[Node]]:
        """Return the named dependencies as dependencies between siblings.

        Each end of a dependency is replaced by its ancestor just below the nearest node that holds both ends.
        """
        needs = defaultdict[Node, set[Node]](set)
        for task, named in self._named.items():
            if not named:
                continue
            own = {self._holders[node]: node for node in self._path(task)}
            for needed in named:
                other = next(node for node in self._path(needed) if self._holders[node] in own)
                if (waiter := own[self._holders[other]]) is not other:
                    needs[waiter].add(other)
        return needs

    def _path(self, node: Node) -> Iterable[Node]:
        while node in self._holders:
            yield node
            node = self._holders[node]

    def _in_sequence(self, siblings: list[Node]) -> list[Node]:
        """Return the siblings in written order, but move each after any later sibling that it names as a dependency.

        That way no implied dependency contradicts a named one.
        """
        missing = {node: len(self._named_siblings[node]) for node in siblings}
        waiters = defaultdict[Node, list[int]](list)
        for place, node in enumerate(siblings):
            for needed in self._named_siblings[node]:
                waiters[needed].append(place)
        free = [place for place, node in enumerate(siblings) if not missing[node]]
        sequence = []
        while free:
            sequence.append(siblings[heapq.heappop(free)])
            for place in waiters[sequence[-1]]:
                missing[siblings[place]] -= 1
                if not missing[siblings[place]]:
                    heapq.heappush(free, place)
        if len(sequence) < len(siblings):  # there is a cycle, which the import reports
            return siblings
        return sequence


def _nodes(node: Node) -> Iterable[Node]:
    yield node
    for child in node.children:
        yield from _nodes(child)


def _unique(tasks: Iterable[Node]) -> list[Node]:
    return list(dict.fromkeys(tasks))
