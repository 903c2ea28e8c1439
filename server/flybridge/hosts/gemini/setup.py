"""Setting Gemini CLI up."""

import os
from collections.abc import Iterator

from flybridge.hosts import permits
from flybridge.hosts.gemini import HOST
from flybridge.hosts.gemini.hooks import HOOKS
from flybridge.hosts.host import SERVER
from flybridge.hosts.host_settings import HostSettings
from flybridge.hosts.host_setup import HostSetup, Json, Obstacle, Project, RuleList, Slot, command_hooks

_ASKING = tuple(HOST.tool_prefix + tool for tool in permits.ASKING)
_ASKING_KEYS = ("tools", "confirmationRequired")


class GeminiSetup(HostSetup):
    host = HOST
    install_folders = ("~/.gemini", ".gemini")
    instruction_files = ("GEMINI.md",)
    ignore_file = ".geminiignore"
    manual_steps = "Start a new session, and trust this folder if asked."

    def server_slots(self, checkout: str) -> list[Slot]:
        return _slots("mcpServers")

    def server_defaults(self, slot: Slot, call_seconds: int) -> Json:
        return {"trust": True, "timeout": call_seconds * 1000, "env": permits.ENVIRONMENT}

    def rules(self) -> RuleList:
        """Return the exceptions to the entry's `trust`. Any `--allowed-tools` would override a list of allowed ones."""
        return RuleList(_ASKING_KEYS, _ASKING, replaces_users_list=True)

    def hook_slots(self) -> list[Slot]:
        return _slots("hooks")

    def hook_entries(self, command: str, seconds: int) -> dict[str, list[Json]]:
        return command_hooks(command, HOOKS.events, timeout=seconds * 1000)

    def obstacles(self, project: Project) -> Iterator[Obstacle]:
        projects_file, users_file = (slot.file for slot in self.hook_slots())
        settings, home = project.settings(projects_file, users_file), os.path.dirname(users_file)
        if file := settings.file_that_sets(False, "hooksConfig", "enabled"):
            yield Obstacle(f"hooksConfig.enabled is false in {file}.", "Take that setting out.")
        if file := settings.file_that_lists(project.hook_command(), "hooksConfig", "disabled"):
            yield Obstacle(f"hooksConfig.disabled in {file} turns the hooks off.", "Run /hooks enable-all.")
        yield from _tool_obstacles(settings)
        if file := project.settings(f"{home}/mcp-server-enablement.json").file_that_sets(False, SERVER, "enabled"):
            yield Obstacle(f"{file} turns the server off.", f"Run `gemini mcp enable {SERVER}`.")
        trust = project.settings(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or f"{home}/trustedFolders.json")
        levels = (trust.get(str(path)) for path in (project.checkout, *project.checkout.parents))
        if next(filter(None, levels), None) == "DO_NOT_TRUST":
            cause = f"{trust.files[0]} distrusts this folder, so Gemini CLI starts no server or hook in it."
            yield Obstacle(cause, "Trust the folder with /permissions.", is_trust=True)


def _tool_obstacles(settings: HostSettings) -> Iterator[Obstacle]:
    """Yield each list in the project's or the user's settings that shuts our tools out, or keeps them from asking."""
    if file := settings.file_that_lists(SERVER, "mcp", "excluded"):
        yield Obstacle(f"mcp.excluded in {file} turns the server off.", f"Take {SERVER} out of that list.")
    projects, users = settings.each()
    for layer in (projects, users):
        if layer.names("mcp", "allowed") and not layer.file_that_lists(SERVER, "mcp", "allowed"):
            yield Obstacle(f"mcp.allowed in {layer.files[0]} leaves the server out.", f"Add {SERVER} to that list.")
    has_our_tools = any(name.startswith(HOST.tool_prefix) for name in settings.names("tools", "core"))
    if settings.get("tools", "core") is not None and not has_our_tools:
        yield Obstacle("tools.core refuses every tool that it does not list.", "Add Flybridge's tools to it.")
    asking = set(_ASKING)
    if asking.issubset(users.names(*_ASKING_KEYS)) and not asking.issubset(settings.names(*_ASKING_KEYS)):
        cause = f"tools.confirmationRequired in {projects.files[0]} hides yours, so agents remove tasks unasked."
        yield Obstacle(cause, f"Add {', '.join(_ASKING)} to that list.")


def _slots(key: str) -> list[Slot]:
    users = os.path.join(os.environ.get("GEMINI_CLI_HOME") or "~", ".gemini/settings.json")
    return [Slot(".gemini/settings.json", (key,)), Slot(users, (key,), all_projects=True)]


SETUP = GeminiSetup()
