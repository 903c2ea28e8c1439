"""The plan's words outside its tasks: those for the whole plan, and those for the tasks of one phase."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from flybridge.formats.checklists.outline import Node, Outline
from flybridge.formats.checklists.sections import Section, Sections
from flybridge.formats.checklists.steps import Work

_MOST_REPEATED = 1024 * 1024  # characters of one phase's text, over all of its tasks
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
        # What a plan rules out, or is judged by, binds its steps even if it is written as checkboxes.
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
        """Returns the words of the phases that the task is in, the outermost first."""
        guides = (self._guides.get(phase, "") for phase in reversed(self._phases_around(task.line)))
        return "\n\n".join(filter(None, guides))

    def _phases_around(self, line: int) -> list[Section]:
        return [section for section in self._plan.at[line].ancestry() if section.is_step]

    def _closing_lines(self, last: Node, other_lines: list[int]) -> Iterable[int]:
        """Returns what ends the last step or phase with no heading of its own, and may well be about them all."""
        lines = self._plan.lines
        phases = self._phases_around(last.line)
        after = [line for line in other_lines if phases and last.line < line < phases[-1].end]
        if not last.step:
            return after
        first = phases[-1].parent.body if phases and phases[-1].parent else last.line
        usual = {found["word"].lower() for line in lines[first : last.line] if (found := _CLOSING_WORDS.match(line))}
        for number in last.step.details:
            found = _CLOSING_WORDS.match(lines[number])
            is_new = found and found["word"].lower() not in usual and not lines[number].startswith(" ")
            if number in self._plan.prose and (is_new or _RULE.fullmatch(lines[number])):
                return [*range(number, last.step.end), *after]
        return after

    def _text(self, numbers: list[int]) -> str:
        """Returns these lines, without rules and without the headings that have nothing left under them."""
        plan = self._plan
        numbers = [one for one in numbers if not (one in plan.prose and _RULE.fullmatch(plan.lines[one]))]
        with_text = {plan.at[one] for one in numbers if self._says_something(one)}
        filled = {around for section in with_text for around in section.ancestry()}
        text = "\n".join(plan.lines[one] for one in numbers if plan.at[one] in filled)
        return re.sub(r"\n{3,}", "\n\n", text).strip()

    def _says_something(self, number: int) -> bool:
        """True for text, and for a heading that is a sentence or never had anything under it."""
        section, lines = self._plan.at[number], self._plan.lines
        if number >= section.body:
            return bool(lines[number].strip())
        is_alone = not any(lines[below].strip() for below in range(section.body, section.end))
        return is_alone or section.title.endswith(".")
