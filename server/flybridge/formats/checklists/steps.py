"""Decides which of a plan's checkboxes are work, and which headings and list entries are tasks without a checkbox."""

import re
from bisect import bisect_left
from typing import NamedTuple

from flybridge.formats.checklists.entries import ENTRY, is_ticked, width
from flybridge.formats.checklists.sections import NO_WORK, PUT_ASIDE, Entry, Listing, Section, Sections
from flybridge.formats.checklists.series import Rank, Series, best_series, numbered_series
from flybridge.formats.checklists.titles import (
    Role,
    aside_role,
    aside_role_in_brackets,
    is_chapter_title,
    is_done,
    parse_numbered,
    role_of,
)

APART = "It stands apart from the plan's numbered tasks, so nothing says when it is due."
_REASONS: dict[Role, str] = {
    "excluded": "The plan puts it outside its scope.",
    "later": "The plan leaves it for later.",
    "in case": "The plan has it only in case something goes wrong.",
    "criteria": "It is a criterion for the plan's result, and not one of its steps.",
}
_ONLY_TEXT: Role = "legend"
_LABELLED = re.compile(r"\W*(?:T-?[0-9]|[0-9]+\\?\.)")
_STEP_OF_A_TASK = re.compile(r"\W*step [0-9]", re.IGNORECASE)
_STATUS_WORD = re.compile(
    r"\W*(?:not (?:yet )?(?:started|begun|done)|to ?do|pending|open|in progress|done|completed?|finished|blocked"
    r"|skipped|未着手|進行中|完了|未开始|进行中|已完成)\W*",
    re.IGNORECASE,
)
_PLAN_IN_FRONT = re.compile(r"^(?:implementation )?plan: +", re.IGNORECASE)
_OWN_REPORT = re.compile(r"\*\*[0-9,]+ tasks?\*\*")


class Step(NamedTuple):
    """A heading or list entry that becomes a task although it has no checkbox."""

    line: int
    end: int
    text: list[str]  # its title, or its first paragraph
    details: range
    is_done: bool
    label: str = ""  # a heading's label
    name: str = ""  # how other steps refer to it, such as `phase 2`
    number: int | None = None  # a list entry's number
    indent: int = 0  # the indent of its details


class Work:
    def __init__(self, plan: Sections) -> None:
        self._plan = plan
        self.steps: dict[int, Step] = {}  # by line number
        self.held: dict[int, str] = {}  # the reason to hold a task, by line number
        self.no_tasks: set[int] = set()  # the lines of the checkboxes that stay plain text
        self._progress = _progress_boxes(plan)
        self._ticked = {section for line, section in self._progress.items() if is_ticked(plan.lines[line])}
        self._roles = _roles_of_boxes(plan) | dict.fromkeys(self._progress, _ONLY_TEXT)
        self._boxes = [line for line, role in self._roles.items() if role not in NO_WORK]
        lists = (one for section in plan.root.walk() for one in section.lists if one.is_numbered)
        self._in_numbered_lists = {line for one in lists for line in range(one.entries[0].line, one.entries[-1].end)}
        if any(map(self._is_in_the_steps, self._boxes)):
            self._add_steps_among_boxes(plan.root)
        elif not any(map(_OWN_REPORT.match, plan.lines)):
            self._add_steps_without_boxes()
        self._hold_or_ignore_boxes()

    # A plan whose steps are checkboxes

    def _is_in_the_steps(self, box: int) -> bool:
        return self._roles[box] in ("steps", "order") or self._is_numbered(box)

    def _is_numbered(self, box: int) -> bool:
        """True if the checkbox has a number or a label, or lies in a step that has one."""
        if box in self._in_numbered_lists or _LABELLED.match(self._plan.boxes[box]):
            return True
        return any(around.is_step for around in self._plan.at[box].ancestry())

    def _boxes_in(self, part: Section | Entry) -> list[int]:
        return self._boxes[bisect_left(self._boxes, part.line) : bisect_left(self._boxes, part.end)]

    def _add_steps_among_boxes(self, holder: Section) -> None:
        """Add the steps that have no checkbox, though others of their series do."""
        for listing in holder.lists:
            if listing.is_numbered and any(map(self._boxes_in, listing.entries)):
                for entry in listing.entries:
                    if not (self._boxes_in(entry) or entry.line in self._plan.boxes):
                        self._add_entry(entry)
        for series in numbered_series(holder):
            if any(map(self._boxes_in, series)) and not self._are_chapters(series):
                for section in series:
                    if self._is_one_task(section):
                        self._add_heading(section)
                    elif section.is_step and not self._boxes_in(section) and not self._is_no_step(section):
                        self._add_section(section)
        for child in holder.children:
            if child.line not in self.steps and self._boxes_in(child):
                self._add_steps_among_boxes(child)

    def _are_chapters(self, series: list[Section]) -> bool:
        """True if the headings are chapters, of which only one such as `4. Tasks` has checkboxes."""
        numbers = [section.number for section in series if section.number and self._boxes_in(section)]
        is_one_list = len(numbers) == 1 and not numbers[0].word and role_of(numbers[0].rest) == "steps"
        return is_one_list and series[0].role != "steps"

    def _is_one_task(self, section: Section) -> bool:
        """True for a section such as `Task 1` whose checkboxes `Step 1`, `Step 2` are instructions for one agent."""
        texts = (self._plan.boxes[box] for box in self._boxes_in(section)[:1])
        return bool(section.number and section.number.word == "task") and any(map(_STEP_OF_A_TASK.match, texts))

    def _is_no_step(self, section: Section) -> bool:
        """True if a numbered heading is a chapter, such as `5. Risks`, or has neither a title nor any text."""
        assert section.number
        if section.number.word:
            return not (section.number.rest or any(map(str.strip, self._plan.lines[section.body : section.end])))
        return section.role == "background" or is_chapter_title(section.number.rest)

    # A plan whose steps are headings or a list

    def _add_steps_without_boxes(self) -> None:
        found = best_series(self._plan.root)
        rank = found[0].rank if found else Rank.NONE
        if any(self._roles[box] != "background" for box in self._boxes) and rank < Rank.LIKELY_HEADINGS:
            return
        changes = filter(self._describes_a_change, self._plan.root.walk())
        change = max(changes, key=lambda section: section.end - section.line, default=None)
        if rank > Rank.ANY_LIST or (found and not change and not self._boxes):
            self._add_series(found)
        elif change and not self._boxes:
            subject = _PLAN_IN_FRONT.sub("", (self._plan.title or change).title)
            details = range(change.body, change.end)
            self.steps[change.line] = Step(change.line, change.end, [subject], details, is_done=False)

    def _describes_a_change(self, section: Section) -> bool:
        """True if the section says what to do. In a plan too small to have steps, such a section is the only task."""
        has_text = any(map(str.strip, self._plan.lines[section.body : section.end]))
        if section.own_role == "files":
            return bool(numbered_series(section))
        return section.role == section.own_role and section.role in ("steps", "approach") and has_text

    def _add_series(self, found: list[Series]) -> None:
        for series in found:
            for member in series.members:
                if isinstance(member, Entry):
                    self._add_entry(member)
                else:
                    self._add_section(member)

    def _add_section(self, section: Section) -> None:
        """Add a section as one task, or add its steps if it is a phase that has steps."""
        inner = best_series(section)
        number = section.number
        if inner and number and number.is_phase:
            first = inner[0].members[0]
            is_a_sequel = isinstance(first, Section) and first.number and first.number.word == number.word  # `Phase 2b`
            is_one_list = inner[0].rank == Rank.LIKELY_LIST and len(inner) == 1 and len(inner[0].members) > 1
            has_steps = is_one_list or (inner[0].rank >= Rank.LIKELY_HEADINGS and not is_a_sequel)
        else:
            labels = [child.number.label for child in section.children if child.number]
            has_steps = bool(inner and number and len(labels) > 1 and labels[0].startswith(f"{number.label}."))
        if has_steps:
            self._add_series(inner)
        else:
            self._add_heading(section)

    def _add_heading(self, section: Section) -> None:
        word, label, rest = section.number or ("", "", section.title)
        ticks = [is_ticked(self._plan.lines[box]) for box in self._boxes_in(section)]
        done = self._is_under_a_tick(section) or (bool(ticks) and all(ticks))
        details = range(section.body, section.end)
        self.steps[section.line] = Step(
            section.line, section.end, [rest or section.title], details, done, label, f"{word} {label}".strip()
        )
        if section.role in _REASONS:
            self.held[section.line] = _REASONS[section.role]

    def _add_entry(self, entry: Entry) -> None:
        lines, section = self._plan.lines, self._plan.at[entry.line]
        body = entry.line + 1
        while body < entry.end and body in self._plan.prose and lines[body].strip() and not ENTRY.match(lines[body]):
            body += 1
        text = [entry.text.lstrip("# "), *(line.lstrip(" \t>") for line in lines[entry.line + 1 : body])]
        indent = width(lines[entry.line].removesuffix(entry.text))
        done = is_done(entry.text) or self._is_under_a_tick(section)
        self.steps[entry.line] = Step(
            entry.line, entry.end, text, range(body, entry.end), done, number=entry.number, indent=indent
        )
        if reason := _REASONS.get(aside_role(entry.text) or section.role):
            self.held[entry.line] = reason

    def _is_under_a_tick(self, section: Section) -> bool:
        steps = (around for around in section.ancestry() if around.number or around is section)
        return any(step in self._ticked or is_done(step.title) for step in steps)

    # The checkboxes that are not work

    def _hold_or_ignore_boxes(self) -> None:
        inside_steps = {line for step in self.steps.values() for line in range(step.line, step.end)}
        roles = {line: role for line, role in self._roles.items() if line not in inside_steps}
        phases = {around for box in self._boxes for around in self._plan.at[box].ancestry() if around.is_step}
        has_order = bool(self.steps) or len(phases) > 1 or any(one.number and one.number.is_named for one in phases)
        has_steps = has_order or any(map(self._is_in_the_steps, self._boxes))
        for line, role in roles.items():
            is_in_a_phase = any(around.is_step for around in self._plan.at[line].ancestry())
            if role == "legend" or (role == "criteria" and is_in_a_phase):
                self.no_tasks.add(line)
            # Other roles are held only if the plan has work besides. Otherwise these checkboxes are the whole plan.
            elif role == "excluded" or (role in _REASONS and (has_steps or self._boxes)):
                self.held[line] = _REASONS[role]
            elif remarked := aside_role_in_brackets(self._plan.boxes[line]):
                self.held[line] = _REASONS[remarked]
            elif (has_order or (has_steps and role == "background")) and not self._is_in_the_steps(line):
                self.held[line] = APART


def _roles_of_boxes(plan: Sections) -> dict[int, Role]:
    """Return the role of each checkbox, by line. It comes from the section, the list's caption or the parent bullet."""
    roles = {line: plan.at[line].role for line in plan.boxes}
    for section in plan.root.walk():
        for listing in section.lists:
            role = section.role_of(listing)
            if _is_a_legend(listing, plan):
                role = "legend"
            for entry in listing.entries:
                boxes = [line for line in range(entry.line, entry.end) if line in roles]
                is_a_group = bool(boxes) and entry.line not in roles and entry.number is None and role not in PUT_ASIDE
                own = role_of(entry.text) if is_a_group else ""
                if entry.line in roles and role == "criteria" and _LABELLED.match(plan.boxes[entry.line]):
                    own = "steps"
                roles |= dict.fromkeys(boxes, own or role)
    return roles


def _progress_boxes(plan: Sections) -> dict[int, Section]:
    """Return the checkboxes such as `[x] Phase 1` that only track the progress of a step described in its own section.

    The result maps each checkbox's line to that section. A single such checkbox does not count.
    """
    steps = {one.number[:2]: one for one in plan.root.walk() if one.number and one.number.is_named}
    found = {}
    for line, text in plan.boxes.items():
        number = parse_numbered(text)
        if not number:
            continue
        step = steps.get(number[:2])
        if step and not any(around.number for around in plan.at[line].ancestry()):
            found[line] = step
    return found if len(found) > 1 else {}


def _is_a_legend(listing: Listing, plan: Sections) -> bool:
    """True if the list only explains the marks, such as `[ ] Open` and `[x] Done`, whatever its heading."""
    texts = (plan.boxes.get(entry.line, "") for entry in listing.entries)
    return len(listing.entries) > 1 and all(map(_STATUS_WORD.fullmatch, texts))
