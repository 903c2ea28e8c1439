"""The mode that shows one project in five panels: its feeds, its upkeep, and the pictures that go to its screen."""

import asyncio
import threading
from contextlib import suppress
from functools import partial
from importlib import import_module

from flybridge.board.agents import presence
from flybridge.board.queue.queue_items import Need
from flybridge.board.task_state import hand_edits
from flybridge.model.errors import ConflictError, FlybridgeError
from flybridge.model.wording import listing
from flybridge.store.folder import Folder
from flybridge_tui.dashboard.controller import Controller
from flybridge_tui.dashboard.digest_trigger import Lookout
from flybridge_tui.dashboard.drawing.code import file_in, lexer_for, load_lexers
from flybridge_tui.dashboard.modes.shared import Shared
from flybridge_tui.dashboard.screens.board import Banner, BoardScreen
from flybridge_tui.dashboard.state.feed import Feed
from flybridge_tui.dashboard.state.picture import Picture
from flybridge_tui.dashboard.state.review.diff_feed import DiffFeed
from flybridge_tui.dashboard.state.review.diff_rows import DiffRows

_SET_UP_SECONDS = 10  # between checks of whether `flybridge init` has been run, while the board is empty
_CATCH_UP_SECONDS = 10
_CURSOR_KEYS = ("down", "up", "page_down", "page_up", "top", "bottom")
_PAUSE_KEYS = ("pause", "pause_all")  # these toggle, so each must wait for the result of the one before


class OneProject:
    def __init__(self, shared: Shared, folder: Folder, feed: Feed, name: str, banner: Banner | None = None) -> None:
        """Set up the project's screen and controller. `feed` must already have painted its first picture."""
        self._shared, self.name, self.feed = shared, name, feed
        self.store, keeper = shared.board(folder)
        keeper.tell(feed)
        self._diff_feed = DiffFeed(self.store, shared.announce, load_lexers)
        self.screen = BoardScreen(name, banner, shared.order.keymap, feed.picture)
        self.controller = Controller(shared.order, self.screen, self.store, feed, keeper)
        self.controller.reload_diff = self._diff_feed.look_again
        self.lookout = Lookout(self.controller)
        self._stopped = threading.Event()
        self._diff_rows: DiffRows | None = None
        self._pause_is_done = asyncio.Event()
        self._pause_is_done.set()

    def start(self) -> None:
        """Start the project's background threads. They run only while the project is in front."""
        stopped = self._stopped = threading.Event()
        for work in (self.feed.follow, self.feed.watch, self._diff_feed.follow, self._run_upkeep, _preload_agent_page):
            self._shared.workers.start(partial(work, stopped))

    def stop(self) -> None:
        self._stopped.set()
        self.feed.wake()
        self._diff_feed.look_again()

    async def press(self, key: str) -> None:
        """Run the function of the named key, once the screen shows the results of the earlier keys."""
        from flybridge_tui.dashboard.intents import press

        try:
            async with asyncio.timeout(_CATCH_UP_SECONDS):
                if key in _PAUSE_KEYS:
                    await self._pause_is_done.wait()
                await self._catch_up(only_rows=key in _CURSOR_KEYS)
        except TimeoutError:
            raise ConflictError("The board is slow to read, so that key did nothing. Press it again.") from None
        if key not in _PAUSE_KEYS:
            await press(self.controller, key)
            return
        self._pause_is_done.clear()
        try:
            await press(self.controller, key)
        finally:
            self._pause_is_done.set()

    async def _catch_up(self, *, only_rows: bool) -> None:
        """Wait until the screen shows what earlier keys asked for, such as a search's result.

        With `only_rows`, the linked panels may lag behind the cursor, which keeps a held arrow key quick.
        """
        self.controller.look()
        while True:
            wanted, shown = self.feed.view, self.screen.picture.view
            if only_rows:
                wanted = wanted._replace(selection=shown.selection, event_count=shown.event_count)
            if wanted == shown:
                return
            await asyncio.to_thread(self.feed.paint)
            self.take_news()

    def show_diff_of(self, need: Need) -> None:
        from flybridge_tui.dashboard.intents.queue_keys import show_diff_of

        self.controller.look(commit=None)
        show_diff_of(self.controller, need)

    def take_news(self) -> None:
        """Show the latest picture and diff, if they are not on screen yet."""
        if self.feed.picture is not self.screen.picture:
            self._show(self.feed.picture)
        if (diff_rows := self._diff_feed.diff_rows) and diff_rows is not self._diff_rows:
            self._diff_rows = diff_rows
            self.screen.diff.show_diff_rows(diff_rows)
            self.screen.complexity.show_diff_rows(diff_rows)
            self.screen.show_keys()

    def _show(self, picture: Picture) -> None:
        before = self.screen.picture
        if before.now and [need[:2] for need in picture.queue] != [need[:2] for need in before.queue]:
            self.controller.guard.queue_changed()
        if picture.hosts_behind and not before.hosts_behind:
            hosts = listing(picture.hosts_behind)
            self.controller.warn(f"Run `flybridge init` again: it adds the events that show prompts in {hosts}.")
        if picture.prompt_trouble and not before.prompt_trouble:
            self.controller.warn(picture.prompt_trouble)
        self.screen.show(picture)
        self.controller.look()  # the selected task may have a new owner, or be gone
        self._diff_feed.look(picture)
        if picture.head != before.head and any(event.type.startswith("work.") for event in picture.recent[-3:]):
            self._diff_feed.look_again()

    def _run_upkeep(self, stopped: threading.Event) -> None:
        """Run the board's background upkeep, and keep checking which hosts are set up, until `stopped` is set."""
        # Imported here, so that the first frame does not wait for them and the first key finds them loaded.
        from flybridge.sessions.transcripts.usage_sync import still_to_read
        from flybridge.setup.registration import hosts_behind, hosts_set_up
        from flybridge.upkeep.background import BackgroundUpkeep
        from flybridge_tui.dashboard.intents.plan_keys import importable

        store, feed, tasks = self.store, self.feed, self.screen.tasks
        feed.unread_transcripts = partial(still_to_read, store)
        with suppress(FlybridgeError):  # the feed shows why a board cannot be used
            hand_edits.adopt_recent(store, scan_up_to=2_000)
            presence.refresh(store)
        if not feed.picture.cards.by_id:
            tasks.offer = listing(choice.label for choice in importable(store.folder.root))
            tasks.board_above = store.folder.board_above()
        with BackgroundUpkeep(store):
            while not stopped.is_set():
                if not (feed.picture.cards.by_id or tasks.connected):
                    tasks.connected = hosts_set_up(store.folder)
                    feed.paint()
                if feed.hosts_behind != [] and (behind := hosts_behind(store.folder)) != feed.hosts_behind:
                    feed.hosts_behind = behind
                    feed.paint()
                stopped.wait(_SET_UP_SECONDS)


def _preload_agent_page(stopped: threading.Event) -> None:
    """Import the agent page and its lexer in the background, so that the page opens quickly the first time."""
    if not stopped.wait(1):
        import_module("flybridge_tui.dashboard.screens.agent_page")
        lexer_for(file_in("python"))
