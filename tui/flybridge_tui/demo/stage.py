"""What the scripted agents share: the story's pace, the server, and their threads."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from flybridge.store.store import Store
from flybridge_tui.demo.client import Client


class Stage:
    def __init__(self, store: Store, pace: float, scratch: Path, release: Path) -> None:
        self.store = store  # only read: every change goes through the hook or the server
        self.root = store.folder.root
        self.release = release  # a second checkout
        self.transcripts = scratch / "transcripts"
        self.errors = scratch / "server-errors.txt"
        self.closed = threading.Event()
        self.opened = threading.Event()  # the plan is on the board
        self.files = threading.Lock()
        self.server = Client(self.root, self.errors)
        self._pace = pace
        self._threads: list[threading.Thread] = []
        self._turn = threading.Lock()

    def rest(self, story_seconds: float) -> None:
        """Wait for a span of the story's time. Raises ConnectionError once the demo is over, which ends the agent."""
        if self.closed.wait(story_seconds / self._pace):
            raise ConnectionError("The demo has ended.")

    def start(self, life: Callable[[], None]) -> threading.Thread:
        def live() -> None:
            with suppress(ConnectionError):
                life()

        thread = threading.Thread(target=live, daemon=True)
        with self._turn:
            if not self.closed.is_set():
                self._threads.append(thread)
                thread.start()
        return thread

    def close(self) -> None:
        with self._turn:
            self.closed.set()
        self.server.kill()
        for thread in self._threads:
            thread.join()
