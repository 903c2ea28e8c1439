"""Setting Claude Code up."""

import os
from collections.abc import Iterator

from flybridge.hosts import permits
from flybridge.hosts.claude import HOST
from flybridge.hosts.claude.files import config_folder
from flybridge.hosts.claude.hooks import HOOKS
from flybridge.hosts.host import SERVER
from flybridge.hosts.host_setup import HostSetup, Json, Obstacle, Project, RuleList, Slot, command_hooks

_WAKE_SECONDS = 86_400


class ClaudeSetup(HostSetup):
    host = HOST
    install_folders = ("~/.claude", ".claude")
    instruction_files = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")  # a new CLAUDE.md would hide an AGENTS.md
    manual_steps = "Start a new session, and approve the flybridge server if asked."
    finds_settings_above = True

    def server_slots(self, checkout: str) -> list[Slot]:
        users = Slot(_state_file(), ("projects", checkout, "mcpServers"))
        has_own_file = os.path.exists(os.path.join(checkout, ".mcp.json"))
        if not has_own_file and os.path.exists(os.path.join(checkout, ".github/mcp.json")):
            return [users]  # a new .mcp.json would hide that file from Copilot CLI
        return [Slot(".mcp.json", ("mcpServers",)), users]

    def server_entry(self, command: list[str]) -> Json:
        return super().server_entry(command) | {"alwaysLoad": True}  # or agents must search to find our tools

    def server_defaults(self, slot: Slot, call_seconds: int) -> Json:
        return {"env": permits.ENVIRONMENT}

    def rules(self) -> RuleList:
        return RuleList(("permissions", "allow"), tuple(HOST.tool_prefix + tool for tool in permits.ROUTINE))

    def hook_slots(self) -> list[Slot]:
        users = os.path.join(config_folder(), "settings.json")
        return [Slot(".claude/settings.local.json", ("hooks",)), Slot(users, ("hooks",), all_projects=True)]

    def watched_file(self) -> str:
        """Return the user's settings. A session stops watching the project's once their folder has been deleted."""
        return os.path.join(config_folder(), "settings.json")

    def hook_entries(self, command: str, seconds: int) -> dict[str, list[Json]]:
        entries = command_hooks(command, HOOKS.events, seconds)
        del entries["PostToolUse"], entries["PostToolUseFailure"]  # PostToolBatch covers both, once for a whole batch
        waker = f"{command} --wake {_WAKE_SECONDS}"
        for event in ("Stop", "StopFailure", "SessionStart"):  # the last is for a move to the background
            entries[event].append({"type": "command", "command": waker, "asyncRewake": True, "timeout": _WAKE_SECONDS})
        entries["SessionEnd"][0]["timeout"] = 10  # the default is 1.5 s
        # Copilot CLI runs these hooks too, and would refuse every call if our program were gone. It prefers these keys.
        for event in ("PreToolUse", "PermissionRequest"):
            entries[event][0] |= {"bash": "exit 0", "powershell": "exit 0"}
        return entries

    def obstacles(self, project: Project) -> Iterator[Obstacle]:
        local, users = (slot.file for slot in self.hook_slots())
        settings = project.settings(local, ".claude/settings.json", users)
        if file := settings.file_that_sets(True, "disableAllHooks"):
            yield Obstacle(f"disableAllHooks in {file} turns the hooks off.", "Take that setting out.")
        for rule in (f"mcp__{SERVER}", f"{HOST.tool_prefix}*", "mcp__*"):
            if file := settings.file_that_lists(rule, "permissions", "deny"):
                yield Obstacle(f"permissions.deny in {file} refuses the tools.", f"Take {rule} out of that list.")
        state, checkout = project.settings(_state_file()), str(project.checkout)
        keys = ["disabledMcpServers"]
        if project.server_file().name == ".mcp.json":
            keys.append("disabledMcpjsonServers")
        for key in keys:
            if file := settings.file_that_lists(SERVER, key) or state.file_that_lists(
                SERVER, "projects", checkout, key
            ):
                yield Obstacle(f"{key} in {file} turns the server off.", f"Take {SERVER} out of that list.")


def _state_file() -> str:
    """Return the file in which Claude Code keeps the user's servers and choices for each project."""
    return os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or "~", ".claude.json")


SETUP = ClaudeSetup()
