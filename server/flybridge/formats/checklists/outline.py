"""A plan as a tree of its tasks, with the phases and numbered entries that group them.

Nesting follows the indentation. CommonMark would not nest two spaces under `1.`, nor eight under `-`, and people do.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from flybridge.formats.checklists.blocks import DEEPEST, Block, too_deep
from flybridge.formats.checklists.entries import BOX, ENTRY, TICKS, has_checkbox, indent_of, unindented, width
from flybridge.formats.checklists.sections import Section, Sections
from flybridge.formats.checklists.steps import Step, Work
from flybridge.formats.checklists.titles import is_optional, parse_numbered

_STRAY_BOX = re.compile(r"^[\s>]*[-*+]?\[[ xX]\] |(?<!`)[-*+] \[[ xX]\] ")
# A step's text is long, and "(depends on the flag)" in it is seldom about another step.
_ABOUT_ORDER = re.compile(r"^\W*(?:depend|blocked by|after\W*:)|\b(?:step|task|phase)s? #?[0-9]", re.IGNORECASE)


@dataclass(eq=False)
class Node:
    """A task, or a group if `mark` is None. A group does not become a task, but has a place in the order."""

    line: int
    mark: str | None = None
    optional: bool = False
    number: int | None = None  # the number of a list entry or of a phase
    step: Step | None = None  # set for a task that has no checkbox
    is_step: bool = False  # whether it must come after the steps above it
    heading: str = ""  # the nearest heading above it
    stretch: int = 0  # an id shared by the entries of one list, or by the phases under one heading
    text: list[str] = field(default_factory=list)  # its first paragraph, from after the checkbox
    details: list[str] = field(default_factory=list)  # its other lines, without the indent that they share
    prose: list[str] = field(default_factory=list)  # the lines of `details` that are neither code nor comments
    children: list["Node"] = field(default_factory=list, repr=False)

    @property
    def is_task(self) -> bool:
        return self.mark is not None

    @property
    def is_ticked(self) -> bool:
        return (self.mark or "").startswith(TICKS)

    def members(self) -> Iterator["Node"]:
        """Yield the tasks directly under this node, including those inside groups, but not their subtasks."""
        for child in self.children:
            if child.is_task:
                yield child
            else:
                yield from child.members()

    def tasks(self) -> Iterator["Node"]:
        """Yield all tasks under this node, at any depth."""
        for member in self.members():
            yield member
            yield from member.tasks()


class _Entry(NamedTuple):
    indent: int
    holder: Node  # the parent for checkboxes under the entry
    task: Node | None  # the task that text under the entry belongs to


class Outline:
    def __init__(self, sections: Sections, work: Work) -> None:
        self.root = Node(0)
        self.other_lines: list[int] = []  # the lines that belong to no task
        self.code: list[Block] = []
        self.warnings: list[str] = []
        self._sections, self._work = sections, work
        self._stretch = 0
        self._groups = {sections.root: self.root}  # the node that holds each section's tasks
        self._entries: list[_Entry] = []
        self._text_columns: dict[Node, int] = {}
        taken_until = 0
        for block in sections.blocks:
            if step := work.steps.get(block.line):
                self._add_step(step)
                taken_until = step.end
            elif block.numbers.stop > taken_until:
                self._add(block)
        _drop_empty_groups(self.root)

    def _add_step(self, step: Step) -> None:
        lines, section = self._sections.lines, self._sections.at[step.line]
        around = section
        if section.line == step.line and section.parent:  # the step is the section's heading
            around = section.parent
        mark = "x" if step.is_done else ""
        node = Node(step.line, mark, is_optional(step.text[0]), step=step, is_step=True)
        node.heading, node.stretch, node.text = around.title, -around.line, step.text
        node.number = step.number
        node.details = [unindented(lines[number], step.indent) for number in step.details]
        prose = (lines[number] for number in step.details if number in self._sections.prose)
        node.prose = list(filter(_ABOUT_ORDER.search, prose))
        self._entries.clear()
        self._group_of(around).children.append(node)

    def _group_of(self, section: Section) -> Node:
        """Return the group of the nearest numbered section at or above this one, creating the group on first use."""
        if section not in self._groups:
            assert section.parent
            group = self._group_of(section.parent)
            number = parse_numbered(section.title)
            if number and (number.is_named or not number.word or section.parent.own_role == "steps"):
                digits = re.match(r"[0-9]+", number.label)
                holder, group = group, Node(section.line, is_step=True, stretch=-section.parent.line)
                if digits:
                    group.number = int(digits[0])
                holder.children.append(group)
            self._groups[section] = group
        return self._groups[section]

    def _add(self, block: Block) -> None:
        if block.kind == "prose":
            self._add_prose(block)
            return
        if block.kind != "comment":  # a commented-out subtask is often not indented, and must not end the list
            self._leave_entries(block.lines[0])
        if block.kind == "code":
            self.code.append(block)
        if block.unclosed and (hidden := sum(map(has_checkbox, block.lines))):
            self.warnings.append(
                f"The {block.kind} that begins on line {block.line} is never closed, "
                f"so the checkboxes in it ({hidden}) made no tasks."
            )
        for number in block.numbers:
            self._keep_as_text(number, is_prose=False)

    def _add_prose(self, block: Block) -> None:
        task = None
        for number, line in enumerate(block.lines, block.line):
            entry = ENTRY.match(line)
            if not entry and _STRAY_BOX.search(line):
                self.warnings.append(f"The checkbox on line {number} made no task: a task's line begins `- [ ] `.")
            if entry and (number == block.line or has_checkbox(line)):
                task = self._open_entry(entry, number)
            elif task and not entry:
                task.text.append(line.lstrip(" \t>"))
            else:
                task = None
                if number == block.line and line.strip(" \t>"):
                    self._leave_entries(line)
                self._keep_as_text(number, is_prose=True)

    def _open_entry(self, entry: re.Match[str], line: int) -> Node | None:
        """Add a list entry to the tree. Return its node if the entry is a task, or else None."""
        indent = width(entry["indent"])
        while self._entries and indent < self._entries[-1].indent + 2:
            self._entries.pop()
        section = self._sections.at[line]
        if self._entries:
            holder, task = self._entries[-1].holder, self._entries[-1].task
        else:
            holder, task = self._group_of(section), None
        node = Node(line, heading=section.title, stretch=self._stretch)
        if len(self._entries) >= DEEPEST:
            raise too_deep(line)
        if entry["number"]:
            node.number, node.is_step = int(entry["number"]), True
        box = None
        if line not in self._work.no_tasks:
            box = BOX.match(entry["rest"])
        if box:
            node.mark, node.optional, node.text = box["mark"], bool(box["star"]), [entry["rest"][box.end() :]]
            self._text_columns[node] = width(entry.string[: entry.start("rest")])
            task = node
        else:
            self._keep_as_text(line, is_prose=True)
        if box or node.is_step:
            holder.children.append(node)
            holder = node
        elif not task:
            self._stretch += 1
        self._entries.append(_Entry(indent, holder, task))
        return node if box else None

    def _leave_entries(self, line: str) -> None:
        indent = indent_of(line)
        while self._entries and indent <= self._entries[-1].indent:
            self._entries.pop()
        if not self._entries:
            self._stretch += 1

    def _keep_as_text(self, number: int, *, is_prose: bool) -> None:
        line = self._sections.lines[number]
        if self._entries and (task := self._entries[-1].task):
            task.details.append(unindented(line, self._text_columns[task]))
            if is_prose:
                task.prose.append(line)
        else:
            self.other_lines.append(number)


def _drop_empty_groups(node: Node) -> None:
    for child in node.children:
        _drop_empty_groups(child)
    node.children = [child for child in node.children if child.is_task or child.children]
