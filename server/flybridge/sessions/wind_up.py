"""Catching up on observed work. Every command calls this, so git is loaded only when there is something to do."""

from contextlib import suppress

from flybridge.model.errors import FlybridgeError
from flybridge.sessions import abandoned_tasks, unsettled_pieces
from flybridge.store.store import Store


def wind_up_if_any(store: Store, *, prompted: str = "") -> None:
    """End the abandoned observed tasks, if there are any. A failure stops no command; the upkeep reports it."""
    with suppress(FlybridgeError, OSError):
        if any(abandoned_tasks.tasks(store, prompted=prompted)) or abandoned_tasks.stops_to_show(store.read()):
            from flybridge.sessions import observed_tasks

            observed_tasks.wind_up(store, prompted=prompted)


def settle_pieces_if_any(store: Store) -> None:
    """Notice the pieces of work that were committed, and measure their sizes. A failure stops no command."""
    with suppress(FlybridgeError, OSError):
        if unsettled_pieces.of_board(store):
            from flybridge.sessions import pieces

            pieces.settle_all(store)
