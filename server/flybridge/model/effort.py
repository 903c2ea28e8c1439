"""The calls, tokens and cost of work, as measured in the hosts' transcripts. None means unknown, not 0."""

from collections.abc import Callable, Iterable
from functools import reduce

from pydantic import ConfigDict, Field, NonNegativeFloat

from flybridge.model.record import Value


class TokenCount(Value):
    input: int = 0  # without what the cache served or stored
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0  # the part of `cache_write` that is kept for an hour, which costs more

    @property
    def all_input(self) -> int:
        return self.input + self.cache_read + self.cache_write

    @property
    def fresh(self) -> int:
        """Return the tokens that a budget counts: all but cache reads.

        Every request reads the whole conversation from the cache again, and that costs very little.
        """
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
        """Return the cost of these tokens in dollars."""
        read, write = self.cache_read, self.cache_write
        if read is None:
            read = self.input
        if write is None:
            write = self.input
        cached = tokens.cache_read * read + tokens.cache_write * write
        return (tokens.input * self.input + tokens.output * self.output + cached) / 1_000_000


class Effort(Value):
    calls: int = 0
    failures: int = 0
    tokens: TokenCount | None = None
    cost: float | None = None  # in dollars; None if any part has no price
    cost_at_least: float | None = None  # if `cost` is None: the cost of the parts that have a price
    session_cost: float | None = None  # the host's own figure for a session with all its sub-agents
    model: str = ""  # the last one used
    models: dict[str, TokenCount] = Field(default={})
    context: int | None = None  # tokens in the last request
    window: int | None = None  # the most that a request may hold
    partial: bool = False  # more was spent than could be read

    def __add__(self, later: "Effort") -> "Effort":
        """Add two efforts. The model and the context size come from `later`, if it used any tokens."""
        spenders = [one for one in (self, later) if one.tokens]
        known = sum(one.cost or one.cost_at_least or 0 for one in spenders)
        is_priced = bool(spenders) and all(one.cost is not None for one in spenders)
        cost, cost_at_least = _cost_fields(known, is_whole=is_priced)
        last = later if later.tokens else self
        nothing = TokenCount()
        tokens = None
        if spenders:
            tokens = (self.tokens or nothing) + (later.tokens or nothing)
        return Effort(
            calls=self.calls + later.calls,
            failures=self.failures + later.failures,
            tokens=tokens,
            cost=cost,
            cost_at_least=cost_at_least,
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
        """Return a copy with the cost worked out from the tokens of each model."""
        costs = [price.of(tokens) for model, tokens in self.models.items() if (price := price_of(model))]
        is_whole = bool(costs) and len(costs) == len(self.models)
        cost, cost_at_least = _cost_fields(round(sum(costs), 6), is_whole=is_whole)
        return self.model_copy(update={"cost": cost, "cost_at_least": cost_at_least})


def _cost_fields(known: float, *, is_whole: bool) -> tuple[float | None, float | None]:
    """Return the values of `cost` and `cost_at_least`, for a known amount that is or is not the whole cost."""
    if is_whole:
        return known, None
    return None, known or None


class Bookmark(Value):
    """How much of a transcript is counted."""

    offset: int = 0
    seal: str = ""  # a checksum of the bytes before the offset
    time: float = 0.0  # of the latest entry


def total(efforts: Iterable[Effort | None]) -> Effort | None:
    """Add up the efforts of several agents or tasks. None if none was measured, and partial if only some were."""
    given = list(efforts)
    if not (known := [effort for effort in given if effort]):
        return None
    if len(given) == 1:
        return known[0]
    whole = reduce(Effort.__add__, known, Effort(partial=len(known) < len(given)))
    return whole.model_copy(update={"context": None, "window": None})
