"""`flybridge` with no command: the dashboard."""

import gc
import sys
from pathlib import Path

from flybridge.model.errors import InvalidError
from flybridge.store.folder import Folder
from flybridge.store.store import Store


def open_dashboard(board: Path | None) -> None:
    folder = Folder.find(board)
    folder.header()  # a board of a newer format is refused in one line
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InvalidError("The dashboard needs a terminal. `flybridge status` prints the board.")
    from flybridge_tui.app import DashboardApp

    with Store(folder) as store:
        app = DashboardApp(store)
        gc.freeze()  # what start-up made stays for good, so no collection need pause the screen to look at it
        gc.set_threshold(5_000, 20, 20)  # and each collection is shorter than a frame
        app.run()
    sys.exit(app.return_code)
