"""Remembering how far the person has seen a board's history. Such a position is a `Look`."""

from contextlib import suppress

from flybridge.model.look import Look, Looks
from flybridge.store.board import Board
from flybridge.store.store import Store
from flybridge.store.user.last_viewed import read_looks, write_looks


def at_commit(board: Board, commit: int, now: float) -> Look:
    """Return the position of a person who saw the board up to `commit`, at the time `now`."""
    head = board.head()
    event = board.history.event(board.history.last_seq_until(commit))
    seq, seq_time = 0, 0.0
    if event:
        seq, seq_time = event.seq, event.time
    return Look(board=head.board, commit=min(commit, head.number), seq=seq, seq_time=seq_time, time=now)


def at_time(board: Board, time: float) -> Look:
    """Return the position of a person who last saw the board at `time`."""
    return at_commit(board, board.history.commit_of(board.history.last_seq_before(time)), time)


def placed(board: Board, look: Look) -> Look:
    """Return `look` if it still fits the board's history, and otherwise the position at the same time.

    After a board was replaced or restored, its commit and event numbers mean something else. Only the time still holds.
    """
    if at_commit(board, look.commit, look.time) == look:
        return look
    return at_time(board, look.time)


def kept(store: Store, own: Looks | None = None) -> Looks | None:
    """Return the person's saved positions in this board, or None if they have never viewed it.

    `own` is the copy that a dashboard has in memory. It is used unless another dashboard has saved a later one.
    """
    known = [looks for looks in (read_looks(store.folder.path), own) if looks]
    if not known:
        return None
    board, looks = store.read(), max(known, key=lambda looks: looks.last.time)
    return Looks(last=placed(board, looks.last), before_break=looks.before_break and placed(board, looks.before_break))


def keep(store: Store, looks: Looks) -> None:
    """Save the person's positions. A failure to write is ignored, since it only makes the next digest longer."""
    with suppress(OSError):
        write_looks(store.folder.path, looks)
