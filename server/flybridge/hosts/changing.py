"""A call that can change files, as the versions of those files need to know it."""

from __future__ import annotations

import os

from flybridge import system
from flybridge.hosts.host import text_in
from flybridge.model import hints
from flybridge.model.command_line import writing_part
from flybridge.store import location
from flybridge.store.live import changing_calls

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flybridge.hosts.host import Host
    from flybridge.hosts.step import Json, Step, Use


def begin(host: Host, board: str, step: Step, use: Use, checkout: str, agent: str, signal: Json) -> None:
    """It opens in the agent's checkout and in those of its tasks, or for an edit tool wherever the files are."""
    root = location.project_root(checkout)
    held = {int(task): place or root for task, place in signal.get("holds", {}).items()}
    arguments = use.arguments
    calls: dict[str, Json] = {}
    if use.effect == "edits" and use.paths:
        added, removed = host.texts_in(arguments)
        marks = {"adds": hints.marks_of(added), "removes": None if removed is None else hints.marks_of(removed)}
        for path in use.paths:
            file = system.real_path(os.path.join(step.cwd, path))
            place = location.checkout_of(os.path.dirname(file)) or root
            if file.startswith(os.path.join(place, "")) and location.main_checkout(place) == root:
                relative = os.path.relpath(file, place).replace(os.sep, "/")
                calls.setdefault(place, {"paths": [], **marks})["paths"].append(relative)
    else:
        named = writing_part(text_in(arguments, "command")) or text_in(arguments, "file_path", "path")
        call = {"names": hints.names_in(named), "background": use.in_background}
        calls = dict.fromkeys([checkout, *filter(os.path.isdir, held.values())], call)
    for place, call in calls.items():
        if not location.is_no_project(place):
            tasks = [task for task in held if held[task] == place] or list(held)
            author = {"kind": "agent", "id": agent, "name": signal["name"], "tasks": tasks, "key": use.key}
            changing_calls.begin(board, place, call | author, alone=not host.ends_batches)
