"""What each task waits for: what the plan says outright, and what its numbers and phases imply."""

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
        self._named_siblings = self._between_siblings()
        self.needs: dict[Node, list[Node]] = {}
        self._arrange(plan.root, [])

    def _arrange(self, holder: Node, gate: list[Node]) -> list[Node]:
        """Orders its children, which all come after `gate`. Returns the tasks to wait for, to wait for them all."""
        ends: list[Node] = []
        front = before = gate  # what the next step waits for, and what the last one did
        first = last = None
        for node in self._in_sequence(holder.children):
            if not node.is_step:
                ends += self._place(node, gate, gate)
                continue
            if first and last and self._starts_anew(node, first, last):
                ends += front
                front, first, last = gate, None, None
            if not (last and self._side_by_side(node, last)):
                before = front
            front = self._place(node, before, front)
            first, last = first or node, node
        placed = _unique([*ends, *front])
        awaited = {needed for task in placed if not task.is_ticked for needed in self.needs[task]}
        return [task for task in placed if task not in awaited] or placed

    def _place(self, node: Node, implied: list[Node], front: list[Node]) -> list[Node]:
        """Returns the front with this node in it, and without what it waits for."""
        if not node.is_task:
            return _unique([*(task for task in front if task not in implied), *self._arrange(node, implied)])
        is_stated = node in self._waves or self._states_all(node)
        # A subtask inherits what its parent waits for, which would keep it from its wave.
        passes_on = node in self._around_waves and not is_stated
        own = [] if is_stated or passes_on else implied
        needs = self.needs[node] = _unique([*own, *self._waves.get(node, ()), *self._named[node]])
        below = self._arrange(node, implied if passes_on else [])
        if node in self._held:
            return front
        if node.is_ticked:  # it holds nothing up, so the open tasks before it and under it must do so themselves
            front = _unique([*front, *(task for task in below if not task.is_ticked)])
        awaited = {task for task in needs if task.is_ticked or not node.is_ticked}
        return [*(task for task in front if task not in awaited), node]

    def _states_all(self, task: Node) -> bool:
        """Spec Kit names only the notable dependencies, and says with `[P]` what may leave the order.

        A name that means nothing leaves the task in its place too, so that a slip does not start it early.
        """
        return self._plan.markers[task].names_all and not (self._plan.is_spec_kit or self.unresolved[task])

    def _side_by_side(self, node: Node, last: Node) -> bool:
        both = (self._plan.markers.get(node), self._plan.markers.get(last))
        return all(markers and markers.parallel for markers in both) and node.heading == last.heading

    def _starts_anew(self, node: Node, first: Node, last: Node) -> bool:
        """True for another checklist that counts from the start again, which says nothing about the one before it."""
        if self._plan.is_spec_kit or node.step or node.stretch == last.stretch or node.is_task != first.is_task:
            return False
        return [] < self._count(node) <= self._count(first) and node.line > last.line

    def _count(self, node: Node) -> list[int]:
        return [int(part) for part in re.findall(r"[0-9]+", self._plan.written.get(node) or str(node.number))]

    def _between_siblings(self) -> defaultdict[Node, set[Node]]:
        """Each named dependency, as one between the two children of one holder under which its ends lie."""
        needs = defaultdict[Node, set[Node]](set)
        for task, named in self._named.items():
            own = {self._holders[node]: node for node in self._path(task)} if named else {}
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
        """As written, but one that names a later one goes after it, so that no implied edge contradicts a named one."""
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
        return sequence if len(sequence) == len(siblings) else siblings  # the import reports the cycle


def _nodes(node: Node) -> Iterable[Node]:
    yield node
    for child in node.children:
        yield from _nodes(child)


def _unique(tasks: Iterable[Node]) -> list[Node]:
    return list(dict.fromkeys(tasks))
