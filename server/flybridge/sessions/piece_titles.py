"""Choosing the title of a piece of work, which tells the work even if no prompt does."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath
from typing import NamedTuple

from flybridge.changes.commit.commit_message import reported_changes
from flybridge.model.agent import Agent
from flybridge.model.task import Task
from flybridge.model.wording import listing
from flybridge.sessions.subjects.turn_subjects import as_title, stands_alone
from flybridge.sessions.subjects.word_weights import weight_of

_OF_THE_AGENT, _OF_THE_FILES = "The work of", "Changes to"
# A row has room for a few words, which these would use up.
_LEAD_IN = re.compile(
    r"""(?:(?:ok|okay|yes|yeah|great|good|nice|thanks|hey|hi|so|but|and|also|now|then|please|actually|somehow|maybe|just
    |quick\ (?:thing|question|one)|(?:can|could|would|will)\ (?:you|we)|let['’]?s|i\ think
    |(?:we|you)\ (?:should|need\ to)
    |i(?:['’]d|\ would)\ like(?:\ you)?\ to|i\ (?:want|need)(?:\ you)?\ to|help\ me(?:\ to)?)[,.:!]?\s+)+""",
    re.IGNORECASE | re.VERBOSE,
)


class Title(NamedTuple):
    text: str
    is_stand_in: bool = False  # a later turn that tells the work replaces it


def at_start(agent: Agent, earlier: Task | None) -> Title:
    """Return the title for a new piece. `earlier` is the session's piece before it."""
    if earlier and earlier.piece and not earlier.piece.cleared:
        if _trimmed(agent.topic) == earlier.subject and agent.asked != agent.topic:
            return Title(_trimmed(agent.asked), is_stand_in=True)  # such as "Fix the tests (after: Round cart totals)"
    elif agent.title and not stands_alone(agent.topic):
        return Title(as_title(agent.title))
    if not weight_of(agent.topic):
        return Title(f"{_OF_THE_AGENT} {agent.name}", is_stand_in=True)
    return Title(_trimmed(agent.topic), is_stand_in=not stands_alone(agent.topic))


def after_turn(piece: Task, agent: Agent, turn: Task, paths: Collection[str]) -> Title:
    """Return a better title for a piece that has only a stand-in. `paths` are the files that it has changed."""
    if stands_alone(agent.topic) and turn.subject == agent.topic:
        return Title(_trimmed(agent.topic))
    if deed := next(filter(stands_alone, reported_changes(turn.summary)), ""):
        return Title(as_title(deed.removesuffix(".")))
    return from_files(piece, paths)


def from_files(piece: Task, paths: Collection[str]) -> Title:
    """Return a stand-in that names these changed files, unless the piece's own stand-in tells more."""
    if paths and piece.subject.startswith((_OF_THE_AGENT, _OF_THE_FILES)):
        names = dict.fromkeys(PurePosixPath(path).name for path in sorted(paths))
        return Title(as_title(f"{_OF_THE_FILES} {listing(names, 3)}"), is_stand_in=True)
    return Title(piece.subject, is_stand_in=True)


def _trimmed(subject: str) -> str:
    """Return "Round the totals" for "can you please round the totals"."""
    if not (lead_in := _LEAD_IN.match(subject)):
        return subject
    first, space, rest = subject[lead_in.end() :].partition(" ")
    if first.isalpha() and first.islower():
        first = first.capitalize()
    return f"{first}{space}{rest}"
