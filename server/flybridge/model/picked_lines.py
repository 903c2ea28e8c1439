"""The part of a diff that the person has picked, to drop it or to commit it."""

from collections.abc import Sequence
from typing import NamedTuple

from flybridge.model.agent import Agent
from flybridge.model.diff import FileDiff
from flybridge.model.task import Task


class PickedFile(NamedTuple):
    """One file of a diff, and which of its changed lines are picked.

    An added line is `("+", its number in the diff's new side)`, and a removed one `("-", its number in the old side)`.
    Numbers start at 1.
    """

    file: FileDiff  # as it was shown
    lines: frozenset[tuple[str, int]] | None = None  # None is the whole file, with its mode, name and binary content


class Pick(NamedTuple):
    """Changes that were picked from one diff."""

    subject: Task | Agent | None  # whose diff was shown; None is the whole tree's
    files: Sequence[PickedFile]
