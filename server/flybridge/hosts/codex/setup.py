"""Setting Codex up."""

import json
import os
import re
from collections.abc import Iterator

from flybridge.hosts import permits
from flybridge.hosts.codex import HOST
from flybridge.hosts.codex.hooks import HOOKS
from flybridge.hosts.host import SERVER
from flybridge.hosts.host_settings import HostSettings
from flybridge.hosts.host_setup import HostSetup, Json, Obstacle, Project, Slot, command_hooks

_SHORT_EVENTS = ("SessionEnd", "Interrupt")  # Codex gives their hooks 1 s by default, and 3 s at most
_EVENTS_WITH_CONTEXT = ("UserPromptSubmit", "PreToolUse", "PostToolUse")
# Codex hands a server only HOME, PATH and a few more. These find the board and its approvals, and the checks' tools.
_PASSED_ON = (
    *("FLYBRIDGE_BOARD", "FLYBRIDGE_BOARD_NAME", "FLYBRIDGE_DATA_HOME", "FLYBRIDGE_DATABASE_URL"),
    *("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR"),
    *("PGPASSWORD", "PGPASSFILE", "GIT_CONFIG_GLOBAL", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH"),
    *("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PYENV_VERSION", "UV_PROJECT_ENVIRONMENT"),
    *("NODE_OPTIONS", "NODE_PATH", "NVM_DIR", "JAVA_HOME", "GOPATH", "GOROOT", "GOFLAGS"),
    *("CARGO_HOME", "CARGO_TARGET_DIR", "RUSTUP_HOME", "GEM_HOME", "GEM_PATH", "DOTNET_ROOT"),
)


class CodexSetup(HostSetup):
    host = HOST
    install_folders = ("~/.codex", ".codex")
    instruction_files = ("AGENTS.md",)
    manual_steps = "Trust this folder when Codex asks, then trust the hooks in /hooks: until then Codex skips them."
    finds_settings_above = True

    def server_slots(self, checkout: str) -> list[Slot]:
        return _slots("config.toml", "mcp_servers")

    def server_defaults(self, slot: Slot, call_seconds: int) -> Json:
        defaults: Json = {}
        # Unless the server is required, a session's first requests lack our tools. But an entry for all projects must
        # not be: outside a project the server cannot start, and then neither would Codex.
        if not slot.all_projects:
            defaults["required"] = True
        return defaults | {
            "startup_timeout_sec": 60,
            "tool_timeout_sec": call_seconds,
            "env_vars": list(_PASSED_ON),
            "env": permits.ENVIRONMENT,
            "tools": {tool: {"approval_mode": "approve"} for tool in permits.HINTED_AS_RISKY},
        }

    def hook_slots(self) -> list[Slot]:
        return _slots("hooks.json", "hooks")

    def hook_entries(self, command: str, seconds: int) -> dict[str, list[Json]]:
        entries = command_hooks(command, HOOKS.events, seconds)
        for event in _SHORT_EVENTS:
            entries[event][0]["timeout"] = 3
        for event in _EVENTS_WITH_CONTEXT:  # no limit, or Codex cuts the middle out of a briefing or a long message
            entries[event][0] |= {"command": f"{command} --context any", "additionalContextLimit": 0}
        return entries

    def obstacles(self, project: Project) -> Iterator[Obstacle]:
        projects_file, users_file = (slot.file for slot in self.server_slots(str(project.checkout)))
        settings, users = project.settings(projects_file, users_file), project.settings(users_file)
        for keys in (("features", "hooks"), ("features", "codex_hooks"), ("mcp_servers", SERVER, "enabled")):
            if file := settings.file_that_sets(False, *keys):
                yield Obstacle(f"{'.'.join(keys)} is false in {file}.", "Take that setting out.")
        levels = (users.get("projects", str(path), "trust_level") for path in (project.checkout, project.root))
        needs_trust = project.checkout / ".codex" in (project.hooks_file().parent, project.server_file().parent)
        if needs_trust and next(filter(None, levels), None) != "trusted":
            cause = "This folder is not trusted, so Codex ignores its settings."
            yield Obstacle(cause, "Start Codex here, and trust the folder.", is_trust=True)
        yield from _hook_obstacles(project, users)


def _hook_obstacles(project: Project, users: HostSettings) -> Iterator[Obstacle]:
    """Yield an obstacle if the user's settings turn off some of our hooks, and one if they do not trust some."""
    file = project.hooks_file()
    events = project.settings(str(file)).get("hooks") or {}
    total = turned_off = untrusted = 0
    for place, digest in _trust_digests(events, project.hook_command()):
        keys = ("hooks", "state", f"{file}:{place}")
        total += 1
        if users.get(*keys, "enabled") is False:
            turned_off += 1
        if users.get(*keys, "trusted_hash") != digest:
            untrusted += 1
    if turned_off:
        yield Obstacle(f"{turned_off} of the {total} hooks are turned off.", "Turn them on in Codex's /hooks.")
    if untrusted:
        cause = f"{untrusted} of the {total} hooks are not trusted, so Codex skips them in silence."
        yield Obstacle(cause, "Trust them in Codex's /hooks.", is_trust=True)


def _trust_digests(events: Json, command: str) -> Iterator[tuple[str, str]]:
    """Yield, for each hook with this command, the key and the digest with which Codex records that it is trusted."""
    import hashlib

    for event, groups in events.items():
        name = re.sub(r"\B(?=[A-Z])", "_", event).lower()
        defaults = {"timeout": 1 if event in _SHORT_EVENTS else 600, "async": False}
        for number, group in _objects_in(groups):
            for position, hook in _objects_in(group.get("hooks")):
                if str(hook.get("command")).startswith(command):  # some have an option more
                    identity = group | {"event_name": name, "hooks": [defaults | hook]}
                    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
                    yield f"{name}:{number}:{position}", f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def _objects_in(listed: object) -> list[tuple[int, Json]]:
    """Return each JSON object in a list with its index. A value that is no list has none."""
    if not isinstance(listed, list):
        return []
    return [(index, item) for index, item in enumerate(listed) if isinstance(item, dict)]


def _slots(file: str, key: str) -> list[Slot]:
    users = os.path.join(os.environ.get("CODEX_HOME") or "~/.codex", file)
    return [Slot(f".codex/{file}", (key,)), Slot(users, (key,), all_projects=True)]


SETUP = CodexSetup()
