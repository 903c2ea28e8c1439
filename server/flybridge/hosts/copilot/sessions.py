"""The folder in which Copilot CLI keeps a session: what its hooks need to know, and are not told."""

from __future__ import annotations

import os
import time

from flybridge.hosts.host import text_in
from flybridge.store.live import activity

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from flybridge.hosts.step import Json

_TAIL_BYTES = 2 * 1024 * 1024
_FLUSH_SECONDS = 2  # it writes its events in batches, a moment late


def home() -> str:
    return os.environ.get("COPILOT_HOME") or "~/.copilot"


class Session:
    def __init__(self, session: str) -> None:
        self._folder = os.path.join(os.path.expanduser(home()), "session-state", os.path.basename(session))
        self.transcript = os.path.join(self._folder, "events.jsonl")

    def until(self, hook: Json) -> list[Json]:
        """The latest events, once all that came before the hook with this payload are written."""

        def is_its_start(event: Json) -> bool:
            began = _table(event["data"], "input").get("timestamp")
            return bool(event["type"] == "hook.start" and began == hook["timestamp"])

        return self._events(is_its_start)

    def description_of(self, agent: str) -> str:
        def is_its_start(event: Json) -> bool:
            return event["type"] == "subagent.started" and event.get("agentId") == agent

        started = next(filter(is_its_start, self._events(is_its_start)), None)
        return text_in(started["data"], "agentDescription", "agentDisplayName") if started else ""

    def todos(self) -> list[tuple[str, str, str]] | None:
        """Its agents keep one list, in a table that they change with SQL. None if that cannot be read."""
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
        deadline = time.monotonic() + _FLUSH_SECONDS * os.path.isdir(self._folder)
        while True:
            lines: list[Json] = activity.read_lines(self.transcript, _TAIL_BYTES)
            events = [line for line in lines if "type" in line and isinstance(line.get("data"), dict)]
            if any(map(awaited, events)) or time.monotonic() >= deadline:
                return events
            time.sleep(0.04)


def closing_words(events: list[Json]) -> str:
    """The root's."""
    said = [event for event in events if event["type"] in ("assistant.message", "user.message")]
    last = next((event for event in reversed(said) if not event.get("agentId")), None)
    return text_in(last["data"], "content") if last and last["type"] == "assistant.message" else ""


def has_helpers_at_work(events: list[Json]) -> bool:
    at_work = {}
    for event in events:
        if event["type"] in ("subagent.started", "assistant.turn_start", "subagent.completed", "subagent.failed"):
            at_work[event.get("agentId")] = event["type"] in ("subagent.started", "assistant.turn_start")
    return any(busy for agent, busy in at_work.items() if agent)


def prompt_of(events: list[Json], notice: Json) -> tuple[str, Json, bool] | None:
    """The sub-agent if it is one's, the request, and whether it is still open. None if the notice's is not found."""
    unannounced: dict[str, Json] = {}
    ended, found = set(), None
    for event in events:
        key, told = text_in(event["data"], "requestId"), _table(event["data"], "input")
        if event["type"] == "permission.requested":
            unannounced[key] = event
        elif event["type"] == "permission.completed":
            ended.add(key)
        elif event["type"] == "hook.start" and told.get("notificationType") == "permission_prompt" and unannounced:
            # Several agents may ask at once. Of requests that fit equally well, the earliest is announced first.
            key = max(unannounced, key=lambda one: (_is_told(unannounced[one], told), one not in ended))
            request = unannounced.pop(key)
            if all(told.get(name) == notice.get(name) for name in ("timestamp", "message")):
                found = key, request
    if found is None:
        return None
    key, request = found
    return text_in(request, "agentId"), request["data"], key not in ended


def _is_told(request: Json, notice: Json) -> bool:
    gist = text_in(_table(request["data"], "permissionRequest"), "fullCommandText", "fileName", "path", "url")
    return bool(gist) and text_in(notice, "message").endswith(f" {gist}")


def _table(values: Json, key: str) -> Json:
    return table if isinstance(table := values.get(key), dict) else {}
