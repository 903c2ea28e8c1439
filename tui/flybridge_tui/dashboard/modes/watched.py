"""One project as the overview follows it."""

import threading
from contextlib import suppress
from functools import partial

from flybridge.board.agents import presence
from flybridge.board.projects import Project
from flybridge.model.errors import FlybridgeError
from flybridge.setup.registration import hosts_behind
from flybridge.upkeep.background import BackgroundUpkeep
from flybridge_tui.dashboard.controller import BaseController
from flybridge_tui.dashboard.drawing.code import load_lexers
from flybridge_tui.dashboard.modes.shared import Shared
from flybridge_tui.dashboard.screens.overview import OverviewScreen
from flybridge_tui.dashboard.state.glance import GlanceFeed
from flybridge_tui.dashboard.state.review.diff_feed import DiffFeed
from flybridge_tui.dashboard.state.review.diff_rows import DiffRows
from flybridge_tui.dashboard.state.view import Selection

_SET_UP_SECONDS = 30  # between checks of whether the hosts' hooks are up to date
_FIRST_SET_UP_SECONDS = 3  # the same, until there has been a first check


class Watched:
    """A project that the overview follows. It has its own threads, so a slow or locked board delays no other."""

    def __init__(self, shared: Shared, project: Project, screen: OverviewScreen) -> None:
        self._shared, self._screen, self.name = shared, screen, project.name
        self._store, keeper = shared.board(project.folder)
        self.feed = GlanceFeed(self._store, shared.announce)
        keeper.tell(self.feed)
        self.selection = Selection()
        self.controller = BaseController(shared.order, self, self._store, self.feed, keeper)
        self.controller.project = project.name
        self._diff_feed: DiffFeed | None = None  # only while one of its queue items is selected
        self._stopped, self._diff_stopped = threading.Event(), threading.Event()
        shared.workers.start(self._follow)

    def say(self, text: str) -> None:
        if text:
            text = f"{self.name}: {text}"
        self._screen.say(text)

    def select(self, selection: Selection) -> None:
        self.selection = selection
        self.controller.look()

    def follow_diff(self) -> DiffRows | None:
        """Return the diff of the selected queue item as far as it has been read, and start reading it if need be."""
        if not self._diff_feed:
            self._diff_feed = DiffFeed(self._store, self._shared.announce, load_lexers)
            self._diff_stopped = threading.Event()
            self._shared.workers.start(partial(self._diff_feed.follow, self._diff_stopped))
        self._diff_feed.look(self.feed.picture)
        return self._diff_feed.diff_rows

    def drop_diff(self) -> None:
        """Stop reading the selected item's diff."""
        if self._diff_feed:
            self._diff_stopped.set()
            self._diff_feed.look_again()
            self._diff_feed = None

    def stop(self) -> None:
        self.drop_diff()
        self._stopped.set()
        self.feed.wake()

    def _follow(self) -> None:
        with suppress(FlybridgeError, OSError):  # the picture says why the board cannot be used
            presence.refresh(self._store)  # first, or agents that have long gone would show as working
        self.feed.paint()
        self._shared.workers.start(partial(self.feed.follow, self._stopped))
        with BackgroundUpkeep(self._store, light=True):
            while not self._stopped.is_set():
                if self.feed.hosts_behind != [] and self.feed.picture.agent_tree.live:
                    self.feed.hosts_behind = hosts_behind(self._store.folder)
                    self.feed.paint()
                if self.feed.hosts_behind is None:
                    self._stopped.wait(_FIRST_SET_UP_SECONDS)
                else:
                    self._stopped.wait(_SET_UP_SECONDS)
