"""Upgrading records from format 1, by filling in the fields that format 2 added. It is safe to do twice."""

from typing import TypeVar

from flybridge.model.alert import Alert
from flybridge.model.message import Message
from flybridge.model.record import Mark, Record
from flybridge.store.transaction import Transaction

R = TypeVar("R", bound=Record)
UPGRADED = "upgraded"  # a mark whose count is the time of the upgrade
# Format 1 had no fields for these, only this wording. It must stay as it is, whatever today's messages say.
_REVIEW_REQUEST = "verify_task shows the evidence; call it again with a score to give your verdict."
_UNAPPROVED = "is not approved: the person must run `flybridge trust`"


def upgraded(record: R) -> R:
    """Return the message or alert with the field set that format 1 only implied by its wording."""
    if isinstance(record, Message) and record.kind == "notice" and record.text.endswith(_REVIEW_REQUEST):
        return record.changed(review_request=True)
    if isinstance(record, Alert) and record.kind == "check" and _UNAPPROVED in record.text:
        return record.changed(unapproved=True)
    return record


def upgrade_records(tx: Transaction) -> None:
    """Upgrade the records that something will still act on: open alerts, present agents and their queued mail."""
    records: list[Record] = [*tx.alerts()]
    for agent in tx.agents():
        records += tx.inbox(agent.name)
        if agent.hooks and agent.presence != "ended":
            tx.update(agent, taskless=tx.settings.observe == "work" and not tx.running(agent.name, limit=1))
    for record in records:
        if (new := upgraded(record)) != record:
            tx.put(new)


def note_upgrade(tx: Transaction) -> None:
    """Record when the board left its earlier format, which kept no sums by day."""
    tx.put(Mark(name=UPGRADED, count=int(tx.now)))
