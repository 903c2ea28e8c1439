"""Keeping the picture current: file events wake the feed, and a slow check stands in when none come."""

import os
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from flybridge.actions.agents import activity
from flybridge.actions.upkeep import hand_edits
from flybridge.model.errors import FlybridgeError
from flybridge.model.waiting import Request
from flybridge.store.store import Store
from flybridge_tui.state.painter import Painter
from flybridge_tui.state.picture import Picture
from flybridge_tui.state.view import View

_CHECK_SECONDS = 0.5
_TICK_SECONDS = 10  # ages and the timeline's axis move on even when nothing happens
_FRAME_SECONDS = 0.012
_REST_SECONDS = 0.04  # between pictures of a busy board, so that keys come first


class Feed:
    def __init__(self, store: Store, announce: Callable[[], object]) -> None:
        """`announce` is called, from any thread, when `picture` is new."""
        self.picture = Picture()
        self.view = View()
        self._store = store
        self._announce = announce
        self.held: Callable[[], Mapping[str, Request]] = dict
        self.desk_trouble = ""
        self.hosts_behind: list[str] | None = None
        self._painter = Painter(store, lambda: self.held())
        self._painting = threading.Lock()
        self._wake = threading.Event()
        self._view_changed = threading.Event()
        self._stopped = threading.Event()

    def look(self, view: View) -> None:
        if view != self.view:
            self.view = view
            self.wake()

    def wake(self) -> None:
        self._view_changed.set()
        self._wake.set()

    def stop(self) -> None:
        self._stopped.set()
        self._wake.set()

    def paint(self, *, announce: bool = True) -> None:
        """A board that cannot be read keeps its last picture, marked: unreadable never means empty."""
        with self._painting:
            try:
                picture = self._painter.paint(self.view)
                self.picture = replace(picture, desk_trouble=self.desk_trouble, hosts_behind=self.hosts_behind)
            except (FlybridgeError, OSError) as error:
                self.picture = replace(self.picture, view=self.view, trouble=str(error))
        if announce:
            self._announce()

    def follow(self) -> None:
        """Paint until stopped."""
        seen, painted_at = self._signs(), time.monotonic()
        while not self._stopped.is_set():
            self._wake.wait(_CHECK_SECONDS)
            if self.view.selection != self.picture.view.selection:
                time.sleep(_FRAME_SECONDS)  # the cursor is drawn first, and the linked panels after it
            self._wake.clear()
            self._view_changed.clear()
            signs = self._signs()
            moved = signs != seen or time.monotonic() - painted_at > _TICK_SECONDS or self._is_behind()
            if self.view != self.picture.view or (moved and self.picture.live):
                seen, painted_at = signs, time.monotonic()
                self.paint()
                self._view_changed.wait(_REST_SECONDS)

    def watch(self) -> None:
        """Wake the feed on file events until stopped. Where there are none, `follow` finds the changes by itself."""
        from watchfiles import watch

        board = self._store.folder.path
        while not self._stopped.is_set():
            with suppress(OSError, RuntimeError):
                events = watch(
                    *(board, board / "log"),
                    watch_filter=None,
                    step=20,
                    debounce=20,
                    recursive=False,
                    force_polling=False,
                    stop_event=self._stopped,
                )
                for changes in events:
                    self._wake.set()
                    self._adopt([os.path.basename(path) for _, path in changes])
                    if any(path == str(board / "log") for _, path in changes):
                        break  # the folder was replaced, and its watch went with it
            self._stopped.wait(_CHECK_SECONDS)

    def _is_behind(self) -> bool:
        try:
            return self._store.read().head().number != self.picture.head or bool(self.picture.trouble)
        except (FlybridgeError, OSError):
            return True

    def _signs(self) -> object:
        """What changes without a commit: agents' activity, held prompts, and the state of a shared log's connection."""
        names = (node.agent.name for node in self.picture.agent_tree.nodes)
        return self._store.log.trouble, list(self.held()), activity.stamp(self._store, names)

    def _adopt(self, names: list[str]) -> None:
        """A task file that was edited by hand shows at once, however long a scan of the whole board would take."""
        with suppress(FlybridgeError):
            hand_edits.adopt_named(self._store, names)
