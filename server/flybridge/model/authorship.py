"""Who made a change to a file, going by the calls that were open when it was seen."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from flybridge.model import hints
from flybridge.model.contents import is_text


class Author(NamedTuple):
    kind: Literal["agent", "person", "git", "undo", "earlier", "unknown"]
    id: str = ""  # the host's, of an agent; of an undo, its own
    name: str = ""  # that the agent had then
    tasks: tuple[int, ...] = ()  # that it held then


Authors = tuple[Author, ...]  # one, or the candidates
PERSON = Author("person")


class Call(NamedTuple):
    author: Author
    sure: bool = True  # so that the person need not be suspected too
    names: bool = False  # the file
    adds: hints.Marks | None = None  # of an edit tool
    removes: hints.Marks | None = None  # None if it may remove anything

    def likeness(self, line: bytes, *, added: bool) -> int:
        marks = self.adds if added else self.removes
        return 0 if self.adds is None else 1 if marks is None else hints.likeness(marks, line)


def candidates(calls: Sequence[Call]) -> Authors:
    """For a change of which only the file is known."""
    pool = [call for call in calls if call.names] or calls
    return _authors(pool, doubt=not any(call.sure for call in pool))


def of_line(calls: Sequence[Call], line: bytes, *, added: bool) -> Authors:
    """An edit tool has written the lines that it spells out. Any other line is likelier a command's."""
    scores = [call.likeness(line, added=added) for call in calls]
    if best := max(scores):
        return _authors([call for call, score in zip(calls, scores, strict=True) if score == best], doubt=False)
    if named := [call for call in calls if call.names and call.adds is None]:
        return candidates(named)
    return _authors(calls, doubt=not any(call.sure for call in calls))


def settled(run: Sequence[Authors], lines: Sequence[bytes]) -> list[Authors]:
    """A blank line, a brace or the creation of a file goes with the nearest line whose author is known."""
    known = [(place, authors) for place, authors in enumerate(run) if len(authors) == 1]

    def settle(place: int, authors: Authors) -> Authors:
        if len(authors) == 1 or (is_text(lines[place]) and len(lines[place].strip()) > 3):
            return authors
        near = sorted(known, key=lambda other: abs(other[0] - place))
        return next((one for _, one in near if one[0] in authors), authors)

    return [settle(place, authors) for place, authors in enumerate(run)]


def _authors(calls: Sequence[Call], *, doubt: bool) -> Authors:
    return tuple(dict.fromkeys([*(call.author for call in calls), *[PERSON] * doubt]))
