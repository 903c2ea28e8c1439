"""An agent's ledger: what its transcripts hold beyond the bookmarks in its record on the board.

The log gets the totals together with the bookmarks, in one commit, so nothing is counted twice. The ledger spares
reading again what has been read but is not yet worth a commit. It is only a cache.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from flybridge.hosts.transcript_entries import Failure, Title
from flybridge.model.effort import Bookmark, Effort
from flybridge.model.event_types import EventType
from flybridge.sessions.call_watch import CallWatch
from flybridge.sessions.costs.bills import SessionBill
from flybridge.sessions.costs.sums import Sums
from flybridge.sessions.hook_bypasses import BypassWatch


class Note(NamedTuple):
    """An event that is still to be logged."""

    type: EventType
    text: str
    task_id: int | None
    data: dict[str, Any]


class Place(NamedTuple):
    """Where spending counts. Without an hour, it is from before the agent joined the board."""

    day: str
    hour: int | None = None
    task_id: int | None = None
    workflow_id: int | None = None


@dataclass
class Share:
    """What was spent in one place."""

    place: Place
    sums: Sums = field(default_factory=Sums)


@dataclass
class Cursor:
    """How far one transcript has been read."""

    file: str = ""
    offset: int = 0
    seal: str = ""
    time: float = 0.0
    memory: dict[str, Any] = field(default_factory=dict)  # the reader's
    counted: Bookmark = field(default_factory=Bookmark)  # what lies before it is read only to remember it
    session_id: str = ""
    title: Title | None = None
    has_spent: bool = False
    bill: SessionBill | None = None
    originals: list[str] | None = None  # transcripts that this one is still copying; None until its first request
    has_copied: bool = False  # it began with another transcript's requests, as a fork does


@dataclass
class Ledger:
    base: dict[str, Bookmark]  # the agent's bookmarks when the shares and notes began
    reader_version: str = ""
    cursors: dict[str, Cursor] = field(default_factory=dict)  # oldest first, by a digest of the transcript's path
    shares: dict[str, Share] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    since: float | None = None  # when the first share began
    calls: CallWatch = field(default_factory=CallWatch)
    bypasses: BypassWatch = field(default_factory=BypassWatch)
    last_failure: float = 0.0  # the time of the last failed call that became an event
    ending: Failure | None = None  # how the turn ended, if nothing has followed
    title: Title | None = None  # of the latest transcript
    model: str = ""
    context: int | None = None
    window: int | None = None
    is_behind: bool = False  # time ran out before the end of a transcript
    is_lacking: bool = False  # a transcript, or a count in one, cannot be read
    drift: str = ""  # how the host's format differs from the one that the reader knows

    def bookmarks(self) -> dict[str, Bookmark]:
        """Return the bookmarks that the agent's record gets when this ledger is committed."""
        bookmarks = dict(self.base)
        for key, cursor in self.cursors.items():
            if cursor.offset >= cursor.counted.offset:
                bookmarks[key] = Bookmark(offset=cursor.offset, seal=cursor.seal, time=cursor.time)
        return bookmarks

    def effort_in(self, share: Share) -> Effort:
        """Return a share as an effort that is yet to be priced, with the latest model and context."""
        latest = {"model": self.model, "context": self.context, "window": self.window}
        return share.sums.effort().model_copy(update=latest)

    def bill(self) -> SessionBill | None:
        """Return the sum of the host's own figures. A fork's is left out, since it may include its parent's."""
        used = [cursor for cursor in self.cursors.values() if cursor.has_spent]
        bills = [cursor.bill for cursor in used if cursor.bill and not cursor.has_copied]
        if not bills or self.is_lacking:
            return None
        is_current = len(bills) == len(used) and all(bill.is_current for bill in bills)
        return SessionBill(sum(bill.dollars for bill in bills), is_current)
