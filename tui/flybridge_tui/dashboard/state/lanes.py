"""When each agent worked, waited for the person and was idle.

No event tells that a prompt was answered in its host, so this is read from the changes to the agents' records.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

from flybridge.model.agent import Agent, State
from flybridge.model.errors import FlybridgeError
from flybridge.model.event import Commit
from flybridge.model.record import Document
from flybridge.store.board import Board
from flybridge.store.store import Store

Activity = Literal["working", "waiting", "idle", "gone"]

_COMMITS_BACK = 1_500  # read when a board opens, which bounds the wait for the first frame
_MOST_STRETCHES = 2_000  # kept of each agent
_MOST_AGENTS = 500
_FIELDS = frozenset(("presence", "control", "waits", "asking", "turn"))  # all that an agent's state depends on
_ACTIVITIES: Mapping[State, Activity] = {
    "working": "working",
    "waiting": "waiting",
    "failed": "waiting",
    "idle": "idle",
    "paused": "idle",
    "stopped": "idle",
    "stale": "gone",
    "ended": "gone",
}


class Stretch(NamedTuple):
    """What an agent did from a commit on, until its next stretch."""

    commit: int
    since: float
    activity: Activity


Lanes = Mapping[str, tuple[Stretch, ...]]  # by the agent's present name


class LaneReader:
    """Keeps the agents' stretches, and reads only the commits that it has not seen."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lanes: Lanes = {}
        self._after: int | None = None  # the commits after this one have been read
        self._until = 0

    def read(self, board: Board, shown: int) -> Lanes:
        """Return the stretches up to the commit `shown`. `board` is the present one."""
        head = board.head().number
        if self._after is None or shown <= self._after or head - self._until > _COMMITS_BACK:
            self._lanes = {}
            self._after = self._until = max(0, shown - _COMMITS_BACK)
        if head > self._until:
            with suppress(FlybridgeError):  # the board can be shown without the damaged part of its log
                self._take(board, list(self._store.commits_in(board, self._until, head, holding=Agent.table)))
            self._until = head
        if shown == head:
            return self._lanes
        return {name: tuple(one for one in lane if one.commit <= shown) for name, lane in self._lanes.items()}

    def _take(self, board: Board, commits: list[Commit]) -> None:
        """Add the stretches that the board's latest commits begin."""
        begun, earliest = _stretches_in(board, commits)
        lanes = dict(self._lanes)
        if not lanes and commits:
            first = commits[0]
            lanes = {name: (Stretch(first.number, first.time, activity),) for name, activity in earliest.items()}
        for commit in commits:
            for event in commit.events:
                if event.type == "agent.renamed" and event.data["previous"] in lanes:
                    lanes[event.data["agent"]] = lanes.pop(event.data["previous"])
            for name, activity in begun.get(commit.number, ()):
                lane = lanes.get(name, ())
                if not lane or lane[-1].activity != activity:
                    lanes[name] = (*lane[-_MOST_STRETCHES:], Stretch(commit.number, commit.time, activity))
        self._lanes = _latest(lanes)


def _stretches_in(
    board: Board, commits: list[Commit]
) -> tuple[dict[int, list[tuple[str, Activity]]], dict[str, Activity]]:
    """Undo the board's latest commits, to learn the agents' activities after each, and those before them all."""
    documents = {agent.name: _state_fields(agent.document()) for agent in board.agents()}
    begun: dict[int, list[tuple[str, Activity]]] = {}
    for commit in reversed(commits):
        for change in commit.changes:
            if change.table != Agent.table:
                continue
            is_an_update = change.was is not None and change.now is not None
            if is_an_update and _FIELDS.isdisjoint([*(change.was or ()), *(change.now or ())]):
                continue
            name = str(change.key)
            if name not in documents:
                agent = board.get(Agent, name)
                documents[name] = _state_fields(agent.document() if agent else None)
            if (document := documents[name]) is not None:
                begun.setdefault(commit.number, []).append((name, _activity_of(document)))
            documents[name] = _state_fields(change.reversed().applied_to(document))
    return begun, {name: _activity_of(document) for name, document in documents.items() if document is not None}


def _state_fields(document: Document | None) -> Document | None:
    if document is None:
        return None
    return {name: value for name, value in document.items() if name in _FIELDS}


def _activity_of(fields: Document) -> Activity:
    return _ACTIVITIES[Agent.model_validate({"name": ""} | fields).state]


def _latest(lanes: Lanes) -> Lanes:
    """Return the lanes that changed last, so that a dashboard which stays open for weeks does not grow."""
    names = sorted(lanes, key=lambda name: lanes[name][-1].commit)[-_MOST_AGENTS:]
    return {name: lanes[name] for name in names}
