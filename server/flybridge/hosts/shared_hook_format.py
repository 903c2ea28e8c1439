"""The format of hook payloads and output that Claude Code began, and that Codex and Gemini CLI mostly follow."""

from __future__ import annotations

import os

from flybridge.hosts.host_hooks import HostHooks
from flybridge.hosts.payloads import PATH_KEYS, call_digest, call_key, object_in, shortened, text_edit_in, text_in
from flybridge.hosts.step import HELD_BACK, Step, TodoUpdate, ToolCall
from flybridge.shell.command_names import program_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flybridge.edits.rewrite import Write
    from flybridge.hosts.step import Answer, HostRequest, Json, Moment, Verdict


class SharedFormatHooks(HostHooks):
    """The base for a host with this format. Its own `read` adds `Step.request`, and whatever else differs."""

    def read(self, payload: Json, board: str, event: str = "") -> Step | None:
        moment = self.events.get(payload["hook_event_name"])
        if moment is None:
            return None
        session = payload["session_id"]
        agent = payload.get("agent_id") or session
        step = Step(payload, moment, session, agent, payload.get("cwd") or ".", self.call_in(payload))
        if step.is_root:
            step.turn = text_in(payload, "prompt_id", "turn_id")
        if call := step.call:
            call.arguments = arguments = arguments_in(payload)
            call.id = text_in(payload, "tool_use_id") or call_digest(call.tool, arguments)
            call.key = call_key(call.tool, arguments, step.cwd)
            call.folder = os.path.join(step.cwd, text_in(arguments, "dir_path", "workdir"))
            call.in_background = bool(arguments.get("run_in_background") or arguments.get("is_background"))
        if moment == "prompt":
            _note_prompt(step, text_in(payload, "prompt"))
        if moment == "finish":
            step.closing_words = text_in(payload, "last_assistant_message", "prompt_response")
            step.follows_hold = bool(payload.get("stop_hook_active"))
        if moment == "after":
            step.todo_updates = self._todo_updates(step)
        step.lost_context = moment == "compacted" or payload.get("source") in ("compact", "clear")
        if "clear" in (payload.get("reason"), payload.get("source")):
            step.clear_key = f"{self.host.name} {os.environ.get(self.process_variable, '')}"
        return step

    def call_in(self, payload: Json) -> ToolCall | None:
        """Return the payload's tool call with its effect, target and paths, or None if the payload has no call."""
        if "tool_name" not in payload:
            return None
        tool, arguments = payload["tool_name"], arguments_in(payload)
        if tool.startswith(self.host.tool_prefix):
            return ToolCall(tool.removeprefix(self.host.tool_prefix), "board")
        effect = self.effects.get(tool, "anything")
        paths = [arguments[key] for key in PATH_KEYS if text_in(arguments, key)]
        if not paths or "command" in arguments:
            return ToolCall(tool, effect, program_of(text_in(arguments, "command")))
        call = ToolCall(tool, effect, shortened(paths[0], payload.get("cwd")))
        if effect == "edits":
            call.paths = paths
        return call

    def _todo_updates(self, step: Step) -> list[TodoUpdate]:
        updates = []
        for finished in step.payload.get("tool_calls") or [step.payload]:
            if self.effects.get(finished.get("tool_name")) != "plans":
                continue
            if update := self.todo_update_in(step, finished):
                updates.append(update)
        return updates

    def todo_update_in(self, step: Step, finished: Json) -> TodoUpdate | None:
        """Return what a finished call of a to-do tool did. Most give the whole list each time, and the items no ids."""
        arguments = arguments_in(finished)
        listed = arguments.get("todos", arguments.get("plan"))
        if not isinstance(listed, list):
            return None
        items = []
        for item in listed:
            if isinstance(item, dict):
                text = text_in(item, "content", "step", "description")
                items.append((text, text, text_in(item, "status")))
        return TodoUpdate(step.agent, items, whole=True)

    def writes_in(self, call: ToolCall) -> list[Write]:
        return [text_edit_in(call)]

    def transcript_of(self, step: Step, agent: str) -> str:
        return text_in(step.payload, "agent_transcript_path", "transcript_path")

    def decision(self, step: Step, request: HostRequest, verdict: Verdict) -> Json:
        from flybridge.hosts.request_parts import denial_text

        if verdict.allows:
            return _event_output(step, decision={"behavior": "allow"})
        return _event_output(step, decision={"behavior": "deny", "message": denial_text(verdict)})

    def output(self, step: Step, answer: Answer) -> Json:
        if answer.refusal and step.moment == "finish":
            return {"decision": "block", "reason": answer.refusal}
        if answer.refusal:
            return _event_output(step, permissionDecision="deny", permissionDecisionReason=answer.refusal)
        if answer.question:
            return _event_output(
                step, permissionDecision="ask", permissionDecisionReason=f"[Flybridge] {answer.question}"
            )
        if answer.context:
            return _event_output(step, additionalContext=answer.context)
        return {}

    def probe(self, moment: Moment, session: str, cwd: str) -> tuple[list[str], Json]:
        event = self.event_at(moment)
        return [], {"session_id": session, "cwd": cwd, "hook_event_name": event, "transcript_path": os.devnull}


def arguments_in(payload: Json) -> Json:
    return object_in(payload, "tool_input")


def _note_prompt(step: Step, prompt: str) -> None:
    """Give the step its prompt without an editor's tags, unless it is the host's own notice, or our mail."""
    from flybridge.hosts.typed_words import typed_in

    step.whole_prompt, typed = prompt, typed_in(prompt)
    if typed or not prompt.lstrip().startswith(("<", HELD_BACK)):
        step.by_person, step.prompt = step.is_root, typed or prompt


def _event_output(step: Step, **fields: object) -> Json:
    return {"hookSpecificOutput": {"hookEventName": step.payload["hook_event_name"], **fields}}
