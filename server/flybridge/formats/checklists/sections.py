"""A plan as a tree of sections, each with its lists and its role, such as steps, background or criteria."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from flybridge.formats.checklists.blocks import Block
from flybridge.formats.checklists.entries import ENTRY, box_text, indent_of, width
from flybridge.formats.checklists.titles import Numbered, Role, aside_role, is_chapter_title, parse_numbered, role_of

PARAGRAPH_LEVEL = 7  # the heading level given to a line such as `**Step 1: Build**`, below all real headings
PUT_ASIDE: tuple[Role, ...] = ("legend", "excluded", "later", "in case")
NO_WORK: tuple[Role, ...] = (*PUT_ASIDE, "criteria")
_CAPTION = re.compile(r"\s*(?:\*\*[^*]+\*\*:?(?: \([^()]*\))?|[^|]{1,80}[:：])\s*")
_STEP_LINE = re.compile(r"(?:\*\*|[^\W\d_]).*")


@dataclass(eq=False)
class Entry:
    """A list entry with everything indented under it. `end` is exclusive, as everywhere in this package."""

    line: int
    end: int
    indent: int
    number: int | None
    text: str


@dataclass(eq=False)
class Listing:
    caption: str  # a line such as `Steps:` just above it
    entries: list[Entry]

    @property
    def is_numbered(self) -> bool:
        return self.entries[0].number is not None


@dataclass(eq=False)
class Section:
    title: str
    level: int
    line: int
    body: int  # the line after its heading
    end: int = 0
    parent: "Section | None" = field(default=None, repr=False)
    children: list["Section"] = field(default_factory=list, repr=False)
    lists: list[Listing] = field(default_factory=list)  # the lists above its first subsection
    number: Numbered | None = None  # None if unnumbered, and also for a chapter such as `1. Context`
    own_role: Role = ""
    role: Role = ""  # its own role, or else the role of the enclosing section

    @property
    def is_step(self) -> bool:
        return self.number is not None and self.role not in NO_WORK

    def walk(self) -> Iterator["Section"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def ancestry(self) -> Iterator["Section"]:
        """Yield the section, its parent, and so on up to the root."""
        section: Section | None = self
        while section:
            yield section
            section = section.parent

    def role_of(self, listing: Listing) -> Role:
        if self.role in PUT_ASIDE:
            return self.role
        return role_of(listing.caption) or self.role


class Sections:
    def __init__(self, blocks: Iterable[Block]) -> None:
        self.blocks = [part for block in blocks for part in _with_step_lines(block)]
        self.lines = ["", *(line for block in self.blocks for line in block.lines)]  # counted from 1
        self.prose = {number for block in self.blocks if block.kind == "prose" for number in block.numbers}
        self.boxes = {line: text for line in sorted(self.prose) if (text := box_text(self.lines[line])) is not None}
        self.root = Section("", 0, 0, 1, len(self.lines))
        self.at = [self.root]  # the innermost section of each line
        self._entry: Entry | None = None  # the entry that the next indented line belongs to
        self._counted: Listing | None = None  # the section's last numbered list
        self._caption = ""
        self._caption_line = 0
        for block in self.blocks:
            self._add(block)
        tops = [section for section in self.root.children if section.level == 1]
        self.title: Section | None = None
        if tops and _is_the_title(tops[0], len(tops)):
            self.title = tops[0]
        self._assign_roles(self.root)

    def _add(self, block: Block) -> None:
        section = self.at[-1]
        is_inside = self._entry is not None and indent_of(block.lines[0]) > self._entry.indent
        if block.kind == "prose" or (block.kind == "heading" and ENTRY.match(block.lines[0])):
            for number in block.numbers:
                self._add_line(section, number, starts_block=number == block.line)
        elif self._entry and (is_inside or block.kind != "heading"):  # code under a step is often not indented
            self._entry.end = block.numbers.stop
        elif block.kind == "heading":
            section = self._open_section(block)
        self.at += [section] * len(block.lines)

    def _open_section(self, heading: Block) -> Section:
        parent = self.at[-1]
        while parent.parent and parent.level >= heading.level:
            parent.end, parent = heading.line, parent.parent
        section = Section(heading.text, heading.level, heading.line, heading.numbers.stop, self.root.end, parent)
        parent.children.append(section)
        self._entry, self._counted, self._caption = None, None, ""
        return section

    def _add_line(self, section: Section, number: int, *, starts_block: bool) -> None:
        line = self.lines[number]
        if not line.strip(" \t>"):
            return
        found, entry = ENTRY.match(line), self._entry
        if found and (starts_block or number in self.boxes):
            indent = width(found["indent"])
            if entry and (indent >= entry.indent + 2 or self._is_a_detail(entry, found, number)):
                entry.end = number + 1
            else:
                own = int(found["number"]) if found["number"] else None
                self._open_entry(section, Entry(number, number + 1, indent, own, found["rest"]))
        elif entry and (not starts_block or indent_of(line) > entry.indent):
            entry.end = number + 1
        else:
            self._entry = None
            self._caption = line.strip() if _CAPTION.fullmatch(line) else ""
            self._caption_line = number

    def _is_a_detail(self, entry: Entry, found: re.Match[str], number: int) -> bool:
        """True for a bullet right below a numbered entry, which its author did not indent."""
        return entry.number is not None and not found["number"] and entry.end == number and number not in self.boxes

    def _open_entry(self, section: Section, entry: Entry) -> None:
        counted = self._counted
        is_set_apart = role_of(self._caption) in NO_WORK
        if self._entry and (self._entry.number is None) == (entry.number is None):
            section.lists[-1].entries.append(entry)
        elif counted and entry.number and counted.entries[-1].number == entry.number - 1 and not is_set_apart:
            # Text between two steps belongs to the first, except for a caption that introduces the next steps.
            if self._caption:
                counted.entries[-1].end = self._caption_line
            else:
                counted.entries[-1].end = entry.line
            counted.entries.append(entry)
            while section.lists[-1] is not counted:
                section.lists.pop()
        else:
            section.lists.append(Listing(self._caption, [entry]))
            if entry.number is not None:
                self._counted = section.lists[-1]
        self._entry, self._caption = entry, ""

    def _assign_roles(self, holder: Section) -> None:
        numbers = {child: parse_numbered(child.title) for child in holder.children if child is not self.title}
        bare = [number.rest for number in numbers.values() if number and not number.word]
        hold_phases = any(_holds_phases(child) for child, number in numbers.items() if number and not number.word)
        are_chapters = holder.own_role not in ("steps", "files") and (hold_phases or _are_chapters(bare))
        for child in holder.children:
            number = numbers.get(child)
            if number and (number.word or not are_chapters):
                child.number, child.own_role = number, aside_role(number.rest)
            elif child is not self.title:
                title = number.rest if number else child.title
                child.own_role = role_of(title)
            if holder.role in PUT_ASIDE:
                child.role = holder.role
            else:
                child.role = child.own_role or holder.role
            self._assign_roles(child)


def _is_the_title(first: Section, top_headings: int) -> bool:
    """True if the first level-1 heading is the plan's title.

    If there are several level-1 headings, one such as `# Legend` or `# Phase 1` is an ordinary section.
    """
    is_a_section = parse_numbered(first.title) or (role_of(first.title) and len(first.title.split()) <= 2)
    return top_headings == 1 or not is_a_section


def _are_chapters(titles: list[str]) -> bool:
    """True if numbered headings with these titles are chapters, such as `1. Context` and `2. Steps`, and not steps."""
    return bool(titles) and (is_chapter_title(titles[0]) or sum(map(is_chapter_title, titles)) > 1)


def _holds_phases(section: Section) -> bool:
    """True if the section has several phases under it, as `9. Schedule` may have `Phase 1` and `Phase 2`."""
    numbers = (parse_numbered(child.title) for child in section.children if child.level < PARAGRAPH_LEVEL)
    return sum(number.is_phase for number in numbers if number) > 1


def _with_step_lines(block: Block) -> Iterator[Block]:
    """Yield the block, split so that each line such as `**Step 1: Build**` or `Phase 2: Ship` becomes a heading."""
    if block.kind != "prose" or not _is_a_step_line(block.lines[0]):
        yield block
        return
    starts = [place for place, line in enumerate(block.lines) if _is_a_step_line(line)]
    for start, end in zip(starts, [*starts[1:], len(block.lines)], strict=True):
        line = block.lines[start]
        yield Block("heading", block.line + start, [line], line.strip(), PARAGRAPH_LEVEL)
        if rest := block.lines[start + 1 : end]:
            yield Block("prose", block.line + start + 1, rest)


def _is_a_step_line(line: str) -> bool:
    if not (_STEP_LINE.match(line) and (number := parse_numbered(line))):
        return False
    if number.is_named:
        return bool(re.search(rf"{re.escape(number.label)}\**\s*(?:[:：]|\.\s|[-–—]\s|$)", line[:30]))
    return line.startswith("**") and not number.word
