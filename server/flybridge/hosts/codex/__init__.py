"""Codex."""

from __future__ import annotations

import json
import os
import re

from flybridge.edits import apply_patch
from flybridge.hosts import handover, permits
from flybridge.hosts.dialect import DialectHost, arguments_in
from flybridge.hosts.host import SERVER, Obstacle, Slot, answers_in, questions_in, shortened, text_in
from flybridge.hosts.step import Answer, Ask, Origin, Step, Use, Verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import ClassVar

    from flybridge.edits.rewrite import Write
    from flybridge.hosts.step import Effect, Json, Moment
    from flybridge.setup.registration import Registration

_QUESTIONS = ("request_user_input", "request_user_input_async")
# Codex hands a server only HOME, PATH and a few more. These find the board and its approvals, and the checks' tools.
_PASSED_ON = (
    *("FLYBRIDGE_BOARD", "FLYBRIDGE_BOARD_NAME", "FLYBRIDGE_DATA_HOME", "FLYBRIDGE_DATABASE_URL"),
    *("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR"),
    *("PGPASSWORD", "PGPASSFILE", "GIT_CONFIG_GLOBAL", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH"),
    *("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PYENV_VERSION", "UV_PROJECT_ENVIRONMENT"),
    *("NODE_OPTIONS", "NODE_PATH", "NVM_DIR", "JAVA_HOME", "GOPATH", "GOROOT", "GOFLAGS"),
    *("CARGO_HOME", "CARGO_TARGET_DIR", "RUSTUP_HOME", "GEM_HOME", "GEM_PATH", "DOTNET_ROOT"),
)


class Codex(DialectHost):
    name = "codex"
    title = "Codex"
    traces = ("~/.codex", ".codex")
    instruction_files = ("AGENTS.md",)
    left_to_do = "Trust this folder when Codex asks, then trust the hooks in /hooks: until then Codex skips them."
    looks_above = True
    headless_words = ("exec", "e")
    launches = ("window", "headless")
    session_variables = ("CODEX_THREAD_ID",)

    events: ClassVar[dict[str, Moment]] = {
        "SessionStart": "start",
        "SubagentStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before",
        "PostToolUse": "after",
        "PermissionRequest": "ask",
        "PreCompact": "compacting",
        "PostCompact": "compacted",
        "SubagentStop": "finish",
        "Stop": "finish",
        "Interrupt": "interrupt",
        "SessionEnd": "end",
    }
    effects: ClassVar[dict[str, Effect]] = {
        **dict.fromkeys(("view_image", "web_search", "message_user", "list_agents"), "reads"),
        **dict.fromkeys(("wait_agent", "send_input", "send_message", "close_agent"), "reads"),
        **dict.fromkeys(("spawn_agent", "spawn_agents_on_csv"), "spawns"),
        **dict.fromkeys(_QUESTIONS, "reads"),
        "update_plan": "plans",
    }
    mail_before_tool = True  # no hook follows an MCP error, or a command that is still running

    def launch_words(self, extra: Sequence[str], session: str, *, in_window: bool) -> list[str]:
        """A session in its daemon would have neither our environment nor a process that can be ended."""
        resuming, named = (["resume"], [session]) if session else ([], [])
        if in_window:
            return [*resuming, "--no-daemon", *extra, "--", *named, handover.OPENER]
        return ["exec", *extra, *resuming, "--", *named, "-"]

    def server_slots(self, checkout: str) -> list[Slot]:
        return _slots("config.toml", "mcp_servers")

    def hook_slots(self) -> list[Slot]:
        return _slots("hooks.json", "hooks")

    def server_defaults(self, slot: Slot, call_seconds: int) -> Json:
        return {
            # Or the first requests lack our tools. Outside a project the server cannot start, and Codex must.
            **({} if slot.all_projects else {"required": True}),
            "startup_timeout_sec": 60,
            "tool_timeout_sec": call_seconds,
            "env_vars": list(_PASSED_ON),
            "env": permits.ENVIRONMENT,
            "tools": {tool: {"approval_mode": "approve"} for tool in permits.WEIGHTY},
        }

    def obstacles(self, setup: Registration) -> Iterator[Obstacle]:
        project, own = (slot.file for slot in _slots("config.toml", ""))
        layers, personal = setup.settings(project, own), setup.settings(own)
        for keys in (("features", "hooks"), ("features", "codex_hooks"), ("mcp_servers", SERVER, "enabled")):
            if off := layers.deciding(False, *keys):
                yield Obstacle(f"{'.'.join(keys)} is false in {off}.", "Take that setting out.")
        hooks, folder = setup.hooks(), setup.folder
        levels = (personal.get("projects", str(path), "trust_level") for path in (folder.checkout, folder.root))
        in_project = any(part.file.parent == folder.checkout / ".codex" for part in (hooks, setup.server()))
        if in_project and next(filter(None, levels), None) != "trusted":
            cause = "This folder is not trusted, so Codex ignores its settings."
            yield Obstacle(cause, "Start Codex here, and trust the folder.", is_trust=True)
        digests = _digests(setup.settings(str(hooks.file)).get("hooks") or {}, setup.hook_command())
        states = {("hooks", "state", f"{hooks.file}:{place}"): digest for place, digest in digests}
        if off_count := sum(personal.get(*keys, "enabled") is False for keys in states):
            yield Obstacle(f"{off_count} of the {len(states)} hooks are turned off.", "Turn them on in Codex's /hooks.")
        if untrusted := sum(personal.get(*keys, "trusted_hash") != digest for keys, digest in states.items()):
            cause = f"{untrusted} of the {len(states)} hooks are not trusted, so Codex skips them in silence."
            yield Obstacle(cause, "Trust them in Codex's /hooks.", is_trust=True)

    def hook_entries(self, command: str, seconds: int) -> dict[str, list[Json]]:
        entries = super().hook_entries(command, seconds)
        for event in ("SessionEnd", "Interrupt"):
            entries[event][0]["timeout"] = 3  # the most that Codex allows
        entries["UserPromptSubmit"][0]["additionalContextLimit"] = 0  # none, or it cuts the middle out of a briefing
        return entries

    def read(self, payload: Json, board: str, event: str = "") -> Step | None:
        step = super().read(payload, board)
        if step and step.moment == "before" and step.use and step.use.tool in _QUESTIONS:
            arguments = arguments_in(payload)
            step.ask = Ask("host_question", step.use.tool, arguments, questions_in(arguments))
            step.ask.outlasts_call = step.use.tool.endswith("_async")
        if step:
            handover.look_behind_opener(step)
        return step

    def output(self, step: Step, answer: Answer) -> Json:
        answer.context = handover.before(handover.take(step), answer.context)
        return super().output(step, answer)

    def decision(self, step: Step, ask: Ask, verdict: Verdict) -> Json:
        if ask.kind != "host_question":
            return super().decision(step, ask, verdict)
        return self.output(step, Answer(refusal=answers_in(ask, verdict)))

    def use_in(self, payload: Json) -> Use | None:
        tool = payload.get("tool_name")
        if tool == "apply_patch":
            paths = [write.path for write in apply_patch.writes_in(text_in(arguments_in(payload), "command"))]
            return (
                Use(tool, "edits", shortened(paths[0], payload.get("cwd")), paths) if paths else Use(tool, "anything")
            )
        # Some tools come with their namespace in front, and nothing between.
        bare = tool and tool.removeprefix("collaboration").removeprefix("multi_agent_v1")
        return super().use_in(payload | {"tool_name": bare}) if bare else None

    def writes_in(self, use: Use) -> list[Write]:
        return apply_patch.writes_in(text_in(use.arguments, "command"))

    def origin(self, step: Step) -> Origin:
        if step.is_root:
            return Origin()
        transcript = step.payload.get("agent_transcript_path") or step.payload.get("transcript_path")
        try:
            with open(transcript or "", "rb") as file:
                facts = json.loads(file.readline())["payload"]
            task_name = (facts.get("agent_path") or "").rpartition("/")[2]
            return Origin(facts["parent_thread_id"], task_name or facts.get("agent_nickname") or "")
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return Origin(step.session, final=False)


def _digests(events: Json, command: str) -> Iterator[tuple[str, str]]:
    """The place and the digest under which Codex records that the person trusts each hook with this command."""
    import hashlib

    for event, groups in events.items():
        name = re.sub(r"\B(?=[A-Z])", "_", event).lower()
        for number, group in enumerate(groups if isinstance(groups, list) else ()):
            hooks = group.get("hooks") if isinstance(group, dict) else None
            for position, hook in enumerate(hooks if isinstance(hooks, list) else ()):
                if isinstance(hook, dict) and hook.get("command") == command:
                    timeout = 1 if event in ("SessionEnd", "Interrupt") else 600
                    identity = group | {"event_name": name, "hooks": [{"timeout": timeout, "async": False} | hook]}
                    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
                    yield f"{name}:{number}:{position}", f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def _slots(file: str, key: str) -> list[Slot]:
    own = os.path.join(os.environ.get("CODEX_HOME") or "~/.codex", file)
    return [Slot(f".codex/{file}", key), Slot(own, key, all_projects=True)]


HOST = Codex()
