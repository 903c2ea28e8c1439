"""Reading Copilot CLI's folder for a session, to learn what its hook payloads leave out."""

from __future__ import annotations

import os
import time

from flybridge.hosts.payloads import object_in, text_in
from flybridge.store.live import activity

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from flybridge.hosts.step import Json

_TAIL_BYTES = 2 * 1024 * 1024
_FLUSH_SECONDS = 2  # it writes its events in batches, a moment late


def home() -> str:
    """Return the folder of the user's Copilot CLI settings and sessions."""
    return os.environ.get("COPILOT_HOME") or "~/.copilot"


def open_in(pid: int) -> list[str]:
    """Return the ids of the sessions that the process has open. Its sidebar can hold several."""
    from pathlib import Path

    return [lock.parent.name for lock in Path(home()).expanduser().glob(f"session-state/*/inuse.{pid}.lock")]


class Session:
    """The files of one session, which its root agent and its sub-agents share."""

    def __init__(self, session: str) -> None:
        self._folder = os.path.join(os.path.expanduser(home()), "session-state", os.path.basename(session))
        self.transcript = os.path.join(self._folder, "events.jsonl")

    def events_until(self, hook: Json) -> list[Json]:
        """Return the latest events, after waiting for all that came before the hook with this payload to be written."""

        def is_its_start(event: Json) -> bool:
            began = object_in(event["data"], "input").get("timestamp")
            return bool(event["type"] == "hook.start" and began == hook["timestamp"])

        return self._events(is_its_start)

    def description_of(self, agent: str) -> str:
        """Return the description with which a sub-agent was started, or ""."""

        def is_its_start(event: Json) -> bool:
            return event["type"] == "subagent.started" and event.get("agentId") == agent

        started = next(filter(is_its_start, self._events(is_its_start)), None)
        if started is None:
            return ""
        return text_in(started["data"], "agentDescription", "agentDisplayName")

    def todos(self) -> list[tuple[str, str, str]] | None:
        """Return each to-do's id, text and status, from the table that agents change with SQL. None if unreadable."""
        import sqlite3
        from contextlib import closing
        from pathlib import Path

        address = f"{Path(self._folder, 'session.db').absolute().as_uri()}?mode=ro"
        try:
            with closing(sqlite3.connect(address, uri=True, timeout=1)) as database:
                rows = database.execute("SELECT id, title, status FROM todos ORDER BY rowid").fetchall()
        except sqlite3.Error:
            return None
        return [(str(key), str(text), "completed" if status == "done" else str(status)) for key, text, status in rows]

    def _events(self, awaited: Callable[[Json], bool]) -> list[Json]:
        """Return the transcript's latest events, after waiting a short while for an `awaited` one to be among them."""
        deadline = time.monotonic()
        if os.path.isdir(self._folder):
            deadline += _FLUSH_SECONDS
        while True:
            lines: list[Json] = activity.read_lines(self.transcript, _TAIL_BYTES)
            events = [line for line in lines if "type" in line and isinstance(line.get("data"), dict)]
            if any(map(awaited, events)) or time.monotonic() >= deadline:
                return events
            time.sleep(0.04)


def closing_words(events: list[Json]) -> str:
    """Return the root agent's last message, or "" if it has said nothing since its last prompt."""
    said = [event for event in events if event["type"] in ("assistant.message", "user.message")]
    last = next((event for event in reversed(said) if not event.get("agentId")), None)
    if last and last["type"] == "assistant.message":
        return text_in(last["data"], "content")
    return ""


def has_running_sub_agents(events: list[Json]) -> bool:
    """True if some sub-agent has started, or begun another turn, and has not ended since."""
    at_work = {}
    for event in events:
        if event["type"] in ("subagent.started", "assistant.turn_start", "subagent.completed", "subagent.failed"):
            at_work[event.get("agentId")] = event["type"] in ("subagent.started", "assistant.turn_start")
    return any(busy for agent, busy in at_work.items() if agent)


def request_of_notice(events: list[Json], notice: Json) -> tuple[str, Json, bool] | None:
    """Find the permission request that a notice tells of, or return None.

    Return the id of the sub-agent that asks ("" for the root), the request, and whether it is still open.
    """
    unannounced: dict[str, Json] = {}
    ended, found = set(), None
    for event in events:
        key, hook_input = text_in(event["data"], "requestId"), object_in(event["data"], "input")
        if event["type"] == "permission.requested":
            unannounced[key] = event
        elif event["type"] == "permission.completed":
            ended.add(key)
        elif (
            event["type"] == "hook.start" and hook_input.get("notificationType") == "permission_prompt" and unannounced
        ):
            # Several agents may ask at once. Of requests that fit equally well, the earliest is announced first.
            key = max(unannounced, key=lambda one: (_is_about(unannounced[one], hook_input), one not in ended))
            request = unannounced.pop(key)
            if all(hook_input.get(name) == notice.get(name) for name in ("timestamp", "message")):
                found = key, request
    if found is None:
        return None
    key, request = found
    return text_in(request, "agentId"), request["data"], key not in ended


def _is_about(request: Json, notice: Json) -> bool:
    """True if the notice's message ends with the request's command, file or URL."""
    gist = text_in(object_in(request["data"], "permissionRequest"), "fullCommandText", "fileName", "path", "url")
    return bool(gist) and text_in(notice, "message").endswith(f" {gist}")
