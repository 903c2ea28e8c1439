"""Places in a board's history up to which the person has seen it."""

from flybridge.model.record import Value


class Look(Value):
    board: str
    commit: int
    seq: int  # of the last event until then
    seq_time: float  # that event's, which tells this history from one that was restored and has grown again
    time: float


class Looks(Value):
    last: Look
    before_break: Look | None = None  # the last one before the person was last away; the unread part starts there
