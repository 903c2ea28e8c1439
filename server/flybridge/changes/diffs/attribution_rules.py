"""Whose work a changed file is, for a task whose agent has no hooks and that shared its checkout."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from flybridge.model.evidence import Attribution
from flybridge.model.scope import in_areas


class Footprint(NamedTuple):
    """What is known of where one task worked."""

    areas: Sequence[str]
    saved: Collection[str] | None = None  # the paths in its diff, once it has finished

    def covers(self, paths: Sequence[str]) -> bool:
        return any(in_areas(path, self.areas) for path in paths)

    def may_have_changed(self, paths: Sequence[str]) -> bool:
        return self.saved is None or any(path in self.saved for path in paths)


def attribute(paths: Sequence[str], own: Footprint, others: Sequence[Footprint]) -> Attribution:
    """Return whether a changed file is the task's "own", "another" task's, or "shared", going by their areas.

    `paths` has the file's path, and its old path if it was renamed.
    """
    if not (others := [other for other in others if other.may_have_changed(paths)]):
        return "own"
    here, elsewhere = own.covers(paths), any(other.covers(paths) for other in others)
    if here == elsewhere:
        return "shared"
    if here:
        return "own"
    return "another"
