"""Setting OpenCode up. Its hooks are a plugin, which is made from plugin.js. terminal_plugin.js is its extension."""

import json
import os
import shlex
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from flybridge.hosts import permits
from flybridge.hosts.host import SERVER
from flybridge.hosts.host_settings import HostSettings
from flybridge.hosts.host_setup import HostSetup, Json, Obstacle, Project, RuleTable, Slot
from flybridge.hosts.opencode import HOST

_PLUGIN_SWITCHES = ("OPENCODE_PURE", "OPENCODE_DISABLE_PROJECT_CONFIG")
_TERMINAL_PLUGIN = f"{SERVER}-terminal.js"
_ROUTINE = [HOST.tool_prefix + tool for tool in permits.ROUTINE]
_ASKING = [HOST.tool_prefix + tool for tool in permits.ASKING]


class OpenCodeSetup(HostSetup):
    host = HOST
    install_folders = ("~/.config/opencode", ".opencode")
    instruction_files = ("AGENTS.md", "CLAUDE.md")  # a new AGENTS.md would hide a CLAUDE.md
    manual_steps = "Start OpenCode again. Offline, set npm_config_offline=true, or each start waits a minute for npm."
    finds_settings_above = True

    def server_slots(self, checkout: str) -> list[Slot]:
        """Return files that OpenCode merges over the opencode.json in the project's root, which is left to the team."""
        return [Slot(".opencode/opencode.jsonc", ("mcp",)), Slot(".opencode/opencode.json", ("mcp",))]

    def server_entry(self, command: list[str]) -> Json:
        return {"type": "local", "command": command}

    def server_defaults(self, slot: Slot, call_seconds: int) -> Json:
        return {"timeout": call_seconds * 1000, "environment": permits.ENVIRONMENT}

    def rules(self) -> RuleTable:
        return RuleTable(("permission",), dict.fromkeys(_ROUTINE, "allow") | dict.fromkeys(_ASKING, "ask"))

    def hook_slots(self) -> list[Slot]:
        return [Slot(f".opencode/plugins/{SERVER}.js")]

    def hook_file(self, command: str, seconds: int) -> str:
        plugin = Path(__file__).with_name("plugin.js").read_text(encoding="utf-8")
        return plugin.replace('"@SECONDS@"', str(seconds)).replace('["@COMMAND@"]', json.dumps(shlex.split(command)))

    def extension_slots(self) -> list[Slot]:
        """Return a place outside `plugins/`, where every file is taken for a plugin of OpenCode's server."""
        return [Slot(f".opencode/{_TERMINAL_PLUGIN}")]

    def extension_file(self, command: str) -> str:
        return Path(__file__).with_name("terminal_plugin.js").read_text(encoding="utf-8")

    def extension_list_slots(self) -> list[Slot]:
        return [Slot(".opencode/tui.jsonc", ("plugin",)), Slot(".opencode/tui.json", ("plugin",))]

    def extension_entry(self) -> str:
        return f"./{_TERMINAL_PLUGIN}"

    def obstacles(self, project: Project) -> Iterator[Obstacle]:
        users = os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "opencode")
        files = [f"{folder}/opencode.{suffix}" for folder in (".opencode", ".", users) for suffix in ("jsonc", "json")]
        settings = project.settings(*files)
        for name in _PLUGIN_SWITCHES:
            if os.environ.get(name, "").lower() in ("1", "true"):
                yield Obstacle(f"{name} is set, so OpenCode loads no plugin of this project.", "Unset it.")
        if file := settings.file_that_sets(False, "mcp", SERVER, "enabled"):
            yield Obstacle(f"mcp.{SERVER}.enabled is false in {file}.", "Take that setting out.")
        agents = dict.fromkeys(name for layer in settings.each() for name in layer.table("agent"))
        for keys in [("permission",), *(("agent", name, "permission") for name in agents)]:
            if rule := _overriding_pattern(settings, keys, _ASKING, "allow"):
                cause = f'"{rule}" in {".".join(keys)} is the last rule that fits, so agents remove tasks unasked.'
                yield Obstacle(cause, f'Put "ask" for {", ".join(_ASKING)} after it.')
        if rule := _overriding_pattern(settings, ("permission",), _ROUTINE, "ask", "deny"):
            cause = f'"{rule}" in permission is the last rule that fits, so routine tools ask or are refused.'
            yield Obstacle(cause, "Move that rule to the project's opencode.json, which is read first.")


def _overriding_pattern(settings: HostSettings, keys: tuple[str, ...], tools: list[str], *actions: str) -> str:
    """Return a wildcard rule that gives one of the tools one of these actions, or "".

    OpenCode merges its files key by key, and the last rule that matches a tool decides.
    """
    rules: Json = {}
    for layer in reversed(settings.each()):
        if isinstance(action := layer.get(*keys), str):
            rules["*"] = action
        else:
            rules |= layer.table(*keys)
    for tool in tools:
        deciding = next((rule for rule in reversed(rules) if fnmatchcase(tool, rule)), "")
        if deciding not in tools and rules.get(deciding) in actions:
            return deciding
    return ""


SETUP = OpenCodeSetup()
