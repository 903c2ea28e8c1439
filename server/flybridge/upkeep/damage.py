"""Alerts for problems that no tool call would show: bad settings, slow git, a failing backup, a wrong board."""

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
    """Raise an alert about a problem, or close that alert if `problem` is empty.

    An alert that the person dismissed comes back only if its text changes, or if the problem was mended and returns.
    """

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
        cause = str(error)
        if isinstance(error, OSError):
            cause = f"{error.filename or data_folder()}: {error.strerror}"
        problem = f"The board's backup fails, so `git clean -fdx` would lose work for good. {cause.rstrip('.')}."
    alert = f"{problem} {BACKUP_REMEDY}" if problem else ""
    with suppress(StorageError):  # the board may be read-only
        report(store, "backup", alert)
    return problem


def before_leaving(store: Store) -> None:
    """Back the board up and report any problem, if this process has written to it. Call this last.

    Closing the store makes a backup too, but cannot tell anybody if that fails.
    """
    if store.wrote:
        with suppress(StorageError):
            report_board_above(store)
            back_up(store)
            store.wrote = False


def report_board_above(store: Store) -> None:
    """Raise an alert if this process created the board although a parent folder has one.

    Otherwise only the agent whose write created it would be told.
    """
    if store.created and (words := store.board_above()):
        report(store, "board above", words)


def report_earlier_board(store: Store) -> None:
    """Raise an alert, once, if this board is new and there is a backup of a deleted board from the same place.

    After `git clean -fdx`, `flybridge init` starts a new board, and nobody might notice that the old one is gone.
    """
    board = store.read()
    if not 0 < board.history.last_seq < _YOUNG_EVENTS or board.last_alert("damaged", _EARLIER):
        return
    own, [first] = board.index.head().board, board.history.events(first=1)
    earlier = (copy for copy in backups_of(store.folder) if copy.time < first.time and not copy.is_of(own))
    if copy := next(earlier, None):
        text = f"The board that was here before this one was deleted. `flybridge restore {copy.name}` brings it back."
        Caller.upkeep(store).commit(lambda tx: alerts.raise_alert(tx, "damaged", _EARLIER, text))
