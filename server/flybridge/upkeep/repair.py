"""Examining a board's folder, and mending it: the JSON files from the log, or the log from whatever is left."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from flybridge import stored_paths
from flybridge.board import alerts
from flybridge.board.caller import Caller, transactional
from flybridge.board.task_state import edges, hand_edits
from flybridge.model.agent import Agent
from flybridge.model.errors import DamagedError, InvalidError, StorageError
from flybridge.model.finding import Finding
from flybridge.model.record import Record
from flybridge.model.task import Task
from flybridge.model.wording import counted, listing
from flybridge.model.workflow import Workflow
from flybridge.store.board import Board
from flybridge.store.disk import move_to_damaged
from flybridge.store.folder import TASK_FILE, Folder, Header, NewerFormatError
from flybridge.store.index.database import Index, discard_derived, index_file
from flybridge.store.index_catch_up import replay
from flybridge.store.json_files import content_of, file_of
from flybridge.store.log import backends
from flybridge.store.log.segments import Log
from flybridge.store.recovery.backups import Backup
from flybridge.store.recovery.deletion import DeletedError
from flybridge.store.recovery.log_replacement import replace_board, replace_log, set_board_aside
from flybridge.store.recovery.salvage import salvage
from flybridge.store.store import Store
from flybridge.store.task_files import edited_fields, parse_task
from flybridge.store.transaction import Transaction
from flybridge.upkeep import shared_board


def examine(store: Store) -> list[Finding]:
    """Check the board's log, index and JSON files, and return the findings. This reads the whole log and every file."""
    try:
        store.folder.header()
        store.read()
        commits = replay(store.log).index.head().number
        with suppress(StorageError):
            hand_edits.adopt_all(store)
        with nullcontext() if store.read_only else store.locked():
            board = store.read()
            wrong = [file.name for file in _wrong_files(store.folder, board)]
            sound = board.index.is_sound()
    except (DamagedError, DeletedError) as error:
        return [Finding(False, "board", error.cause, error.remedy)]
    except StorageError as error:
        return [Finding(False, "board", str(error))]
    size = f"{counted(board.count(), 'task')}, {counted(commits, 'commit')}"
    findings = [Finding(True, "board", f"{store.folder.path}: {size}")]
    if store.log.trouble:
        findings.append(Finding(False, "database", store.log.trouble))
    elif store.log.machine:
        findings.append(Finding(True, "database", f"Shared as '{store.log.header.shared_as}' by {store.log.machine}."))
    if store.read_only:
        findings.append(Finding(False, "board", "The folder is read-only.", "Make it writable, or no agent can work."))
    if not sound:
        findings.append(Finding(False, "index", "It is damaged.", DamagedError.remedy))
    if wrong:
        advice = f"Mend them by hand, or {DamagedError.remedy.lower()}"
        return [*findings, Finding(False, "files", f"Not as the log has them: {listing(wrong)}.", advice)]
    return [*findings, Finding(True, "files", "They agree with the log.")]


def repair(store: Store) -> list[str]:
    """Mend the board's header, log and JSON files, and rebuild its index. Returns a sentence for each thing done."""
    folder = store.folder
    with store.named_failures():
        _header(folder)  # a newer format is refused before the lock, which is a file too
        folder.make()
        with store.log.local_lock():
            done = _mend_header(folder)
            if _is_mirror(folder):
                done += _mend_mirror(store)
            else:
                done += _mend_log(store)
            # A new index overwrites every file but those of tasks, which may hold edits to adopt.
            wrong = _wrong_files(folder, replay(store.log))
            done += _set_aside(folder, [file for file in wrong if not TASK_FILE.fullmatch(file.name)])
            store.close_index()
            discard_derived(folder.path)
            hand_edits.adopt_all(store)
            if replaced := _set_aside(folder, list(_wrong_files(folder, store.read()))):
                done += replaced
                store.close_index()
                discard_derived(folder.path)
            if done:
                _conclude(Caller.person(store), done)
    return [*done, "Rebuilt the index from the log."]


def restore_board(store: Store, backup: Backup) -> Path | None:
    """Replace the board with a backup. Returns the folder where the replaced board is kept, if there was one."""
    with store.named_failures():
        _header(store.folder)
        store.folder.make()
        with store.log.local_lock():
            with suppress(OSError, StorageError):
                store.back_up()  # so that this restore can be taken back
            store.close_index()
            kept = replace_board(store.folder, backup)
            store.read()
    return kept


def start_again(store: Store) -> Path | None:
    """Start an empty board in place of a deleted one. Returns the folder where its remains are kept, if any."""
    with store.named_failures():
        store.folder.make()
        with store.log.local_lock():
            if not store.was_deleted():
                return None  # another process was first
            store.close_index()
            kept = set_board_aside(store.folder)
            store.folder.write_header(Header.new())
    return kept


def _header(folder: Folder) -> Header | None:
    """Return the board's header, or None if it is missing or damaged. Raises if its format is too new."""
    try:
        return folder.header()
    except NewerFormatError:
        raise
    except StorageError:
        return None


def _is_mirror(folder: Folder) -> bool:
    header = folder.header()
    if header:
        return bool(header.shared_as)
    return bool(backends.name_before_the_header_was_lost(folder))


def _mend_header(folder: Folder) -> list[str]:
    """Move a damaged `board.json` aside. Opening the board then writes a new one."""
    file = folder.path / stored_paths.HEADER
    if _header(folder) or not file.exists():
        return []
    return [f"Rewrote board.json. The old one is in damaged/{move_to_damaged(folder.path, file).name}/."]


def _mend_log(store: Store) -> list[str]:
    """Rebuild a damaged or deleted log from its sound lines, the backup and the JSON files."""
    folder, header = store.folder, store.folder.header()
    with _sound_index(folder, header) as index:
        if not store.was_deleted() and _log_is_whole(store.log, index):
            return []
        board_id = header.id if header else None
        found = salvage(folder, board_id, index, store.now())
    store.close_index()
    kept = replace_log(folder, found.commits)
    copied = ""
    if found.recovered:
        copied = f", {counted(found.recovered, 'commit')} from the backup,"
    return [f"Rebuilt the log from its sound lines{copied} and the JSON files. The old one is in damaged/{kept.name}/."]


def _mend_mirror(store: Store) -> list[str]:
    """Fetch a shared board from its database again, if the local copy is damaged or has diverged."""
    if store.folder.header() and not shared_board.has_diverged(store) and _log_is_whole(store.log, None):
        return []
    return [f"Fetched the board from the database again. The old copy is in {shared_board.join(store)}."]


def _set_aside(folder: Folder, files: list[Path]) -> list[str]:
    """Move these files to `damaged/`, and return the sentence that reports it."""
    if not files:
        return []
    names, kept = listing(file.name for file in files), move_to_damaged(folder.path, *files)
    return [f"Rewrote {names} from the log. What was there is in damaged/{kept.name}/."]


@contextmanager
def _sound_index(folder: Folder, header: Header | None) -> Iterator[Board | None]:
    """Open the existing index as a board for a `with` block. Gives None if it is missing or damaged."""
    index, sound = None, False
    if header:
        with suppress(StorageError):
            index = Index.open(index_file(folder.path), header.id)
            sound = index is not None and index.is_sound()
    if index and sound:
        yield Board(index)
    else:
        yield None
    if index:
        index.close()


def _log_is_whole(log: Log, index: Board | None) -> bool:
    """True if the log can be replayed, and has at least as many commits as the index."""
    try:
        logged = replay(log).index.head().number
        return index is None or logged >= index.index.head().number
    except StorageError:
        return False


def _wrong_files(folder: Folder, board: Board) -> Iterator[Path]:
    """Yield the JSON files that are missing or differ from their record, and the task files that have no record."""
    records: list[Record] = [
        *board.tasks(observed_too=True, pieces_too=True),
        *board.every(Workflow),
        *board.every(Agent),
    ]
    expected = {file: record for record in records if (file := file_of(folder, record.table, record.key))}
    yield from (file for file, record in expected.items() if not _agrees_with(file, record))
    yield from (file for file in folder.path.iterdir() if TASK_FILE.fullmatch(file.name) and file not in expected)


def _agrees_with(file: Path, record: Record) -> bool:
    """True if a JSON file agrees with its record. For a task, only edited fields count as a difference."""
    try:
        content = file.read_bytes()
        if content == content_of(record):
            return True
        if isinstance(record, Task):
            return not edited_fields(record, parse_task(content, file.name, record.id))
        # An earlier version wrote the file without the keys that were added since.
        written = type(record).model_validate_json(content)
        return written.file_document() == record.file_document()
    except (OSError, ValueError, InvalidError):
        return False


@transactional
def _conclude(tx: Transaction, done: list[str]) -> None:
    """End a repair: settle the tasks' dependencies, close the alerts about task files, and emit `board.repaired`."""
    edges.settle(tx, [task.id for task in tx.tasks()])
    for alert in tx.alerts():
        if TASK_FILE.fullmatch(alert.about):
            alerts.close(tx, "damaged", alert.about)
    tx.emit("board.repaired", " ".join(done))
