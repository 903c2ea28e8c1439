"""What work has really taken, as measured in the hosts' transcripts. None means unknown, which is never 0."""

from flybridge.model.record import Value


class TokenCount(Value):
    input: int = 0  # without what the cache served or stored
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class Effort(Value):
    calls: int = 0
    failures: int = 0
    tokens: TokenCount | None = None
    cost: float | None = None  # in dollars
    model: str = ""  # the last one used
    context: int | None = None  # tokens in the last request
    window: int | None = None  # the most that a request may hold
