"""Recording on the board an undo, a drop or a redo that has changed the files.

If the process that changed them has died, any other process can do this.
"""

import json
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from flybridge.authorship.tree_recovery import APPLIED
from flybridge.board.caller import Caller, transactional
from flybridge.board.notices import notify, tell_authors
from flybridge.board.task_state import pieces
from flybridge.board.task_state.status import change_status
from flybridge.changes.diffs import task_diffs, version_sync
from flybridge.changes.undo.saved_diffs import Revision
from flybridge.model.errors import GitError
from flybridge.model.evidence import Changes
from flybridge.model.record import Value
from flybridge.model.task import FINISHED, UNDONE, Status, Task
from flybridge.repo.branches import index_entries
from flybridge.repo.branches.worktrees import names
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction

_INDEX = "index-"  # an intent of which only the change to git's index is left


class Note(Value):
    """What the board is to record about an undo, a drop or a redo. It is stored in the intent file."""

    label: str
    extent: str
    task_id: int | None  # None unless a single task was named
    agent: str
    task_ids: tuple[int, ...]  # the tasks whose status changes with an undo, or whose lines change with a drop
    changes: dict[int, Changes]  # the diffs of those that were still running
    takes_back: str  # the id of the undo, if this is a redo
    is_drop: bool = False  # or the redo of one
    revisions: dict[int, Revision] = Field(default_factory=dict)  # the saved diffs that a drop changes
    tells_authors: bool = True
    notice: str = ""  # what they are told of a drop, in place of the usual words
    swaps: tuple[index_entries.Swap, ...] = ()  # what changes in git's index


def settle_files(store: Store) -> None:
    """Finish or roll back each change to a working tree whose process died. Locking its checkout does that."""
    for file in store.folder.interrupted.glob("files-*"):
        with suppress(FileNotFoundError):  # its process was alive, and is done
            if (checkout := _checkout_in(store, json.loads(file.read_bytes()))).is_dir():
                with version_sync.locked_versions(store.folder, checkout):
                    continue
            file.unlink()


def tell_board(store: Store) -> None:
    """Record on the board each undo or redo whose files have been changed, and make git's index follow."""
    for file in store.folder.interrupted.glob(f"{APPLIED}[0-9a-f]*"):  # a restore's id begins with a word
        with suppress(FileNotFoundError):  # another process was first
            intent = json.loads(file.read_bytes())
            note, person = Note.model_validate(intent["note"]), Caller.person(store)
            for task_id, revision in note.revisions.items():
                if task := store.read().get(Task, task_id):
                    task_diffs.save(store, task, revision.diff)
            if note.takes_back:
                _note_redo(person, note)
            elif note.is_drop:
                _note_drop(person, note, intent["id"], _checkout_in(store, intent), len(intent["steps"]))
            else:
                _note_undo(person, note, intent["id"], _checkout_in(store, intent), [one[0] for one in intent["steps"]])
            if note.takes_back:
                file.with_name(_INDEX + note.takes_back).unlink(missing_ok=True)
            if note.swaps:
                file.replace(file.with_name(_INDEX + intent["id"]))
            else:
                file.unlink()
    _update_indexes(store)


def index_lags_behind(store: Store, change_id: str) -> bool:
    """True if this drop or redo has changed the files, and has yet to change git's index."""
    return (store.folder.interrupted / (_INDEX + change_id)).exists()


def _update_indexes(store: Store) -> None:
    """Make git's index follow each drop and redo. While it is locked, the intent stays for the next command."""
    for file in store.folder.interrupted.glob(f"{_INDEX}*"):
        with suppress(FileNotFoundError, GitError):
            intent = json.loads(file.read_bytes())
            if (checkout := _checkout_in(store, intent)).is_dir():
                with version_sync.locked_versions(store.folder, checkout):  # so that two processes take turns
                    index_entries.apply(checkout, Note.model_validate(intent["note"]).swaps)
            file.unlink()


def _checkout_in(store: Store, intent: dict[str, str]) -> Path:
    return (store.folder.path / intent["checkout"]).resolve()


@transactional
def _note_undo(tx: Transaction, note: Note, undo_id: str, checkout: Path, paths: list[str]) -> None:
    """Record an undo once: update its tasks, emit `work.undone`, and notify their agents.

    A declared task fails, so that nothing is built on work that is not there. A task is cancelled instead if it is
    observed, was cancelled already, or has a finished ancestor.
    """
    if any(event.data.get("undo") == undo_id for event in tx.history.events(types=["work.undone"])):
        return
    tasks = [task for task in (tx.get(Task, one) for one in note.task_ids) if task and task.removed_in is None]
    for task in tasks:
        is_settled = any(above.status in FINISHED for above in tx.lineage(task)) or task.status == "cancelled"
        status: Status = "cancelled" if task.observed or is_settled else "failed"
        change_status(tx, task, status, None, reason=UNDONE, changes=note.changes.get(task.id, task.changes))
    pieces.follow_undo(tx, tasks)
    tx.emit(
        "work.undone",
        f"undid {note.label}: {note.extent}",
        _subject(tx, note),
        undo=undo_id,
        of=note.label,
        agent=note.agent,
        checkout=tx.folder.name_of(checkout),
        files=len(paths),
        statuses={str(task.id): [task.status, task.reason] for task in tasks},
    )
    told = f"The person undid the changes of {note.label} in {names(sorted(paths))}. Do not make them again unasked."
    for name in {note.agent, *(task.owner for task in tasks)}:
        notify(tx, name, told)


@transactional
def _note_drop(tx: Transaction, note: Note, drop_id: str, checkout: Path, files: int) -> None:
    """Record a drop once: revise its tasks' diffs, and emit `work.undone`. No status changes."""
    if any(event.data.get("undo") == drop_id for event in tx.history.events(types=["work.undone"])):
        return
    tasks = _revise(tx, note)
    tx.emit(
        "work.undone",
        f"dropped {note.label}: {note.extent}",
        _subject(tx, note),
        undo=drop_id,
        of=note.label,
        agent=note.agent,
        checkout=tx.folder.name_of(checkout),
        files=files,
        statuses={},
        tasks=[task.id for task in tasks if task.reason != UNDONE],
        dropped_on=tx.machine,
        unstaged=[swap.quoted_path for swap in note.swaps],
    )
    if note.tells_authors:
        told = note.notice or f"The person undid the {note.label}. Do not make them again unasked."
        tell_authors(tx, _authors(note.agent, tasks), told)


def _revise(tx: Transaction, note: Note) -> list[Task]:
    """Give the tasks of a drop or of its redo their new diffs, have their pieces measured again, and return them."""
    tasks = [task for task in (tx.get(Task, one) for one in note.task_ids) if task and task.removed_in is None]
    for task in tasks:
        if task.id in note.revisions:
            tx.update(task, changes=note.revisions[task.id].changes)
        elif task.piece and task.piece.fate == "committed" and note.takes_back:  # perhaps without these lines
            tx.update(task, piece=task.piece.changed(fate="partly_committed"))
    pieces.follow_undo(tx, tasks)
    return tasks


def _authors(agent: str, tasks: list[Task]) -> set[str]:
    """Return the named agent, and the owners of those tasks that are not merely above another of them."""
    parents = {task.parent_task_id for task in tasks}
    return {agent, *(task.owner for task in tasks if task.id not in parents)}


@transactional
def _note_redo(tx: Transaction, note: Note) -> None:
    """Record a redo once: emit `work.redone`, give the tasks their earlier status back, and notify the agent.

    The agent of a task that was running has been told to stop. So a declared task goes back to pending, and an observed
    one is cancelled.
    """
    events = tx.history.events(types=["work.undone", "work.redone"])
    of_this_undo = [event for event in events if event.data.get("undo") == note.takes_back]
    if len(of_this_undo) != 1:
        return
    [undo] = of_this_undo
    if note.is_drop:
        tx.emit("work.redone", f"put back the dropped {note.label}", _subject(tx, note), undo=note.takes_back)
        tell_authors(
            tx, _authors(undo.data["agent"], _revise(tx, note)), f"The person put back the dropped {note.label}."
        )
        return
    tx.emit("work.redone", f"took back the undo of {note.label}", _subject(tx, note), undo=note.takes_back)
    restored = []
    for number, (status, reason) in reversed(undo.data["statuses"].items()):
        if (task := tx.get(Task, int(number))) and task.reason == UNDONE and task.removed_in is None:
            restored.append(task)
            if status == "in_progress" and not task.observed:
                change_status(tx, task, "pending", None, owner="", interrupted=True)
            elif status == "in_progress":
                change_status(
                    tx, task, "cancelled", None, reason="It was undone before it finished. Its lines are back."
                )
            else:
                change_status(tx, task, status, None, reason=reason)
    pieces.follow_undo(tx, restored)
    for name in _authors(undo.data["agent"], restored):
        notify(tx, name, f"The person put the changes of {note.label} back.")


def _subject(tx: Transaction, note: Note) -> Task | None:
    if note.task_id is None:
        return None
    return tx.get(Task, note.task_id)
