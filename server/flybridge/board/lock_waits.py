"""Hearing of lock waits and long jobs. It loads no record, so a command can ask before it needs one."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from flybridge.store.locks.lock import Waiter


def telling_of_waits(
    tell: Callable[[str], None], redraw: Callable[[str], None] | None = None
) -> AbstractContextManager[None]:
    """Meanwhile, `tell` hears who holds the lock that this thread waits for, and it or `redraw` how far a job is."""
    return Waiter(tell, redraw=redraw).waiting()
