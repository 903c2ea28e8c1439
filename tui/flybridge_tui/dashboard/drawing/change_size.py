"""The size and the risks of a change, as the Complexity panel shows them."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from rich.cells import cell_len

from flybridge.model.change_size import FileToRead, Rework, level_of, lines_by_part
from flybridge.model.complexity import Level
from flybridge.model.evidence_words import FLAG_LABELS
from flybridge.model.wording import counted, one_line
from flybridge.model.work_evidence import Flag
from flybridge_tui.dashboard.drawing import evidence, glyphs
from flybridge_tui.dashboard.drawing.line import Line, bar, spread, styled, width_of

_SIZES: dict[Level, str] = {"low": "Small", "medium": "Medium", "high": "Large", "very_high": "Very large"}
_PART_ROLES = {"code": "accent", "tests": "teal", "other": "muted"}
_BAR_CELLS, _FILE_BAR_CELLS = 16, 4
_MOST_FLAGS_OF_A_FILE = 3


def size(files: Sequence[FileToRead]) -> Line:
    level = level_of(lines_by_part(files))
    return [(_SIZES[level], f"bold {glyphs.LEVELS[level]}")]


def parts(files: Sequence[FileToRead], width: int) -> list[tuple[str, Line]]:
    """Return a label and a bar for the changed lines of code, of tests and, if there are any, of other files."""
    lines = lines_by_part(files)
    total = sum(lines.values())
    digits = len(f"{total:,}")
    cells = max(1, min(_BAR_CELLS, width - digits - 1))
    return [
        (part, [*bar(count / total, cells, _PART_ROLES[part]), (f" {count:>{digits},}", "")])
        for part, count in lines.items()
        if total and (count or part != "other")
    ]


def rework(files: Sequence[FileToRead], found: Rework) -> Line:
    """Return how many of the files were changed in several rounds, and how many test runs failed."""
    facts = []
    if again := sum(file.path in found.rounds for file in files):
        facts.append(counted(again, "file"))
    if found.failed_runs:
        facts.append(counted(found.failed_runs, "failed run"))
    return styled(", ".join(facts)) or [("none seen", "muted")]


def file_list(files: Sequence[FileToRead], found: Rework, width: int, room: int) -> list[Line]:
    """Return a heading and as many of the files as fit in `room` lines, each with its flags below it."""
    if not files:
        return []
    lines = [spread([("read first", "faint")], [("lines", "faint")], width)]
    digits = len(f"{max(file.lines for file in files):,}")
    # A lock file of thousands of lines would leave all other bars alike.
    full = max((file.lines for file in files if file.part != "other"), default=0) or max(file.lines for file in files)
    for place, file in enumerate(files):
        own = [_file_row(file, found.rounds.get(file.path, 0), full, digits, width), *_flag_rows(file.flags)]
        needed = len(lines) + len(own)
        if file is not files[-1]:
            needed += 1  # for the line that counts the rest
        if place and needed > room:
            return [*lines, _the_rest(files[place:])]
        lines += own
    return lines


def _file_row(file: FileToRead, rounds: int, full: int, digits: int, width: int) -> Line:
    """Return a file's name, its rounds and its size. A file of `full` lines fills the bar."""
    figures: Line = []
    if rounds:
        figures.append((f"↻{rounds} ", "violet"))
    if file.lines:
        figures += bar(file.lines / full, _FILE_BAR_CELLS, _PART_ROLES[file.part])
        figures.append((f" {file.lines:>{digits},}", "muted"))
    path = one_line(file.path, 400)
    if cell_len(path) >= width - width_of(figures):
        path = PurePosixPath(path).name
    return spread([(path, "")], figures, width)


def _flag_rows(flags: Sequence[Flag]) -> list[Line]:
    """Return a row for each kind of flag in one file, with the lines that have it."""
    rows = []
    for kind in dict.fromkeys(flag.kind for flag in flags):
        same = [flag for flag in flags if flag.kind == kind]
        row = [(f" ⚑ {FLAG_LABELS[kind]}", evidence.role_of(same))]
        numbers = [str(flag.line) for flag in same if flag.line]
        if len(numbers) > _MOST_FLAGS_OF_A_FILE:
            row.append((f", {len(numbers)} lines", "muted"))
        elif numbers:
            row.append((f" at {', '.join(numbers)}", "muted"))
        rows.append(row)
    return rows


def _the_rest(files: Sequence[FileToRead]) -> Line:
    line = [(f"and {len(files):,} more", "faint")]
    if flags := [flag for file in files for flag in file.flags]:
        line.append((f" ⚑ {len(flags)}", evidence.role_of(flags)))
    return line
