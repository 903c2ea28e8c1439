"""Keeps the picture up to date. File events wake the feed, and it polls slowly in case none come."""

import os
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from flybridge import stored_paths
from flybridge.board.agents import activity
from flybridge.board.task_state import hand_edits
from flybridge.model.errors import FlybridgeError
from flybridge.model.waits import Request
from flybridge.store.store import Store
from flybridge_tui.dashboard.state.painter import Painter
from flybridge_tui.dashboard.state.picture import Picture
from flybridge_tui.dashboard.state.view import View

_FRAME_SECONDS = 0.012


class Feed:
    CHECK_SECONDS = 0.5
    TICK_SECONDS = 10.0  # ages and the timeline's axis move on even when nothing happens
    REST_SECONDS = 0.04  # the pause after each picture, which lets keys be handled first
    BUSY_REST_SECONDS = 0.14  # the pause once the board has changed during several pauses in a row

    def __init__(self, store: Store, announce: Callable[[], object], painter: type[Painter] = Painter) -> None:
        """Set up the feed. `announce` is called, from any thread, whenever `picture` is new."""
        self.picture = Picture()
        self.view = View()
        self._store = store
        self._announce = announce
        self.held: Callable[[], Mapping[str, Request]] = dict
        self.unread_transcripts: Callable[[], int] = int
        self.prompt_trouble = ""
        self.hosts_behind: list[str] | None = None
        self._painter = painter(store, lambda: self.held())
        self._painting = threading.Lock()
        self._wake = threading.Event()
        self._view_changed = threading.Event()

    def look(self, view: View) -> None:
        """Switch to this view, and wake the feed if it differs from the current one."""
        if view != self.view:
            self.view = view
            self.wake()

    def wake(self) -> None:
        self._view_changed.set()
        self._wake.set()

    def paint(self, *, announce: bool = True) -> None:
        """Make a new `picture` now, in the calling thread. If the board cannot be read, the picture says why."""
        with self._painting:
            before = self.picture
            try:
                picture = self._painter.paint(self.view)
                self.picture = replace(
                    picture,
                    prompt_trouble=self.prompt_trouble,
                    hosts_behind=self.hosts_behind,
                    unread_transcripts=self.unread_transcripts(),
                )
            except (FlybridgeError, OSError) as error:
                self.picture = self._when_unreadable(str(error))
                announce = announce and (before.trouble, before.view) != (str(error), self.view)
        if announce:
            self._announce()

    def follow(self, stopped: threading.Event) -> None:
        """Paint whenever the board or the view changes, until `stopped` is set. `wake` makes it notice that at once."""
        seen, painted_at, busy = self._change_stamp(), time.monotonic(), 0
        while not stopped.is_set():
            self._wake.wait(self.CHECK_SECONDS)
            if self.view.selection != self.picture.view.selection:
                time.sleep(_FRAME_SECONDS)  # the cursor is drawn first, and the linked panels after it
            self._wake.clear()
            self._view_changed.clear()
            stamp_now = self._change_stamp()
            moved = stamp_now != seen or time.monotonic() - painted_at > self.TICK_SECONDS or self._is_behind()
            if self.view != self.picture.view or (moved and self.picture.live):
                seen, painted_at = stamp_now, time.monotonic()
                self.paint()
                rest = self.BUSY_REST_SECONDS if busy > 2 else self.REST_SECONDS
                self._view_changed.wait(rest)
                busy = busy + 1 if self._wake.is_set() else 0

    def watch(self, stopped: threading.Event) -> None:
        """Wake the feed on file events until stopped. Where there are none, `follow` finds the changes by itself."""
        from watchfiles import watch

        board = self._store.folder.path
        while not stopped.is_set():
            with suppress(OSError, RuntimeError):
                events = watch(
                    *(board, board / stored_paths.LOG),
                    watch_filter=None,
                    step=20,
                    debounce=20,
                    recursive=False,
                    force_polling=False,
                    stop_event=stopped,
                )
                for changes in events:
                    self._wake.set()
                    self._adopt_hand_edits([os.path.basename(path) for _, path in changes])
                    if any(path == str(board / stored_paths.LOG) for _, path in changes):
                        break  # the folder was replaced, and its watch went with it
            stopped.wait(self.CHECK_SECONDS)

    def _when_unreadable(self, cause: str) -> Picture:
        """Return the last picture, marked with the cause. A board that cannot be read must not look empty."""
        return replace(self.picture, view=self.view, trouble=cause)

    def _is_behind(self) -> bool:
        """True if the board has changed since the picture was made, or if reading it failed then or fails now."""
        try:
            board, shown = self._store.read(), self.picture
            return (board.past(), board.head().number) != (shown.past, shown.head) or bool(shown.trouble)
        except (FlybridgeError, OSError):
            return True

    def _change_stamp(self) -> object:
        """Return a value that covers what can change without a commit.

        That is a shared log's connection, the board's header, held prompts, unread transcripts and agents' activity.
        """
        names = (node.agent.name for node in self.picture.agent_tree.nodes)
        store = self._store
        return (
            store.log.trouble,
            store.folder.header_stamp(),
            list(self.held()),
            self.unread_transcripts(),
            activity.stamp(store, names),
        )

    def _adopt_hand_edits(self, names: list[str]) -> None:
        """Take in hand edits of the named task files, so that they show without waiting for a scan of the board."""
        with suppress(FlybridgeError):
            hand_edits.adopt_named(self._store, names)
