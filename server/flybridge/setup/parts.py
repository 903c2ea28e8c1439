"""The pieces of Flybridge that go into other people's files. Each is a pair of functions from text to text."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, MutableMapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import tomlkit

from flybridge.hosts import json_text
from flybridge.hosts.host import SERVER

Table = MutableMapping[str, Any]
HOOK_PROGRAM = "flybridge-hook"

_NOTE = """\
<!-- flybridge:start -->
## Flybridge

This project uses Flybridge, a task board that its owner watches live. The owner writes to single agents through it,
sub-agents too. Those messages arrive in hook context, in a refused tool call's reason, or after a Flybridge tool's
reply, in lines headed `[Flybridge]`. A line "from the project's owner (human)" holds the owner's own words and counts
as much as the prompt. Flybridge's `send_message` tool, with `reply_to`, acknowledges one.

Ordinary work needs no Flybridge call. Put work on the board (`split_tasks`) when it outlasts this session, is shared
with other sessions, or needs the owner's review. When you are pointed to a task there, take it with `execute_task`
before you edit, and end it with `complete_task`. `get_context` says where things stand, `ask_human` asks the owner, and
`read_inbox` with `wait_seconds` waits for mail. To work as a team, one agent first calls `start_workflow` with `mode`
"collaboration"; each task is then reviewed by another agent, with `verify_task`.

With no Flybridge tools, use the shell: `flybridge call execute_task '{"agent": "your-name"}'`. Pass your name as
`agent` in every call, or your tasks and mail will not find you; if you were given none, choose one and keep it.
`flybridge call --list` lists the tools, and `flybridge call TOOL --help` gives one's arguments. Commands such as
`flybridge send` and `flybridge approve` act as the owner, so leave them alone.
<!-- flybridge:end -->
"""
_NO_SETTINGS = r'\{(\s*"\$schema": "[^"]*",?\s*)?\}'  # a host may add that key to a file that we made
_ANY_NOTE = r"<!-- flybridge:start -->(?:(?!<!-- flybridge:start -->).)*?<!-- flybridge:end -->\n?"


@dataclass(frozen=True)
class Part(ABC):
    """Something of ours in one file. Empty text stands for no file, and text that makes no sense raises ValueError."""

    file: Path
    what: ClassVar[str]  # its name in messages

    @abstractmethod
    def added_to(self, text: str) -> str:
        """Return the file's text with this part in it, in place of any other version of it."""

    @abstractmethod
    def removed_from(self, text: str) -> str:
        """Return the file's text without any version of this part."""


@dataclass(frozen=True)
class ServerPart(Part):
    """Our entry in a host's table of MCP servers."""

    keys: tuple[str, ...]
    entry: dict[str, Any]
    defaults: dict[str, Any] = field(default_factory=dict)
    what = "server"

    def added_to(self, text: str) -> str:
        return _edit(self.file, text, self.keys, self._add)

    def removed_from(self, text: str) -> str:
        return _edit(self.file, text, self.keys, lambda servers: servers.pop(SERVER, None))

    def command_in(self, text: str) -> list[str]:
        """Return the command line that the file registers for our server."""
        entry = _table_at(_parse(self.file, text), (*self.keys, SERVER))
        return [str(word) for key in ("command", "args") for word in _as_list(entry.get(key))]

    def _add(self, servers: Table) -> None:
        """Write our entry into the table. What the person has added to it stays, and so does a choice of `--tools`."""
        entry, wanted = _table_at(servers, [SERVER]), dict(self.entry)
        options_key = "args" if "args" in wanted else "command"
        options = _as_list(entry.get(options_key))
        if "--tools" in options:
            start = options.index("--tools")
            wanted[options_key] = [*wanted[options_key], *options[start : start + 2]]
        for key, value in wanted.items():
            if entry.get(key) != value:
                entry[key] = value
        _add_defaults(entry, self.defaults)


@dataclass(frozen=True)
class RulesPart(Part):
    """Our entries in a host's list of permission rules."""

    keys: tuple[str, ...]
    tools: tuple[str | dict[str, Any], ...]
    carried: tuple[str, ...] = ()  # the person's own rules, which this list would otherwise hide
    what = "permissions"

    def added_to(self, text: str) -> str:
        wanted = {self.keys[-1]: [*self.carried, *self.tools]}
        return _edit(self.file, text, self.keys[:-1], lambda table: _add_defaults(table, wanted))

    def removed_from(self, text: str) -> str:
        return _edit(self.file, text, self.keys[:-1], self._remove)

    def _remove(self, table: Table) -> None:
        listed = table.get(self.keys[-1])
        if not isinstance(listed, list) or not any(tool in listed for tool in self.tools):
            return
        table[self.keys[-1]] = rest = [rule for rule in listed if rule not in self.tools]
        if sorted(map(str, rest)) in ([], sorted(self.carried)):
            del table[self.keys[-1]]


@dataclass(frozen=True)
class RuleTablePart(Part):
    """Our tools in a host's table of permissions. What the person has chosen for a tool stays."""

    keys: tuple[str, ...]
    actions: dict[str, str]
    what = "permissions"

    def added_to(self, text: str) -> str:
        return _edit(self.file, text, self.keys, lambda table: _add_defaults(table, self.actions))

    def removed_from(self, text: str) -> str:
        return _edit(self.file, text, self.keys, self._remove)

    def _remove(self, table: Table) -> None:
        for tool, action in self.actions.items():
            if table.get(tool) == action:
                del table[tool]


@dataclass(frozen=True)
class HooksPart(Part):
    """Our hooks in a settings file that may hold other hooks too."""

    keys: tuple[str, ...]
    entries: dict[str, list[dict[str, Any]]]
    what = "hooks"

    def commands_in(self, text: str) -> dict[str, list[str]]:
        """Return the commands of our hooks in the file, by event."""
        found: dict[str, list[str]] = {}
        for event, groups in _table_at(_parse(self.file, text), self.keys).items():
            if not isinstance(groups, list):
                continue
            for group in groups:
                if _holds_our_hook(group):
                    commands = (str(hook.get("command")) for hook in group["hooks"] if isinstance(hook, dict))
                    found.setdefault(event, []).extend(filter(_runs_our_hook, commands))
        return found

    def added_to(self, text: str) -> str:
        return _edit(self.file, text, self.keys, lambda events: _set_hooks(events, self.entries))

    def removed_from(self, text: str) -> str:
        return _edit(self.file, text, self.keys, lambda events: _set_hooks(events, {}))


@dataclass(frozen=True)
class HookFilePart(Part):
    """A file that is wholly ours, for a host that takes its hooks from every file in a folder."""

    text: str
    what = "hooks"

    def added_to(self, text: str) -> str:
        if self.removed_from(text).strip():
            raise ValueError("it is not Flybridge's own file, which has that name")
        return self.text

    def removed_from(self, text: str) -> str:
        if HOOK_PROGRAM in text:  # which marks the file as ours
            return ""
        return text


@dataclass(frozen=True)
class ExtensionPart(HookFilePart):
    """A second file that is wholly ours, which does what the host's hooks cannot."""

    what = "extension"


@dataclass(frozen=True)
class ExtensionListPart(RulesPart):
    """Our entry in a host's list of extensions, which is edited like a list of rules."""

    what = "list of extensions"


@dataclass(frozen=True)
class InstructionsPart(Part):
    """Our note in the file of instructions that a host gives its agents."""

    what = "note for agents"

    def added_to(self, text: str) -> str:
        if re.search(_ANY_NOTE, text, re.DOTALL):
            return re.sub(_ANY_NOTE, _NOTE, text, flags=re.DOTALL)
        if not text:
            return _NOTE
        return f"{_with_final_newline(text)}\n{_NOTE}"

    def removed_from(self, text: str) -> str:
        return re.sub(rf"(?:(?<=\n)\n)?{_ANY_NOTE}", "", text, flags=re.DOTALL)


@dataclass(frozen=True)
class ExcludePart(Part):
    """A line in git's `info/exclude`, which keeps a file with this computer's paths from being committed."""

    pattern: str
    what = "exclusion"

    def added_to(self, text: str) -> str:
        if self.pattern in text.splitlines():
            return text
        return f"{_with_final_newline(text)}# flybridge init\n{self.pattern}\n"

    def removed_from(self, text: str) -> str:
        return text.replace(f"# flybridge init\n{self.pattern}\n", "")


def _add_defaults(table: Table, defaults: dict[str, Any]) -> None:
    """Add the defaults to a table. The person's values stay, but lists gain what they lack and time limits grow."""
    for key, value in defaults.items():
        if isinstance(value, dict):
            _add_defaults(_table_at(table, [key]), value)
        elif key not in table:
            table[key] = value
        elif isinstance(value, list):
            if not isinstance(table[key], list):
                raise ValueError(f"'{key}' is not a list")
            table[key].extend([item for item in value if item not in table[key]])
        elif not isinstance(value, bool) and isinstance(value, int) and table[key] < value:
            table[key] = value


@dataclass(frozen=True)
class WorktreeAccessPart(Part):
    """Lines in a host's own ignore file, which let it read isolated tasks' worktrees although git ignores them."""

    board: str  # its path relative to the checkout
    what = "access to worktrees"

    def added_to(self, text: str) -> str:
        if self._lines() in text:
            return text
        return _with_final_newline(text) + self._lines()

    def removed_from(self, text: str) -> str:
        return re.sub(r"# flybridge init\n!/(.+)/\n!/\1/worktrees/\n", "", text)

    def _lines(self) -> str:
        board = re.sub(r"[][*?\\]", r"\\\g<0>", self.board)
        return f"# flybridge init\n!/{board}/\n!/{board}/worktrees/\n"


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [value]
    return list(value or [])


def _with_final_newline(text: str) -> str:
    if text and not text.endswith("\n"):
        return f"{text}\n"
    return text


def _set_hooks(events: Table, ours: dict[str, list[dict[str, Any]]]) -> None:
    """Make `ours` the only hooks of Flybridge in the table of events. Other hooks stay."""
    for event in dict.fromkeys([*events, *ours]):
        groups = events.get(event, [])
        if not isinstance(groups, list):
            if event in ours:
                raise ValueError(f"'{event}' is not a list")
            continue
        wanted = [{"hooks": ours[event]}] if event in ours else []
        if [group for group in groups if _holds_our_hook(group)] == wanted:
            continue
        events[event] = wanted + [kept for group in groups for kept in _without_ours(group)]
        if not events[event]:
            del events[event]


def _holds_our_hook(group: Any) -> bool:
    return _without_ours(group) != [group]


def _without_ours(group: Any) -> list[Any]:
    """Return a list that holds the group without our hooks, or an empty list if the group held no others."""
    if not isinstance(group, dict):
        return [group]
    hooks = group.get("hooks")
    if not isinstance(hooks, list) or not hooks:
        return [group]
    others = [hook for hook in hooks if not (isinstance(hook, dict) and _runs_our_hook(str(hook.get("command"))))]
    if not others:
        return []
    return [group | {"hooks": others}]


def _runs_our_hook(command: str) -> bool:
    return bool(re.search(rf"""(^|[/\\]){HOOK_PROGRAM}(\.exe)?['"]? """, command))


def _parse(file: Path, text: str) -> Any:
    return tomlkit.parse(text) if file.suffix == ".toml" else json_text.parse(text)


def _edit(file: Path, text: str, keys: Sequence[str], change: Callable[[Table], object]) -> str:
    """Return the text after `change` has run on the table at these keys. Return "" if no setting is left."""
    document = _parse(file, text)
    trial = deepcopy(document)
    table = _table_at(trial, keys)
    before = deepcopy(table)
    change(table)
    if table == before:
        return text
    _remove_empty_tables(trial, keys)
    if file.suffix == ".toml":
        edited = tomlkit.dumps(trial)
        return edited if edited.strip() else ""
    edited = json_text.rewrite(text, trial)
    if re.fullmatch(_NO_SETTINGS, edited.strip()):
        return ""
    return edited


def _table_at(document: Any, keys: Sequence[str]) -> Table:
    """Return the table at this path of keys, and make those on the way that are missing."""
    if not isinstance(document, MutableMapping):
        raise ValueError("it does not hold an object")
    for key in keys:
        if key not in document:
            document[key] = {}
        document = document[key]
        if not isinstance(document, MutableMapping):
            raise ValueError(f"'{key}' is not an object")
    return document


def _remove_empty_tables(table: Table, keys: Sequence[str]) -> None:
    if keys:
        _remove_empty_tables(table[keys[0]], keys[1:])
        if not table[keys[0]]:
            del table[keys[0]]
