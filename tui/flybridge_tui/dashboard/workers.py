"""The dashboard's threads."""

import threading
import time
from collections.abc import Callable


class Workers:
    def __init__(self, on_fault: Callable[[Exception], object]) -> None:
        """Set up the threads. `on_fault` gets any exception that ends one, or the screen would freeze and look live."""
        self._on_fault = on_fault
        self._threads: list[threading.Thread] = []
        self._threads_lock = threading.Lock()

    def start(self, work: Callable[[], object]) -> None:
        thread = threading.Thread(target=self._guarded, args=[work], daemon=True)
        with self._threads_lock:
            self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
            thread.start()

    def join(self) -> None:
        """Wait up to three seconds for the threads, so that one stuck on a locked board does not delay quitting."""
        deadline = time.monotonic() + 3
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _guarded(self, work: Callable[[], object]) -> None:
        try:
            work()
        except Exception as fault:
            self._on_fault(fault)
