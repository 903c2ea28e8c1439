"""Divides a plan's text outside its tasks into text for the whole plan and text for the tasks of one phase."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from flybridge.formats.checklists.outline import Node, Outline
from flybridge.formats.checklists.sections import Section, Sections
from flybridge.formats.checklists.steps import Work

_MOST_REPEATED = 1024 * 1024  # limit on the length of a phase's text times the number of tasks that get a copy
_RULE = re.compile(r" {0,3}([-*_])(?: ?\1){2,}\s*")
_CLOSING_WORDS = re.compile(
    r"(?![-+*]\s)[*_> ]*(?P<word>(?:constraints?|rules|notes?|important|out of scope|non-goals|verification)"
    r"(?=[*_]*[:：])|throughout\b|(?:in|for) (?:all|every|each) (?:step|task|phase))",
    re.IGNORECASE,
)


class Context:
    def __init__(self, plan: Sections, work: Work, outline: Outline, held: Collection[Node]) -> None:
        self._plan = plan
        tasks = list(outline.root.tasks())
        due = [task for task in tasks if task not in held]
        sizes = Counter(phase for task in due for phase in self._phases_around(task.line))
        # Exclusions and acceptance criteria apply to every step, even if they are written as checkboxes.
        shared = {task.line for task in tasks if task.line in work.held and not task.step}
        by_phase = defaultdict[Section, list[int]](list)
        for line in outline.other_lines:
            if phase := next((one for one in self._phases_around(line) if one in sizes), None):
                by_phase[phase].append(line)
            else:
                shared.add(line)
        self._guides: dict[Section, str] = {}
        for phase, lines in by_phase.items():
            text = self._text(lines)
            if len(text) * sizes[phase] > _MOST_REPEATED:
                shared.update(lines)
            else:
                self._guides[phase] = text
        if due:
            shared.update(self._closing_lines(max(due, key=lambda task: task.line), outline.other_lines))
        self.shared = self._text(sorted(shared))

    def guide_for(self, task: Node) -> str:
        """Return the text of the phases that contain the task, the outermost phase first."""
        guides = (self._guides.get(phase, "") for phase in reversed(self._phases_around(task.line)))
        return "\n\n".join(filter(None, guides))

    def _phases_around(self, line: int) -> list[Section]:
        return [section for section in self._plan.at[line].ancestry() if section.is_step]

    def _closing_lines(self, last: Node, other_lines: list[int]) -> Iterable[int]:
        """Return the numbers of the plan's closing lines, which probably apply to all of its steps.

        These lines end the last step or phase and have no heading of their own, such as a final `Notes:` paragraph.
        """
        lines = self._plan.lines
        phases = self._phases_around(last.line)
        after = [line for line in other_lines if phases and last.line < line < phases[-1].end]
        if not last.step:
            return after
        first = last.line
        if phases and phases[-1].parent:
            first = phases[-1].parent.body
        usual = {found["word"].lower() for line in lines[first : last.line] if (found := _CLOSING_WORDS.match(line))}
        for number in last.step.details:
            found = _CLOSING_WORDS.match(lines[number])
            is_new = found and found["word"].lower() not in usual and not lines[number].startswith(" ")
            if number in self._plan.prose and (is_new or _RULE.fullmatch(lines[number])):
                return [*range(number, last.step.end), *after]
        return after

    def _text(self, numbers: list[int]) -> str:
        """Join the numbered lines, leaving out horizontal rules and headings that have no text left under them."""
        plan = self._plan
        numbers = [one for one in numbers if not (one in plan.prose and _RULE.fullmatch(plan.lines[one]))]
        with_text = {plan.at[one] for one in numbers if self._has_content(one)}
        filled = {around for section in with_text for around in section.ancestry()}
        text = "\n".join(plan.lines[one] for one in numbers if plan.at[one] in filled)
        return re.sub(r"\n{3,}", "\n\n", text).strip()

    def _has_content(self, number: int) -> bool:
        """True if the line is body text, or a heading that is a sentence or has nothing under it in the plan."""
        section, lines = self._plan.at[number], self._plan.lines
        if number >= section.body:
            return bool(lines[number].strip())
        is_alone = not any(lines[below].strip() for below in range(section.body, section.end))
        return is_alone or section.title.endswith(".")
