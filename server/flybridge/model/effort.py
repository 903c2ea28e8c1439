"""What work has really taken, as measured in the hosts' transcripts. None means unknown, which is never 0."""

from collections.abc import Callable, Iterable
from functools import reduce

from pydantic import ConfigDict, Field, NonNegativeFloat

from flybridge.model.record import Value


class TokenCount(Value):
    input: int = 0  # without what the cache served or stored
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @property
    def fresh(self) -> int:
        """What a budget counts. Every request reads the whole conversation from the cache again, for very little."""
        return self.input + self.output + self.cache_write

    def __add__(self, other: "TokenCount") -> "TokenCount":
        return TokenCount(
            input=self.input + other.input,
            output=self.output + other.output,
            cache_read=self.cache_read + other.cache_read,
            cache_write=self.cache_write + other.cache_write,
        )


class Price(Value):
    """Dollars for a million tokens. Without a price of its own, the cache costs what input does."""

    model_config = ConfigDict(extra="forbid")

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None

    def of(self, tokens: TokenCount) -> float:
        read, write = (self.input if price is None else price for price in (self.cache_read, self.cache_write))
        cached = tokens.cache_read * read + tokens.cache_write * write
        return (tokens.input * self.input + tokens.output * self.output + cached) / 1_000_000


class Effort(Value):
    calls: int = 0
    failures: int = 0
    tokens: TokenCount | None = None
    cost: float | None = None  # in dollars; None if any part has no price
    cost_at_least: float | None = None  # then, of the parts that have one
    session_cost: float | None = None  # the host's own figure for a session with all its sub-agents
    model: str = ""  # the last one used
    models: dict[str, TokenCount] = Field(default={})
    context: int | None = None  # tokens in the last request
    window: int | None = None  # the most that a request may hold
    partial: bool = False  # more was spent than could be read

    def __add__(self, later: "Effort") -> "Effort":
        """The model and the context are the later one's, if it has any."""
        spenders = [one for one in (self, later) if one.tokens]
        known = sum(one.cost or one.cost_at_least or 0 for one in spenders)
        is_priced = bool(spenders) and all(one.cost is not None for one in spenders)
        last, nothing = later if later.tokens else self, TokenCount()
        return Effort(
            calls=self.calls + later.calls,
            failures=self.failures + later.failures,
            tokens=(self.tokens or nothing) + (later.tokens or nothing) if spenders else None,
            cost=known if is_priced else None,
            cost_at_least=None if is_priced else known or None,
            model=last.model,
            models={
                model: self.models.get(model, nothing) + later.models.get(model, nothing)
                for model in self.models | later.models
            },
            context=last.context,
            window=last.window,
            partial=self.partial or later.partial,
        )

    def priced(self, price_of: Callable[[str], Price | None]) -> "Effort":
        costs = [price.of(tokens) for model, tokens in self.models.items() if (price := price_of(model))]
        known, is_whole = round(sum(costs), 6), bool(costs) and len(costs) == len(self.models)
        return self.model_copy(
            update={"cost": known if is_whole else None, "cost_at_least": None if is_whole else known or None}
        )


class Bookmark(Value):
    """How much of a transcript is counted."""

    offset: int = 0
    seal: str = ""  # of the bytes before the offset
    time: float = 0.0  # of the latest entry


def total(efforts: Iterable[Effort | None]) -> Effort | None:
    """Several agents' or tasks' together. One that was not measured makes it partial."""
    given = list(efforts)
    if not (known := [effort for effort in given if effort]):
        return None
    if len(given) == 1:
        return known[0]
    whole = reduce(Effort.__add__, known, Effort(partial=len(known) < len(given)))
    return whole.model_copy(update={"context": None, "window": None})
