"""Telling the person of damage that no call would show: in the settings, the backup, or which board this is."""

from contextlib import suppress

from flybridge.authorship import slow_git
from flybridge.board import alerts
from flybridge.board.caller import Caller
from flybridge.model.errors import InvalidError, StorageError
from flybridge.model.wording import listing
from flybridge.store.recovery.backups import backups_of
from flybridge.store.settings import FILE_NAME, read_settings
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction
from flybridge.store.user.user_data import data_folder

BACKUP_REMEDY = "Make that folder writable, or name another with FLYBRIDGE_DATA_HOME."
_MENDED = "This was mended."
_EARLIER = "earlier board"
_YOUNG_EVENTS = 200


def report(store: Store, about: str, problem: str) -> None:
    """With no problem, close its alert. One that the person dismissed returns once it changes, or was mended."""

    def mended(tx: Transaction) -> None:
        if last := tx.last_alert("damaged", about):
            tx.update(last, open=False, text=_MENDED)

    alert = store.read().last_alert("damaged", about)
    if problem and not (alert and alert.text == problem):
        Caller.upkeep(store).commit(lambda tx: alerts.raise_alert(tx, "damaged", about, problem))
    elif not problem and alert and alert.text != _MENDED:
        Caller.upkeep(store).commit(mended)


def report_settings(store: Store) -> None:
    problem = ""
    try:
        read_settings(store.folder.root)
    except InvalidError as error:
        problem = str(error)
    report(store, FILE_NAME, problem)


def report_slow_git(store: Store) -> None:
    problem = ""
    if causes := slow_git.causes(str(store.folder.path)):
        problem = (
            f"{listing(causes)}, so hooks have stopped waiting for it, and what commands change there is uncertain. "
            f"They try again every {slow_git.PAUSE_SECONDS // 60} minutes. `time git status` shows how slow it is."
        )
    report(store, "slow git", problem)


def back_up(store: Store) -> str:
    """Make the backup, and keep an alert open for as long as that fails. Returns the problem, if there is one."""
    store.read()  # a board that cannot be read is no fault of its backup
    problem = ""
    try:
        store.back_up()
    except (OSError, StorageError) as error:
        cause = f"{error.filename or data_folder()}: {error.strerror}" if isinstance(error, OSError) else str(error)
        problem = f"The board's backup fails, so `git clean -fdx` would lose work for good. {cause.rstrip('.')}."
    with suppress(StorageError):  # a board that takes no writes
        report(store, "backup", problem and f"{problem} {BACKUP_REMEDY}")
    return problem


def before_leaving(store: Store) -> None:
    """The last step of a process that wrote. Closing the store backs it up too, but can tell nobody of a failure."""
    if store.wrote:
        with suppress(StorageError):
            report_board_above(store)
            back_up(store)
            store.wrote = False


def report_board_above(store: Store) -> None:
    """A write made this board, and only the agent that wrote was told of the other."""
    if store.created and (words := store.board_above()):
        report(store, "board above", words)


def report_earlier_board(store: Store) -> None:
    """After `git clean -fdx`, `flybridge init` starts a new board, and the old one would go unmissed."""
    board = store.read()
    if not 0 < board.history.last_seq < _YOUNG_EVENTS or board.last_alert("damaged", _EARLIER):
        return
    own, [first] = board.index.head().board, board.history.events(first=1)
    earlier = (copy for copy in backups_of(store.folder) if copy.time < first.time and not copy.is_of(own))
    if copy := next(earlier, None):
        text = f"The board that was here before this one was deleted. `flybridge restore {copy.name}` brings it back."
        Caller.upkeep(store).commit(lambda tx: alerts.raise_alert(tx, "damaged", _EARLIER, text))
