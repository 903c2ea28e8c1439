"""Each task's label, the nesting that labels state, and which task a name means."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from flybridge.formats.checklists.markers import Name, label_in, markers_of
from flybridge.formats.checklists.outline import Node


class Numbering:
    """Moves Kiro's unindented `2.1` under its `2`, and marks the labelled checkboxes as steps."""

    def __init__(self, root: Node) -> None:
        self.root = root
        self.tasks = list(root.tasks())
        self.written = _written_labels(self.tasks)
        self.is_spec_kit = any(label.startswith("T") and not task.step for task, label in self.written.items())
        self.markers = {task: markers_of(task, self.written.get(task, "")) for task in self.tasks}
        for task in self.written:
            task.is_step = True
        self._nest(root, {})
        self.parents = {member: task for task in self.tasks for member in task.members()}
        self.labels: dict[Node, str] = {}
        self._in_list: dict[tuple[Node | None, int, str], Node] = {}
        for holder in (root, *self.tasks):
            self._label_members(holder)
        self._places = {task: place for place, task in enumerate(self.tasks)}
        self._named = defaultdict[str, list[Node]](list)
        for task in self.tasks:
            for name in filter(None, (self.labels[task], self.markers[task].subject, task.step and task.step.name)):
                self._named[_spelling(name)].append(task)

    def resolve(self, name: Name, asker: Node) -> list[Node | str]:
        """The tasks that it means, or those of its words that mean none."""
        ends = [self.find(word, asker) or word for word in name if word]
        first, last = ends[0], ends[-1]
        if isinstance(first, str) or isinstance(last, str) or first is last:
            return ends
        between = self.tasks[self._places[first] + 1 : self._places[last]]
        levels = (self.parents.get(first), self.parents.get(last))
        around = set(self.ancestry(last))
        return [first, *(task for task in between if self.parents.get(task) in levels and task not in around), last]

    def find(self, word: str, asker: Node) -> Node | None:
        """An entry of the asker's own ordered list; or else the nearest above with that label, or the first below."""
        neighbour = self._in_list.get((self.parents.get(asker), asker.stretch, word))
        if neighbour and neighbour is not asker:
            return neighbour
        found = self._named.get(_spelling(word)) or self._named.get(_spelling(f"T{word}"), [])
        return next((task for task in reversed(found) if task.line <= asker.line), found[0] if found else None)

    def ancestry(self, task: Node | None) -> Iterator[Node]:
        """The task, its parent, and so on."""
        while task:
            yield task
            task = self.parents.get(task)

    def _nest(self, holder: Node, latest: dict[str, Node]) -> None:
        children, holder.children = holder.children, []
        for child in children:
            label = self.written.get(child, "")
            above = "" if child.step else label.rpartition(".")[0]  # `Step 1.5` comes after `Step 1`
            latest.get(above, holder).children.append(child)
            if label or (child.is_task and child.number is not None and not holder.is_task):
                latest[label or str(child.number)] = child
            self._nest(child, latest)

    def _label_members(self, holder: Node) -> None:
        """Where nothing is numbered, a checkbox goes by its place."""
        members, above = list(holder.members()), self.labels.get(holder)
        by_place = not any(member.is_step for member in members)
        previous: Node | None = None
        shown = 0
        for place, member in enumerate(members, 1):
            own = str(place) if by_place else ""
            if member.number is not None:
                repeats = previous and (previous.number, previous.stretch) == (member.number, member.stretch)
                previous, shown = member, shown + 1 if repeats else member.number  # `1.` on every line counts up
                own = str(shown)
                self._in_list.setdefault((self.parents.get(member), member.stretch, own), member)
            derived = own if above is None else f"{above}.{own}" if above and own else ""
            self.labels[member] = self.written.get(member, derived)


def _written_labels(tasks: list[Node]) -> dict[Node, str]:
    """`1.5 GB` and `T5 model` are not labels, for want of others of their series."""
    labels = {task: label for task in tasks if (label := label_in(task))}
    series = Counter(map(_series, labels.values()))
    known = {*labels.values(), *(str(task.number) for task in tasks)}
    return {
        task: label
        for task, label in labels.items()
        if task.step
        or series[_series(label)] > 1
        or _series(label) in known
        or re.fullmatch(r"\d+|[\d.]+\.1|T-?0\d+", label)
    }


def _series(label: str) -> str:
    return "T" if label.startswith("T") else label.rpartition(".")[0]


def _spelling(name: str) -> str:
    """`T012`, `T-12` and `t12` are one."""
    return re.sub(r"^t-?0*(?=\d)", "t", name.casefold())
