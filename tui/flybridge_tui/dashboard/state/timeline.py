"""The events that the timeline shows."""

from collections.abc import Iterable
from itertools import groupby

from flybridge.evidence.detours import Detours
from flybridge.model.agent import FLYBRIDGE
from flybridge.model.event import DECISION, ISSUE, MILESTONE, Event
from flybridge.model.wording import counted, listing, task_numbers
from flybridge.store.board import Board
from flybridge.store.store import Store
from flybridge_tui.dashboard.state import milestones
from flybridge_tui.dashboard.state.view import EventFilter, Selection, View

MESSAGE = "message.sent"
_TYPES: dict[EventFilter, str] = {"progress": MILESTONE, "decisions": DECISION, "issues": ISSUE, "messages": MESSAGE}
_MILESTONE_TYPES = frozenset((*milestones.TYPES, "agent.renamed"))
_PAGE = 50
_MOST_PAGES = 5
_PRESENCE = frozenset(("agent.stale", "agent.returned", "task.stale"))
# Left out of the timeline, since the Agents panel shows who is there and under which name.
_ROSTER = frozenset(("agent.joined", "agent.renamed", "agent.moved", "agent.ended"))
# Shown under the name of the agent that they are about, whichever process logged them.
_OBSERVED = frozenset((
    "agent.prompted", "agent.began", "agent.planned", "agent.answered", "agent.finished", "agent.tested",
    "agent.call_failed", "agent.compacted", "agent.stuck", "agent.waiting", "agent.failed", "agent.interrupted",
))  # fmt: skip


def is_shown(event: Event) -> bool:
    """True if the timeline lists this event.

    A receipt is shown on its message instead. Flybridge's notices, the start of a session's own task and a wait for a
    reply each repeat another event.
    """
    if event.type == "agent.waiting":
        return event.data.get("kind") != "reply"
    if event.type == "agent.began":
        return bool(event.data.get("parent"))
    if event.type == MESSAGE:
        return bool(event.data.get("sender") != FLYBRIDGE)
    return not (event.type.startswith("message.") or event.type in _ROSTER)


def _with_news(known: list[Event], news: Iterable[Event]) -> list[Event]:
    """Return the known events followed by the new ones that are shown. A rename also applies to earlier events."""
    events = list(known)
    for event in news:
        if event.type == "agent.renamed":
            events = [_renamed(earlier, event.data["previous"], event.data["agent"]) for earlier in events]
        elif is_shown(event):
            if event.type in _OBSERVED:
                event = event._replace(actor=event.data.get("agent", event.actor))
            events.append(event)
    return events


def _renamed(event: Event, old: str, new: str) -> Event:
    if event.data.get("agent") == old:
        event = event._replace(data=event.data | {"agent": new})
    if event.actor == old:
        event = event._replace(actor=new)
    return event


def folded(events: Iterable[Event]) -> list[Event]:
    """Fold each agent's repeats into one event, and so three or more about agents going stale or coming back."""
    rows: list[Event] = []
    for is_presence, group in groupby(events, lambda event: event.type in _PRESENCE):
        run = list(group)
        if is_presence and len(run) > 2:
            rows.append(_presence_summary(run))
        else:
            rows += run
    return milestones.without_repeats(rows)


def _presence_summary(run: list[Event]) -> Event:
    """Return one event that sums up the run. Its text lists every event of the run."""
    last = {event.data.get("agent", ""): event.type for event in run if event.type != "task.stale"}
    stale, back = ([name for name in last if last[name] == kind] for kind in ("agent.stale", "agent.returned"))
    left = list(dict.fromkeys(event.task_id for event in run if event.type == "task.stale" and event.task_id))
    parts = []
    if stale:
        parts.append(f"{_names_or_count(stale)} went stale")
    if len(left) > 3:
        parts.append(f"{counted(len(left), 'task')} left half done")
    elif left:
        parts.append(f"{task_numbers(left)} left half done")
    if back:
        parts.append(f"{_names_or_count(back)} came back")
    kind = "task.stale" if left else "agent.stale"
    text = "\n".join(event.summary for event in run)
    return Event(run[0].seq, run[0].time, kind, FLYBRIDGE, None, None, "; ".join(parts), {"text": text})


def _names_or_count(names: list[str]) -> str:
    if len(names) <= 2:
        return listing(names)
    return counted(len(names), "agent")


def concerns(event: Event, selection: Selection) -> bool:
    """True if the event is about the selected agent or task."""
    if selection.by_agent:
        return selection.agent in (event.actor, event.data.get("to"), event.data.get("agent"))
    return selection.task is not None and (event.task_id == selection.task or event.task_id in selection.parts)


def adjacent_commit(board: Board, commit: int, direction: int) -> int | None:
    """Return the nearest later (`direction` 1) or earlier (-1) commit that has an event which the timeline shows."""
    edge = board.history.last_seq_until(commit)
    while True:
        if direction > 0:
            page = board.history.events(after=edge, first=_PAGE)
        else:
            page = board.history.events(until=edge, last=_PAGE)
        for event in page[::direction]:
            if is_shown(event) and (found := board.history.commit_of(event.seq)) != commit:
                return found
        if len(page) < _PAGE:
            return None
        edge = page[-1].seq if direction > 0 else page[0].seq - 1


class _LatestEvents:
    """A cache of the last events of some types, or with none of all. Only new events are read from the board."""

    def __init__(self) -> None:
        self._events: list[Event] = []
        self._asked: tuple[frozenset[str], int] | None = None
        self._until = 0

    def read(self, board: Board, types: frozenset[str], count: int, until: int) -> list[Event]:
        if (types, count) != self._asked or until < self._until:
            self._asked, self._events, self._until = (types, count), [], 0
        if until > self._until:
            news, is_all = self._read_news(board, types, count, until)
            known = self._events if is_all else []
            self._events, self._until = _newest(_with_news(known, news), count), until
        return self._events

    def _read_news(self, board: Board, types: frozenset[str], count: int, until: int) -> tuple[list[Event], bool]:
        """Return the latest events since the last read, and whether they are all that there are.

        Events about agents going stale or coming back do not count towards `count`, or they would push out the rest.
        """
        news: list[Event] = []
        wanted = count
        for _ in range(_MOST_PAGES):
            page = board.history.events(types=types, after=self._until, until=until, last=count)
            news = page + news
            if len(page) < count:
                return news, True
            wanted -= sum(event.type not in _PRESENCE for event in page)
            if wanted <= count // 2:
                break
            until = page[0].seq - 1
        return news, False


def _newest(events: list[Event], count: int) -> list[Event]:
    """Return the last `count` events, not counting those about agents going stale or coming back."""
    if len(events) <= count:
        return events
    places = [place for place, event in enumerate(events) if event.type not in _PRESENCE]
    if len(places) > count:
        events = events[places[-count] :]
    return events[-count * _MOST_PAGES :]


class TimelineReader:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._recent, self._of_a_type = _LatestEvents(), _LatestEvents()
        self._candidates: list[Event] = []
        self._milestones: list[Event] = []
        self._head = 0  # the commit at which the milestones were picked

    def recent(self, board: Board, view: View, until: int) -> list[Event]:
        return self._recent.read(board, frozenset(), view.event_count, until)

    def filtered(self, board: Board, view: View, until: int) -> list[Event]:
        """Return the events that pass the view's timeline filter, up to the event numbered `until`."""
        recent, selection, count = self.recent(board, view, until), view.selection, view.event_count
        if view.events == "all":
            return recent
        if view.events == "milestones":
            candidates = self._of_a_type.read(board, _MILESTONE_TYPES, count, until)
            head = board.head().number  # a stash's return is no event, but the state of the tests changes with it
            if candidates is not self._candidates or head != self._head:
                self._candidates, self._head = candidates, head
                self._milestones = milestones.milestones(candidates, Detours(self._store).holds)
            return self._milestones
        if view.events != "selected":
            return self._of_a_type.read(board, frozenset([_TYPES[view.events]]), count, until)
        earlier = []
        if selection.by_agent:
            earlier = board.history.events(actor=selection.agent, until=until, last=count)
        elif selection.task is not None:
            for task_id in (selection.task, *sorted(selection.parts)[-count:]):
                earlier += board.history.events(task_id=task_id, until=until, last=count)
        return _in_order(event for event in (*_with_news([], earlier), *recent) if concerns(event, selection))


def _in_order(events: Iterable[Event]) -> list[Event]:
    return [event for _, event in sorted({event.seq: event for event in events}.items())]
