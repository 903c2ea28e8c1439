"""Prices requests and efforts, by the bundled table and the person's own prices."""

import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from flybridge import stored_paths
from flybridge.hosts.transcript_entries import Terms, Usage
from flybridge.model.effort import Effort, Price
from flybridge.model.record import Value
from flybridge.sessions.costs import price_table
from flybridge.sessions.costs.price_table import Rates
from flybridge.store.disk import replace_file
from flybridge.store.store import Store

_MOST_PERIODS = 20  # kept for one model. One whose price goes by the hour has two a day
_LATEST_TIME = 4e9  # a time beyond it is a transcript's fault


class ListCost(NamedTuple):
    dollars: float
    is_floor: bool = False  # the request cost more, by an amount that the table lacks


class _KeptRates(Value):
    """The rates that were looked up so far, so that a hook need not import the table."""

    table: str
    rates: dict[str, list[Rates]]


class PriceList:
    def __init__(self, own_prices: Mapping[str, Price] | None = None, cache: Path | None = None) -> None:
        self._own_prices, self._cache = own_prices or {}, cache
        self._rates: dict[str, list[Rates]] | None = None

    @classmethod
    def of(cls, store: Store) -> Self:
        """Return the prices for a board: with those in its settings, and cached in its folder."""
        return cls(store.settings().prices, store.folder.path / stored_paths.USAGE / "prices.json")

    def list_cost(self, usage: Usage, when: float) -> ListCost | None:
        """Return what a request cost, by its host's word or else by the table. None if neither has a price."""
        if usage.dollars is not None:
            return ListCost(usage.dollars)
        rates = self._rates_for(usage.model, usage.terms, when)
        price = rates.price_at(usage.billed_input or usage.context or 0)
        if price is None:
            return None
        dollars = price.of(usage.tokens) + usage.searches * (rates.search or 0)
        return ListCost(dollars, rates.is_floor or (usage.searches > 0 and rates.search is None))

    def priced(self, effort: Effort) -> Effort:
        """Return the effort with its cost worked out from its models."""
        return effort.priced(self._own_prices, lambda model: self._rates_for(model, Terms(), time.time()).price_at(0))

    def _rates_for(self, model: str, terms: Terms, when: float) -> Rates:
        if not model:
            return Rates()
        if not 0 <= when < _LATEST_TIME:
            when = time.time()
        if self._rates is None:
            self._rates = self._kept_rates()
        periods = self._rates.setdefault(f"{model} {tuple(terms)}", [])
        for rates in periods:
            if rates.since <= when < rates.until:
                return rates
        periods[:] = [price_table.listed_rates(model, terms, when), *periods[: _MOST_PERIODS - 1]]
        if self._cache:
            kept = _KeptRates(table=price_table.table_stamp(), rates=self._rates)
            with suppress(OSError):  # a board that can only be read
                replace_file(self._cache, kept.model_dump_json().encode())
        return periods[0]

    def _kept_rates(self) -> dict[str, list[Rates]]:
        if self._cache:
            with suppress(OSError, ValueError):
                kept = _KeptRates.model_validate_json(self._cache.read_bytes())
                if kept.table == price_table.table_stamp():
                    return kept.rates
        return {}
