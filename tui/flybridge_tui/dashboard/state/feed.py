"""Keeping the picture current: file events wake the feed, and a slow check stands in when none come."""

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
    REST_SECONDS = 0.04  # after a picture, so that keys come first
    BUSY_REST_SECONDS = 0.14  # and once the board has changed during several rests in a row

    def __init__(self, store: Store, announce: Callable[[], object], painter: type[Painter] = Painter) -> None:
        """`announce` is called, from any thread, when `picture` is new."""
        self.picture = Picture()
        self.view = View()
        self._store = store
        self._announce = announce
        self.held: Callable[[], Mapping[str, Request]] = dict
        self.unread_transcripts: Callable[[], int] = int
        self.desk_trouble = ""
        self.hosts_behind: list[str] | None = None
        self._painter = painter(store, lambda: self.held())
        self._painting = threading.Lock()
        self._wake = threading.Event()
        self._view_changed = threading.Event()

    def look(self, view: View) -> None:
        if view != self.view:
            self.view = view
            self.wake()

    def wake(self) -> None:
        self._view_changed.set()
        self._wake.set()

    def paint(self, *, announce: bool = True) -> None:
        with self._painting:
            before = self.picture
            try:
                picture = self._painter.paint(self.view)
                self.picture = replace(
                    picture,
                    desk_trouble=self.desk_trouble,
                    hosts_behind=self.hosts_behind,
                    unread_transcripts=self.unread_transcripts(),
                )
            except (FlybridgeError, OSError) as error:
                self.picture = self._when_unreadable(str(error))
                announce = announce and (before.trouble, before.view) != (str(error), self.view)
        if announce:
            self._announce()

    def follow(self, stopped: threading.Event) -> None:
        """Paint until stopped and woken."""
        seen, painted_at, busy = self._signs(), time.monotonic(), 0
        while not stopped.is_set():
            self._wake.wait(self.CHECK_SECONDS)
            if self.view.selection != self.picture.view.selection:
                time.sleep(_FRAME_SECONDS)  # the cursor is drawn first, and the linked panels after it
            self._wake.clear()
            self._view_changed.clear()
            signs = self._signs()
            moved = signs != seen or time.monotonic() - painted_at > self.TICK_SECONDS or self._is_behind()
            if self.view != self.picture.view or (moved and self.picture.live):
                seen, painted_at = signs, time.monotonic()
                self.paint()
                self._view_changed.wait(self.BUSY_REST_SECONDS if busy > 2 else self.REST_SECONDS)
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
                    self._adopt([os.path.basename(path) for _, path in changes])
                    if any(path == str(board / stored_paths.LOG) for _, path in changes):
                        break  # the folder was replaced, and its watch went with it
            stopped.wait(self.CHECK_SECONDS)

    def _when_unreadable(self, cause: str) -> Picture:
        """The last picture, marked: unreadable never means empty."""
        return replace(self.picture, view=self.view, trouble=cause)

    def _is_behind(self) -> bool:
        try:
            board, shown = self._store.read(), self.picture
            return (board.past(), board.head().number) != (shown.past, shown.head) or bool(shown.trouble)
        except (FlybridgeError, OSError):
            return True

    def _signs(self) -> object:
        """What changes without a commit: agents' activity, held prompts, and the state of a shared log's connection."""
        names = (node.agent.name for node in self.picture.agent_tree.nodes)
        store = self._store
        return (
            store.log.trouble,
            store.folder.header_stamp(),
            list(self.held()),
            self.unread_transcripts(),
            activity.stamp(store, names),
        )

    def _adopt(self, names: list[str]) -> None:
        """A task file that was edited by hand shows at once, however long a scan of the whole board would take."""
        with suppress(FlybridgeError):
            hand_edits.adopt_named(self._store, names)
