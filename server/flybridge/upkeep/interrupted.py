"""Finishing an undo, restore, commit, merge or erasure whose process died. Each leaves a file in `activity/`.

Every command checks for these, so the code for each kind is imported only when such a file exists.
"""

import os

from flybridge.store.store import Store


def finish(store: Store, *, merges_too: bool = True) -> None:
    """Finish or roll back every operation whose process died.

    `flybridge merge` passes `merges_too=False` and finishes merges itself, so that it can report on the one it repeats.
    """
    store.finish_erasing()
    folder = store.folder.interrupted
    if store.read_only or not folder.is_dir():
        return
    kinds = {name.partition("-")[0] for name in os.listdir(folder)}
    if kinds & {"files", "applied", "index"}:
        from flybridge.changes.undo import undo_events
        from flybridge.wipes import restores

        undo_events.settle_files(store)
        undo_events.tell_board(store)
        restores.tell_board(store)
    if "commit" in kinds:
        from flybridge.repo.branches import partial_commits

        partial_commits.finish_interrupted(folder)
    if "merge" in kinds and merges_too:
        from flybridge.review.merge import last_steps

        last_steps.finish_interrupted(store)
