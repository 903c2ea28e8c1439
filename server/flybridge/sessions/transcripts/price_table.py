"""What a model's tokens cost, by the table that `genai-prices` bundles. It is never fetched."""

from importlib.util import find_spec
from pathlib import Path

from flybridge.model.effort import Price

_SAMPLE = 1000  # tokens: too few for a long context's higher price


def table_stamp() -> str:
    """Differs when the package is upgraded, without the cost of importing it."""
    spec = find_spec("genai_prices")
    assert spec and spec.origin
    return f"{spec.origin} {Path(spec.origin).stat().st_mtime_ns}"


def listed_price(model: str) -> Price | None:
    from genai_prices import Usage, calc_price  # slow to import

    def per_million(**tokens: int) -> float:
        return float(calc_price(Usage(**tokens), model).total_price * 1_000_000 / _SAMPLE)

    try:
        price = Price(
            input=per_million(input_tokens=_SAMPLE),
            output=per_million(output_tokens=_SAMPLE),
            cache_read=per_million(input_tokens=_SAMPLE, cache_read_tokens=_SAMPLE),
            cache_write=per_million(input_tokens=_SAMPLE, cache_write_tokens=_SAMPLE),
        )
    except (LookupError, ValueError):
        return None
    return price if price.input or price.output else None
