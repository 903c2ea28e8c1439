"""The demo: scripted agents that work in a scratch repository, through a real server."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from flybridge.actions.evidence import checks
from flybridge.actions.lines import recording
from flybridge.model.errors import StorageError
from flybridge.model.wording import one_line
from flybridge.store.folder import Folder
from flybridge.store.store import Store
from flybridge_tui.demo.lead import Lead
from flybridge_tui.demo.scratch import make_repository, scratch_folder
from flybridge_tui.demo.stage import Stage
from flybridge_tui.demo.story import STORY


@contextmanager
def running_demo(pace: float = 1.0) -> Iterator[Folder]:
    """Yields the board once the plan is on it. Pace 2 plays twice as fast.

    Close every `Store` on the board inside the block: afterwards its backups would go to the user's data folder.
    """
    with scratch_folder() as scratch:
        root = scratch / STORY.project
        make_repository(root, STORY.files)
        folder = Folder.of_project(root)
        with Store(folder) as store, closing(Stage(STORY, store, pace, scratch / "server-errors.txt")) as stage:
            checks.trust(store, store.settings().commands)
            recording.begin(folder, root, [])
            stage.start_agent(Lead(stage, STORY.lead, stage.shared_server).live)
            stage.opened.wait()
            if not store.read().count():
                errors = stage.errors.read_text(encoding="utf-8", errors="replace").splitlines()
                raise StorageError(f"The demo's server did not start. {one_line(''.join(errors[-1:]))}")
            yield folder
