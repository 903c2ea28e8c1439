"""A plan as a tree of its checkboxes, with the phases and numbered entries that group them.

Nesting follows the indentation. CommonMark would not nest two spaces under `1.`, nor eight under `-`, and people do.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from flybridge.formats.checklists.blocks import DEEPEST, Block, too_deep

_ENTRY = re.compile(r"(?P<indent>[\s>]*(?:[-*+]\s+)*?)(?:[-*+•]|(?P<number>[0-9]{1,9})[.)])\s+(?![-*+]\s)(?P<rest>.*)")
_BOX = re.compile(r"\[(?!\]\S)\s{0,3}(?P<mark>[xX]|[^\w\s\[\]]\ufe0f?|)\s{0,3}\](?!\()(?P<star> ?\\?\*(?=\s))?\s*")
_STRAY_BOX = re.compile(r"^[\s>]*[-*+]?\[[ xX]\] |(?<!`)[-*+] \[[ xX]\] ")
_PHASE = re.compile(
    r"\W*(?:(?:phase|step|stage|milestone|wave|sprint|fase|faza|étape|etapa|schritt|этап|фаза|阶段|階段|フェーズ|단계|第)"
    r"\s*(?P<named>[0-9]{1,9})|(?P<bare>[0-9]{1,9})(?:[.)]\s|\.[0-9])|(?:final\s+phase|phase\s+(?:[a-z]|[ivx]+))\b)",
    re.IGNORECASE,
)


@dataclass(eq=False)
class Node:
    """A checkbox; or, without a `mark`, a group, which makes no task but has a place in the order."""

    line: int
    mark: str | None = None
    optional: bool = False
    number: int | None = None  # of an ordered list's entry, or of a phase
    is_step: bool = False  # it comes after the steps above it
    heading: str = ""  # the nearest above it
    stretch: int = 0  # the same for the entries of one list, and for the phases under one heading
    text: list[str] = field(default_factory=list)  # the rest of its line, and of that paragraph
    details: list[str] = field(default_factory=list)  # its other lines, without the indent that they share
    prose: list[str] = field(default_factory=list)  # those of the details that are neither code nor comments
    children: list["Node"] = field(default_factory=list, repr=False)

    @property
    def is_task(self) -> bool:
        return self.mark is not None

    @property
    def is_ticked(self) -> bool:
        return bool(self.mark) and str(self.mark)[0] in "xX✓✔✅"

    def members(self) -> Iterator["Node"]:
        """The tasks directly under it, through any groups."""
        for child in self.children:
            yield from [child] if child.is_task else child.members()

    def tasks(self) -> Iterator["Node"]:
        """At any depth."""
        for member in self.members():
            yield member
            yield from member.tasks()


class _Entry(NamedTuple):
    indent: int
    holder: Node  # takes the checkboxes under the entry
    task: Node | None  # takes the text under it


class Outline:
    def __init__(self, blocks: Iterable[Block]) -> None:
        self.root = Node(0)
        self.title = ""
        self.other_lines: list[str] = []  # all that belongs to no checkbox
        self.code: list[Block] = []
        self.warnings: list[str] = []
        self._stretch = 0
        self._sections = [(0, self.root, 0)]  # each open heading's level, group and line
        self._heading = ""
        self._entries: list[_Entry] = []
        self._text_columns: dict[Node, int] = {}
        for block in blocks:
            self._add(block)
        _drop_empty_groups(self.root)

    def _add(self, block: Block) -> None:
        if block.kind == "prose":
            self._add_prose(block)
            return
        if block.kind != "comment":  # one that hides a subtask is often not indented
            self._leave_entries(block.lines[0])
        if block.kind == "heading" and not self._entries:
            self._open_section(block)
        elif block.kind == "code":
            self.code.append(block)
        if block.unclosed and (hidden := sum(map(_has_checkbox, block.lines))):
            self.warnings.append(
                f"The {block.kind} that begins on line {block.line} is never closed, "
                f"so the checkboxes in it ({hidden}) made no tasks."
            )
        for line in block.lines:
            self._keep(line, is_prose=False)

    def _add_prose(self, block: Block) -> None:
        task = None
        for number, line in enumerate(block.lines, block.line):
            entry = _ENTRY.match(line)
            if not entry and _STRAY_BOX.search(line):
                self.warnings.append(f"The checkbox on line {number} made no task: a task's line begins `- [ ] `.")
            if entry and (number == block.line or _has_checkbox(line)):
                task = self._open_entry(entry, number)
            elif task and not entry:
                task.text.append(line.lstrip(" \t>"))
            else:
                task = None
                if number == block.line and line.strip(" \t>"):
                    self._leave_entries(line)
                self._keep(line, is_prose=True)

    def _open_section(self, heading: Block) -> None:
        self.title = self.title or (heading.text if heading.level == 1 else "")
        self._heading = heading.text
        while self._sections[-1][0] >= heading.level:
            self._sections.pop()
        _, holder, above = self._sections[-1]
        if phase := _PHASE.match(heading.text):
            digits = phase["named"] or phase["bare"]
            group = Node(heading.line, number=int(digits) if digits else None, is_step=True, stretch=-above)
            holder.children.append(group)
            holder = group
        self._sections.append((heading.level, holder, heading.line))

    def _open_entry(self, entry: re.Match[str], line: int) -> Node | None:
        """Returns the task, if the entry is one."""
        indent = _width(entry["indent"])
        while self._entries and indent < self._entries[-1].indent + 2:
            self._entries.pop()
        holder = self._entries[-1].holder if self._entries else self._sections[-1][1]
        task = self._entries[-1].task if self._entries else None
        node = Node(line, heading=self._heading, stretch=self._stretch)
        if len(self._entries) >= DEEPEST:
            raise too_deep(line)
        if entry["number"]:
            node.number, node.is_step = int(entry["number"]), True
        if box := _BOX.match(entry["rest"]):
            node.mark, node.optional, node.text = box["mark"], bool(box["star"]), [entry["rest"][box.end() :]]
            self._text_columns[node] = _width(entry.string[: entry.start("rest")])
            task = node
        else:
            self._keep(entry.string, is_prose=True)
        if box or node.is_step:
            holder.children.append(node)
            holder = node
        elif not task:
            self._stretch += 1
        self._entries.append(_Entry(indent, holder, task))
        return node if box else None

    def _leave_entries(self, line: str) -> None:
        indent = _width(_margin(line))
        while self._entries and indent <= self._entries[-1].indent:
            self._entries.pop()
        if not self._entries:
            self._stretch += 1

    def _keep(self, line: str, *, is_prose: bool) -> None:
        if self._entries and (task := self._entries[-1].task):
            task.details.append(_unindented(line, self._text_columns[task]))
            if is_prose:
                task.prose.append(line)
        else:
            self.other_lines.append(line)


def _has_checkbox(line: str) -> bool:
    return bool((entry := _ENTRY.match(line)) and _BOX.match(entry["rest"]))


def _margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t>\xa0"))]


def _width(text: str) -> int:
    return len(text.expandtabs(4))


def _unindented(line: str, columns: int) -> str:
    """Tabs beyond the columns stay, since code may need them."""
    margin, cut = _margin(line), 0
    while cut < len(margin) and _width(margin[:cut]) < columns:
        cut += 1
    return line[cut:]


def _drop_empty_groups(node: Node) -> None:
    for child in node.children:
        _drop_empty_groups(child)
    node.children = [child for child in node.children if child.is_task or child.children]
