"""Finding the pieces of work that git must be asked about. Every command asks this, so it runs no git itself."""

from flybridge.model.task import Task
from flybridge.repo.checkout import head_moved_at
from flybridge.store.store import Store


def of_board(store: Store) -> list[Task]:
    """Return this machine's resting pieces whose size is an estimate, or that may have been committed."""
    here = (piece for piece in store.read().watched_pieces() if piece.machine == store.log.machine)
    return [piece for piece in here if (piece.piece and piece.piece.estimated) or may_be_committed(store, piece)]


def may_be_committed(store: Store, piece: Task) -> bool:
    """True if the piece had lines to commit when it was last looked at, and HEAD has moved since."""
    if not (piece.piece and piece.piece.files) or piece.machine != store.log.machine:
        return False
    return head_moved_at(store.folder.checkout_of(piece)) != piece.piece.head_moved_at
