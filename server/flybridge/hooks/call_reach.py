"""What a tool call can change, worked out from its arguments before it runs."""

from __future__ import annotations

import os

from flybridge import system
from flybridge.authorship.calls import Reach
from flybridge.edits.rewrite import Rewrite, Write
from flybridge.store import location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flybridge.hosts.host_hooks import HostHooks
    from flybridge.hosts.step import ToolCall
    from flybridge.store.live.signals import Signal

_MOST_COPIED_BYTES = 1024 * 1024


def reach_of(hooks: HostHooks, call: ToolCall, checkout: str, agent: str, signal: Signal | None) -> Reach | None:
    """Return what the call can change, or None if it can change no file of the project.

    A command reaches its agent's checkout and those of its tasks. Any call reaches those of the files that it names.
    """
    root = location.project_root(checkout)
    name, held = agent, {}
    if signal:
        name = signal["name"]
        held = {int(task): place or root for task, place in signal["holds"].items()}
    reach = Reach(name, is_command=not (call.effect == "edits" and call.paths))
    places = []
    if reach.is_command:
        places = [checkout, *filter(os.path.isdir, held.values())]
    if not reach.is_command:
        writes = hooks.writes_in(call)
    elif effects := call.effects:
        writes = effects.writes
        reach.may_write_more, reach.brings_from_git = effects.may_write_more, effects.brings_from_git
        reach.writes_at_once, reach.goes_on = effects.writes_at_once, effects.goes_on
    else:
        writes, reach.may_write_more = [], True
    for write in (resolved for named in writes for resolved in _resolved(named, call.folder)):
        folder = write.path if os.path.isdir(write.path) else os.path.dirname(write.path)
        place = location.checkout_of(folder) or root
        if os.path.join(write.path, "").startswith(os.path.join(place, "")) and location.main_checkout(place) == root:
            reach.writes.append(write)
            places.append(place)
    for place in places:
        if not location.is_no_project(place):
            reach.tasks[place] = [task for task in held if held[task] == place] or list(held)
    return reach if reach.tasks else None


def _resolved(write: Write, folder: str) -> list[Write]:
    """Return the write under its real path. A write to a link gives two: for the link, and for the file behind it."""
    parent, name = os.path.split(os.path.normpath(os.path.join(folder, write.path)))
    own = os.path.join(system.real_path(parent), name)
    paths = [own]
    if not write.deletes and (behind_link := system.real_path(own)) != own:
        paths.append(behind_link)
    sources = [os.path.join(folder, source) for source in write.sources if "\0" not in source]
    present = [system.real_path(source) for source in sources if os.path.exists(source)]
    rewrites = _with_copies_read(write, folder)
    resolved = [Write(path, rewrites, write.pattern, present) for path in paths]
    for one in resolved:
        one.revises = write.revises
    return resolved


def _with_copies_read(write: Write, folder: str) -> list[Rewrite] | None:
    """Return the rewrites with each copy replaced by its source's content. Return None if one cannot be read."""
    if write.rewrites is None:
        return None
    rewrites = []
    for rewrite in write.rewrites:
        if rewrite.kind != "copy":
            rewrites.append(rewrite)
            continue
        source = os.path.join(folder, rewrite.old)
        if not (os.path.isfile(source) and os.access(source, os.R_OK)) or os.path.getsize(source) > _MOST_COPIED_BYTES:
            return None
        with open(source, "rb") as file:
            rewrites.append(Rewrite("whole", new=file.read().decode(errors="surrogateescape")))
    return rewrites
