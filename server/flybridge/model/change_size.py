"""How large a change is, what it is made of, and in which order to read its files."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import lru_cache
from types import MappingProxyType
from typing import Literal, NamedTuple, get_args

from flybridge.model import file_roles
from flybridge.model.complexity import LEVELS, Level
from flybridge.model.evidence import ChangedFile
from flybridge.model.evidence_words import FLAG_LABELS
from flybridge.model.work_evidence import Flag

Part = Literal["code", "tests", "other"]  # in the order in which to read them
PARTS: tuple[Part, ...] = get_args(Part)
_THRESHOLDS = (100, 400, 1_000)  # changed lines of code and tests


class Rework(NamedTuple):
    """How often a work went back to what it had done."""

    rounds: Mapping[str, int] = MappingProxyType({})  # by path, for the files that were changed in several rounds
    failed_runs: int = 0


class FileToRead(NamedTuple):
    path: str
    added: int
    removed: int
    flags: list[Flag]

    @property
    def lines(self) -> int:
        return self.added + self.removed

    @property
    def part(self) -> Part:
        return _part_of(self.path)


def reading_order(files: Sequence[ChangedFile], flags: Sequence[Flag]) -> list[FileToRead]:
    """Return each file once: those with flags first, then code, tests and the rest, each with the largest first.

    A flagged file is listed even if the diff lacks it, as it does one that git ignores.
    """
    by_path: dict[str, FileToRead] = {}
    for file in files:
        before = by_path.get(file.path) or FileToRead(file.path, 0, 0, [])
        by_path[file.path] = before._replace(added=before.added + file.added, removed=before.removed + file.removed)
    for flag in sorted(flags, key=_urgency):
        if flag.file:
            by_path.setdefault(flag.file, FileToRead(flag.file, 0, 0, [])).flags.append(flag)

    def place(file: FileToRead) -> tuple[int, int, int, str]:
        urgency = min(map(_urgency, file.flags), default=len(FLAG_LABELS))
        return urgency, PARTS.index(file.part), -file.lines, file.path

    return sorted(by_path.values(), key=place)


def lines_by_part(files: Sequence[FileToRead]) -> dict[Part, int]:
    lines = dict.fromkeys(PARTS, 0)
    for file in files:
        lines[file.part] += file.lines
    return lines


def level_of(lines: Mapping[Part, int]) -> Level:
    """Return how large a change is. Docs and lock files do not count."""
    return LEVELS[bisect_right(_THRESHOLDS, lines["code"] + lines["tests"])]


@lru_cache(maxsize=4096)  # a panel asks again for each frame
def _part_of(path: str) -> Part:
    if not file_roles.is_code(path) or file_roles.is_lock_file(path):
        return "other"
    if file_roles.is_test(path):
        return "tests"
    return "code"


def _urgency(flag: Flag) -> int:
    return list(FLAG_LABELS).index(flag.kind)
