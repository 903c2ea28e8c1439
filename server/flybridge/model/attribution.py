"""Whose work a changed file is, when several tasks ran in one checkout."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from flybridge.model.evidence import Attribution
from flybridge.model.scope import in_areas


class Footprint(NamedTuple):
    """What is known of where one task worked."""

    edited: Collection[str]  # paths that hooks saw its agents edit
    areas: Sequence[str]
    only_read: bool = False  # hooks watched its agents throughout, and saw nothing that can change a file
    saved: Collection[str] | None = None  # the paths in its diff, once it has finished
    ran_commands: bool = False  # hooks saw calls that could have edited anything
    has_gaps: bool = False  # some of what hooks saw, or should have seen, is lost
    held_back: bool = False  # a call asked for permission, and is not known to have run
    perhaps_edited: Collection[str] = ()  # by such a call, whose answer is unknown
    only_edited: bool = False  # hooks watched its agents throughout, and saw no call that could edit anything

    def seen_editing(self, paths: Sequence[str]) -> bool:
        return any(path in self.edited for path in paths)

    def covers(self, paths: Sequence[str]) -> bool:
        return any(in_areas(path, self.areas) for path in paths)

    def may_have_changed(self, paths: Sequence[str]) -> bool:
        return self.saved is None or any(path in self.saved for path in paths)


def attribute(paths: Sequence[str], own: Footprint, others: Sequence[Footprint]) -> Attribution:
    """`paths` is one changed file: its path, and its old one if it was renamed.

    That nobody saw a task edit the file never clears it. Something must point to another.
    """
    others = [other for other in others if other.may_have_changed(paths)]
    here = own.seen_editing(paths)
    if any(path in one.perhaps_edited for one in (others if here else [own]) for path in paths):
        return "shared"
    in_doubt = own.held_back and not here  # someone else had the time, and its own call may never have run
    if not own.only_read:
        others = [other for other in others if not other.only_read]
    if not others:
        return "shared" if in_doubt else "own"
    elsewhere = any(other.seen_editing(paths) for other in others)
    elsewhere |= (own.only_read or (in_doubt and own.only_edited)) and any(other.ran_commands for other in others)
    if not here and not elsewhere:
        here, elsewhere = own.covers(paths), any(other.covers(paths) for other in others)
    if here == elsewhere:
        return "shared"
    if here:
        return "shared" if in_doubt or any(other.has_gaps for other in others) else "own"
    return "shared" if own.has_gaps else "another"
