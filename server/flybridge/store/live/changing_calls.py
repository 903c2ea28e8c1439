"""Telling the versions of files when an agent's call opens, waits and closes.

`activity/lines/open/<the agent's host id>/` names the checkouts in which it has one open. Every hook asks there, so
the versions are imported only once there is something to tell.
"""

from __future__ import annotations

import os
import time

from flybridge.store.live.open_calls import BATCH_SECONDS
from flybridge.store.live.signals import file_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection

    from flybridge.store.live.versions import Json, Versions


def begin(board: str, checkout: str, call: Json, *, alone: bool) -> None:
    """`alone` is for a host that has no event for a call that fails, is refused or goes on in the background."""
    from flybridge.store.live.versions import Versions

    with Versions(board, checkout) as versions:
        own = [one for one in versions.calls if alone and one["id"] == call["id"] and one["state"] != "lingers"]
        earlier = [one for one in own if time.time() - one["began"] > BATCH_SECONDS or one["key"] == call["key"]]
        versions.look_for([call, *earlier])
        for one in earlier:
            one["state"] = "lingers" if "names" in one and one["state"] == "runs" else "over"
        versions.calls[:] = [one for one in versions.calls if one["state"] != "over"]
        versions.calls.append(call | {"began": time.time(), "state": "runs"})
        os.makedirs(_folder(board, call["id"]), exist_ok=True)
        with open(os.path.join(_folder(board, call["id"]), os.path.basename(versions.folder)), "wb") as note:
            note.write(os.fsencode(checkout))


def mark(board: str, agent: str, key: str, state: str) -> None:
    """A call that asks has yet to run, so its first new state holds since it opened. A later one holds from now."""

    def step(_: Versions, call: Json, has_looked: bool) -> None:
        if has_looked or call["state"] == "runs":
            call |= {"state": state, "began": time.time()}

    _advance(board, agent, lambda call: call["key"] == key, step, lambda call: call["state"] != "runs")


def end(board: str, agent: str, keys: Collection[str] | None = None, refused: Collection[str] = ()) -> None:
    """These have returned, or all. One that was sent to the background lingers."""

    def step(versions: Versions, call: Json, has_looked: bool) -> None:
        ran = call["key"] not in refused
        if has_looked:
            if call["state"] == "asked":
                versions.settle(call, ran=ran)
            call["state"] = "lingers" if call.get("background") and ran else "over"
        elif call["state"] == "held" or not ran:
            call["state"] = "asked"

    _advance(board, agent, lambda call: call["key"] in keys if keys else call["state"] != "lingers", step)


def end_turn(board: str, agent: str) -> None:
    def step(_: Versions, call: Json, has_looked: bool) -> None:
        if has_looked:
            call["state"] = "over"

    _advance(board, agent, lambda _: True, step)


def _advance(
    board: str,
    agent: str,
    chosen: Callable[[Json], bool],
    step: Callable[[Versions, Json, bool], None],
    needs_look: Callable[[Json], bool] = lambda _: True,
) -> None:
    """`step` is taken for each chosen call before the look, and again after it."""
    folder = _folder(board, agent)
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        from flybridge.store.live.versions import Versions

        try:
            with open(os.path.join(folder, name), "rb") as note:
                checkout = os.fsdecode(note.read())
        except FileNotFoundError:
            continue  # another of its hooks was first
        if not os.path.isdir(checkout):
            continue
        with Versions(board, checkout) as versions:
            calls = [call for call in versions.calls if call["id"] == agent and chosen(call)]
            to_look = list(filter(needs_look, calls))
            for call in calls:
                step(versions, call, False)
            versions.look_for(to_look)
            for call in to_look:
                step(versions, call, True)
            versions.calls[:] = [call for call in versions.calls if call["state"] != "over"]
            if all(call["id"] != agent for call in versions.calls) and os.path.exists(os.path.join(folder, name)):
                os.remove(os.path.join(folder, name))


def _folder(board: str, agent: str) -> str:
    return os.path.join(board, "activity", "lines", "open", file_name(agent))
