"""Choosing the title of a piece of work, which tells the work even if no prompt does."""

from collections.abc import Collection
from pathlib import PurePosixPath
from typing import NamedTuple

from flybridge.model.agent import Agent
from flybridge.model.task import Task
from flybridge.model.wording import listing
from flybridge.sessions.subjects.turn_subjects import as_title, stands_alone
from flybridge.sessions.subjects.word_weights import weight_of

_STAND_IN, _FROM_FILES = "The work of", "Changes to"


class Title(NamedTuple):
    text: str
    is_stand_in: bool = False  # a later prompt that tells the work replaces it


def at_start(agent: Agent, earlier: Task | None) -> Title:
    """Return the title for a new piece. `earlier` is the session's piece before it."""
    if earlier and earlier.piece and not earlier.piece.cleared:
        if agent.topic == earlier.subject and agent.asked != agent.topic:
            return Title(agent.asked, is_stand_in=True)  # such as "fix the tests (after: Round cart totals)"
    elif not stands_alone(agent.topic) and agent.title:
        return Title(as_title(agent.title))
    if stands_alone(agent.topic):
        return Title(agent.topic)
    if not weight_of(agent.topic):
        return Title(_stand_in_for(agent), is_stand_in=True)
    return Title(agent.topic, is_stand_in=True)


def after_turn(piece: Task, agent: Agent, turn: Task, paths: Collection[str]) -> Title:
    """Return a better title for a piece that has only a stand-in. `paths` are the files that it has changed."""
    if stands_alone(agent.topic) and turn.subject == agent.topic:
        return Title(agent.topic)
    return from_files(piece, paths)


def from_files(piece: Task, paths: Collection[str]) -> Title:
    """Return a stand-in that names these changed files, unless the piece's own stand-in tells more."""
    if paths and piece.subject.startswith((_STAND_IN, _FROM_FILES)):
        names = dict.fromkeys(PurePosixPath(path).name for path in sorted(paths))
        return Title(as_title(f"{_FROM_FILES} {listing(names, 3)}"), is_stand_in=True)
    return Title(piece.subject, is_stand_in=True)


def _stand_in_for(agent: Agent) -> str:
    return f"{_STAND_IN} {agent.name}"
