"""Fingerprints of a diff's changes, by which a change that the person has seen is known again.

A fingerprint is made of the file's path, the line and its neighbours, and of no number. So it outlasts lines that move,
a commit and a rebase. It lapses when the line changes, or when a line is added or removed next to it.
"""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from hashlib import blake2b
from typing import NamedTuple

from flybridge.model import file_roles
from flybridge.model.diff import FileDiff
from flybridge.model.hunks import Hunk, PatchLine, Place
from flybridge.model.patch import content_id, mode_change

ITSELF: Place = ("", 0)  # in place of a line: a file's name, its mode, or content that has no lines
_WIDE = 3  # neighbours on each side that tell a line from its twin elsewhere in the file
_CHANGE_OF_ITSELF = re.compile(r"(?m)^(?:old mode|rename from|(?:new|deleted) file mode 1[26]0000)")


class Fingerprint(NamedTuple):
    """The digests of one change. Marking it stores them all, and any one that is stored shows that it was seen."""

    telling: tuple[str, ...]
    shared: tuple[str, ...] = ()  # another line of this diff has these too, so for now they prove nothing
    bare: str = ""  # of the line alone. It proves nothing either, and only tells a new line from its neighbours

    @property
    def digests(self) -> tuple[str, ...]:
        return tuple(filter(None, (*self.telling, *self.shared, self.bare)))

    def is_in(self, seen: Container[str]) -> bool:
        return any(digest in seen for digest in self.telling)


def changes_itself(file: FileDiff) -> bool:
    """True if a file's diff has a change that is no line, which stands at the place `ITSELF`."""
    header, has_hunks, _ = file.patch.partition("\n@@")
    return file.listed_only or not has_hunks or bool(_CHANGE_OF_ITSELF.search(header))


def fingerprints_of(file: FileDiff, hunks: Sequence[Hunk]) -> dict[Place, Fingerprint]:
    """Return the fingerprint of each changed line of a file's diff, and of the file itself if that changed too."""
    found: dict[Place, Fingerprint] = {}
    header = file.patch.partition("\n@@")[0]
    if file.listed_only and content_id(file):
        found[ITSELF] = Fingerprint((_digest(*file.paths, file.kind, *mode_change(file) or (), content_id(file)),))
    elif file.listed_only:
        found[ITSELF] = Fingerprint((_digest(header),))
    elif changes_itself(file):
        found[ITSELF] = Fingerprint((_digest(re.sub(r"\n(?:index|similarity) .*", "", header)),))
    if file_roles.is_lock_file(file.path):  # nobody reads one by lines, and it may have very many
        changed = [line for hunk in hunks for line in hunk.lines if line.sign != " "]
        whole = Fingerprint((_digest(file.path, *(line.sign + line.text for line in changed)),))
        return found | {line.place: whole for line in changed}
    digests = {
        line.place: tuple(_digests_of(file.path, hunk.lines, index))
        for hunk in hunks
        for index, line in enumerate(hunk.lines)
        if line.sign != " "
    }
    times = Counter(digest for own in digests.values() for digest in own)
    for place, (bare, wide, *narrow) in digests.items():
        telling = (wide, *(digest for digest in narrow if times[digest] == 1))
        found[place] = Fingerprint(telling, tuple(digest for digest in narrow if times[digest] > 1), bare)
    return found


def _digests_of(path: str, lines: Sequence[PatchLine], index: int) -> Iterator[str]:
    """Yield the digests of one changed line: alone, with many neighbours, and then with few.

    At the edge of a run of changes, one digest leaves out the unchanged neighbour, which others may edit.
    """
    line = lines[index]
    own = (path, line.sign, line.text)
    above, below = lines[max(0, index - _WIDE) : index], lines[index + 1 : index + 1 + _WIDE]
    yield _digest(*own)
    yield _digest(*own, *(one.text for one in above), "\0", *(one.text for one in below))
    previous, following = "".join(one.text for one in above[-1:]), "".join(one.text for one in below[:1])
    yield _digest(*own, previous, following)
    if not above or above[-1].sign == " ":
        yield _digest(*own, "\0first", following)
    if not below or below[0].sign == " ":
        yield _digest(*own, previous, "\0last")


def _digest(*parts: str) -> str:
    return blake2b("\n".join(parts).encode(errors="replace"), digest_size=8).hexdigest()
