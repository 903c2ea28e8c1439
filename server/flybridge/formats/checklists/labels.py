"""Gives each task its label (such as `2.1` or `T012`), nests tasks by label, and finds the task that a name means."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from flybridge.formats.checklists.markers import Name, label_in, markers_of
from flybridge.formats.checklists.outline import Node


class Numbering:
    """The labels and parents of a plan's tasks.

    Building it changes the tree: an unindented `2.1`, as Kiro writes it, moves under `2`, and each labelled checkbox
    is marked as a step.
    """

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
        """Return the tasks that a name or a range means. A word that matches no task is returned as a string."""
        ends = [self.find(word, asker) or word for word in name if word]
        first, last = ends[0], ends[-1]
        if isinstance(first, str) or isinstance(last, str) or first is last:
            return ends
        between = self.tasks[self._places[first] + 1 : self._places[last]]
        levels = (self.parents.get(first), self.parents.get(last))
        around = set(self.ancestry(last))
        return [first, *(task for task in between if self.parents.get(task) in levels and task not in around), last]

    def find(self, word: str, asker: Node) -> Node | None:
        """Return the task that `word` means in the text of the task `asker`, or None.

        An entry of the asker's own numbered list comes first, then the nearest task above with that label or subject,
        then the first such task below.
        """
        neighbour = self._in_list.get((self.parents.get(asker), asker.stretch, word))
        if neighbour and neighbour is not asker:
            return neighbour
        found = self._named.get(_spelling(word)) or self._named.get(_spelling(f"T{word}"), [])
        if not found:
            return None
        return next((task for task in reversed(found) if task.line <= asker.line), found[0])

    def ancestry(self, task: Node | None) -> Iterator[Node]:
        """Yield the task, its parent, and so on up to the top."""
        while task:
            yield task
            task = self.parents.get(task)

    def _nest(self, holder: Node, latest: dict[str, Node]) -> None:
        children, holder.children = holder.children, []
        for child in children:
            label = self.written.get(child, "")
            above = label.rpartition(".")[0]
            if child.step:  # `Step 1.5` comes after `Step 1`, not under it
                above = ""
            latest.get(above, holder).children.append(child)
            if label or (child.is_task and child.number is not None and not holder.is_task):
                latest[label or str(child.number)] = child
            self._nest(child, latest)

    def _label_members(self, holder: Node) -> None:
        """Label the tasks directly under `holder`. If none of them is numbered, label each by its position."""
        members, above = list(holder.members()), self.labels.get(holder)
        by_place = not any(member.is_step for member in members)
        previous: Node | None = None
        shown = 0
        for place, member in enumerate(members, 1):
            own = str(place) if by_place else ""
            if member.number is not None:
                repeats = previous and (previous.number, previous.stretch) == (member.number, member.stretch)
                if repeats:  # a list with `1.` on every line counts up
                    shown += 1
                else:
                    shown = member.number
                previous, own = member, str(shown)
                self._in_list.setdefault((self.parents.get(member), member.stretch, own), member)
            self.labels[member] = self.written.get(member, _derived_label(above, own))


def _derived_label(parent_label: str | None, own: str) -> str:
    """Return a label such as `2.1` from the parent's label and the task's own number. Empty if either is empty."""
    if parent_label is None:  # a top-level task
        return own
    if parent_label and own:
        return f"{parent_label}.{own}"
    return ""


def _written_labels(tasks: list[Node]) -> dict[Node, str]:
    """Return the labels that are written in the plan, by task.

    The numbers in `1.5 GB` and `T5 model` do not count, because no other label belongs to their series.
    """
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
    if label.startswith("T"):
        return "T"
    return label.rpartition(".")[0]


def _spelling(name: str) -> str:
    """Normalize a name, so that `T012`, `T-12` and `t12` compare equal."""
    return re.sub(r"^t-?0*(?=\d)", "t", name.casefold())
