"""Finding the pieces of work that git must be asked about. Every command asks this, so it runs no git itself."""

import os

from flybridge.authorship.checkout_folder import journal_file
from flybridge.model.task import Task
from flybridge.repo.checkout import head_moved_at
from flybridge.store.store import Store

_SHORTEST_PAUSE, _LONGEST_PAUSE = 10, 120  # seconds between two measurements of a turn that runs
_SHARE_OF_THE_TURN = 0.25  # a long turn is measured less often, since each time adds to the log


def of_board(store: Store) -> list[Task]:
    """Return this machine's pieces whose size may be out of date, or that may have been committed."""
    here = (piece for piece in store.read().watched_pieces() if piece.machine == store.log.machine)
    return [piece for piece in here if may_be_committed(store, piece) or _needs_measuring(store, piece)]


def may_be_committed(store: Store, piece: Task) -> bool:
    """True if the piece has lines and HEAD has moved, or if it is partly committed and its lines have changed."""
    if not (piece.piece and piece.piece.files) or piece.machine != store.log.machine:
        return False
    if piece.piece.commit and piece.piece.estimated:
        return True
    return head_moved_at(store.folder.checkout_of(piece)) != piece.piece.head_moved_at


def _needs_measuring(store: Store, piece: Task) -> bool:
    """True if a resting piece's size is an estimate, or if files have changed since a running one was measured."""
    assert piece.piece
    if piece.status != "in_progress":
        return piece.piece.estimated
    began = max((turn.started_at or 0 for turn in store.read().running(piece.owner)), default=0)
    last = piece.piece.measured_at or began
    pause = min(max(_SHORTEST_PAUSE, _SHARE_OF_THE_TURN * (last - began)), _LONGEST_PAUSE)
    try:
        changed_at = os.stat(journal_file(str(store.folder.path), str(store.folder.checkout_of(piece)))).st_mtime
    except OSError:
        return False
    return store.now() >= last + pause and changed_at > last
