"""Which process starts the ready tasks on this machine. There is one at a time, and the latest wins."""

from flybridge.board import alerts
from flybridge.board.caller import Caller, transactional
from flybridge.model.run import Shift
from flybridge.store.board import Board
from flybridge.store.live import processes
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction


def has_begun(board: Board, pid: int, since: int) -> bool:
    """True if the process `pid` has logged its start as the scheduler after the event number `since`."""
    events = board.history.events(types=["run.started"], after=since)
    return any(Shift.model_validate(event.data).process.pid == pid for event in events)


@transactional
def end(tx: Transaction, summary: str, *, only: Shift | None = None, needs_person: bool = False) -> bool:
    """End this machine's scheduler lease, so that no further task is started. Returns whether a lease was ended.

    If `only` is given, any other lease is left alone.
    """
    shift = tx.shift(tx.machine)
    if shift is None or only not in (None, shift):
        return False
    tx.emit("run.ended", summary, workflow_id=shift.order.workflow_id, machine=tx.machine)
    if needs_person:
        alerts.raise_alert(tx, "run", "graph", f"{summary[0].upper()}{summary[1:]}")
    return True


def notice_loss(store: Store) -> None:
    """End the lease and alert the person, if the scheduler's process has died."""
    shift = store.read().shift(store.log.machine)
    if shift and not store.read_only and processes.is_alive(shift.process) is False:
        summary = "no more tasks are started: `flybridge run --ready` was killed. Run it again to go on."
        end(Caller.upkeep(store), summary, only=shift, needs_person=True)
