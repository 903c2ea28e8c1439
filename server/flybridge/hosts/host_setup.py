"""What a host's `setup.py` provides, as `SETUP`, for `flybridge init` and `flybridge doctor`.

A host only says what belongs in which file. `flybridge.setup` chooses among the files and edits them.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from flybridge.hosts.host import Host
from flybridge.hosts.host_settings import HostSettings

Json = dict[str, Any]


@dataclass(frozen=True)
class Slot:
    """A place in a host's settings where Flybridge can be registered."""

    file: str  # absolute, or relative to the checkout or to `~`
    keys: tuple[str, ...] = ()  # the path inside the file to the table of servers or of hooks
    all_projects: bool = False  # what is written here applies to every project of the user


@dataclass(frozen=True)
class RuleList:
    """Permission rules as entries of a list. The list is in `HostSetup.rules_slot`, or else in the hooks' file."""

    keys: tuple[str, ...]  # the path inside the file to the list
    entries: tuple[str | Json, ...]
    replaces_users_list: bool = False  # the host uses a project's list instead of the user's own, and not both


@dataclass(frozen=True)
class RuleTable:
    """Permission rules as a table in the server's file, with an action such as "allow" for each tool."""

    keys: tuple[str, ...]  # the path inside the file to the table
    actions: dict[str, str]


@dataclass(frozen=True)
class Obstacle:
    """A setting because of which the host ignores Flybridge, and what the person can do about it."""

    cause: str
    remedy: str
    is_trust: bool = False  # the host lacks the person's trust, which a flag that we cannot see may also give


class Project(Protocol):
    """A project in which the host has been set up, as `HostSetup.obstacles` may inspect it."""

    @property
    def checkout(self) -> Path:
        """Return the checkout in which the host is set up, which may be a worktree."""

    @property
    def root(self) -> Path:
        """Return the project's main checkout."""

    def settings(self, *files: str) -> HostSettings:
        """Read settings files, named as in a `Slot`. A file that cannot be read is reported to the person."""

    def server_file(self) -> Path:
        """Return the file in which `init` registers the server."""

    def hooks_file(self) -> Path:
        """Return the file in which `init` registers the hooks."""

    def hook_command(self) -> str:
        """Return the command that `init` registers as the hook."""


class HostSetup(ABC):
    """Where one host keeps its settings, and what Flybridge needs in them. Only `server_slots` is required.

    Each `*_slots` method lists the project's own file first. A later slot is used if git tracks the earlier ones.
    """

    host: Host
    install_folders: tuple[str, ...] = ()  # the host counts as installed if one exists, or its program is on the PATH
    instruction_files: tuple[str, ...] = ()  # the note for agents goes in the first that exists, or else in the first
    ignore_file = ""  # for a host that reads no file that git ignores, unless this file makes an exception
    manual_steps = ""  # what the person has to do after `flybridge init`
    starts_server_in_project = True  # if not, the server's command has to name the board
    shares_server_with = ""  # the name of a host whose server file this host reads too, so that one entry serves both
    finds_settings_above = False  # when started in a subfolder, it still finds the project's settings

    # The MCP server

    @abstractmethod
    def server_slots(self, checkout: str) -> list[Slot]:
        """Return the places where the server can be registered."""

    def server_entry(self, command: list[str]) -> Json:
        """Return the keys of the server's entry that `init` always overwrites."""
        return {"command": command[0], "args": command[1:]}

    def server_defaults(self, slot: Slot, call_seconds: int) -> Json:
        """Return the keys of the entry that the person may change. The host should give a call `call_seconds`."""
        return {}

    # Permissions

    def rules(self) -> RuleList | RuleTable | None:
        """Return the rules by which routine tools run unasked and the others ask. None if the entry says it all."""
        return None

    def rules_slot(self, project: str) -> Slot | None:
        """Return the place of the `RuleList`, for a host that does not keep it in the same file as its hooks."""
        return None

    # Hooks. A host that has them gives either `hook_entries` or `hook_file`.

    def watched_file(self) -> str:
        """Return a file outside the project at whose touch a running host reads all its settings again, or ""."""
        return ""

    def hook_slots(self) -> list[Slot]:
        """Return the places where the hooks can be registered."""
        return []

    def hook_entries(self, command: str, seconds: int) -> dict[str, list[Json]]:
        """Return our hooks by event, for a file that holds other hooks too. A hook may hold an agent for `seconds`."""
        return {}

    def hook_file(self, command: str, seconds: int) -> str:
        """Return the text of a hooks file that is wholly ours. It must name the hook's program, which marks it so."""
        return ""

    def extension_slots(self) -> list[Slot]:
        """Return the places for an extension: a second file of ours, which does what the host's hooks cannot."""
        return []

    def extension_file(self, command: str) -> str:
        """Return the extension's text. It must name the hook's program, which marks the file as ours."""
        return ""

    def extension_list_slots(self) -> list[Slot]:
        """Return the places of the list that must name the extension, for a host that does not find it by itself."""
        return []

    def extension_entry(self) -> str:
        """Return the extension's entry in that list."""
        return ""

    # Checking

    def obstacles(self, project: Project) -> Iterator[Obstacle]:
        """Yield each setting because of which the host would not run our server or hooks, although they are set up."""
        return iter(())


def command_hooks(command: str, events: dict[str, Any], timeout: int) -> dict[str, list[Json]]:
    """Return one hook for each event, in the format of `shared_hook_format`. `events` gives each event's moment.

    Only the hooks that may wait, for a pause to end or for the person's answer, get the long `timeout`.
    """
    entries = {}
    for event, moment in events.items():
        hook: Json = {"type": "command", "command": command}
        if moment in ("before", "ask"):
            hook["timeout"] = timeout
        entries[event] = [hook]
    return entries
