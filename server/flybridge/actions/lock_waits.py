"""Hearing of a wait for the board's lock. It loads no record, so a command can ask before it needs one."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from flybridge.store.lock import Waiter


def telling_of_waits(tell: Callable[[str], None]) -> AbstractContextManager[None]:
    """Meanwhile, `tell` hears who holds the board's lock whenever this thread has to wait for it."""
    return Waiter(tell).waiting()
