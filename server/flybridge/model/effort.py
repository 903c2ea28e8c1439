"""The calls, tokens and cost of work, as measured in the hosts' transcripts. None means unknown, not 0."""

from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import Annotated

from pydantic import ConfigDict, Field, NonNegativeFloat, SerializerFunctionWrapHandler, WrapSerializer

from flybridge.model.record import Value

_HOUR_CACHE_FACTOR = 2  # times the price of input, at every provider that has such a cache


class TokenCount(Value):
    input: int = 0  # without what the cache served or stored
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0  # the part of `cache_write` that is kept for an hour, which costs more

    @property
    def all_input(self) -> int:
        """Return the input with what the cache served and stored."""
        return self.input + self.cache_read + self.cache_write

    @property
    def fresh(self) -> int:
        """Return the tokens that a budget counts: all but cache reads.

        Every request reads the whole conversation from the cache again, and that costs very little.
        """
        return self.input + self.output + self.cache_write

    def by_kind(self) -> dict[str, int]:
        """Return the four counts that add up to all tokens."""
        return self.model_dump(exclude={"cache_write_1h"})

    def __add__(self, other: "TokenCount") -> "TokenCount":
        return TokenCount(
            input=self.input + other.input,
            output=self.output + other.output,
            cache_read=self.cache_read + other.cache_read,
            cache_write=self.cache_write + other.cache_write,
            cache_write_1h=self.cache_write_1h + other.cache_write_1h,
        )


class Price(Value):
    """Dollars for a million tokens. By default the cache costs what input does, and an hour's cache twice that."""

    model_config = ConfigDict(extra="forbid")

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None
    cache_write_1h: NonNegativeFloat | None = None

    def of(self, tokens: TokenCount) -> float:
        """Return what these tokens cost, in dollars."""
        millionths = (
            tokens.input * self.input
            + tokens.output * self.output
            + tokens.cache_read * _given_or(self.cache_read, self.input)
            + (tokens.cache_write - tokens.cache_write_1h) * _given_or(self.cache_write, self.input)
            + tokens.cache_write_1h * _given_or(self.cache_write_1h, self.input * _HOUR_CACHE_FACTOR)
        )
        return millionths / 1_000_000


def _given_or(price: float | None, default: float) -> float:
    if price is None:
        return default
    return price


def _four_kinds(tokens: TokenCount, write: SerializerFunctionWrapHandler) -> dict[str, int]:
    """Write a total as counts that add up to all tokens. Only a model's count needs the hour's cache, for its price."""
    return {kind: count for kind, count in write(tokens).items() if kind != "cache_write_1h"}


class Effort(Value):
    calls: int = 0
    failures: int = 0
    tokens: Annotated[TokenCount, WrapSerializer(_four_kinds)] | None = None
    cost: float | None = None  # in dollars; None if any part has no price
    cost_at_least: float | None = None  # if `cost` is None: the cost of the parts that have a price
    session_cost: float | None = None  # the host's own figure for a session with all its sub-agents
    model: str = ""  # the last one used
    models: dict[str, TokenCount] = Field(default={})
    list_costs: dict[str, float] = Field(default={})  # of each model's requests, by the table of prices
    underpriced: tuple[str, ...] = ()  # models with a request for whose terms the table has no price
    unexplained_cost: float = 0.0  # what the host's figure had beyond the requests in its transcripts
    context: int | None = None  # tokens in the last request
    window: int | None = None  # the most that a request may hold
    partial: bool = False  # more was spent than could be read
    drift: str = ""  # how the host's format has changed. The figures stand still and are shown as unknown

    @property
    def known_cost(self) -> float:
        """Return the cost of all that has a price."""
        return self.cost or self.cost_at_least or 0.0

    def __add__(self, later: "Effort") -> "Effort":
        """Return the sum of two efforts. The model and the context are the later one's, if it has any tokens."""
        spenders = [one for one in (self, later) if one.tokens]
        last = spenders[-1] if spenders else self
        nothing, models, list_costs = TokenCount(), {}, {}
        for model in self.models | later.models:
            users = [one for one in (self, later) if model in one.models]
            models[model] = sum((one.models[model] for one in users), nothing)
            if all(model in one.list_costs for one in users):
                list_costs[model] = round(sum(one.list_costs[model] for one in users), 8)
        whole = Effort(
            calls=self.calls + later.calls,
            failures=self.failures + later.failures,
            model=last.model,
            models=models,
            list_costs=list_costs,
            underpriced=tuple(sorted({*self.underpriced, *later.underpriced})),
            unexplained_cost=self.unexplained_cost + later.unexplained_cost,
            context=last.context,
            window=last.window,
            partial=self.partial or later.partial,
        )
        if not spenders:
            return whole
        whole = whole.model_copy(update={"tokens": (self.tokens or nothing) + (later.tokens or nothing)})
        is_whole = all(one.cost is not None for one in spenders)
        return whole.costing(sum(one.known_cost for one in spenders), is_whole=is_whole)

    def costing(self, dollars: float, *, is_whole: bool) -> "Effort":
        """Return a copy with this cost, which is only a lower bound unless it is whole."""
        dollars = round(dollars, 6)
        if is_whole:
            return self.model_copy(update={"cost": dollars, "cost_at_least": None})
        return self.model_copy(update={"cost": None, "cost_at_least": dollars or None})

    def priced(self, own_prices: Mapping[str, Price], base_price: Callable[[str], Price | None]) -> "Effort":
        """Return a copy whose cost is worked out anew: by the person's own prices, and else by the list costs.

        Tokens that were counted before their model had a price in the table get its `base_price`.
        """
        list_costs, dollars, is_whole = dict(self.list_costs), self.unexplained_cost, bool(self.models)
        for model, tokens in self.models.items():
            if model not in list_costs and (price := base_price(model)):
                list_costs[model] = round(price.of(tokens), 8)
            if model in own_prices:
                dollars += own_prices[model].of(tokens)
                continue
            dollars += list_costs.get(model, 0)
            if model not in list_costs or model in self.underpriced:
                is_whole = False
        return self.model_copy(update={"list_costs": list_costs}).costing(dollars, is_whole=is_whole)


class Bookmark(Value):
    """How much of a transcript is counted."""

    offset: int = 0
    seal: str = ""  # a checksum of the bytes before the offset
    time: float = 0.0  # of the latest entry


def total(efforts: Iterable[Effort | None]) -> Effort | None:
    """Add up the efforts of several agents or tasks. None if none was measured, and partial if only some were."""
    given = list(efforts)
    known = [effort for effort in given if effort]
    if not known:
        return None
    if len(given) == 1:
        return known[0]
    whole = reduce(Effort.__add__, known, Effort(partial=len(known) < len(given)))
    return whole.model_copy(update={"context": None, "window": None})
