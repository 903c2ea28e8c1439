"""Reading a command's output for what it says of tests. Only numbers and a few names are kept."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from flybridge.model.wording import without_escapes
from flybridge.sessions.test_runs.summaries import LINES, LISTS_OF_NAMES, NAMES_IN_BLOCKS, Line, Says

_MOST_NAMES = 20
_LONGEST_LINE = 400  # what is matched of a line, so that no pattern can take long
_LONGEST_NAME = 200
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
    "passed": ("passed", "pass", "passing", "succeeded", "successful", "success"),
    "failed": ("failed", "fail", "failing", "failure", "failures", "error", "errors", "cancelled", "timed", "invalid"),
    "skipped": ("skipped", "skip", "skips", "pending", "omissions", "ignored", "todo", "excluded", "incomplete"),
    "total": (
        *("test", "tests", "run", "runs", "example", "examples", "spec", "specs", "total"),
        *("doctest", "doctests", "property", "properties"),
    ),
}
_KIND_OF_WORD = {word: kind for kind, words in _COUNT_WORDS.items() for word in words}
_NUMBER_FIRST = re.compile(r"\b(?P<number>\d{1,9}) (?:tests? (?=pass|fail|skip|succ))?(?P<word>[a-z]+)")
_WORD_FIRST = re.compile(r"\b(?P<word>(?:expected )?[a-z]+)(?:[:=] *| +)(?P<number>\d{1,9})\b(?! ?[a-z])")
_POSITION = re.compile(r":\d+:\d+(?= ›)")  # which changes with each edit above the test
_COUNTING = (Says.COUNTS, Says.COUNTS_SO_FAR, Says.OTHER_COUNTS, Says.LOOSE_COUNTS, Says.NUMBERS)
_COUNTED_LINES = {Says.ONE_PASSED: "passed", Says.ONE_FAILED: "failed", Says.ONE_SKIPPED: "skipped"}


@dataclass
class Findings:
    """Each table of numbers has the keys `passed`, `failed`, `skipped` and `total`, as far as they are known."""

    runner: str = ""  # the first whose own lines were seen
    said: set[str] = field(default_factory=set)  # names of `Says`
    counts: dict[str, int] = field(default_factory=dict)  # the sums of the runners' summaries
    loose_counts: dict[str, int] = field(default_factory=dict)
    listed: dict[str, int] = field(default_factory=dict)  # of the tests that had a line each
    names: list[str] = field(default_factory=list)  # of failing tests
    labels: list[str] = field(default_factory=list)  # vaguer names of them

    def has(self, *kinds: Says) -> bool:
        return any(kind.name in self.said for kind in kinds)

    @property
    def lists_all_as_passed(self) -> bool:
        """True if the output said how many tests there are, and each has a line that is no failure."""
        return 0 < self.listed.get("total", 0) == self.listed.get("passed", 0) + self.listed.get("skipped", 0)

    def read(self, output: str, echoed: list[str]) -> None:
        """Add what a piece of output says, apart from the lines that the command line itself has echoed."""
        for text in lines_of(output):
            if (found := _match(text)) and text not in echoed:
                self._add(*found)
        if self.has(Says.FAILED, Says.MAYBE_FAILED):
            for name in _names_in_blocks(without_escapes(output)):
                _keep(self.names, name)

    def overlap(self, other: "Findings") -> None:
        """Add the findings from another view of the same output, without counting a test twice."""
        self.runner = self.runner or other.runner
        self.said |= other.said
        for name in other.names:
            _keep(self.names, name)
        for label in other.labels:
            _keep(self.labels, label)
        _raise_to(self.counts, other.counts)
        _raise_to(self.loose_counts, other.loose_counts)
        _raise_to(self.listed, other.listed)

    def _add(self, line: Line, match: re.Match[str]) -> None:
        self.runner = self.runner or line.runner
        self.said.add(line.says.name)
        groups = match.groupdict("")
        name = groups.get("name", "")
        if line.says in _COUNTED_LINES and "/" not in name:  # a subtest is a part of its test
            _add_to(self.listed, {_COUNTED_LINES[line.says]: 1})
        if line.says not in (Says.ONE_PASSED, Says.ONE_SKIPPED):
            _keep(self.names, name)
            _keep(self.labels, groups.get("label", ""))
        counts = {kind: int(groups[kind]) for kind in _COUNT_WORDS if groups.get(kind, "").isdigit()}
        if line.says in _COUNTING:
            self._add_summary(line.says, counts or _counts_in_words(match.string))
        elif line.says is Says.PLANNED:
            _add_to(self.listed, counts)
        else:
            _add_to(self.counts, counts)

    def _add_summary(self, says: Says, counts: dict[str, int]) -> None:
        if says is not Says.NUMBERS and "total" in counts:
            counts.setdefault("passed", passed_of_total(counts))
        if says is Says.COUNTS_SO_FAR:
            _raise_to(self.counts, counts)
        elif says is Says.LOOSE_COUNTS:
            _add_to(self.loose_counts, counts)
        elif says is not Says.OTHER_COUNTS:
            _add_to(self.counts, counts)

        is_loose = says is Says.LOOSE_COUNTS
        if counts.get("failed"):
            self.said.add(Says.MAYBE_FAILED.name if is_loose else Says.FAILED.name)
        elif counts.get("passed") or "failed" in counts:
            self.said.add(Says.PART_PASSED.name if is_loose else Says.PASSED.name)


def passed_of_total(counts: dict[str, int]) -> int:
    """Return how many tests passed, for a runner that tells only how many there were."""
    return max(0, counts["total"] - counts.get("failed", 0) - counts.get("skipped", 0))


def lines_of(output: str) -> Iterator[str]:
    """Yield the lines that have text, without colours or indent."""
    for line in without_escapes(output).splitlines():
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


def _counts_in_words(line: str) -> dict[str, int]:
    """Return the numbers in a summary such as `2 passed, 1 failed` or `Tests: 3, Failures: 1`."""
    counts: dict[str, int] = {}
    for order in (_NUMBER_FIRST, _WORD_FIRST):
        for found in order.finditer(line.lower()):
            if kind := _KIND_OF_WORD.get(found["word"]):
                _add_to(counts, {kind: int(found["number"])})
        if counts:
            break
    return counts


def _names_in_blocks(output: str) -> Iterator[str]:
    for pattern in NAMES_IN_BLOCKS:
        for found in re.finditer(pattern, output, re.MULTILINE):
            yield " ".join(found["name"].split())
    for pattern in LISTS_OF_NAMES:
        for found in re.finditer(pattern, output, re.MULTILINE):
            yield from found["names"].splitlines()


def _keep(names: list[str], name: str) -> None:
    name = _POSITION.sub("", name[:_LONGEST_NAME]).strip(" ─")
    if name and name not in names and len(names) < _MOST_NAMES:
        names.append(name)


def _add_to(counts: dict[str, int], more: dict[str, int]) -> None:
    for kind, number in more.items():
        counts[kind] = counts.get(kind, 0) + number


def _raise_to(counts: dict[str, int], other: dict[str, int]) -> None:
    for kind, number in other.items():
        counts[kind] = max(counts.get(kind, 0), number)
