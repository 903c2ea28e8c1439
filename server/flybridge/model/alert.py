"""Something that went wrong and that the person should see."""

from typing import Literal

from pydantic import Field

from flybridge.model.limits import Id
from flybridge.model.record import Document, Record
from flybridge.model.wipe import Wipe
from flybridge.model.work_evidence import AlarmKind

AlertKind = Literal[
    "check", "scope", "collision", "stale", "stuck", "budget", "damaged", "run", "gate", "wipe", AlarmKind
]  # fmt: skip


class Alert(Record):
    table = "alerts"

    id: Id
    kind: AlertKind
    about: str  # the thing concerned; there is one open alert per kind and thing
    text: str
    time: float = 0.0
    open: bool = True
    task_id: int | None = None
    workflow_id: int | None = None
    agent: str | None = None
    unapproved: bool = False  # a check waits for `flybridge trust`
    budget: str = ""
    needed: int | str = 0  # the budget's value, or the role, that would have let the call through
    wanted: Document = Field(default={})  # of a "gate" alert: the edited values that the person must confirm
    wipe: Wipe | None = None  # of a "wipe" alert, whose `about` is the call's token
