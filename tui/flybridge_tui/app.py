"""The dashboard: it starts the feeds, hands their pictures to the screens, and routes keys."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module

from textual import events
from textual.app import App
from textual.message import Message
from textual.screen import Screen

from flybridge.actions.agents import presence
from flybridge.actions.upkeep import hand_edits
from flybridge.model.errors import FlybridgeError
from flybridge.model.wording import listing, nearest
from flybridge.store.store import Store
from flybridge_tui.controller import Controller
from flybridge_tui.drawing.code import file_in, lexer_for
from flybridge_tui.drawing.palette import THEMES
from flybridge_tui.keys import KEYS, Keymap
from flybridge_tui.lookout import Lookout
from flybridge_tui.panels.bars import Bar
from flybridge_tui.screens.board import BoardScreen
from flybridge_tui.screens.dialog import Dialog
from flybridge_tui.state.diff_feed import DiffFeed
from flybridge_tui.state.diff_rows import DiffRows
from flybridge_tui.state.feed import Feed
from flybridge_tui.state.picture import Picture
from flybridge_tui.terminal import notices, tmux
from flybridge_tui.terminal.attendance import Attendance

_SET_UP_SECONDS = 10  # between looks at whether `flybridge init` has been run, while the board is empty
_TOUCHES = (events.Key, events.Paste, events.MouseDown, events.MouseScrollDown, events.MouseScrollUp)


class News(Message):
    """A feed has something new."""

    def can_replace(self, message: Message) -> bool:
        return isinstance(message, News)


class DashboardApp(App[None]):
    TITLE = "Flybridge"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False  # ours is a picker, which keeps up with keys typed ahead

    def __init__(self, store: Store, *, banner: str = "") -> None:
        super().__init__()
        self.animation_level = "none"
        self._store, self._settings = store, store.settings().dashboard
        self._keys = Keymap(self._settings.keys)
        self.feed = Feed(store, lambda: self.post_message(News()))
        self.diff_feed = DiffFeed(store, lambda: self.post_message(News()), _load_lexers)
        self.feed.paint(announce=False)
        self.board = BoardScreen(store.folder.root.name, banner, self._keys, self.feed.picture)
        self.controller = Controller(self, self.board, store, self.feed, self._keys)
        self.lookout = Lookout(self.controller)
        self._stopped = threading.Event()
        self._threads: list[threading.Thread] = []
        self._diff_rows: DiffRows | None = None
        self.attendance = Attendance(self._settings.hold_seconds)
        self._arrivals, self._window_title = notices.Arrivals(), notices.Title(self.write_to_terminal)
        self._is_on_screen = self._desk_is_open = False
        for theme in THEMES:
            self.register_theme(theme)
        self.theme = self._settings.theme if self._settings.theme in self.available_themes else "dark"

    def get_default_screen(self) -> Screen[None]:
        return self.board

    def on_mount(self) -> None:
        self.set_keymap({name: ",".join(keys) for name, keys in self._keys.own.items()})
        self._show(self.feed.picture)

    def on_ready(self) -> None:
        """The first frame is on the screen, so the threads no longer delay it."""
        for work in (self.feed.follow, self.feed.watch, self.diff_feed.follow, self._keep_house, self._load_page):
            self._start(work)
        self.app_suspend_signal.subscribe(self, lambda _: self._be_on_screen(False), immediate=True)
        self.app_resume_signal.subscribe(self, lambda _: self._be_on_screen(True), immediate=True)
        self._be_on_screen(True)
        for name in self._keys.unknown:
            self.controller.warn(f"flybridge.toml: dashboard.keys has no action '{name}'.{nearest(name, KEYS)}")
        if (wanted := self._settings.theme) != self.theme:
            self.controller.warn(
                f"flybridge.toml: there is no theme '{wanted}'.{nearest(wanted, self.available_themes)}"
            )

    def on_unmount(self) -> None:
        self._be_on_screen(False)
        self._stopped.set()
        self.feed.stop()
        self.diff_feed.stop()
        for thread in self._threads:
            thread.join(timeout=3)

    async def on_event(self, event: events.Event) -> None:
        """A key waits until those before it have had their effect, such as opening the dialog that it is meant for."""
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            if isinstance(self.screen, Dialog):
                await self.screen.catch_up()
            await self.controller.settled()
        if isinstance(event, _TOUCHES) and not event.is_forwarded:
            self.controller.guard.pressed_at = event.time
            self.attendance.touched()
            self.lookout.touched()
        await super().on_event(event)

    def on_app_focus(self) -> None:
        self.attendance.focus = True
        self.lookout.focused()

    def on_app_blur(self) -> None:
        self.attendance.focus = False

    def write_to_terminal(self, sequence: str) -> None:
        """Between two frames, as `bell` does. Textual has no public way."""
        if self._driver and not self.is_headless:
            self._driver.write(sequence)

    def on_news(self) -> None:
        if self.feed.picture is not self.board.picture:
            self._show(self.feed.picture)
        if (diff_rows := self.diff_feed.diff_rows) and diff_rows is not self._diff_rows:
            self._diff_rows = diff_rows
            self.board.diff.show_diff_rows(diff_rows)
            self.board.complexity.show_diff_rows(diff_rows)

    def on_board_screen_selected(self) -> None:
        self.controller.look()

    async def on_bar_pressed(self, event: Bar.Pressed) -> None:
        await self.action_press(event.key)

    async def action_press(self, name: str) -> None:
        from flybridge_tui.intents import press

        self.clear_notifications()  # the last refusal has been read, and would cover what comes next
        await self.controller.start(lambda: press(self.controller, name))

    def _show(self, picture: Picture) -> None:
        before = self.board.picture
        if before.now and [need[:2] for need in picture.needs] != [need[:2] for need in before.needs]:
            self.controller.guard.queue_changed()
        if picture.hosts_behind and not before.hosts_behind:
            hosts = listing(picture.hosts_behind)
            self.controller.warn(f"Run `flybridge init` again: it adds the events that show prompts in {hosts}.")
        if picture.desk_trouble and not before.desk_trouble:
            self.controller.warn(picture.desk_trouble)
        self.board.show(picture)
        for screen in self.screen_stack:
            if isinstance(screen, Dialog):
                screen.show(picture)
        self.controller.look()  # the selected task may have a new owner, or be gone
        self.diff_feed.look(picture)
        if picture.head != before.head and any(event.type.startswith("work.") for event in picture.recent[-3:]):
            self.diff_feed.look_again()
        self._keep_desk()
        if picture.live and self._is_on_screen:
            self._call_person(picture)

    def _call_person(self, picture: Picture) -> None:
        project = self._store.folder.root.name
        if self._settings.title:
            self._window_title.show(project, len(picture.needs))
        if not (new := self._arrivals.among(picture.needs)):
            return
        if self._settings.bell:
            self.bell()
        if self._settings.notify and not self.attendance.is_watched():
            words = notices.words_for(project, new)
            if tmux.own_pane():
                self._start(partial(notices.notify_tmux_clients, words))
            else:
                self.write_to_terminal(notices.sequence(notices.own_terminal(), words))

    def _be_on_screen(self, is_on_screen: bool) -> None:
        self._is_on_screen, self.attendance.focus = is_on_screen, self.attendance.focus if is_on_screen else None
        self._keep_desk()
        if is_on_screen:
            self._call_person(self.board.picture)
            self.lookout.arrive()
        else:
            self.lookout.leave()
            self._window_title.restore()

    def _keep_desk(self) -> None:
        """Prompts are held only while the person could see them: not in replay, nor behind an editor."""
        if (wanted := self._is_on_screen and self.board.picture.live) == self._desk_is_open:
            return
        self._desk_is_open = wanted
        if not wanted:
            self.controller.desk.stop()
            return
        from flybridge.actions.waiting.desk import Desk

        def serve() -> None:
            desk.serve()
            if desk.trouble:
                self.feed.desk_trouble = desk.trouble
                self.feed.paint()

        desk = self.controller.desk = Desk(self._store, self.feed.wake, self.attendance.is_attended)
        self.feed.held, self.feed.desk_trouble = lambda: desk.held, ""
        self._start(serve)

    def _start(self, work: Callable[[], None]) -> None:
        thread = threading.Thread(target=self._guarded, args=[work], daemon=True)
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        thread.start()

    def _keep_house(self) -> None:
        # Imported here, so that the first frame does not wait for them and the first key finds them loaded.
        from flybridge.actions.upkeep.background import BackgroundUpkeep
        from flybridge.hosts.setup.registration import hosts_behind, hosts_set_up
        from flybridge_tui.intents.planning import importable

        with suppress(FlybridgeError):  # the feed shows why a board cannot be used
            hand_edits.adopt_recent(self._store, scan_up_to=2_000)
            presence.refresh(self._store)
        if not self.feed.picture.cards.by_id:
            self.board.tasks.offer = listing(choice.label for choice in importable(self._store.folder.root))
            self.board.tasks.board_above = self._store.folder.board_above()
        with BackgroundUpkeep(self._store):
            while not self._stopped.is_set():
                if not (self.feed.picture.cards.by_id or self.board.tasks.connected):
                    self.board.tasks.connected = hosts_set_up(self._store.folder)
                    self.feed.paint()
                if (
                    self.feed.hosts_behind != []
                    and (behind := hosts_behind(self._store.folder)) != self.feed.hosts_behind
                ):
                    self.feed.hosts_behind = behind
                    self.feed.paint()
                self._stopped.wait(_SET_UP_SECONDS)

    def _load_page(self) -> None:
        """What an agent's page needs takes longer to import than the page may take to open."""
        if not self._stopped.wait(1):
            import_module("flybridge_tui.screens.agent_page")
            lexer_for(file_in("python"))

    def _guarded(self, work: Callable[[], None]) -> None:
        """A thread that died in silence would leave a screen that looks live and is not."""
        try:
            work()
        except Exception as fault:
            self.call_later(_raise, fault)


def _raise(fault: Exception) -> None:
    raise fault


def _load_lexers(diff_rows: DiffRows) -> None:
    for file in diff_rows.diff.files:
        lexer_for(file.path)
