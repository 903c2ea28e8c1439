"""Keeping a piece of work's record in step with its turns. No git runs here, so it costs a hook little."""

from flybridge.board.task_state.status import change_status
from flybridge.model.piece import Size
from flybridge.model.task import UNDONE, Task
from flybridge.store.board import Board
from flybridge.store.transaction import Transaction


def piece_above(board: Board, task: Task) -> Task | None:
    """Return the piece of work that a turn, a sub-agent's task or a to-do is part of."""
    return next((above for above in board.lineage(task) if above.piece), None)


def turns_of(board: Board, piece: Task) -> list[Task]:
    """Return a piece's turns, oldest first."""
    return board.subtasks(piece.id, observed_too=True)


def follow_turns(tx: Transaction, piece: Task) -> None:
    """Give a piece the status of its last turn that is not undone. A piece with no turn left is removed."""
    piece = tx.task(piece.id)
    assert piece.piece
    turns = turns_of(tx, piece)
    if not turns:
        tx.update(change_status(tx, piece, "cancelled", None).task, removed_in=tx.history.last_seq + len(tx.events))
        return
    standing = [turn for turn in turns if turn.reason != UNDONE]
    has_lines_left = any(turn.status == "in_progress" or paths_of(turn) for turn in standing)
    if standing != turns and not has_lines_left:
        change_status(tx, piece, "cancelled", None, reason=UNDONE, piece=piece.piece.changed(fate="undone"))
        return
    facts, last = piece.piece, standing[-1]
    if facts.fate == "undone":  # by a redo. Its lines may have been committed before the undo
        facts = facts.changed(fate="uncommitted", estimated=True)
    status = last.status
    if facts.fate == "committed" and status == "cancelled":  # it was kept, although its last turn was cut short
        status = "completed"
    change_status(tx, piece, status, None, reason="", finished_at=last.finished_at, stopping=last.stopping, piece=facts)


def add_size_of(tx: Transaction, piece: Task, turn: Task) -> Task:
    """Add the lines of a turn that has ended to its piece's size."""
    assert piece.piece
    if piece.piece.measured_at:  # the size has a part of the turn already, and only git can tell which
        facts = piece.piece.changed(estimated=True, measured_at=None, files=piece.piece.files or len(paths_of(turn)))
        return tx.update(piece, piece=facts)
    if not (turn.changes and turn.changes.files):
        return piece
    others = (other for other in turns_of(tx, piece) if other.id != turn.id and other.reason != UNDONE)
    new_paths = paths_of(turn).difference(*map(paths_of, others))
    before, more = piece.piece, Size.of(turn.changes.files)
    has_renames = any(file.old_path for file in turn.changes.files)
    facts = before.changed(
        files=before.files + len(new_paths),
        added=before.added + more.added,
        removed=before.removed + more.removed,
        estimated=before.estimated or len(new_paths) < more.files or has_renames,
    )
    return tx.update(piece, piece=facts)


def follow_undo(tx: Transaction, tasks: list[Task]) -> None:
    """Update the pieces of these tasks after an undo or a redo of the tasks' lines."""
    pieces = {piece.id: piece for task in tasks if (piece := piece_above(tx, task))}
    for piece in pieces.values():
        assert piece.piece
        follow_turns(tx, tx.update(piece, piece=piece.piece.changed(estimated=True)))


def paths_of(turn: Task) -> set[str]:
    """Return the files in the saved diff of a turn."""
    if turn.changes is None:
        return set()
    return {file.path for file in turn.changes.files}
