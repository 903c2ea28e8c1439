"""Run each shape with the asking turned off, and see whether what it has taken from others can be restored."""

from typing import NamedTuple

from flybridge.board.caller import Caller
from flybridge.review import settings_trust
from flybridge.store.folder import Folder
from flybridge.store.store import Store
from flybridge.upkeep import board_copies, repair
from flybridge.wipes import examination, restores, watch
from tests.bench.discards.scenes import Scene
from tests.bench.discards.shapes import ALIKE, SEEN


class Case(NamedTuple):
    tree: str
    stage: str
    command: str
    is_loss: bool
    is_queued: bool
    is_restored: bool


def cases(folder, trees, containing=""):
    """Yield the outcome of each shape in each of these trees."""
    for stage in SEEN:
        commands = [command for command in (*SEEN[stage], *ALIKE[stage]) if containing in command]
        for number, tree in enumerate(trees if commands else ()):
            place = folder.resolve() / f"{stage}-{number}"
            place.mkdir()
            scene = Scene(place, tree, stage, settings="ask_before_discard = false\n")
            for command in commands:
                scene.reset()
                yield Case(tree, stage, command, *_outcome(scene, command))


def _outcome(scene, command):
    with Store(Folder.of_project(scene.project)) as store:
        settings_trust.trust(store, settings_trust.proposal(store))  # an earlier shape may have deleted the settings
        store.back_up()
    scene.session.call("id-own", "Bash", command=command, does=lambda: scene.run(command))
    scene.session.fire("SubagentStop", "id-own", last_assistant_message="Done.")
    with Store(Folder.of_project(scene.project)) as store:
        if store.was_deleted():
            repair.restore_board(store, board_copies.copy_meant(store, None))
        is_loss = scene.has_lost_others_work()
        watch.catch_up(store)
        wipes = [alert for alert in examination.wipes_on(store.read()) if alert.wipe.summary]
        for alert in wipes:
            restores.restore(Caller.person(store), alert.id)
    return is_loss, any(alert.open for alert in wipes), not scene.has_lost_others_work()
