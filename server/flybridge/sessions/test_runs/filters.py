"""What the filters in a pipe may hide of a runner's output."""

import re

from flybridge.sessions.test_runs.steps import Step

_GREPS = ("grep", "egrep", "rg")
_HEAD_LINES = 10
_NUMBER_OF_LINES = {
    "head": re.compile(r"(?:^| )(?:-n ?|--lines[= ]|-)(\d{1,9})\b"),
    "sed": re.compile(r"^(?:-n 1,|(?=\d+q$))(\d{1,9})[pq]$"),
    **dict.fromkeys(_GREPS, re.compile(r"(?:^| )(?:-m ?|--max-count[= ])(\d{1,9})\b")),
}
_PASSING_WORD = re.compile(r"\bok\b|PASS|✓|✔")


def line_limit(filters: list[Step]) -> int | None:
    """Return the number of lines after which the output may have lost its end, as with `head`. None if it has not."""
    limit = None
    for step in filters:
        arguments = " ".join(step.words[1:])
        pattern = _NUMBER_OF_LINES.get(step.name)
        if step.name == "head" and re.search(r"(?:^| )(?:-c|--bytes)", arguments):
            limit = 0
        elif pattern and (found := pattern.search(arguments)):
            limit = int(found[1])
        elif step.name == "head":
            limit = _HEAD_LINES
        elif limit is not None and step.name in (*_GREPS, "tail"):
            limit = 0  # what is left no longer shows whether the limit was reached
    return limit


def hides_failures(filters: list[Step]) -> bool:
    """True if a `grep` picks the lines of what passed, or drops those of what failed."""
    for step in filters:
        if step.name not in _GREPS:
            continue
        arguments = " ".join(step.words[1:])
        names_failures = "fail" in arguments.lower()
        if re.search(r"(?:^| )(?:-[a-zA-Z]*v|--invert-match)", arguments):
            if names_failures:
                return True
        elif _PASSING_WORD.search(arguments) and not names_failures:
            return True
    return False
