"""Telling the person of damage that no call would show: broken settings, and a board that was deleted."""

from flybridge.actions.caller import Caller
from flybridge.actions.mail import alerts
from flybridge.model.errors import InvalidError
from flybridge.store.recovery.backups import backups_of
from flybridge.store.settings import FILE_NAME, read_settings
from flybridge.store.store import Store

_EARLIER = "earlier board"
_YOUNG_EVENTS = 200


def report_settings(store: Store) -> None:
    problem = ""
    try:
        read_settings(store.folder.root)
    except InvalidError as error:
        problem = str(error)
    alert = store.read().last_alert("damaged", FILE_NAME)
    if problem and not (alert and alert.text == problem):
        Caller.upkeep(store).commit(lambda tx: alerts.raise_alert(tx, "damaged", FILE_NAME, problem))
    elif not problem and alert and alert.open:
        Caller.upkeep(store).commit(lambda tx: alerts.close(tx, "damaged", FILE_NAME))


def report_earlier_board(store: Store) -> None:
    """After `git clean -fdx`, an agent's next write starts a new board, and the old one would go unmissed."""
    board = store.read()
    if not 0 < board.history.last_seq < _YOUNG_EVENTS or board.last_alert("damaged", _EARLIER):
        return
    own, [first] = board.index.head().board, board.history.events(first=1)
    earlier = (copy for copy in backups_of(store.folder) if copy.time < first.time and not copy.is_of(own))
    if copy := next(earlier, None):
        text = f"The board that was here before this one was deleted. `flybridge restore {copy.name}` brings it back."
        Caller.upkeep(store).commit(lambda tx: alerts.raise_alert(tx, "damaged", _EARLIER, text))
