"""Finishing the tasks whose file was set to completed, through their checks and their review like any other task.

A task that has neither is completed when its file is adopted, and only has its patch saved here. A request is an event.
It counts as done only once its outcome is in the log, so it is run again if its process dies.
"""

from typing import Final

from flybridge import stored_paths
from flybridge.board import alerts
from flybridge.board.caller import Caller, transactional
from flybridge.board.notices import notify
from flybridge.board.task_state import held_edits
from flybridge.model.agent import HUMAN
from flybridge.model.errors import CheckFailedError, ConflictError, FlybridgeError, StorageError
from flybridge.model.event import Event
from flybridge.model.record import Mark
from flybridge.model.task import Task
from flybridge.store.board import Board
from flybridge.store.live import servers
from flybridge.store.locks.file_lock import try_lock
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction

_REQUESTED: Final = "task.finish_requested"


def due(store: Store) -> list[Event]:
    """Return the finish requests that this machine has yet to run."""
    board = store.read()
    requests = board.history.events(types=[_REQUESTED], after=board.mark(_mark_name(store.log.machine)))
    return [request for request in requests if request.data.get("machine") == store.log.machine]


def has_no_server(store: Store) -> bool:
    """True if no MCP server runs on this board, so that a command has to run the finish requests itself."""
    return not servers.any_alive(store.folder.path)


def run_due(store: Store) -> None:
    """Run this machine's finish requests, unless another process is running them. Checks may take minutes."""
    if store.read_only or not due(store):
        return
    if release := try_lock(store.folder.path / stored_paths.FINISHING_LOCK):
        try:
            while requests := due(store):
                _record_outcome(Caller.upkeep(store), requests[0], _try_to_finish(store, requests[0]))
        finally:
            release()


def _try_to_finish(store: Store, request: Event) -> str:
    """Try to finish the request's task. Returns why that was refused, or "" if it was not."""
    from flybridge.review import finish_task  # with git, which a command that finds nothing due does not need

    def guard(board: Board, task: Task) -> None:
        if not _still_stands(board, request):
            raise ConflictError(f"Task #{task.id} has moved on.")
        if task.started_at and task.machine != store.log.machine:
            raise ConflictError(f"Its files are on {task.machine}, so its checks cannot run here.")

    try:
        task = store.read().task(request.task_id or 0)
        if request.data["status"] == "completed":  # it had no gate
            _save_patch(store, task, request)
            return ""
        reviewer = HUMAN if request.data["wanted"] == "in_review" else ""
        report = finish_task.Report(task.summary, reviewer=reviewer)
        finish_task.finish(Caller.upkeep(store), task, report, guard)
    except StorageError:
        raise
    except CheckFailedError as error:
        return f"But {error.cause}."
    except FlybridgeError as error:
        return str(error)
    return ""


def _save_patch(store: Store, task: Task, request: Event) -> None:
    from flybridge.changes.diffs import task_diffs

    if _still_stands(store.read(), request):
        diff = task_diffs.so_far(store, task, keep=True)
        task_diffs.save(store, task, diff)
        Caller.upkeep(store).commit(lambda tx: tx.update(task, changes=diff.changes))


@transactional
def _record_outcome(tx: Transaction, request: Event, refusal: str) -> None:
    """Record the request as done. If it was refused, ask the person to decide, and tell the task's owner."""
    tx.put(Mark(name=_mark_name(tx.machine), seq=request.seq))
    if refusal and _still_stands(tx, request):
        task = tx.task(request.task_id or 0)
        if (failure := tx.last_alert("check", f"task {task.id}")) and not failure.unapproved:
            alerts.close(tx, "check", failure.about)  # the item below says the same, and can be decided
        held_edits.hold(tx, task, {"status": request.data["wanted"]}, refusal)
        notify(tx, task.owner, f"Your task's file was set to {request.data['wanted']}. {refusal} It stays open.", task)


def _still_stands(board: Board, request: Event) -> bool:
    """True if the request's task exists, and has the status that it had when the request was made."""
    task = board.get(Task, request.task_id or 0)
    return task is not None and task.removed_in is None and task.status == request.data["status"]


def _mark_name(machine: str) -> str:
    return f"finish requests run {machine}".strip()
