"""A model's price: the person's, else the bundled table's."""

from contextlib import suppress

from flybridge.model.effort import Effort, Price
from flybridge.model.record import Value
from flybridge.sessions.transcripts import price_table
from flybridge.sessions.transcripts.usage_cache import folder_of
from flybridge.store.disk import replace_file
from flybridge.store.store import Store


class _Listed(Value):
    """Kept in `cache/`, so that a hook need not load the table."""

    table: str
    prices: dict[str, Price | None]


def priced(store: Store, effort: Effort) -> Effort:
    return effort.priced(lambda model: price_of(store, model))


def price_of(store: Store, model: str) -> Price | None:
    if own := store.settings().prices.get(model):
        return own
    file, table, known = folder_of(store) / "prices.json", price_table.table_stamp(), {}
    with suppress(OSError, ValueError):
        kept = _Listed.model_validate_json(file.read_bytes())
        known = kept.prices if kept.table == table else {}
    if model and model not in known:
        known[model] = price_table.listed_price(model)
        with suppress(OSError):
            replace_file(file, _Listed(table=table, prices=known).model_dump_json().encode())
    return known.get(model)
