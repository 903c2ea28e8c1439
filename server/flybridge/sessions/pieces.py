"""The life of a piece of work: a session's turns join it until its lines are committed or undone, or it is cleared.

A hook only adds up what a turn changed. Git is asked later: by the upkeep, by a command, or as the next turn begins.
"""

from contextlib import suppress
from pathlib import Path

from flybridge.board.caller import Caller, transactional
from flybridge.board.task_state import pieces as records
from flybridge.changes import piece_fates
from flybridge.changes.diffs import task_diffs
from flybridge.changes.piece_fates import Finding
from flybridge.model.agent import Agent
from flybridge.model.errors import GitError
from flybridge.model.piece import OPEN_FATES, Piece, Size
from flybridge.model.task import Task
from flybridge.model.wording import counted
from flybridge.repo.checkout import branch_of, head_moved_at
from flybridge.sessions import piece_titles, unsettled_pieces
from flybridge.sessions.piece_titles import Title
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction

_RECENT_COMMITS = 50


def take_in(tx: Transaction, agent: Agent, turn: Task, checkout: Path) -> None:
    """Put a session's new turn under its open piece in that checkout, or else under a new one."""
    piece = tx.latest_piece(agent.name)
    if not (piece and piece.piece and piece.piece.is_open and _is_in(tx, piece, checkout)):
        piece = _add(tx, turn, piece_titles.at_start(agent, piece), checkout)
    tx.update(turn, parent_task_id=piece.id)
    records.follow_turns(tx, tx.update(piece, workflow_id=turn.workflow_id))


def note_end_of(tx: Transaction, turn: Task, piece: Task) -> None:
    """Update a piece's size, title, branch and status after one of its turns has ended."""
    checkout = tx.folder.checkout_of(turn)
    if turn.removed_in is None and not _is_in(tx, piece, checkout):  # the agent went on to another worktree
        piece = _split_off(tx, turn, piece)
    piece = records.add_size_of(tx, piece, turn)
    assert piece.piece
    title = Title(piece.subject)
    if piece.piece.untitled:
        paths = {path for one in records.turns_of(tx, piece) for path in records.paths_of(one)}
        title = piece_titles.after_turn(piece, tx.agent(turn.owner), turn, paths)
    facts = piece.piece.changed(untitled=title.is_stand_in)
    if facts.fate == "committed":  # in mid-turn, and more may have changed since
        facts = facts.changed(fate="partly_committed", estimated=True)
    if records.paths_of(turn):
        facts = facts.changed(branch=branch_of(str(checkout)))
    records.follow_turns(tx, tx.update(piece, subject=title.text, piece=facts))


def settle_all(store: Store) -> None:
    """Measure the pieces whose size may be out of date, and notice which have been committed."""
    if not store.read_only:
        for piece in unsettled_pieces.of_board(store):
            _settle(store, piece)


def settle_before_turn(store: Store, name: str) -> None:
    """Notice if a session's piece has been committed, since its next turn then begins another."""
    piece = store.read().latest_piece(name)
    if piece and piece.piece and piece.piece.is_open and unsettled_pieces.may_be_committed(store, piece):
        _settle(store, piece)


def _settle(store: Store, piece: Task) -> None:
    assert piece.piece
    checkout = store.folder.checkout_of(piece)
    moved_at = head_moved_at(checkout)  # read first, so that a commit from now on is noticed next time
    facts, finding = piece.piece.changed(estimated=False, measured_at=None), None
    diff = task_diffs.diff_of(store, piece)
    if not diff.changes.unavailable:
        facts = facts.changed(**Size.of(diff.changes.files)._asdict())
    if piece.status == "in_progress":
        facts = facts.changed(measured_at=store.now())
    if facts.fate in OPEN_FATES or piece.status == "in_progress":
        facts = facts.changed(head_moved_at=moved_at)
        if moved_at is not None and (moved_at != piece.piece.head_moved_at or piece.piece.commit):
            with suppress(GitError):  # it stays as it was until HEAD moves again
                finding = piece_fates.find(store, piece, diff)
    _record(Caller.upkeep(store), piece, facts, finding, [file.path for file in diff.files])


@transactional
def _record(tx: Transaction, piece: Task, facts: Piece, finding: Finding | None, paths: list[str]) -> None:
    """Store what git has shown of a piece, unless the piece has changed meanwhile."""
    latest = tx.get(Task, piece.id)
    if latest is None or (latest.piece, latest.status, latest.finished_at) != (
        piece.piece,
        piece.status,
        piece.finished_at,
    ):
        return
    if facts.untitled:
        tx.update(piece, subject=piece_titles.from_files(piece, paths).text)
    if finding is None:
        tx.update(piece, piece=facts)
        return
    if piece.status == "in_progress":  # its turn may change more, so only the end of that can end the piece
        fate = finding.fate
        if fate == "discarded":
            fate = "uncommitted"
        tx.update(piece, piece=facts.changed(fate=fate, commit=finding.commit))
        return
    facts = facts.changed(fate=finding.fate, commit=finding.commit)
    if finding.fate in OPEN_FATES and not finding.commit:
        facts = facts.changed(branch=branch_of(str(tx.folder.checkout_of(piece))))
    piece = tx.update(piece, piece=facts)
    if _went_on_after_commit(turns := records.turns_of(tx, piece), facts, finding):
        rest = records.add_size_of(tx, _split_off(tx, turns[-1], piece), turns[-1])
        records.follow_turns(tx, rest)
        piece = tx.update(piece, piece=facts.changed(fate="committed", estimated=True))
    records.follow_turns(tx, piece)
    _announce_if_committed(tx, piece)


def _went_on_after_commit(turns: list[Task], facts: Piece, finding: Finding) -> bool:
    """True if all of a piece was committed in the middle of its last turn, which then changed more."""
    *earlier, last = turns
    if not (finding.open_edits and any(map(records.paths_of, earlier))):
        return False
    committed_at = facts.head_moved_at or 0
    return (last.started_at or 0) <= committed_at <= min(edit.time for edit in finding.open_edits)


def _announce_if_committed(tx: Transaction, piece: Task) -> None:
    """Log a commit that was made with git. `flybridge commit` has logged its own."""
    if not (piece.piece and piece.piece.fate == "committed" and (commit := piece.piece.commit)):
        return
    own = {piece.id, *(task.id for task in tx.descendants(piece.id, observed_too=True))}
    for event in tx.history.events(types=["work.committed"], last=_RECENT_COMMITS):
        if event.data.get("commit") == commit and (event.task_id is None or event.task_id in own):
            return
    summary = f"#{piece.id} was committed as {commit[:7]}: {counted(piece.piece.files, 'file')}"
    tx.emit("work.committed", summary, piece, commit=commit, agent=piece.owner)


def _split_off(tx: Transaction, turn: Task, piece: Task) -> Task:
    """Move a piece's last turn into a piece of its own, and return that."""
    assert piece.piece
    checkout = tx.folder.checkout_of(turn)
    if len(records.turns_of(tx, piece)) == 1:
        return tx.update(piece, worktree=turn.worktree, piece=piece.piece.changed(head_moved_at=0))
    new = _add(tx, turn, piece_titles.at_start(tx.agent(turn.owner), piece), checkout)
    assert new.piece
    tx.update(turn, parent_task_id=new.id)
    records.follow_turns(tx, piece)
    # A part of the turn may be committed already, so git is to be asked as if HEAD had moved.
    return tx.update(new, piece=new.piece.changed(head_moved_at=0, cleared=piece.piece.cleared))


def _add(tx: Transaction, turn: Task, title: Title, checkout: Path) -> Task:
    facts = Piece(branch=branch_of(str(checkout)), head_moved_at=head_moved_at(checkout), untitled=title.is_stand_in)
    piece = Task(
        id=tx.next_piece_id(),
        subject=title.text,
        owner=turn.owner,
        workflow_id=turn.workflow_id,
        observed=True,
        piece=facts,
        worktree=tx.folder.name_of(checkout),
        machine=tx.machine,
        created_by=turn.owner,
        created_at=tx.now,
        updated_at=tx.now,
        started_at=turn.started_at,
        rev=1,
    )
    return tx.put(piece)


def _is_in(tx: Transaction, piece: Task, checkout: Path) -> bool:
    return piece.machine == tx.machine and tx.folder.checkout_of(piece) == checkout
