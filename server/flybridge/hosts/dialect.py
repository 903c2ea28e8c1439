"""The hook dialect that Claude Code began, and that Codex and Gemini CLI mostly speak."""

from __future__ import annotations

import os

from flybridge.hosts.host import PATH_KEYS, Host, call_digest, call_key, denial_in, shortened, text_in
from flybridge.hosts.step import Answer, Ask, Plan, Step, Use, Verdict
from flybridge.shell.command_names import program_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flybridge.edits.rewrite import Write
    from flybridge.hosts.step import Json, Moment

_HELD = ("before", "ask")


class DialectHost(Host):
    def hook_entries(self, command: str, seconds: int) -> dict[str, list[Json]]:
        return {
            event: [{"type": "command", "command": command} | ({"timeout": seconds} if moment in _HELD else {})]
            for event, moment in self.events.items()
        }

    def read(self, payload: Json, board: str, event: str = "") -> Step | None:
        moment = self.events.get(payload["hook_event_name"])
        if moment is None:
            return None
        session = payload["session_id"]
        step = Step(
            payload,
            moment,
            session,
            payload.get("agent_id") or session,
            payload.get("cwd") or ".",
            self.use_in(payload),
        )
        if step.use:
            step.use.arguments = arguments = arguments_in(payload)
            step.use.id = text_in(payload, "tool_use_id") or call_digest(step.use.tool, arguments)
            step.use.key = call_key(step.use.tool, arguments, step.cwd)
            step.use.folder = os.path.join(step.cwd, text_in(arguments, "dir_path", "workdir"))
            step.use.in_background = bool(arguments.get("run_in_background") or arguments.get("is_background"))
        if moment == "ask" and step.use:
            step.ask = Ask("permission", payload["tool_name"], arguments_in(payload))
        if moment == "prompt" and not payload.get("prompt", "").lstrip().startswith("<"):  # as in <task-notification>
            step.by_person, step.prompt = step.is_root, payload.get("prompt", "")
        if moment == "finish":
            step.words = text_in(payload, "last_assistant_message", "prompt_response")
        if moment == "after":
            calls = payload.get("tool_calls") or [payload]
            planning = (call for call in calls if self.effects.get(call.get("tool_name")) == "plans")
            step.plans = [plan for call in planning if (plan := self.plan_in(step, call))]
        step.lost_context = moment == "compacted" or payload.get("source") in ("compact", "clear")
        if "clear" in (payload.get("reason"), payload.get("source")):
            step.clears = f"{self.name} {os.environ.get(self.process_variable, '')}"
        return step

    def use_in(self, payload: Json) -> Use | None:
        if "tool_name" not in payload:
            return None
        tool, arguments = payload["tool_name"], arguments_in(payload)
        if tool.startswith(self.board_prefix):
            return Use(tool.removeprefix(self.board_prefix), "board")
        effect = self.effects.get(tool, "anything")
        paths = [path for key in PATH_KEYS if (path := arguments.get(key)) and isinstance(path, str)]
        if paths and "command" not in arguments:
            return Use(tool, effect, shortened(paths[0], payload.get("cwd")), paths if effect == "edits" else None)
        return Use(tool, effect, program_of(text_in(arguments, "command")))

    def writes_in(self, use: Use) -> list[Write]:
        return [text_edit_in(use)]

    def plan_in(self, step: Step, call: Json) -> Plan | None:
        """For a finished call of a tool that plans. Most give the whole list each time, and its items no ids."""
        arguments = arguments_in(call)
        listed = arguments.get("todos", arguments.get("plan"))
        if not isinstance(listed, list):
            return None
        items = (item for item in listed if isinstance(item, dict))
        steps = ((text_in(item, "content", "step", "description"), text_in(item, "status")) for item in items)
        return Plan(step.agent, [(text, text, status) for text, status in steps], whole=True)

    def transcript_of(self, step: Step, agent: str) -> str:
        return text_in(step.payload, "agent_transcript_path", "transcript_path")

    def decision(self, step: Step, ask: Ask, verdict: Verdict) -> Json:
        denial = {"behavior": "deny", "message": denial_in(verdict)}
        decision = {"behavior": "allow"} if verdict.allows else denial
        return {"hookSpecificOutput": {"hookEventName": step.payload["hook_event_name"], "decision": decision}}

    def output(self, step: Step, answer: Answer) -> Json:
        event = {"hookEventName": step.payload["hook_event_name"]}
        if answer.refusal and step.moment == "finish":
            return {"decision": "block", "reason": answer.refusal}
        if answer.refusal:
            denial = {"permissionDecision": "deny", "permissionDecisionReason": answer.refusal}
            return {"hookSpecificOutput": event | denial}
        return {"hookSpecificOutput": event | {"additionalContext": answer.context}} if answer.context else {}

    def probe(self, moment: Moment, session: str, cwd: str) -> tuple[list[str], Json]:
        event = next(event for event, means in self.events.items() if means == moment)
        return [], {"session_id": session, "cwd": cwd, "hook_event_name": event, "transcript_path": os.devnull}


def text_edit_in(use: Use) -> Write:
    """Return the write of a tool that gives a file's whole content, or texts to replace in it."""
    from flybridge.edits.rewrite import Rewrite, Write, replacement

    arguments = use.arguments
    if "content" in arguments:
        return Write(use.paths[0], [Rewrite("whole", new=text_in(arguments, "content"))])
    rewrites = []
    for edit in arguments.get("edits") or [arguments]:
        if isinstance(edit, dict) and "old_string" in edit:
            everywhere = any(edit.get(option) is True for option in ("replace_all", "replaceAll", "allow_multiple"))
            rewrites.append(
                replacement(text_in(edit, "old_string"), text_in(edit, "new_string"), everywhere=everywhere)
            )
    return Write(use.paths[0], rewrites or None)


def arguments_in(payload: Json) -> Json:
    arguments = payload.get("tool_input")
    return arguments if isinstance(arguments, dict) else {}
