"""The events that the timeline shows."""

from collections.abc import Iterable
from itertools import groupby

from flybridge.model.agent import FLYBRIDGE
from flybridge.model.event import DECISION, ISSUE, MILESTONE, Event
from flybridge.model.wording import counted, listing, task_numbers
from flybridge.store.board import Board
from flybridge_tui.dashboard.state.view import EventFilter, Selection, View

MESSAGE = "message.sent"
_TYPES: dict[EventFilter, str] = {"milestones": MILESTONE, "decisions": DECISION, "issues": ISSUE, "messages": MESSAGE}
_PAGE = 50
_MOST_PAGES = 5
_PRESENCE = frozenset(("agent.stale", "agent.returned", "task.stale"))
# The Agents panel shows who is there, and under which name.
_ROSTER = frozenset(("agent.joined", "agent.renamed", "agent.moved", "agent.ended"))
# Whoever noticed it, it is the agent's own.
_OBSERVED = frozenset((
    "agent.prompted", "agent.began", "agent.planned", "agent.answered", "agent.finished", "agent.tested",
    "agent.call_failed", "agent.compacted", "agent.stuck", "agent.waiting", "agent.failed", "agent.interrupted",
))  # fmt: skip


def is_shown(event: Event) -> bool:
    """A receipt shows on its message. Notices, a session's task and its wait for a reply repeat another event."""
    if event.type == "agent.waiting":
        return event.data.get("kind") != "reply"
    if event.type == "agent.began":
        return bool(event.data.get("parent"))
    if event.type == MESSAGE:
        return bool(event.data.get("sender") != FLYBRIDGE)
    return not (event.type.startswith("message.") or event.type in _ROSTER)


def _told(known: list[Event], news: Iterable[Event]) -> list[Event]:
    """With those of the news that are shown. An agent's earlier events follow it to a new name."""
    events = list(known)
    for event in news:
        if event.type == "agent.renamed":
            events = [_renamed(earlier, event.data["previous"], event.data["agent"]) for earlier in events]
        elif is_shown(event):
            events.append(
                event._replace(actor=event.data.get("agent", event.actor)) if event.type in _OBSERVED else event
            )
    return events


def _renamed(event: Event, old: str, new: str) -> Event:
    if event.data.get("agent") == old:
        event = event._replace(data=event.data | {"agent": new})
    return event._replace(actor=new) if event.actor == old else event


def folded(events: Iterable[Event]) -> list[Event]:
    """A run of agents going stale and coming back as one event, whose text has them all."""
    rows: list[Event] = []
    for is_presence, group in groupby(events, lambda event: event.type in _PRESENCE):
        run = list(group)
        rows += [_as_one(run)] if is_presence and len(run) > 2 else run
    return rows


def _as_one(run: list[Event]) -> Event:
    last = {event.data.get("agent", ""): event.type for event in run if event.type != "task.stale"}
    stale, back = ([name for name in last if last[name] == kind] for kind in ("agent.stale", "agent.returned"))
    left = list(dict.fromkeys(event.task_id for event in run if event.type == "task.stale" and event.task_id))
    parts = (
        stale and f"{_some(stale)} went stale",
        left and f"{task_numbers(left) if len(left) <= 3 else counted(len(left), 'task')} left half done",
        back and f"{_some(back)} came back",
    )
    summary, text = "; ".join(part for part in parts if part), "\n".join(event.summary for event in run)
    return Event(
        run[0].seq, run[0].time, "task.stale" if left else "agent.stale", FLYBRIDGE, None, None, summary, {"text": text}
    )


def _some(names: list[str]) -> str:
    return listing(names) if len(names) <= 2 else counted(len(names), "agent")


def concerns(event: Event, selection: Selection) -> bool:
    if selection.by_agent:
        return selection.agent in (event.actor, event.data.get("to"), event.data.get("agent"))
    return selection.task is not None and event.task_id == selection.task


def adjacent_commit(board: Board, commit: int, direction: int) -> int | None:
    """The nearest commit before or after this one in which something that the timeline shows happened."""
    edge = board.history.last_seq_until(commit)
    while True:
        page = (
            board.history.events(after=edge, first=_PAGE)
            if direction > 0
            else board.history.events(until=edge, last=_PAGE)
        )
        for event in page[::direction]:
            if is_shown(event) and (found := board.history.commit_of(event.seq)) != commit:
                return found
        if len(page) < _PAGE:
            return None
        edge = page[-1].seq if direction > 0 else page[0].seq - 1


class _LatestEvents:
    """The last events of one type, or of all, read again only where they are new."""

    def __init__(self) -> None:
        self._events: list[Event] = []
        self._asked: tuple[str | None, int] | None = None
        self._until = 0

    def read(self, board: Board, type: str | None, count: int, until: int) -> list[Event]:
        if (type, count) != self._asked or until < self._until:
            self._asked, self._events, self._until = (type, count), [], 0
        if until > self._until:
            news, is_all = self._news(board, type, count, until)
            self._events, self._until = _last(_told(self._events if is_all else [], news), count), until
        return self._events

    def _news(self, board: Board, type: str | None, count: int, until: int) -> tuple[list[Event], bool]:
        """And whether that is all of them. Agents going stale do not count, or they would push out the rest."""
        news: list[Event] = []
        wanted = count
        for _ in range(_MOST_PAGES):
            page = board.history.events(types=[type] if type else (), after=self._until, until=until, last=count)
            news = page + news
            if len(page) < count:
                return news, True
            if (wanted := wanted - sum(event.type not in _PRESENCE for event in page)) <= count // 2:
                break
            until = page[0].seq - 1
        return news, False


def _last(events: list[Event], count: int) -> list[Event]:
    if len(events) <= count:
        return events
    places = [place for place, event in enumerate(events) if event.type not in _PRESENCE]
    return events[places[-count] if len(places) > count else 0 :][-count * _MOST_PAGES :]


class TimelineReader:
    def __init__(self) -> None:
        self._recent, self._of_a_type = _LatestEvents(), _LatestEvents()

    def recent(self, board: Board, view: View, until: int) -> list[Event]:
        return self._recent.read(board, None, view.event_count, until)

    def filtered(self, board: Board, view: View, until: int) -> list[Event]:
        recent, selection, count = self.recent(board, view, until), view.selection, view.event_count
        if view.events == "all":
            return recent
        if view.events != "selected":
            return self._of_a_type.read(board, _TYPES[view.events], count, until)
        if selection.by_agent:
            earlier = board.history.events(actor=selection.agent, until=until, last=count)
        else:
            earlier = (
                [] if selection.task is None else board.history.events(task_id=selection.task, until=until, last=count)
            )
        return _in_order(event for event in (*_told([], earlier), *recent) if concerns(event, selection))


def _in_order(events: Iterable[Event]) -> list[Event]:
    return [event for _, event in sorted({event.seq: event for event in events}.items())]
