"""The person's approval of `flybridge.toml`: of its commands, and of whatever makes it looser than it was."""

from typing import NamedTuple

from flybridge.board import alerts
from flybridge.board.caller import Caller, transactional
from flybridge.board.notices import notify
from flybridge.model.alert import Alert
from flybridge.model.errors import ConflictError, InvalidError
from flybridge.model.gates import Gates, loosenings
from flybridge.store.masked_records import masked_value
from flybridge.store.settings import FILE_NAME, read_settings, written_settings
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction
from flybridge.store.user.trust import Approval, write_approval, write_gates

_SETTLED = "This was settled."


class Proposal(NamedTuple):
    """What the file says, as the person is shown it."""

    commands: dict[str, str]  # by their place in the settings
    gates: Gates
    loosenings: list[str]  # against the gates that hold


def proposal(store: Store) -> Proposal:
    """Return what `flybridge trust` would approve. Raises if the settings are broken: nobody should approve a guess."""
    written = written_settings(store.folder.root)
    gates = Gates.of(written)
    return Proposal(written.commands, gates, loosenings(Gates.of(read_settings(store.folder.root)), gates))


def trust(store: Store, shown: Proposal) -> None:
    """Approve exactly what the person was shown, even if the file has changed since."""
    with store.named_failures():
        write_approval(store.folder.root, Approval(commands=shown.commands, seq=store.read().history.last_seq))
    _accept(store, shown.gates, "; ".join(shown.loosenings))
    if any(alert.kind == "check" for alert in store.read().alerts()):  # in format 1, only a write sees `unapproved`
        _announce_approval(Caller.person(store))


def confirm(store: Store, alert: Alert) -> None:
    """Accept the looser gates that this item of the queue shows. Commands are approved by `trust` alone."""
    if alert.about != _about(store):
        raise ConflictError(f"That {FILE_NAME} is on another machine. Confirm it there.")
    gates = Gates.model_validate(alert.wanted)
    _accept(store, gates, "; ".join(loosenings(Gates.of(read_settings(store.folder.root)), gates)))


def report(store: Store) -> None:
    """Keep an alert in the person's queue while the settings file is looser than the gates in force.

    A dismissed alert returns when the difference changes.
    """
    try:
        shown = proposal(store)
    except InvalidError:
        return  # broken settings have an item of their own in the queue
    about = _about(store)
    alert = store.read().last_alert("gate", about)
    if shown.loosenings:
        text = (
            f"{FILE_NAME} was loosened: {'; '.join(shown.loosenings)}. "
            "The earlier settings hold until you confirm this, here or with `flybridge trust`."
        )
        wanted = masked_value(shown.gates.model_dump(mode="json"))  # as it will be stored
        if store.exists() and not (alert and alert.text == text and (alert.wanted == wanted or not alert.open)):
            Caller.upkeep(store).commit(lambda tx: alerts.raise_alert(tx, "gate", about, text, wanted=wanted))
    elif alert and alert.text != _SETTLED:
        Caller.upkeep(store).commit(lambda tx: tx.update(alert, open=False, text=_SETTLED, wanted={}))


def _accept(store: Store, gates: Gates, difference: str) -> None:
    with store.named_failures():
        write_gates(store.folder.root, gates)
    if difference and store.exists():
        Caller.person(store).commit(lambda tx: tx.emit("settings.loosened", f"confirmed in {FILE_NAME}: {difference}"))
    report(store)


def _about(store: Store) -> str:
    """Return the alert's subject. Each machine that shares a board has its own file."""
    return f"{FILE_NAME} {store.log.machine}".strip()


@transactional
def _announce_approval(tx: Transaction) -> None:
    for alert in tx.alerts():
        if alert.unapproved:
            tx.update(alert, open=False)
            notify(tx, alert.agent or "", f"The person approved the checks. Finish task #{alert.task_id} again.")
