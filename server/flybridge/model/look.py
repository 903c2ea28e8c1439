"""Positions in a board's history, up to which the person has seen it."""

from flybridge.model.record import Value


class Look(Value):
    board: str
    commit: int
    seq: int  # of the last event until then
    seq_time: float  # that event's time, which differs if the board was restored and has grown again
    time: float


class Looks(Value):
    last: Look
    before_break: Look | None = None  # the last look before the person's latest absence; the unread part starts there
