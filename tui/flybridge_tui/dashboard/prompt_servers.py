"""Runs one board's prompt server for as long as the person could see its prompts."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from flybridge.model.waits import Request
from flybridge.store.store import Store
from flybridge_tui.dashboard.state.feed import Feed
from flybridge_tui.dashboard.workers import Workers

if TYPE_CHECKING:  # it would slow the first frame
    from flybridge.prompts.prompt_server import PromptServer


class PromptServerKeeper:
    prompt_server: "PromptServer"  # the latest prompt server; not set until one has been started

    def __init__(self, store: Store, workers: Workers, is_attended: Callable[[], bool]) -> None:
        self._store, self._workers, self._is_attended = store, workers, is_attended
        self._feeds: list[Feed] = []
        self._is_open = False

    def tell(self, feed: Feed) -> None:
        """Connect a feed, so that its pictures show the held prompts and any trouble with the prompt server."""
        self._feeds.append(feed)
        feed.held = self._held
        feed.prompt_trouble = self.prompt_server.trouble if self._is_open else ""

    def keep(self, wanted: bool) -> None:
        """Start or stop the prompt server, so that it runs exactly if it is `wanted`."""
        if wanted == self._is_open:
            return
        if not wanted:
            self._is_open = False
            self.prompt_server.stop()
            return
        from flybridge.prompts.prompt_server import PromptServer

        def serve() -> None:
            server.serve()
            if server.trouble:
                self._show_trouble(server.trouble)
                for feed in self._feeds:
                    feed.paint()

        server = self.prompt_server = PromptServer(self._store, self._wake, self._is_attended)
        self._is_open = True
        self._show_trouble("")
        self._workers.start(serve)

    def _held(self) -> Mapping[str, Request]:
        if not self._is_open:
            return {}
        return self.prompt_server.held

    def _wake(self) -> None:
        for feed in self._feeds:
            feed.wake()

    def _show_trouble(self, trouble: str) -> None:
        for feed in self._feeds:
            feed.prompt_trouble = trouble
