"""A board at a glance: its agents and what needs the person, at a cost that does not grow with its tasks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from flybridge.board.projects import Project
from flybridge.board.queue import queue_items
from flybridge.digest import last_viewed
from flybridge.digest.outcomes import Counts, counts_since_last_look
from flybridge.model.agent import Agent
from flybridge.model.card import Card
from flybridge.model.effort import Effort, total
from flybridge.model.task import Task
from flybridge.model.waits import Request
from flybridge.model.workflow import Tally
from flybridge.store.board import Board
from flybridge.store.store import Store
from flybridge_tui.dashboard.state.cards import Cards
from flybridge_tui.dashboard.state.feed import Feed
from flybridge_tui.dashboard.state.lanes import Lanes
from flybridge_tui.dashboard.state.painter import Memo, Painter
from flybridge_tui.dashboard.state.picture import Picture
from flybridge_tui.dashboard.state.queue import Item
from flybridge_tui.dashboard.state.view import View

BRIEF = View(critical_path=False, events="all", event_count=30)


@dataclass(frozen=True)
class Glance(Picture):
    """A light picture for the overview. It has cards only for running tasks, queued tasks and the last observed one."""

    tally: Tally = field(default_factory=lambda: Tally({}, 0))
    stirred_at: float = 0.0  # the time of the last event or tool call
    news: Counts | None = None  # what happened since the person last opened the project; None if they never did


class GlancePainter(Painter):
    def __init__(self, store: Store, held: Callable[[], Mapping[str, Request]] = dict) -> None:
        super().__init__(store, held)
        self._header_stamp: str | None = None
        self._news = Memo[Counts | None]()

    def paint(self, view: View = BRIEF) -> Glance:
        if (stamp := self._store.folder.header_stamp()) != self._header_stamp:
            self._store.folder.header()  # a newer Flybridge may have upgraded it
            self._header_stamp = stamp
        picture, board = super().paint(view), self._store.read()
        times = [event.time for event in board.history.events(last=1)]
        times += [node.seen_at for node in picture.agent_tree.live]
        news = self._news.get((self._head, last_viewed.kept(self._store)), lambda: counts_since_last_look(self._store))
        return Glance(**vars(picture), tally=board.tally(), stirred_at=max(times, default=0.0), news=news)

    def _read_lanes(self, present: Board, commit: int) -> Lanes:
        return {}

    def _follow(self, board: Board) -> None:
        """Load the few cards that a glance has, if the board has changed."""
        head = board.head()
        past = board.past()
        if (past, head.number) == (self._past, self._head):
            return
        if past != self._past or head.number < self._head:
            self._start_over(past)
        self._head = self._effort_changed_at = head.number
        self._messages = {}
        needs, last = self._needs.get(head.number, lambda: queue_items.queue(board)), board.latest_observed(1)
        queued = (board.get(Task, need.task_id) for need in needs if need.task_id is not None)
        if last and last[0].piece:
            last += board.subtasks(last[0].id, observed_too=True)[-1:]
        self._cards = Cards.of(
            Card.of(task) for task in (*board.running(), *last, *queued) if task and task.removed_in is None
        )


class GlanceFeed(Feed):
    CHECK_SECONDS, TICK_SECONDS, REST_SECONDS, BUSY_REST_SECONDS = 2.0, 30.0, 0.25, 0.25

    def __init__(self, store: Store, announce: Callable[[], object]) -> None:
        super().__init__(store, announce, GlancePainter)
        self.view = BRIEF

    def _when_unreadable(self, cause: str) -> Picture:
        """Return an empty picture with the cause.

        The last picture could not be acted on, and would look current among the other projects.
        """
        return Picture(view=self.view, trouble=cause)


class Row(NamedTuple):
    """One project in the overview."""

    project: Project
    picture: Picture  # a Glance once its board has been read

    @property
    def glance(self) -> Glance | None:
        if isinstance(self.picture, Glance):
            return self.picture
        return None

    @property
    def trouble(self) -> str:
        return self.project.missing or self.picture.trouble

    @property
    def agents(self) -> list[Agent]:
        return [node.agent for node in self.picture.agent_tree.live]


def in_order(rows: list[Row]) -> list[Row]:
    """Sort the overview's rows: active projects, quiet ones (latest first), unread ones, and missing ones.

    Active projects keep the order given, which is by name, so that they do not jump about.
    """

    def rank(row: Row) -> tuple[int, float]:
        if row.glance and (row.agents or row.picture.needs):
            return 0, 0
        if row.glance:
            return 1, -row.glance.stirred_at
        if not row.project.missing:
            return 2, 0
        return 3, 0

    return sorted(rows, key=rank)


def spent_by(rows: Sequence[Row]) -> Effort | None:
    """Return what all projects have spent today. It is a lower bound if one could not be read or measured."""
    present = (row for row in rows if not row.project.missing)
    at_work = (row for row in present if row.picture.spent_today or row.picture.agent_tree.nodes or not row.glance)
    return total(row.picture.spent_today for row in at_work)


def items_across(rows: Sequence[Row]) -> list[Item]:
    """Return the queue items of all projects, the most urgent first."""
    items = (
        Item(need, picture, project.name, project.folder.path) for project, picture in rows for need in picture.queue
    )
    return sorted(items, key=lambda item: (queue_items.urgency(item.need), item.project))
