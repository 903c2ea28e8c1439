"""Choosing which backup of a project's board to restore."""

from flybridge.model.errors import NotFoundError
from flybridge.store.recovery.backups import Backup, backups_of
from flybridge.store.store import Store


def copies(store: Store) -> list[Backup]:
    return backups_of(store.folder)


def copy_meant(store: Store, name: str | None) -> Backup | None:
    """Return the backup to restore, or None if there is no such backup or no obvious choice.

    Without a name, that is the newest backup if the board was deleted. If the present board has never had a task, it is
    the newest backup of an earlier board: `flybridge init` may already have started an empty board in the deleted one's
    place.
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
