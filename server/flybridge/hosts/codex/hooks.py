"""Codex's hooks."""

from __future__ import annotations

import json
import os

from flybridge.edits import apply_patch
from flybridge.hosts import handover
from flybridge.hosts.codex import HOST
from flybridge.hosts.payloads import shortened, text_in
from flybridge.hosts.shared_hook_format import SharedFormatHooks, arguments_in
from flybridge.hosts.step import Answer, Origin, Room, ToolCall

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, ClassVar

    from flybridge.edits.rewrite import Write
    from flybridge.hosts.step import Effect, HostRequest, Json, Moment, Step, Verdict

_QUESTIONS = ("request_user_input", "request_user_input_async")


class CodexHooks(SharedFormatHooks):
    host = HOST
    shell_variable = "CODEX_THREAD_ID"
    finish_room = Room(9_000, altered="<>&")
    most_holds = 100
    mail_before_tool = True  # no hook follows an MCP error, or a command that is still running
    headless_arguments = ("exec", "e")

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

    def read(self, payload: Json, board: str, event: str = "") -> Step | None:
        step = super().read(payload, board)
        if step is None:
            return None
        if step.call and step.moment == "ask":
            from flybridge.hosts.codex import prompts

            step.request = prompts.permission_request(payload["tool_name"], step.call.arguments)
        if step.call and step.moment == "before" and step.call.tool in _QUESTIONS:
            from flybridge.hosts.codex import prompts

            step.request = prompts.question_request(step.call)
        handover.use_real_prompt(step)
        return step

    def call_in(self, payload: Json) -> ToolCall | None:
        tool = payload.get("tool_name") or ""
        if tool == "apply_patch":
            paths = [write.path for write in apply_patch.writes_in(text_in(arguments_in(payload), "command"))]
            if not paths:
                return ToolCall(tool, "anything")
            return ToolCall(tool, "edits", shortened(paths[0], payload.get("cwd")), paths)
        # Some tools come with their namespace in front, and nothing between.
        tool = tool.removeprefix("collaboration").removeprefix("multi_agent_v1")
        if not tool:
            return None
        return super().call_in(payload | {"tool_name": tool})

    def output(self, step: Step, answer: Answer) -> Json:
        answer.context = handover.prepend(handover.take(step), answer.context)
        return super().output(step, answer)

    def decision(self, step: Step, request: HostRequest, verdict: Verdict) -> Json:
        from flybridge.hosts.request_parts import answers_text

        if request.kind == "host_question":
            return self.output(step, Answer(refusal=answers_text(request, verdict)))
        return super().decision(step, request, verdict)

    def writes_in(self, call: ToolCall) -> list[Write]:
        return apply_patch.writes_in(text_in(call.arguments, "command"))

    def origin(self, step: Step) -> Origin:
        """Return the origin that the first line of a sub-agent's transcript gives."""
        if step.is_root:
            return Origin()
        try:
            with open(self.transcript_of(step, step.agent), "rb") as file:
                meta = json.loads(file.readline())["payload"]
            task_name = (meta.get("agent_path") or "").rpartition("/")[2]
            return Origin(meta["parent_thread_id"], task_name or meta.get("agent_nickname") or "")
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return Origin(step.session, final=False)

    def settings_that_repeat(self) -> tuple[str, str]:
        users_folder = os.environ.get("CODEX_HOME") or "~/.codex"
        return os.path.join(users_folder, "hooks.json"), os.path.join(".codex", "hooks.json")

    def mcp_caller(self, meta: Mapping[str, Any], board: str) -> tuple[str, str | None] | None:
        thread, turn = meta.get("threadId"), meta.get("x-codex-turn-metadata")
        if isinstance(thread, str) and isinstance(turn, dict):
            return thread, text_in(turn, "parent_thread_id") or None
        return None


HOOKS = CodexHooks()
