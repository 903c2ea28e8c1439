"""Which events are milestones, and folding an agent's repeats into one row."""

from collections.abc import Callable, Iterable
from datetime import datetime

from flybridge.model.agent import HUMAN
from flybridge.model.event import DECISION, ISSUE, MILESTONE, Event
from flybridge.model.event_types import EventType

_ASKED: tuple[EventType, ...] = ("agent.prompted", "workflow.started", "task.started", "task.taken_over")
_COMMITS: tuple[EventType, ...] = ("work.committed", "work.undone", "work.redone", "task.merged", "task.discarded")
_WIPES: tuple[EventType, ...] = ("work.wiped", "work.restored", "work.unrestored")
_DECISIONS: tuple[EventType, ...] = (DECISION, "rule.added", "task.approved", "task.rejected", "prompt.denied")
_ENDS: tuple[EventType, ...] = (
    "agent.answered", "agent.finished", "agent.failed", "agent.interrupted", "agent.stopped", "review.requested",
    "task.completed", "task.failed", "task.cancelled", "task.stale", "workflow.completed",
)  # fmt: skip
_ALWAYS = frozenset((*_ASKED, *_COMMITS, *_WIPES, *_DECISIONS, *_ENDS, MILESTONE, ISSUE))
_SOMETIMES: tuple[EventType, ...] = ("agent.tested", "check.passed", "check.failed", "message.sent", "agent.waiting")
TYPES = _ALWAYS | {*_SOMETIMES}

_TURN_ENDS = ("agent.answered", "agent.finished")
_ALIKE = ("agent.call_failed", "agent.planned")  # these repeat each other whatever their words

IsDetour = Callable[[Event, Event], bool]  # takes a failure and a later pass


def milestones(events: Iterable[Event], is_detour: IsDetour) -> list[Event]:
    """Return what was asked, the runs that turned tests red or green, and the commits, decisions and ends.

    Such a run gets the key `turned`.
    """
    found: list[Event] = []
    red = _RedTests(is_detour)
    for event in events:
        if event.type == "agent.waiting":
            if event.data.get("kind") == "closing_question":
                _drop_end_of_turn(found, event.actor)  # the question tells more than the first of the same words
                found.append(event)
        elif event.type == "message.sent":
            if HUMAN in (event.actor, event.data.get("to")):
                found.append(event)
        elif event.type in _ALWAYS:
            found.append(event)
        elif event.type in TYPES and red.is_turned_by(event):
            found.append(event._replace(data=event.data | {"turned": True}))
    return found


def _drop_end_of_turn(events: list[Event], agent: str) -> None:
    last = next((event for event in reversed(events) if event.actor == agent), None)
    if last and last.type in _TURN_ENDS:
        events.remove(last)


class _RedTests:
    """Follows whose tests and checks fail. They count as passing until a run says otherwise."""

    def __init__(self, is_detour: IsDetour) -> None:
        self._is_detour = is_detour
        self._last_failures: dict[tuple[object, ...], Event] = {}
        self._failed: dict[tuple[object, ...], bool] = {}  # whether only runs of some tests have failed

    def is_turned_by(self, run: Event) -> bool:
        """Note a run, and return True if it turned the tests red or green.

        A pass of some tests does not make up for a failure of all, and a run of other code says nothing. That
        includes a pass after which the code went back to what had failed, as when a stash returns.
        """
        place = run.data.get("place", "here")
        if place != "here" and (place, run.data.get("result")) != ("unknown", "failed"):
            return False
        key: tuple[object, ...] = (run.actor, run.data.get("runner"))
        result, is_narrowed = run.data.get("result"), bool(run.data.get("narrowed"))
        if run.type != "agent.tested":
            key, result = (run.task_id, run.data.get("name")), run.type.removeprefix("check.")
        if result == "failed":
            was_green = key not in self._failed
            self._failed[key] = is_narrowed and self._failed.get(key, True)
            self._last_failures[key] = run
            return was_green
        if result == "passed" and key in self._failed and (self._failed[key] or not is_narrowed):
            if self._is_detour(self._last_failures[key], run):
                return False
            del self._failed[key]
            return True
        return False


def without_repeats(events: Iterable[Event]) -> list[Event]:
    """Fold each run of one agent's like events into its last, whatever other agents did meanwhile.

    That event gets the run's length as `repeats`, how many of them are failed tests as `failures`, and a
    `text` that lists the run.
    """
    runs: list[list[Event]] = []
    latest: dict[str, list[Event]] = {}
    for event in events:
        run = latest.get(event.actor)
        if run and _repeats(run[-1], event):
            run.append(event)
        else:
            runs.append([event])
            latest[event.actor] = runs[-1]
    return sorted(map(_as_one, runs), key=lambda event: event.seq)


def _repeats(earlier: Event, later: Event) -> bool:
    if earlier.type != later.type or earlier.task_id != later.task_id:
        return False
    if later.type in ("message.sent", DECISION, ISSUE):  # each has a receipt or a page of its own
        return False
    if later.type == "agent.tested":
        return "turned" in later.data or all(
            earlier.data.get(key) == later.data.get(key) for key in ("result", "place")
        )
    return later.type in _ALIKE or earlier.summary == later.summary


def _as_one(run: list[Event]) -> Event:
    last = run[-1]
    if len(run) == 1:
        return last
    text = "\n".join(f"{datetime.fromtimestamp(event.time):%H:%M:%S} {event.summary}" for event in run)
    failures = sum(event.data.get("result") == "failed" for event in run)
    return last._replace(data=last.data | {"repeats": len(run), "failures": failures, "text": text})
