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


def attribute(paths: Sequence[str], own: Footprint, others: Sequence[Footprint]) -> Attribution:
    """`paths` is one changed file: its path, and its old one if it was renamed."""
    if own.only_read:
        return "another"
    others = [other for other in others if not other.only_read]
    if not others:
        return "own"
    here, *elsewhere = (any(path in task.edited for path in paths) for task in (own, *others))
    if not here and not any(elsewhere):
        here, *elsewhere = (any(in_areas(path, task.areas) for path in paths) for task in (own, *others))
    if here == any(elsewhere):
        return "shared"
    return "own" if here else "another"
