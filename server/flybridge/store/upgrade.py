"""What format 2 keeps in fields, and format 1 left to a text's wording or did not keep. Safe to apply twice."""

from typing import TypeVar

from flybridge.model.alert import Alert
from flybridge.model.message import Message
from flybridge.model.record import Record
from flybridge.store.transaction import Transaction

R = TypeVar("R", bound=Record)
# As format 1 worded them, whatever today's messages say.
_REVIEW_REQUEST = "verify_task shows the evidence; call it again with a score to give your verdict."
_UNAPPROVED = "is not approved: the person must run `flybridge trust`"


def upgraded(record: R) -> R:
    if isinstance(record, Message) and record.kind == "notice" and record.text.endswith(_REVIEW_REQUEST):
        return record.changed(review_request=True)
    if isinstance(record, Alert) and record.kind == "check" and _UNAPPROVED in record.text:
        return record.changed(unapproved=True)
    return record


def upgrade_records(tx: Transaction) -> None:
    """Only those that something will still act on."""
    records: list[Record] = [*tx.alerts()]
    for agent in tx.agents():
        records += tx.inbox(agent.name)
        if agent.hooks and agent.presence != "ended":
            tx.update(agent, taskless=tx.settings.observe == "work" and not tx.running(agent.name, limit=1))
    for record in records:
        if (new := upgraded(record)) != record:
            tx.put(new)
