"""A model's rates, from the table that `genai-prices` bundles. The table is never fetched, and is slow to import."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from flybridge.hosts.transcript_entries import Terms
from flybridge.model.effort import Price
from flybridge.model.record import Value

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

_KINDS = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
_STANDARD_TIERS = ("", "auto", "default", "standard")
_BEDROCK_NAME = re.compile(r"(?:[a-z-]+\.)?(?:anthropic|amazon|meta|mistral|openai|qwen|deepseek)\.")
_FOR_EVER = 1e12
# The makers' surcharges that the table lacks, as multiples of the standard price.
_FAST_FACTORS = {"claude-opus-4-6": 6, "claude-opus-4-7": 6}
_REGION_FACTORS = {"us": 1.1}


class Rates(Value):
    """What a model costs on certain terms, for as long as that does not change."""

    since: float = 0
    until: float = _FOR_EVER
    tiers: tuple[tuple[int, Price], ...] = ()  # each holds for requests with more input tokens than its number
    search: float | None = None  # dollars for one search of the web
    is_floor: bool = False  # the terms cost more than this, by an unknown amount

    def price_at(self, input_tokens: int) -> Price | None:
        """Return the price for a request of this size, or None if the table lacks the model."""
        for start, price in reversed(self.tiers):
            if input_tokens > start or not start:
                return price
        return None


def table_stamp() -> str:
    """Return a text that changes when the table or this module is upgraded, without importing the table."""
    spec = find_spec("genai_prices")
    assert spec and spec.origin
    return " ".join(f"{file} {Path(file).stat().st_mtime_ns}" for file in (spec.origin, __file__))


def listed_rates(model: str, terms: Terms, when: float) -> Rates:
    """Return the rates for a request at this time."""
    listed = _find(model, terms.provider)
    if listed is None:
        return Rates()
    moment = datetime.fromtimestamp(when, UTC)
    variant, factor, is_floor = _surcharges(listed, terms)
    prices, changes = listed.get_prices(moment, variant), list(_changes_of_price(listed, moment))
    search = None
    if prices.web_searches_kcount is not None:
        search = _rate(prices, "web_searches_kcount", 0) / 1000
    return Rates(
        since=max((change for change in changes if change <= when), default=0),
        until=min((change for change in changes if change > when), default=_FOR_EVER),
        tiers=tuple(_tiers(prices, factor)),
        search=search,
        is_floor=is_floor,
    )


def _find(model: str, provider: str) -> ModelInfo | None:
    """Return the table's entry at the provider, or else at the one that the name suggests, or else at the maker."""
    from genai_prices import Usage, calc_price

    places: list[tuple[str, str | None]] = []
    if provider:
        places.append((model, provider))
    bare = model.rpartition("/")[2]  # of `anthropic/claude-sonnet-4.5`, or of an address at Bedrock or Vertex
    if _BEDROCK_NAME.match(bare):
        places.append((bare, "aws"))
    if bare != model:
        places.append((model, "openrouter"))
    places.append((bare, None))
    for name, provider_id in places:
        try:
            return calc_price(Usage(input_tokens=0), name, provider_id=provider_id).model
        except (LookupError, ValueError):
            continue
    return None


def _surcharges(listed: ModelInfo, terms: Terms) -> tuple[dict[str, str], float, bool]:
    """Return the table's variant for these terms, a factor on its prices, and whether a surcharge is still missing."""
    offered = [variant.when for variant in listed.price_variants or ()]
    wanted, factor, is_floor = {}, _REGION_FACTORS.get(terms.region, 1), False
    if terms.tier == "batch":
        wanted["processing"] = "batch"
    elif terms.tier not in _STANDARD_TIERS:
        wanted["service_tier"] = terms.tier
        is_floor = wanted not in offered
    if terms.is_fast and {"speed": "fast"} in offered:
        wanted["speed"] = "fast"
    elif terms.is_fast:
        factor *= _FAST_FACTORS.get(listed.id, 1)
        is_floor = is_floor or listed.id not in _FAST_FACTORS
    return wanted, factor, is_floor


def _tiers(prices: ModelPrice, factor: float) -> Iterator[tuple[int, Price]]:
    kinds = [kind for kind in _KINDS if getattr(prices, f"{kind}_mtok") is not None]
    if "input" not in kinds or "output" not in kinds:
        return
    starts = {tier.start for kind in kinds for tier in getattr(getattr(prices, f"{kind}_mtok"), "tiers", ())}
    for start in sorted({0, *starts}):
        yield start, Price(**{kind: _rate(prices, f"{kind}_mtok", start) * factor for kind in kinds})


def _rate(prices: ModelPrice, name: str, start: int) -> float:
    """Return one of the table's prices, in the tier that begins at `start` tokens."""
    listed = getattr(prices, name)
    rate = getattr(listed, "base", listed)
    for tier in getattr(listed, "tiers", ()):
        if tier.start <= start:
            rate = tier.price
    return float(rate)


def _changes_of_price(listed: ModelInfo, moment: datetime) -> Iterator[float]:
    """Yield the times at which a model's price changes: on certain dates, and at certain hours around the moment."""
    from genai_prices.types import StartDateConstraint, TimeOfDateConstraint

    constraints = [variant.constraint for variant in listed.price_variants or ()]
    if isinstance(listed.prices, list):
        constraints += [conditional.constraint for conditional in listed.prices]
    for constraint in constraints:
        if isinstance(constraint, StartDateConstraint):
            yield datetime.combine(constraint.start_date, time(), UTC).timestamp()
        elif isinstance(constraint, TimeOfDateConstraint):
            for days in (-1, 0, 1):
                for hour in (constraint.start_time, constraint.end_time):
                    yield datetime.combine(moment.date() + timedelta(days), hour, hour.tzinfo or UTC).timestamp()
