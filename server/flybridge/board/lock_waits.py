"""Reporting waits for a lock and the progress of long jobs. It imports no records, so a command can use it early."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from flybridge.store.locks.lock import Waiter


def telling_of_waits(
    tell: Callable[[str], None], redraw: Callable[[str], None] | None = None
) -> AbstractContextManager[None]:
    """Return a context in which `tell` is called with a text on who holds the lock that this thread waits for.

    The progress of a long job goes to `redraw` if that is given, and otherwise to `tell` too.
    """
    return Waiter(tell, redraw=redraw).waiting()
