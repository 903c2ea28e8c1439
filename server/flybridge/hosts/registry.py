"""Finding hosts and their parts. A host is a folder beside this file, and each of its parts is a module there.

A part is imported only when it is asked for, so a hook loads one host's `hooks.py` and nothing about the others.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from flybridge.hosts.host import Host
    from flybridge.hosts.host_hooks import HostHooks
    from flybridge.hosts.host_input import HostInputBox, HostInputQueue
    from flybridge.hosts.host_launcher import HostLauncher
    from flybridge.hosts.host_setup import HostSetup
    from flybridge.hosts.host_task_lists import HostTaskLists

_FOLDER = os.path.dirname(__file__)


def names() -> list[str]:
    """Return the names of all hosts, in alphabetical order."""
    return sorted(name for name in os.listdir(_FOLDER) if _has_module(name, "__init__"))


def hosts() -> list[Host]:
    """Return all hosts, in the order of `names`."""
    return [__import__(f"{__package__}.{name}", fromlist=["HOST"]).HOST for name in names()]


def titles() -> list[str]:
    """Return the titles of all hosts, in the order in which they are shown to the person."""
    return [host.title for host in sorted(hosts(), key=lambda host: host.rank)]


def setup_of(name: str) -> HostSetup:
    """Return the host's set-up, which every host has."""
    setup: HostSetup | None = _part(name, "setup")
    if setup is None:
        raise LookupError(f"There is no host '{name}'.")
    return setup


def hooks_of(name: str) -> HostHooks | None:
    """Return the host's hooks, or None if it has none or there is no such host."""
    hooks: HostHooks | None = _part(name, "hooks")
    return hooks


def input_queue_of(name: str) -> HostInputQueue | None:
    """Return the host's interface for a user's message to a running session, or None if it has none."""
    queue: HostInputQueue | None = _part(name, "input_queue")
    return queue


def input_box_of(name: str) -> HostInputBox | None:
    """Return the reader of the host's input box, or None if nothing is ever typed into that host."""
    box: HostInputBox | None = _part(name, "input_box")
    return box


def launchers() -> dict[str, HostLauncher]:
    """Return the launcher of each host that Flybridge can start, by the host's name."""
    return {name: launcher for name in names() if (launcher := _part(name, "launch"))}


def task_lists_of(name: str) -> HostTaskLists | None:
    """Return where the host keeps task lists that can be imported, or None if it keeps none."""
    task_lists: HostTaskLists | None = _part(name, "task_lists")
    return task_lists


def _part(name: str, module: str) -> Any:
    """Return the object that is named like its module, such as `HOOKS` in `hooks.py`. None if the module is missing."""
    if not _has_module(name, module):
        return None
    return getattr(__import__(f"{__package__}.{name}.{module}", fromlist=["_"]), module.upper())


def _has_module(name: str, module: str) -> bool:
    return name.isidentifier() and os.path.isfile(os.path.join(_FOLDER, name, f"{module}.py"))
