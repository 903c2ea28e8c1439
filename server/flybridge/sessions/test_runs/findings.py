"""Reading a command's output for what it says of tests. Only numbers and a few names are kept."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from flybridge.sessions.test_runs.summaries import LINES, Line, Says

MOST_NAMES = 20
_LONGEST_LINE = 400  # what is matched of a line, so that no pattern can take long
_LONGEST_NAME = 200
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]{0,40}[ -/]?[@-~]|\][^\x07\x1b\n]{0,400}(?:\x07|\x1b\\)|\(B)")
_PREFIX = re.compile(
    r"""(?:
        \d+[:→\t-]                              # grep -n, cat -n
      | \[[\w:@/. -]{1,60}\]:?[ ]               # mise, Maven, sbt, concurrently, doctest
      | [\w@/.-]{1,60}[ :][\w:-]{1,40}:[ ]      # turbo, pnpm -r, bun --filter
      | [\w.-]{1,60}[ ]+\|[ ]                   # docker compose
      | \#\d+[ ]\d+\.\d+[ ]                     # docker build
      | [│┃][ ]                                 # a hook manager's frame
    )\s*""",
    re.VERBOSE,
)
_MOST_PREFIXES = 2
_COUNT_WORDS = {
    "passed": ("passed", "pass", "passing", "succeeded", "successful", "success", "flaky"),
    "failed": ("failed", "fail", "failing", "failure", "failures", "error", "errors", "cancelled", "timed", "invalid"),
    "skipped": ("skipped", "skip", "skips", "pending", "pendings", "ignored", "todo", "excluded", "incomplete"),
    "total": (
        *("test", "tests", "run", "runs", "example", "examples", "spec", "specs", "total"),
        *("doctest", "doctests", "property", "properties"),
    ),
}
_KIND_OF_WORD = {word: kind for kind, words in _COUNT_WORDS.items() for word in words}
_NUMBER_FIRST = re.compile(r"\b(?P<number>\d{1,9}) (?:tests? (?=pass|fail|skip|succ))?(?P<word>[a-z]+)")
_WORD_FIRST = re.compile(r"\b(?P<word>(?:expected )?[a-z]+)(?:[:=] *| +)(?P<number>\d{1,9})\b(?! ?[a-z])")
_COUNTED_LINES = {Says.ONE_PASSED: "passed", Says.ONE_FAILED: "failed", Says.ONE_SKIPPED: "skipped"}


@dataclass
class Findings:
    runner: str = ""  # the first whose own lines were seen
    said: set[str] = field(default_factory=set)  # names of `Says`
    counts: dict[str, int] = field(default_factory=dict)  # the sums of the summaries
    lines: dict[str, int] = field(default_factory=dict)  # how many tests were listed as passed, failed or skipped
    failing: list[str] = field(default_factory=list)

    def has(self, *kinds: Says) -> bool:
        return any(kind.name in self.said for kind in kinds)

    def read(self, output: str, command: str) -> None:
        """Add what a piece of output says. A line that the command spells out was only echoed."""
        for text in lines_of(output):
            if (found := _match(text)) and text not in command:
                self._add(*found)

    def overlap(self, other: "Findings") -> None:
        """Add the findings from another view of the same output, without counting a test twice."""
        self.runner = self.runner or other.runner
        self.said |= other.said
        self.failing = list(dict.fromkeys(self.failing + other.failing))[:MOST_NAMES]
        for mine, theirs in ((self.counts, other.counts), (self.lines, other.lines)):
            for kind, number in theirs.items():
                mine[kind] = max(number, mine.get(kind, 0))

    def _add(self, line: Line, match: re.Match[str]) -> None:
        self.runner = self.runner or line.runner
        name = (match.groupdict().get("name") or "")[:_LONGEST_NAME]
        says = line.says
        if says in (Says.COUNTS, Says.VERDICT_IN_COUNTS):
            counts = _counts_in(match)
            says = _verdict_of(counts)
            if line.says is Says.COUNTS:
                for kind, number in counts.items():
                    self.counts[kind] = self.counts.get(kind, 0) + number
        elif (kind := _COUNTED_LINES.get(says, "")) and "/" not in name:  # a subtest is a part of its test
            self.lines[kind] = self.lines.get(kind, 0) + 1
        self.said.add(says.name)
        is_failing = name and says not in (Says.ONE_PASSED, Says.ONE_SKIPPED)
        if is_failing and name not in self.failing and len(self.failing) < MOST_NAMES:
            self.failing.append(name)


def lines_of(output: str) -> Iterator[str]:
    """Yield the lines that have text, without colours or indent."""
    for line in _ESCAPE.sub("", output).splitlines():
        if text := line.strip()[:_LONGEST_LINE]:
            yield text


@cache
def _patterns() -> tuple[re.Pattern[str], list[tuple[Line, re.Pattern[str]]]]:
    """Return one pattern for any known line, by which most lines are quickly passed over, and each line's own."""
    sources = [line.pattern.replace("#", r"\d{1,9}") for line in LINES]
    any_line = re.sub(r"\(\?P<\w+>", "(?:", "|".join(sources))
    return re.compile(any_line), list(zip(LINES, map(re.compile, sources), strict=True))


def _match(text: str) -> tuple[Line, re.Match[str]] | None:
    """Return the first known line that a text is, as it stands or without a prefix."""
    any_line, patterns = _patterns()
    for _ in range(_MOST_PREFIXES + 1):
        if any_line.match(text):
            return next((line, match) for line, pattern in patterns if (match := pattern.match(text)))
        prefix = _PREFIX.match(text)
        if not prefix:
            break
        text = text[prefix.end() :]
    return None


def _counts_in(match: re.Match[str]) -> dict[str, int]:
    """Return a summary's numbers of tests, under `passed`, `failed`, `skipped` and `total`."""
    if match.groupdict():
        return {kind: int(number) for kind, number in match.groupdict().items() if number and number.isdigit()}
    text = match.string.lower()
    counts: dict[str, int] = {}
    for order in (_NUMBER_FIRST, _WORD_FIRST):
        for found in order.finditer(text):
            if kind := _KIND_OF_WORD.get(found["word"]):
                counts[kind] = counts.get(kind, 0) + int(found["number"])
        if counts:
            break
    return counts


def _verdict_of(counts: dict[str, int]) -> Says:
    if counts.get("failed"):
        return Says.FAILED
    if counts.get("passed") or "failed" in counts:
        return Says.PASSED
    return Says.COUNTS
