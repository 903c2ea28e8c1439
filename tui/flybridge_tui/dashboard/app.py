"""The dashboard's app: it keeps the modes, puts one in front, routes keys to it, and notifies the person."""

import asyncio
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from textual import events
from textual.app import App
from textual.message import Message

from flybridge.model.errors import ConflictError
from flybridge.model.settings import Settings
from flybridge.model.wording import nearest
from flybridge.store.store import Store
from flybridge_tui.dashboard.drawing.palette import THEMES
from flybridge_tui.dashboard.key_order import KeyOrder
from flybridge_tui.dashboard.keys import KEYS, Keymap
from flybridge_tui.dashboard.modes.one_project import OneProject
from flybridge_tui.dashboard.modes.shared import Shared
from flybridge_tui.dashboard.notifier import Calling
from flybridge_tui.dashboard.panels.bars import Bar
from flybridge_tui.dashboard.screens.board import Banner
from flybridge_tui.dashboard.screens.dialog import Dialog
from flybridge_tui.dashboard.state.feed import Feed
from flybridge_tui.dashboard.state.queue import Item, items_of, pressing
from flybridge_tui.dashboard.workers import Workers
from flybridge_tui.terminal.attendance import Attendance

if TYPE_CHECKING:  # one project's first frame does not wait for the overview
    from flybridge.board.projects import Project
    from flybridge_tui.dashboard.modes.all_projects import AllProjects

_TOUCHES = (events.Key, events.Paste, events.MouseDown, events.MouseScrollDown, events.MouseScrollUp)


class News(Message):
    """A feed has something new."""

    def can_replace(self, message: Message) -> bool:
        return isinstance(message, News)


class DashboardApp(App[None]):
    TITLE = "Flybridge"
    CSS_PATH = "app.tcss"
    DEFAULT_MODE = "0"
    ENABLE_COMMAND_PALETTE = False  # ours is a picker, which keeps up with keys typed ahead

    def __init__(self, store: Store | None, *, banner: Banner | None = None, overview: bool = False) -> None:
        """Set up the app. Keys, theme and notices follow the settings of `store`'s project, also in other projects."""
        super().__init__()
        self.animation_level = "none"
        settings = store.settings() if store else Settings()
        self._settings = settings.dashboard
        self.order = KeyOrder(self, Keymap(self._settings.keys))
        self.attendance = Attendance(self._settings.hold_seconds)
        workers = Workers(lambda fault: self.call_later(_raise, fault))
        self._shared = Shared(self.order, workers, self.attendance, lambda: self.post_message(News()), store)
        self._notifier = Calling(
            self._settings, self.attendance, self.write_to_terminal, lambda: self.bell(), workers.start
        )
        self._mode_names: dict[OneProject | AllProjects, str] = {}
        self._projects: dict[Path, OneProject] = {}
        self.project: OneProject | None = None  # the one that was last in front
        self.overview: AllProjects | None = None
        self.front: OneProject | AllProjects
        if store and not overview:
            feed = Feed(store, self._shared.announce)
            feed.paint(announce=False)
            self.front = self.project = self._add_project(store, feed, store.folder.root.name, banner)
        else:
            self.front = self._add_overview()
        self._is_on_screen = False
        for theme in THEMES:
            self.register_theme(theme)
        is_known = self._settings.theme in self.available_themes
        self.theme = self._settings.theme if is_known else "dark"

    def on_mount(self) -> None:
        self.set_keymap({name: ",".join(keys) for name, keys in self.order.keymap.own.items()})
        self.on_news()

    def on_ready(self) -> None:
        """Start the threads, which would have delayed the first frame, and warn of mistakes in the settings."""
        self.front.start()
        self.app_suspend_signal.subscribe(self, lambda _: self._set_on_screen(False), immediate=True)
        self.app_resume_signal.subscribe(self, lambda _: self._set_on_screen(True), immediate=True)
        self._set_on_screen(True)
        for name in self.order.keymap.unknown:
            self.order.warn(f"flybridge.toml: dashboard.keys has no action '{name}'.{nearest(name, KEYS)}")
        if (wanted := self._settings.theme) != self.theme:
            self.order.warn(f"flybridge.toml: there is no theme '{wanted}'.{nearest(wanted, self.available_themes)}")

    def on_unmount(self) -> None:
        self._set_on_screen(False)
        for mode in self._mode_names:
            mode.stop()
        self._shared.workers.join()
        self._shared.close()

    async def on_event(self, event: events.Event) -> None:
        """Hold each key until earlier keys have had their effect, such as opening the dialog that it is meant for.

        Keys and the mouse also count as signs that the person is present.
        """
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            if isinstance(self.screen, Dialog):
                await self.screen.catch_up()
            await self.order.settled()
        if isinstance(event, _TOUCHES) and not event.is_forwarded:
            self.order.guard.pressed_at = event.time
            self.attendance.touched()
            if isinstance(self.front, OneProject):
                self.front.lookout.touched()
        await super().on_event(event)

    def on_app_focus(self) -> None:
        self.attendance.focus = True
        if isinstance(self.front, OneProject):
            self.front.lookout.focused()

    def on_app_blur(self) -> None:
        self.attendance.focus = False

    def write_to_terminal(self, sequence: str) -> None:
        """Write an escape sequence between two frames, as `bell` does. Textual has no public way to do this."""
        if self._driver and not self.is_headless:
            self._driver.write(sequence)

    def on_news(self) -> None:
        self.front.take_news()
        for screen in self.screen_stack:
            if isinstance(screen, Dialog):
                screen.follow()
        self._update_prompts_and_notices()

    def on_board_screen_selected(self) -> None:
        if self.project:
            self.project.controller.look()

    async def on_bar_pressed(self, event: Bar.Pressed) -> None:
        await self.action_press(event.key)

    async def action_press(self, name: str) -> None:
        self.clear_notifications()  # the last refusal has been read, and would cover what comes next
        await self.order.start(partial(self._press, name))

    async def _press(self, name: str) -> None:
        """Run a key.

        The app handles those that switch mode, switch theme or quit, and the mode in front gets the rest.
        """
        if self.front is self.overview and name in ("projects", "back"):
            if self.project:
                await self._put_in_front(self.project)
        elif name == "projects":
            await self._go_to_overview()
        elif name == "next_need" and self.project is self.front and self._only_others_wait():
            await self._go_to_overview()
            await self.front.press(name)
        elif name == "theme":
            self.theme = "light" if self.current_theme.dark else "dark"
        elif name == "quit":
            self.exit()
        else:
            await self.front.press(name)

    def _only_others_wait(self) -> bool:
        """True if nothing needs the person in this project, but something does in another."""
        picture = self.project and self.project.feed.picture
        return bool(picture and picture.live and not picture.needs and self._items_elsewhere())

    # Modes

    def _add_project(self, store: Store, feed: Feed, name: str, banner: Banner | None = None) -> OneProject:
        project = self._projects[store.folder.path] = OneProject(self._shared, store.folder, feed, name, banner)
        self._add(project)
        return project

    def _add_overview(self) -> "AllProjects":
        from flybridge_tui.dashboard.modes.all_projects import AllProjects

        overview = self.overview = AllProjects(self._shared, self._enter)
        self._add(overview)
        return overview

    def _add(self, mode: "OneProject | AllProjects") -> None:
        name = self._mode_names[mode] = str(len(self._mode_names))
        self.add_mode(name, lambda: mode.screen)

    async def _go_to_overview(self) -> None:
        if not (overview := self.overview):
            overview = self._add_overview()
            overview.start()
        await self._put_in_front(overview)
        if self.project:
            overview.come_from(self.project.store.folder.path, self.project.name)

    async def _enter(self, listed: "Project", item: Item | None) -> None:
        """Go from the overview into a project and, if a queue item is given, show the item's diff."""
        store, _ = self._shared.board(listed.folder)
        project = self._projects.get(listed.folder.path)
        feed = project.feed if project else Feed(store, self._shared.announce)
        await asyncio.to_thread(feed.paint, announce=False)
        if feed.picture.trouble and not feed.picture.now:
            raise ConflictError(f"{listed.name}: {feed.picture.trouble}")
        project = project or self._add_project(store, feed, listed.name)
        await self._put_in_front(project)
        if item:
            project.show_diff_of(item.need)

    async def _put_in_front(self, mode: "OneProject | AllProjects") -> None:
        self.order.presses += 1
        if isinstance(self.front, OneProject):
            self.front.lookout.leave()
            self.front.stop()
        if isinstance(mode, OneProject):
            self.project = mode
            mode.start()
        self.front = mode
        await self.switch_mode(self._mode_names[mode])
        self.on_news()
        if isinstance(mode, OneProject):
            mode.lookout.arrive()

    # The person

    def _set_on_screen(self, is_on_screen: bool) -> None:
        self._is_on_screen = is_on_screen
        if not is_on_screen:
            self.attendance.focus = None
        self._update_prompts_and_notices()
        if isinstance(self.front, OneProject):
            if is_on_screen:
                self.front.lookout.arrive()
            else:
                self.front.lookout.leave()
        if not is_on_screen:
            self._notifier.restore_title()

    def _items_elsewhere(self) -> list[Item]:
        """Return what needs the person in other projects than the one in front. Empty until the overview was opened."""
        if not self.overview:
            return []
        here = None
        if isinstance(self.front, OneProject):
            here = self.front.store.folder.path
        return [item for item in pressing(self.overview.items()) if item.board != here]

    def _update_prompts_and_notices(self) -> None:
        """Choose the boards whose prompts are held, and notify the person of new needs.

        Prompts are held only while the person could see them: not behind an editor, and not for a board in replay.
        """
        items, name = self._items_elsewhere(), "All projects"
        boards = self.overview.boards if self.overview else set()
        if isinstance(project := self.front, OneProject):
            project.screen.show_elsewhere(len(items))
            board, name, picture = project.store.folder.path, project.name, project.screen.picture
            if picture.live:
                boards = boards | {board}
                items += [item._replace(project=name, board=board) for item in pressing(items_of(picture))]
            else:
                boards = boards - {board}
        if not self._is_on_screen:
            self._shared.keep_prompt_servers(set())
            return
        self._shared.keep_prompt_servers(boards)
        if boards or self.front is self.overview:
            self._notifier.call(name, items, boards)


def _raise(fault: Exception) -> None:
    raise fault
