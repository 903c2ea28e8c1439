"""Keeping the person's place in a board's history."""

from contextlib import suppress

from flybridge.model.look import Look, Looks
from flybridge.store.board import Board
from flybridge.store.store import Store
from flybridge.store.user.last_viewed import read_looks, write_looks


def at_commit(board: Board, commit: int, now: float) -> Look:
    head = board.head()
    event = board.history.event(board.history.last_seq_until(commit))
    seq, seq_time = (event.seq, event.time) if event else (0, 0.0)
    return Look(board=head.board, commit=min(commit, head.number), seq=seq, seq_time=seq_time, time=now)


def at_time(board: Board, time: float) -> Look:
    return at_commit(board, board.history.commit_of(board.history.last_seq_before(time)), time)


def placed(board: Board, look: Look) -> Look:
    """In a board that was replaced or restored, numbers mean something else, and only the time still holds."""
    return look if at_commit(board, look.commit, look.time) == look else at_time(board, look.time)


def kept(store: Store, own: Looks | None = None) -> Looks | None:
    """None before the first look. `own` is what a dashboard remembers, and counts unless another has looked since."""
    known = [looks for looks in (read_looks(store.folder.path), own) if looks]
    if not known:
        return None
    board, looks = store.read(), max(known, key=lambda looks: looks.last.time)
    return Looks(last=placed(board, looks.last), before_break=looks.before_break and placed(board, looks.before_break))


def keep(store: Store, looks: Looks) -> None:
    """A place that cannot be written down only makes the next digest longer."""
    with suppress(OSError):
        write_looks(store.folder.path, looks)
