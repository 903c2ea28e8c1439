"""What finished, what failed and what was decided after a point in history."""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from flybridge.digest import last_viewed
from flybridge.model.event import DECISION, Event
from flybridge.model.event_types import EventType
from flybridge.store.board import Board
from flybridge.store.store import Store

MOST_READ = 500  # only the latest so many events of each type are read
_DONE: tuple[EventType, ...] = ("task.completed", "agent.finished")
_FAILED: tuple[EventType, ...] = ("task.failed", "check.failed", "agent.failed", "trigger.failed")
_DECIDED: tuple[EventType, ...] = (DECISION, "task.rejected", "task.cancelled", "task.discarded", "rule.added")


class Counts(NamedTuple):
    finished: int = 0
    failed: int = 0
    decided: int = 0
    at_least: bool = False  # there were more events than were read, so the counts are lower bounds

    @property
    def total(self) -> int:
        return self.finished + self.failed + self.decided


class Outcomes(NamedTuple):
    """Three lists of events, each oldest first. A task appears at most once in `finished`, and once in `failed`."""

    finished: list[Event]
    failed: list[Event]
    decided: list[Event]
    at_least: bool

    @property
    def counts(self) -> Counts:
        return Counts(len(self.finished), len(self.failed), len(self.decided), self.at_least)


def counts_since_last_look(store: Store) -> Counts | None:
    """Count the outcomes since the person last viewed the board. Return None if they never have.

    The person's saved position does not move.
    """
    kept = last_viewed.kept(store)
    if not kept:
        return None
    return after(store.read(), kept.last.seq).counts


def after(board: Board, seq: int) -> Outcomes:
    """Return the outcomes that followed the event numbered `seq`.

    A task that was reopened does not count as finished, and a check that has passed since does not count as failed.
    """
    types = (*_DONE, *_FAILED, *_DECIDED, "check.passed")
    read = {name: board.history.events(types=[name], after=seq, last=MOST_READ) for name in types}

    def of(*names: EventType) -> list[Event]:
        return sorted((event for name in names for event in read[name]), key=lambda event: event.seq)

    ended = _latest_of_each(of(*_DONE), _subject)
    statuses = board.history.statuses({event.task_id for event in ended if event.task_id})
    ended = [event for event in ended if event.task_id in statuses]
    finished = [event for event in ended if statuses[event.task_id or 0] == "completed"]
    cut_short = [event for event in ended if event.data.get("status") == "cancelled"]
    checks = _latest_of_each(of("check.failed", "check.passed"), lambda event: (event.task_id, event.data.get("name")))
    failed = [
        *(event for event in checks if event.type == "check.failed"),
        *cut_short,
        *of("agent.failed", "trigger.failed", "task.failed"),  # last, so that these win: they name the cause
    ]
    at_least = any(len(events) == MOST_READ for events in read.values())
    return Outcomes(finished, _latest_of_each(failed, _subject), of(*_DECIDED), at_least)


def _subject(event: Event) -> Hashable:
    """Return what the event is about: its task, or else its agent, or else its summary."""
    return event.task_id or event.data.get("agent") or event.summary


def _latest_of_each(events: Iterable[Event], key: Callable[[Event], Hashable]) -> list[Event]:
    """Keep the last of the given events for each key, and return those oldest first."""
    return sorted({key(event): event for event in events}.values(), key=lambda event: event.seq)
