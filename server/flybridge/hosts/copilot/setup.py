"""Setting Copilot CLI up."""

import json
import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from flybridge.hosts import permits
from flybridge.hosts.copilot import HOST, sessions
from flybridge.hosts.copilot.hooks import HOOKS
from flybridge.hosts.host import SERVER
from flybridge.hosts.host_setup import HostSetup, Json, Obstacle, Project, RuleList, Slot

_PROJECT_SETTINGS = (
    *(".github/copilot/settings.local.json", ".github/copilot/settings.json"),
    *(".claude/settings.local.json", ".claude/settings.json"),
)


class CopilotSetup(HostSetup):
    host = HOST
    install_folders = ("~/.copilot",)
    instruction_files = ("AGENTS.md",)
    manual_steps = (
        "Start a new session, and let it remember that you trust this folder. To answer its prompts from the "
        "dashboard and to wake it, turn on /experimental and allow the flybridge extension."
    )
    shares_server_with = "claude"
    finds_settings_above = True

    def server_slots(self, checkout: str) -> list[Slot]:
        """Prefer a file that exists. Copilot CLI reads only the first of two, so a new one could hide the team's."""
        files = [name for name in (".mcp.json", ".github/mcp.json") if os.path.exists(os.path.join(checkout, name))]
        projects_file = files[0] if files else ".mcp.json"
        users = Slot(_users_file("mcp-config.json"), ("mcpServers",), all_projects=True)
        return [Slot(projects_file, ("mcpServers",)), users]

    def server_defaults(self, slot: Slot, call_seconds: int) -> Json:
        return {"timeout": call_seconds * 1000, "env": permits.ENVIRONMENT}

    def rules(self) -> RuleList:
        approvals = tuple({"kind": "mcp", "serverName": SERVER, "toolName": tool} for tool in permits.ROUTINE)
        return RuleList(("tool_approvals",), approvals)

    def rules_slot(self, project: str) -> Slot:
        return Slot(_users_file("permissions-config.json"), ("locations", project))

    def hook_slots(self) -> list[Slot]:
        return [Slot(f".github/hooks/{SERVER}.json"), Slot(_users_file(f"hooks/{SERVER}.json"), all_projects=True)]

    def hook_file(self, command: str, seconds: int) -> str:
        """Return hooks that always exit 0. Copilot CLI refuses the call if a hook fails or is not found."""
        hooks: dict[str, list[Json]] = {}
        for event in HOOKS.events:
            line = f"{command} --event {event}"
            shells = {"bash": f"{line} || true", "powershell": f"try {{ & {line} }} catch {{}}; exit 0"}
            hooks[event] = [{"type": "command", **shells}]
        hooks["preToolUse"][0]["timeoutSec"] = seconds
        return json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n"

    def extension_slots(self) -> list[Slot]:
        return [Slot(f".github/extensions/{SERVER}/extension.mjs")]

    def extension_file(self, command: str) -> str:
        extension = Path(__file__).with_name("extension.mjs").read_text(encoding="utf-8")
        return extension.replace("HOOK_COMMAND", json.dumps(shlex.split(command)))

    def obstacles(self, project: Project) -> Iterator[Obstacle]:
        settings = project.settings(*_PROJECT_SETTINGS, _users_file("settings.json"), _users_file("config.json"))
        if file := settings.file_that_sets(True, "disableAllHooks"):
            yield Obstacle(f"disableAllHooks in {file} turns the hooks off.", "Take that setting out.")
        if file := settings.file_that_lists(SERVER, "disabledMcpServers"):
            yield Obstacle(f"disabledMcpServers in {file} turns the server off.", f"Take {SERVER} out of that list.")
        trusted = map(os.path.realpath, project.settings(_users_file("config.json")).names("trustedFolders"))
        if not any(place.is_relative_to(folder) for folder in trusted for place in (project.checkout, project.root)):
            cause = "This folder is not trusted, so Copilot CLI skips its hooks and servers in silence."
            yield Obstacle(cause, "Start Copilot CLI here, and let it remember that you trust it.", is_trust=True)


def _users_file(name: str) -> str:
    return os.path.join(sessions.home(), name)


SETUP = CopilotSetup()
