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
from flybridge.formats.checklists.titles import is_optional, numbered

_STRAY_BOX = re.compile(r"^[\s>]*[-*+]?\[[ xX]\] |(?<!`)[-*+] \[[ xX]\] ")
# A step's text is long, and "(depends on the flag)" in it is seldom about another step.
_ABOUT_ORDER = re.compile(r"^\W*(?:depend|blocked by|after\W*:)|\b(?:step|task|phase)s? #?[0-9]", re.IGNORECASE)


@dataclass(eq=False)
class Node:
    """A task; or, without a `mark`, a group, which makes no task but has a place in the order."""

    line: int
    mark: str | None = None
    optional: bool = False
    number: int | None = None  # of an ordered list's entry, or of a phase
    step: Step | None = None  # if it has no checkbox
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
        return (self.mark or "").startswith(TICKS)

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
    def __init__(self, sections: Sections, work: Work) -> None:
        self.root = Node(0)
        self.other_lines: list[int] = []  # all that belong to no task
        self.code: list[Block] = []
        self.warnings: list[str] = []
        self._sections, self._work = sections, work
        self._stretch = 0
        self._groups = {sections.root: self.root}  # which takes each section's tasks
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
        around = section.parent if section.line == step.line and section.parent else section
        node = Node(step.line, "x" if step.is_done else "", is_optional(step.text[0]), step=step, is_step=True)
        node.heading, node.stretch, node.text = around.title, -around.line, step.text
        node.number = step.number
        node.details = [unindented(lines[number], step.indent) for number in step.details]
        prose = (lines[number] for number in step.details if number in self._sections.prose)
        node.prose = list(filter(_ABOUT_ORDER.search, prose))
        self._entries.clear()
        self._group_of(around).children.append(node)

    def _group_of(self, section: Section) -> Node:
        """Returns the group of the nearest numbered section, which is made when it is first needed."""
        if section not in self._groups:
            assert section.parent
            group = self._group_of(section.parent)
            number = numbered(section.title)
            if number and (number.is_named or not number.word or section.parent.own_role == "steps"):
                digits = re.match(r"[0-9]+", number.label)
                holder, group = group, Node(section.line, is_step=True, stretch=-section.parent.line)
                group.number = int(digits[0]) if digits else None
                holder.children.append(group)
            self._groups[section] = group
        return self._groups[section]

    def _add(self, block: Block) -> None:
        if block.kind == "prose":
            self._add_prose(block)
            return
        if block.kind != "comment":  # one that hides a subtask is often not indented
            self._leave_entries(block.lines[0])
        if block.kind == "code":
            self.code.append(block)
        if block.unclosed and (hidden := sum(map(has_checkbox, block.lines))):
            self.warnings.append(
                f"The {block.kind} that begins on line {block.line} is never closed, "
                f"so the checkboxes in it ({hidden}) made no tasks."
            )
        for number in block.numbers:
            self._keep(number, is_prose=False)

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
                self._keep(number, is_prose=True)

    def _open_entry(self, entry: re.Match[str], line: int) -> Node | None:
        """Returns the task, if the entry is one."""
        indent = width(entry["indent"])
        while self._entries and indent < self._entries[-1].indent + 2:
            self._entries.pop()
        section = self._sections.at[line]
        holder = self._entries[-1].holder if self._entries else self._group_of(section)
        task = self._entries[-1].task if self._entries else None
        node = Node(line, heading=section.title, stretch=self._stretch)
        if len(self._entries) >= DEEPEST:
            raise too_deep(line)
        if entry["number"]:
            node.number, node.is_step = int(entry["number"]), True
        box = None if line in self._work.no_tasks else BOX.match(entry["rest"])
        if box:
            node.mark, node.optional, node.text = box["mark"], bool(box["star"]), [entry["rest"][box.end() :]]
            self._text_columns[node] = width(entry.string[: entry.start("rest")])
            task = node
        else:
            self._keep(line, is_prose=True)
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

    def _keep(self, number: int, *, is_prose: bool) -> None:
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
