"""Warnings about lines that look like steps of a plan but did not become tasks that can be started."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from flybridge.formats.checklists.outline import Node
from flybridge.formats.checklists.sections import Section, Sections
from flybridge.formats.checklists.steps import Work
from flybridge.formats.checklists.titles import parse_numbered
from flybridge.model.wording import counted, listing, one_line

_MOST_NAMED = 50
_NUMBERED_ROW = re.compile(r"\s*\|\s*\**(?:(?:step|task|phase) )?[0-9]{1,3}\b[.:)]?\**", re.IGNORECASE)
_MORE_WORK = re.compile(r"\W*(?:(?:unit |new )?tests?|docs|documentation|clean-?up|migration)\b", re.IGNORECASE)
Found = tuple[int, str]  # a line's number and text


def held_task_warnings(tasks: Sequence[Node], subjects: Mapping[Node, str]) -> Iterator[str]:
    """Yield one warning for each section that has held tasks, naming those tasks."""
    for heading, together in groupby(tasks, lambda task: task.heading):
        found = [(task.line, subjects[task]) for task in together]
        yield _sentence(f"Held: {counted(len(found), 'task')} outside the plan's steps", heading, found)


def left_out_warnings(plan: Sections, work: Work, other_lines: Sequence[int]) -> Iterator[str]:
    """Yield one warning for each section with numbered items or checkboxes that did not become tasks."""
    loose = set(other_lines)
    with_tasks = {*work.steps, *(line for line in plan.boxes if line not in loose)}
    around_tasks = {around for line in with_tasks for around in plan.at[line].ancestry()}
    holders = {plan.at[line].parent for line in work.steps if plan.at[line].line == line}
    for section in plan.root.walk():
        if section.line and section.line not in loose:
            continue
        found = [
            (entry.line, plan.boxes.get(entry.line, entry.text))
            for one in section.lists
            for entry in one.entries
            if entry.line in loose and (entry.number is not None or entry.line in plan.boxes)
            if with_tasks.isdisjoint(range(entry.line, entry.end))
        ]
        own_end = section.children[0].line if section.children else section.end
        own = range(section.body, own_end)
        rows = (line for line in own if line in loose and line in plan.prose)
        found += [(line, plan.lines[line].strip("| ")) for line in rows if _NUMBERED_ROW.match(plan.lines[line])]
        found += [
            (child.line, child.title)
            for child in section.children
            if child not in around_tasks and _looks_like_a_step(child, plan, work, is_among_steps=section in holders)
        ]
        if found:
            yield _sentence("Kept as text, not as tasks", section.title, sorted(found))
    if hidden := _hidden_in_code(plan):
        yield _sentence("Read as code, since a fence above is not closed", "", hidden)


def _looks_like_a_step(section: Section, plan: Sections, work: Work, *, is_among_steps: bool) -> bool:
    if section.number:
        return bool(section.number.rest) or any(map(str.strip, plan.lines[section.body : section.end]))
    if section is plan.title or section.own_role:
        return False
    is_in_the_steps = is_among_steps and section.role == "steps"
    return is_in_the_steps or bool(work.steps and not section.role and _MORE_WORK.match(section.title))


def _hidden_in_code(plan: Sections) -> list[Found]:
    """Return the headings inside code blocks that look like missing steps, as happens when fences are nested."""
    steps = [section.number for section in plan.root.walk() if section.number and section.number.is_named]
    words, names = {step.word for step in steps}, {(step.word, step.label) for step in steps}
    code = (line for block in plan.blocks if block.kind == "code" for line in block.numbers)
    return [
        (line, plan.lines[line].lstrip("# "))
        for line in code
        if plan.lines[line].startswith("##") and (number := parse_numbered(plan.lines[line]))
        if number.word in words and (number.word, number.label) not in names
    ]


def _sentence(opening: str, heading: str, found: Sequence[Found]) -> str:
    where = f"from line {found[0][0]}"
    if heading:
        where += f" under “{one_line(heading, 60)}”"
    names = listing((f"“{one_line(text.replace('**', ''), 40)}”" for _, text in found), _MOST_NAMED)
    return f"{opening}, {where}: {names}."
