"""Letting a step that changes the person's files reach its end before a signal takes effect."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


@contextmanager
def signals_deferred() -> Iterator[None]:
    """Hold back SIGINT, SIGTERM and the like during the block, then raise the first that arrived.

    Child processes still get a terminal's signals. Outside the main thread this does nothing.
    """
    received: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    heeded = [ending for ending in _STOP_SIGNALS if is_main and signal.getsignal(ending) not in (signal.SIG_IGN, None)]
    handlers = {ending: signal.signal(ending, lambda number, _: received.append(number)) for ending in heeded}
    try:
        yield
    finally:
        for ending, handler in handlers.items():
            signal.signal(ending, handler)
        if received:
            signal.raise_signal(received[0])
