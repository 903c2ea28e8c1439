"""Whose work a changed file is, when several tasks ran in one checkout."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from flybridge.model.evidence import Attribution
from flybridge.model.scope import in_areas


class Footprint(NamedTuple):
    """What is known of where one task worked."""

    edited: Collection[str]  # paths that hooks saw its agents edit
    areas: Sequence[str]
    only_read: bool = False  # hooks watched its agents, and they did nothing that can change a file
    saved: Collection[str] | None = None  # the paths in its diff, once it has finished

    def seen_editing(self, paths: Sequence[str]) -> bool:
        return any(path in self.edited for path in paths)

    def covers(self, paths: Sequence[str]) -> bool:
        return any(in_areas(path, self.areas) for path in paths)

    def may_have_changed(self, paths: Sequence[str]) -> bool:
        return not self.only_read and (self.saved is None or any(path in self.saved for path in paths))


def attribute(paths: Sequence[str], own: Footprint, others: Sequence[Footprint]) -> Attribution:
    """`paths` is one changed file: its path, and its old one if it was renamed."""
    if own.only_read:
        return "another"
    others = [other for other in others if other.may_have_changed(paths)]
    if not others:
        return "own"
    here, elsewhere = own.seen_editing(paths), any(other.seen_editing(paths) for other in others)
    if not here and not elsewhere:
        here, elsewhere = own.covers(paths), any(other.covers(paths) for other in others)
    if here == elsewhere:
        return "shared"
    return "own" if here else "another"
