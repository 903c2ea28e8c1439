"""Every project at a glance, with one queue across them."""

import threading
from collections.abc import Awaitable, Callable
from pathlib import Path

from flybridge.board import projects
from flybridge.board.projects import Project, Projects
from flybridge.model.errors import ConflictError, NotFoundError
from flybridge.model.wording import counted
from flybridge_tui.dashboard.controller import BaseController
from flybridge_tui.dashboard.drawing.help import overview_help_page
from flybridge_tui.dashboard.drawing.projects import all_quiet
from flybridge_tui.dashboard.intents import queue_keys
from flybridge_tui.dashboard.modes.shared import Shared
from flybridge_tui.dashboard.modes.watched import Watched
from flybridge_tui.dashboard.screens.overview import OverviewScreen
from flybridge_tui.dashboard.screens.picker import Choice, Picker
from flybridge_tui.dashboard.screens.reader import Reader
from flybridge_tui.dashboard.state.glance import Row, in_order, items_across
from flybridge_tui.dashboard.state.guard import GLANCE_SECONDS
from flybridge_tui.dashboard.state.picture import Picture
from flybridge_tui.dashboard.state.queue import Item
from flybridge_tui.dashboard.state.view import Selection

_POLL_SECONDS = 3
_EMPTY_PICTURE = Picture()


class AllProjects:
    """The overview mode.

    Once started, it keeps running while a single project is in front, so that the other projects can still notify the
    person.
    """

    def __init__(self, shared: Shared, enter: Callable[[Project, Item | None], Awaitable[None]]) -> None:
        """Set up the overview. `enter` puts a project in front, and shows the diff of a queue item if one is given."""
        self._shared, self._order, self._enter = shared, shared.order, enter
        first_folder = shared.first.folder if shared.first else None
        self._register = Projects(first_folder)
        self._projects, self._trouble = self._read_projects()
        self._watched: dict[Path, Watched] = {}
        self._selected: Watched | None = None
        self._stopped = threading.Event()
        self.screen = OverviewScreen(shared.order.keymap)
        self.rows: list[Row] = []

    @property
    def boards(self) -> set[Path]:
        """Return the folders of the boards that could be read."""
        return {row.project.folder.path for row in self.rows if row.glance}

    def start(self) -> None:
        self._shared.workers.start(self._poll_projects)

    def stop(self) -> None:
        self._stopped.set()
        for watched in self._watched.values():
            watched.stop()

    def come_from(self, board: Path, name: str) -> None:
        """Put the cursor on the project that the person has just left, and offer the way back to it."""
        self.screen.came_from = name
        self.screen.point_at(board)
        if watched := self._watched.get(board):
            self._shared.workers.start(watched.feed.paint)  # the person has now seen what happened there

    def gather(self) -> None:
        """Start and stop following projects to match the list, and rebuild `rows` from their latest pictures."""
        listed = self._projects
        present = {project.folder.path: project for project in listed if not project.missing}
        for path in self._watched.keys() - present.keys():
            self._watched.pop(path).stop()
        if not self._stopped.is_set():
            for path in present.keys() - self._watched.keys():
                self._watched[path] = Watched(self._shared, present[path], self.screen)
        pictures = {path: watched.feed.picture for path, watched in self._watched.items()}
        self.rows = in_order([Row(project, pictures.get(project.folder.path, _EMPTY_PICTURE)) for project in listed])

    def take_news(self) -> None:
        """Show the latest state of every project."""
        items = self.items()
        if [item.key for item in items] != [item.key for item in self.screen.needs.items]:
            self._order.guard.queue_changed()
        self.screen.show(self.rows, items, self._trouble)
        self._show_diff()

    async def press(self, key: str) -> None:
        self._order.presses += 1
        panel, items = self.screen.projects, self.screen.needs.items
        far = len(self.rows)
        steps = {"down": 1, "up": -1, "page_down": panel.room, "page_up": -panel.room, "bottom": far, "top": -far}
        if key in steps:
            self.screen.move(steps[key])
        elif key == "details" and (row := panel.current):
            if row.project.missing or not row.glance:
                raise ConflictError(f"{row.project.name}: {row.trouble or 'Its board is still being read.'}")
            await self._enter(row.project, None)
        elif key == "next_need" and not items:
            words = all_quiet(self.rows)
            self.screen.say(f"{words[0].upper()}{words[1:]}.")
        elif key == "next_need":
            await queue_keys.go_through(self._order, self, items[0])
        elif key.isdecimal() and int(key) <= len(items):
            self._order.guard.hold(GLANCE_SECONDS)  # in the queue, a second press of the digit would pick an answer
            await queue_keys.go_through(self._order, self, items[int(key) - 1])
        elif key == "forget":
            await self._forget()
        elif key == "help":
            await self._order.open(
                Reader("Keys", lambda _, width: overview_help_page(self._order.keymap, width), _EMPTY_PICTURE)
            )

    # The methods of `queue_keys.Queue`

    def items(self) -> list[Item]:
        self.gather()
        return items_across(self.rows)

    def is_whole(self) -> bool:
        return not self._trouble and all(row.project.missing or (row.glance and not row.trouble) for row in self.rows)

    def controller_of(self, item: Item) -> BaseController:
        if not (item.board and item.board.is_dir() and (watched := self._watched.get(item.board))):
            raise NotFoundError(f"The board of {item.project} was moved or deleted. Nothing was sent.")
        return watched.controller

    def point_at(self, item: Item) -> None:
        if (watched := self._watched.get(item.board or Path())) is not self._selected:
            self._deselect()
        self._selected = watched
        self.screen.point_at(item.board)
        if watched:
            watched.select(Selection(item.need.task_id, item.need.agent))

    def cover(self, rows: int, with_diff: bool) -> None:
        self.screen.cover(rows, with_diff)
        if not rows:
            self._deselect()
        self._show_diff()

    async def look_at(self, item: Item) -> None:
        if row := next((row for row in self.rows if row.project.folder.path == item.board), None):
            await self._enter(row.project, item)

    def _show_diff(self) -> None:
        if (watched := self._selected) and self.screen.diff.display:
            picture, diff_rows = watched.feed.picture, watched.follow_diff()
            if picture.view.selection != watched.selection:  # the picture is still that of the previous item
                picture = _EMPTY_PICTURE
            self.screen.show_diff(picture, diff_rows)

    def _deselect(self) -> None:
        if self._selected:
            self._selected.drop_diff()
        self._selected = None
        self.screen.show_diff(_EMPTY_PICTURE, None)

    # The list of projects

    async def _forget(self) -> None:
        """Offer to take the selected project, whose board is gone, off the list, or all such projects."""
        row, missing = self.screen.projects.current, [project for project in self._projects if project.missing]
        if not (row and row.project.missing):
            raise ConflictError("Only a project whose board is gone can be taken off the list.")
        choices = [Choice([row.project], row.project.name, str(row.project.folder.root))]
        if len(missing) > 1:
            choices.append(Choice(missing, f"All {len(missing)} that are gone"))
        if choice := await self._order.open(Picker("Take off the list", choices, "No backup is deleted.")):
            projects.forget(choice.value)
            self._projects = [project for project in self._projects if project not in choice.value]
            self.take_news()
            self.screen.say(f"Took {counted(len(choice.value), 'project')} off the list.")

    def _read_projects(self) -> tuple[list[Project], str]:
        """Return the known projects and "", or no projects and the reason why the list cannot be read."""
        try:
            return self._register.read(), ""
        except OSError as error:
            return [], f"The list of projects cannot be read: {error}"

    def _poll_projects(self) -> None:
        while not self._stopped.wait(_POLL_SECONDS):
            if (found := self._read_projects()) != (self._projects, self._trouble):
                self._projects, self._trouble = found
                self._shared.announce()
