"""One file of a diff, with all that is worked out for it once, off the UI thread."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from flybridge.model import file_roles
from flybridge.model.diff import FileDiff
from flybridge.model.evidence import ChangedFile, Span
from flybridge.model.fingerprints import ITSELF, fingerprints_of
from flybridge.model.hunks import Hunk, PatchLine, Place
from flybridge.model.work_evidence import Flag
from flybridge_tui.dashboard.state.review.rows import NO_HUNK, Row, code_rows, notes_on

_FIRST_LINES = 5  # in which a generated file says that it is


class FileFacts(NamedTuple):
    diff: FileDiff
    entry: ChangedFile
    flags: Sequence[Flag]
    authors: Sequence[Span]  # of all its changed lines, as far as they are known
    repeat: int = 0  # how often its path came before. An agent's diff may list a file once for each task


class ShownFile:
    def __init__(
        self, facts: FileFacts, hunks: Sequence[Hunk], text: Sequence[str] | None, *, is_called_generated: bool
    ) -> None:
        """`text` is the whole file as the diff leaves it, if that is known."""
        self.facts, self.hunks, self.text = facts, hunks, text
        self.diff, self.entry, self.flags = facts.diff, facts.entry, facts.flags
        self.path = facts.diff.path
        self.key = self.path, facts.repeat
        self.fingerprints = fingerprints_of(self.diff, hunks)
        self.notes = notes_on(self.diff, hunks)
        self.rows = [row for index, hunk in enumerate(hunks) for row in code_rows(hunk.lines, index)]
        self.changes_by_hunk = [[line.place for line in hunk.lines if line.sign != " "] for hunk in hunks]
        self.flags_below = _flags_by_line(self.rows, self.flags)
        self._spans_by_line = {
            place: span for span in (*facts.authors, *self.entry.spans) for place in _places_of(span)
        }
        self.authors = tuple(dict.fromkeys(name_in(span.by) for span in facts.authors))
        self.has_unknown_author = any(self.author_at(place) is None for hunk in self.changes_by_hunk for place in hunk)
        first_lines = "\n".join((text or ())[:_FIRST_LINES])
        has_secret = any(flag.kind == "secret" for flag in self.flags)  # which the person must see, whoever wrote it
        self.is_generated = not has_secret and (is_called_generated or file_roles.is_generated(self.path, first_lines))

    def author_at(self, place: Place) -> Span | None:
        """Return who wrote a changed line, or `ITSELF`. A doubt that the diff records comes before other knowledge."""
        return self._spans_by_line.get(place)

    @cached_property
    def rows_in_context(self) -> list[Row]:
        """Return the hunks' rows with all of the file's other lines between them, where those are known."""
        if self.text is None:
            return self.rows
        text, rows = self.text, list[Row]()

        def unchanged(first: int, end: int, shift: int) -> list[Row]:
            lines = [PatchLine(" ", number, text[number - 1], number + shift) for number in range(first, end)]
            return code_rows(lines, NO_HUNK)

        number, shift = 1, 0
        for index, hunk in enumerate(self.hunks):
            start = hunk.lines[0].number
            kept = sum(line.sign != "-" for line in hunk.lines)
            rows += [*unchanged(number, min(start, len(text) + 1), shift), *code_rows(hunk.lines, index)]
            number, shift = start + kept, shift + sum(line.sign != "+" for line in hunk.lines) - kept
        return rows + unchanged(number, len(text) + 1, shift)

    @cached_property
    def lines_in_context(self) -> list[PatchLine]:
        return [row.line for row in self.rows_in_context if row.line]


def name_in(by: str) -> str:
    """Return an author without its task: "api" for "api #7". Several candidates stay as they are."""
    if " or " in by:
        return by
    return by.partition(" #")[0]


def _places_of(span: Span) -> list[Place]:
    if span.is_of_file:
        return [ITSELF]
    sign = "-" if span.removed else "+"
    return [(sign, number) for number in range(span.first, span.last + 1)]


def _flags_by_line(rows: Sequence[Row], flags: Sequence[Flag]) -> dict[Place | None, list[Flag]]:
    """Return the flags by the line below which each stands. None is the file's heading.

    A flag has a line number in the new file, which the lines removed there share with the line that follows them.
    It goes to the one that it quotes, or else to the last of them that changed.
    """
    below: dict[Place | None, list[Flag]] = {}
    for flag in flags:
        changed = [row.line for row in rows if row.line and row.kind != "same" and row.line.number == flag.line]
        quoted = [line for line in changed if line.text.strip() and flag.text.endswith(" ".join(line.text.split()))]
        place = next((line.place for line in (*quoted, *reversed(changed))), None)
        below.setdefault(place, []).append(flag)
    return below
