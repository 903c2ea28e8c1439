"""The dashboard's threads."""

import threading
import time
from collections.abc import Callable


class Workers:
    def __init__(self, on_fault: Callable[[Exception], object]) -> None:
        """A thread that died in silence would leave a screen that looks live and is not."""
        self._on_fault = on_fault
        self._threads: list[threading.Thread] = []
        self._listing = threading.Lock()

    def start(self, work: Callable[[], object]) -> None:
        thread = threading.Thread(target=self._guarded, args=[work], daemon=True)
        with self._listing:
            self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
            thread.start()

    def join(self) -> None:
        """One that waits for a locked board does not keep the person from leaving."""
        deadline = time.monotonic() + 3
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _guarded(self, work: Callable[[], object]) -> None:
        try:
            work()
        except Exception as fault:
            self._on_fault(fault)
