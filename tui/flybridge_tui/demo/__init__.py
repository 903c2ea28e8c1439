"""The demo: scripted agents that work in a scratch repository, through the real hook and a real server."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from flybridge.board.caller import Caller
from flybridge.model.errors import StorageError
from flybridge.model.wording import one_line
from flybridge.review import settings_trust
from flybridge.store.folder import Folder
from flybridge.store.store import Store
from flybridge_tui.demo import judged, planned, unplanned
from flybridge_tui.demo.actor import Actor
from flybridge_tui.demo.scratch import make_repository, scratch_folder
from flybridge_tui.demo.stage import Stage


@contextmanager
def running_demo(pace: float = 1.0) -> Iterator[Folder]:
    """Start the demo, and yield its board once the plan is on it. Pace 2 plays twice as fast.

    Close every `Store` on the board inside the block: afterwards its backups would go to the user's data folder.
    """
    with scratch_folder() as scratch:
        root, release = scratch / "shop-api", scratch / "shop-release"
        make_repository(root, release)
        folder = Folder.of_project(root)
        with Store(folder) as store, closing(Stage(store, pace, scratch, release)) as stage:
            Caller.person(store).commit(lambda _: None)  # a hook does nothing where there is no board
            settings_trust.trust(store, settings_trust.proposal(store))
            lead = Actor(stage).start(planned.PROMPT, planned.lead, again_if=planned.to_do)
            Actor(stage).start(unplanned.PROMPT, unplanned.session)
            judged.start(stage)
            while not stage.opened.wait(0.1):
                if not lead.is_alive():
                    errors = stage.errors.read_text(encoding="utf-8", errors="replace").splitlines()
                    raise StorageError(f"The demo's server did not start. {one_line(''.join(errors[-1:]))}")
            yield folder
