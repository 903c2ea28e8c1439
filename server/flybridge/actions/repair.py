"""Examining a board's folder, and mending it: the JSON files from the log, or the log from whatever is left."""

from collections.abc import Iterator
from contextlib import nullcontext, suppress
from pathlib import Path

from flybridge.actions import alerts, edges, hand_edits
from flybridge.actions.caller import Caller, transactional
from flybridge.model.agent import Agent
from flybridge.model.errors import InvalidError, StorageError
from flybridge.model.finding import Finding
from flybridge.model.record import Record
from flybridge.model.task import Task
from flybridge.model.wording import counted, listing
from flybridge.model.workflow import Workflow
from flybridge.store.backups import Backup
from flybridge.store.board import Board
from flybridge.store.disk import keep_damaged, move_to_damaged
from flybridge.store.files import content_of, file_of
from flybridge.store.folder import TASK_FILE, Folder, Header, NewerFormatError
from flybridge.store.following import catch_up
from flybridge.store.index import Index, discard_cache, index_file
from flybridge.store.log import Log
from flybridge.store.replacing import replace_board, replace_log
from flybridge.store.salvage import salvage
from flybridge.store.store import Store
from flybridge.store.task_files import edited_fields, parse_task
from flybridge.store.transaction import Transaction

_REPAIR = "Run `flybridge doctor --repair`."


def examine(store: Store) -> list[Finding]:
    """Reads the whole log and every file."""
    try:
        store.folder.header()
        store.read()
        commits = _replay(store.log)
        with suppress(StorageError):
            hand_edits.adopt_all(store)
        with nullcontext() if store.read_only else store.locked():
            board = store.read()
            wrong = [file.name for file in _wrong_files(store.folder, board)]
            sound = board.index.value("PRAGMA quick_check") == "ok"
    except StorageError as error:
        cause, remedy, _ = str(error).partition(_REPAIR)
        return [Finding(False, "board", cause.strip(), remedy)]
    size = f"{counted(board.count(), 'task')}, {counted(commits, 'commit')}"
    findings = [Finding(True, "board", f"{store.folder.path}: {size}")]
    if store.read_only:
        findings.append(Finding(False, "board", "The folder is read-only.", "Make it writable, or no agent can work."))
    if not sound:
        findings.append(Finding(False, "index", "It is damaged.", _REPAIR))
    if wrong:
        advice = f"Mend them by hand, or {_REPAIR.lower()}"
        return [*findings, Finding(False, "files", f"Not as the log has them: {listing(wrong)}.", advice)]
    return [*findings, Finding(True, "files", "They agree with the log.")]


def repair(store: Store) -> list[str]:
    """Returns what was done, a sentence each."""
    with store.named_failures():
        done = _mend_log(store)
        hand_edits.adopt_all(store)
        with store.locked():
            if wrong := list(_wrong_files(store.folder, store.read())):
                kept = move_to_damaged(store.folder.path, *wrong)
                names = listing(file.name for file in wrong)
                done.append(f"Rewrote {names} from the log. What was there is in damaged/{kept.name}/.")
                discard_cache(store.folder.path)  # a new index writes every file
            if done:
                _conclude(Caller.person(store), done)
    return [*done, "Rebuilt the index from the log."]


def restore_board(store: Store, backup: Backup) -> Path | None:
    """Returns where the board that stood in its place is kept, if there was one."""
    with store.named_failures():
        _header(store.folder)
        store.folder.make()
        with store.log.local_lock():
            with suppress(OSError, StorageError):
                store.back_up()  # so that this restore can be taken back
            kept = replace_board(store.folder, backup)
            store.read()
    return kept


def _replay(log: Log) -> int:
    """How many commits the log holds, if all of them can be used."""
    board = Board(Index.create(None, ""))
    catch_up(log, board, None)
    return board.index.head().number


def _header(folder: Folder) -> Header | None:
    try:
        return folder.header()
    except NewerFormatError:
        raise
    except StorageError:
        return None


def _mend_log(store: Store) -> list[str]:
    folder, done = store.folder, []
    _header(folder)  # before the lock, which is a file too
    folder.make()
    with store.log.local_lock():
        header, file = _header(folder), folder.path / "board.json"
        if header is None and file.exists():
            kept = keep_damaged(folder.path, file.name, file.read_bytes())
            done.append(f"Rewrote board.json. The old one is damaged/{kept.name}.")
            folder.write_header(Header.new())
        index = _sound_index(folder, header)
        if not _log_is_whole(store.log, index):
            found = salvage(folder, header.id if header else None, index, store.now())
            kept = replace_log(folder, found.commits)
            copied = f", {counted(found.recovered, 'commit')} from the backup," if found.recovered else ""
            done.append(
                f"Rebuilt the log from its sound lines{copied} and the JSON files. "
                f"The old one is in damaged/{kept.name}/."
            )
        if index:
            index.index.close()
        discard_cache(folder.path)
    return done


def _sound_index(folder: Folder, header: Header | None) -> Board | None:
    with suppress(StorageError):
        index = Index.open(index_file(folder.path), header.id) if header else None
        if index and index.value("PRAGMA quick_check") == "ok":
            return Board(index)
    return None


def _log_is_whole(log: Log, index: Board | None) -> bool:
    try:
        return _replay(log) >= (index.index.head().number if index else 0)
    except StorageError:
        return False


def _wrong_files(folder: Folder, board: Board) -> Iterator[Path]:
    """Those that are missing or differ from their record, and task files that have none."""
    records: list[Record] = [*board.tasks(), *board.every(Workflow), *board.every(Agent)]
    expected = {file: record for record in records if (file := file_of(folder, record.table, record.key))}
    yield from (file for file, record in expected.items() if not _shows(file, record))
    yield from (file for file in folder.path.iterdir() if TASK_FILE.fullmatch(file.name) and file not in expected)


def _shows(file: Path, record: Record) -> bool:
    try:
        content = file.read_bytes()
        if content == content_of(record):
            return True
        return isinstance(record, Task) and not edited_fields(record, parse_task(content, file.name, record.id))
    except (OSError, InvalidError):
        return False


@transactional
def _conclude(tx: Transaction, done: list[str]) -> None:
    edges.settle(tx, [task.id for task in tx.tasks()])
    for alert in tx.alerts():
        if TASK_FILE.fullmatch(alert.about):
            alerts.close(tx, "damaged", alert.about)
    tx.emit("board.repaired", " ".join(done))
