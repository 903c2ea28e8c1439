"""Ending abandoned observed tasks. Every command calls this, so git is loaded only when there is one to end."""

from contextlib import suppress

from flybridge.model.errors import FlybridgeError
from flybridge.sessions import abandoned_tasks
from flybridge.store.store import Store


def wind_up_if_any(store: Store, *, prompted: str = "") -> None:
    """End the abandoned observed tasks, if there are any. A failure stops no command; the upkeep reports it."""
    with suppress(FlybridgeError, OSError):
        if any(abandoned_tasks.tasks(store, prompted=prompted)) or abandoned_tasks.stops_to_show(store.read()):
            from flybridge.sessions import observed_tasks

            observed_tasks.wind_up(store, prompted=prompted)
