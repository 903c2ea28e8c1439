"""Choosing among the copies of a project's boards."""

from flybridge.model.errors import NotFoundError
from flybridge.store.recovery.backups import Backup, backups_of
from flybridge.store.store import Store


def copies(store: Store) -> list[Backup]:
    return backups_of(store.folder)


def copy_meant(store: Store, name: str | None) -> Backup | None:
    """With no name, an earlier board's, if this one has never had a task.

    `flybridge init` may already have started an empty board where the deleted one was.
    """
    if name is not None:
        return next((copy for copy in copies(store) if copy.name == name), None)
    if store.was_deleted():
        if not (found := copies(store)):
            raise NotFoundError(
                f"The board {store.folder.path} was deleted before a copy of it was made, so it cannot be restored. "
                "`flybridge init` starts an empty one."
            )
        return found[0]
    board = store.read()
    if board.count(observed_too=True) or board.removals():
        return None
    return next((copy for copy in copies(store) if not copy.is_of(board.head().board)), None)
