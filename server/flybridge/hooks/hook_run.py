"""One run of the hook: the step that it is about, and its ways to talk to the host and to wait."""

from __future__ import annotations

import json
import os
import sys
import time

from flybridge.store import location
from flybridge.store.live import signals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flybridge.hosts.host_hooks import HostHooks
    from flybridge.hosts.step import Json, Step

_HEARTBEAT_SECONDS = 1
_PAUSE_POLL_SECONDS = 0.03


class HookRun:
    def __init__(self, hooks: HostHooks, board: str, step: Step) -> None:
        self.hooks = hooks
        self.board = board  # the path of its folder
        self.step = step

    def say(self, output: Json) -> None:
        """Print output for the host, unless it is empty."""
        if output:
            print(json.dumps(output), flush=True)

    def record_failure(self, error: Exception) -> None:
        """Log an error after which the hook goes on."""
        from flybridge.hooks import failures

        failures.record(self.board, self.hooks.host.name, error)

    def checkout(self) -> str:
        """Return where the agent works: in a worktree of the board's project, or else in that project itself."""
        root = location.project_root(os.environ.get(self.hooks.project_variable) or self.step.cwd)
        checkout = location.checkout_of(self.step.cwd)
        if checkout and location.main_checkout(checkout) == root:
            return checkout
        return root

    def wait_while_paused(self, agents: list[str], deadline: float) -> None:
        """Wait for as long as all of these agents are paused, but not past the deadline, by `time.monotonic`."""
        next_heartbeat = 0.0
        while all(map(self._is_paused, agents)) and (now := time.monotonic()) < deadline:
            if self.hooks.needs_heartbeat and now > next_heartbeat:
                print(flush=True)
                next_heartbeat = now + _HEARTBEAT_SECONDS
            self.sleep(_PAUSE_POLL_SECONDS)

    def sleep(self, seconds: float) -> None:
        """Sleep, and exit if the host stops listening: mail handed to nobody would count as delivered."""
        if sys.platform == "win32":
            from flybridge.store.live import processes

            time.sleep(seconds)
            is_gone = processes.is_orphan()
        else:
            import select

            watcher = select.poll()
            watcher.register(sys.stderr, select.POLLHUP)  # Linux reports it unasked, macOS does not
            is_gone = bool(watcher.poll(seconds * 1000))
        if is_gone:
            os._exit(0)

    def _is_paused(self, agent: str) -> bool:
        signal = signals.read_signal(self.board, agent)
        return signal is not None and signal["control"] == "paused"
