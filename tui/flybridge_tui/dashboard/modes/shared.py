"""What the modes have in common."""

from collections.abc import Callable
from pathlib import Path

from flybridge.store.folder import Folder
from flybridge.store.store import Store
from flybridge_tui.dashboard.key_order import KeyOrder
from flybridge_tui.dashboard.prompt_servers import PromptServerKeeper
from flybridge_tui.dashboard.workers import Workers
from flybridge_tui.terminal.attendance import Attendance


class Shared:
    """The objects that all modes share. Each board has one store and one prompt server, whichever modes show it."""

    def __init__(
        self,
        order: KeyOrder,
        workers: Workers,
        attendance: Attendance,
        announce: Callable[[], object],
        first: Store | None,
    ) -> None:
        """Keep the shared objects.

        `announce` tells the app, from any thread, that a feed has something new. `first` is the store that the
        dashboard was opened with, which its caller closes.
        """
        self.order, self.workers, self.attendance, self.announce = order, workers, attendance, announce
        self.first = first
        self._boards: dict[Path, tuple[Store, PromptServerKeeper]] = {}

    def board(self, folder: Folder) -> tuple[Store, PromptServerKeeper]:
        """Return the board's store and the keeper of its prompt server, creating them on first use."""
        if folder.path not in self._boards:
            first = self.first
            if first is None:
                store = Store(folder, None)
            elif first.folder.path == folder.path:
                store = first
            else:
                store = Store(folder, first.clock)
            self._boards[folder.path] = store, PromptServerKeeper(store, self.workers, self.attendance.is_attended)
        return self._boards[folder.path]

    def keep_prompt_servers(self, wanted: set[Path]) -> None:
        """Run the prompt servers of the boards in `wanted`, and stop the others."""
        for path, (_, keeper) in self._boards.items():
            keeper.keep(path in wanted)

    def close(self) -> None:
        for store, _ in self._boards.values():
            if store is not self.first:
                store.close()
