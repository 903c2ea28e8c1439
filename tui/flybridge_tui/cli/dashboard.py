"""`flybridge` with no command: the dashboard."""

import gc
import sys
from contextlib import nullcontext
from pathlib import Path

from flybridge.model.errors import InvalidError
from flybridge.store.folder import Folder
from flybridge.store.store import Store
from flybridge_tui.cli.base import folder_if_any
from flybridge_tui.cli.stderr import telling_on_stderr


def open_dashboard(board: Path | None, *, overview: bool) -> None:
    folder = folder_if_any(board) if overview else Folder.find(board)
    if folder and not overview:
        folder.header()  # a board of a newer format is refused in one line
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        printed = "`flybridge status` prints the board"
        if overview:
            printed = "`flybridge status --all` prints the projects"
        raise InvalidError(f"The dashboard needs a terminal. {printed}.")
    gc.disable()  # imports leave next to no garbage
    from flybridge_tui.dashboard.app import DashboardApp

    gc.freeze()
    gc.enable()

    with Store(folder) if folder else nullcontext() as store:
        with telling_on_stderr():  # it reads the board, which may mean rebuilding the index
            app = DashboardApp(store, overview=overview)
        gc.freeze()  # what start-up made stays for good, so no collection need pause the screen to look at it
        gc.set_threshold(5_000, 20, 20)  # and each collection is shorter than a frame
        sys.setswitchinterval(0.001)  # a key passes through three threads, and each may wait for the one that paints
        app.run()
    sys.exit(app.return_code)
