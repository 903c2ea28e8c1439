"""Moving a board into PostgreSQL with its history, and back."""

from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from flybridge.board.caller import Caller, transactional
from flybridge.board.task_state import hand_edits
from flybridge.model.errors import ConflictError, NotFoundError, StorageError
from flybridge.model.event_types import EventType
from flybridge.store import progress
from flybridge.store.folder import Header
from flybridge.store.index_catch_up import replay
from flybridge.store.log import addresses, backends
from flybridge.store.recovery.log_replacement import set_board_aside
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction
from flybridge.upkeep.forget import erasures, forget

if TYPE_CHECKING:
    from flybridge.store.log.postgres.log import PostgresLog

URL_VARIABLE = backends.URL


def share(store: Store) -> None:
    """Upload the board to its database. If it is shared already, upload only what the database lacks.

    A mirror has the same bytes as the database, so the secrets that an earlier version logged are erased here first.
    """
    with store.named_failures(), _open_database(store) as target, progress.stage("Sharing"):
        hand_edits.adopt_all(store)
        if not store.log.machine and (secrets := erasures.of_old_secrets(store)):
            forget.forget(Caller.person(store), secrets)
        with store.locked():
            was = store.folder.header() or Header.new()
            replay(store.log)  # a damaged log is refused here, before it can spread
            if was.shared_as:
                target.header = was
            header = store.folder.write_header(target.upload(was))
            if not was.shared_as:
                _rename_machine(Caller.person(store), "", "board.shared", f"shared as {header.shared_as}")
    store.refresh()


def join(store: Store) -> Path | None:
    """Replace the local board with a mirror of the database's. Returns the folder where the local one is kept."""
    with store.named_failures(), _open_database(store) as target, progress.stage("Joining"):
        if not target.found():
            raise NotFoundError(
                f"The database {target.link} has no board '{target.header.shared_as}' to join. Leave --join out."
            )
        header = target.new_header()
        store.folder.make()
        with store.log.local_lock():
            with suppress(OSError, StorageError):
                store.back_up()
            store.close_index()
            kept = set_board_aside(store.folder)
            store.folder.write_header(header)
            store.read()
    return kept


def take_back(store: Store, *, force: bool = False) -> None:
    """Withdraw a shared board from its database, and make the mirror a local board again.

    With `force` the database is not contacted, and the mirror becomes a local board as it stands.
    """
    header = store.folder.header()
    if not _is_shared(store, header):
        raise ConflictError(f"The board {store.folder.path} is not shared.")
    with store.named_failures(), store.locked(), progress.stage("Taking the board back"):
        header = store.log.header
        if not force:
            with _open_database(store) as target:
                target.withdraw()
        store.read()
        store.folder.write_header((store.folder.header() or header)._replace(shared_as="", machine=""))
        addresses.forget(store.folder)
        _rename_machine(Caller.person(store), header.machine, "board.unshared", "taken back from the database")


def has_diverged(store: Store) -> bool:
    """True if the local mirror has commits that the database does not."""
    with store.log.local_lock(), _open_database(store) as target:
        return target.has_diverged()


def _is_shared(store: Store, header: Header | None) -> bool:
    if header:
        return bool(header.shared_as)
    return store.exists() and bool(store.log.machine)


def _open_database(store: Store) -> "closing[PostgresLog]":
    header = store.folder.header() or Header("", backends.name_before_the_header_was_lost(store.folder))
    return closing(backends.open_shared(store.folder, header, store.log))


@transactional
def _rename_machine(tx: Transaction, old_machine: str, event: EventType, summary: str) -> None:
    """Give this machine's agents and tasks its new name, and emit the event.

    A machine has a name only while the board is shared. Its agents and snapshots stay where they are.
    """
    for agent in tx.agents():
        if agent.machine == old_machine:
            tx.update(agent, machine=tx.machine)
    for task in (*tx.begun(), *tx.watched_pieces()):
        if task.machine == old_machine:
            tx.update(task, machine=tx.machine)
    tx.emit(event, summary)
