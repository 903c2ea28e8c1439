"""Choosing among the copies of a project's boards."""

from flybridge.store.recovery.backups import Backup, backups_of
from flybridge.store.store import Store


def copies(store: Store) -> list[Backup]:
    return backups_of(store.folder)


def copy_meant(store: Store, name: str | None) -> Backup | None:
    """With no name, an earlier board's, if this one has never had a task.

    An agent's next call may already have started an empty board where the deleted one was.
    """
    if name is not None:
        return next((copy for copy in copies(store) if copy.name == name), None)
    board = store.read()
    if board.count() or board.removals():
        return None
    return next((copy for copy in copies(store) if not copy.is_of(board.head().board)), None)
