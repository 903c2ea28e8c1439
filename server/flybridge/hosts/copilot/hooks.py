"""Copilot CLI's hooks.

Its `permissionRequest` hook runs before its own rules, for calls that they allow too, and nothing in it tells which
will ask. So that hook is not used: a prompt is known from the notice of its dialog, which takes no answer.
Where its experimental features are on, `extension.mjs` is told of the same prompt and can answer it.
"""

from __future__ import annotations

import os
import re

from flybridge.edits import apply_patch
from flybridge.edits.rewrite import Rewrite, Write, replacement
from flybridge.hosts import handover
from flybridge.hosts.copilot import HOST, sessions
from flybridge.hosts.copilot.sessions import Session
from flybridge.hosts.host import SERVER
from flybridge.hosts.host_hooks import HostHooks
from flybridge.hosts.payloads import call_digest, call_key, object_in, shortened, text_in
from flybridge.hosts.step import HELD_BACK, Answer, Origin, Step, TodoUpdate, ToolCall
from flybridge.shell.command_names import program_of
from flybridge.store.live import signals
from flybridge.store.location import UNATTENDED_VARIABLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import ClassVar

    from flybridge.hosts.step import Effect, HostRequest, Json, Moment, Verdict
    from flybridge.model.waits import Process

# How the prompts begin that nobody typed: Copilot CLI's own notices, and mail that wakes an agent or holds it back.
_NOT_TYPED = ("<", "[Flybridge]", HELD_BACK)
_EXTENSION_EVENTS: dict[str, Moment] = {"extensionPrompt": "ask", "extensionWatch": "finish"}
_MOVED_TO_BACKGROUND = r"<command with shellId: \S+ moved to background"  # as when the person sends a message
_DIALOGS = ("permission_prompt", "elicitation_dialog")  # the types of notification that tell of a dialog
_NO_ANSWER = "Copilot CLI takes an answer only from Flybridge's extension, with its experimental features on."


class CopilotHooks(HostHooks):
    host = HOST
    project_variable = "COPILOT_PROJECT_DIR"
    shell_variable = "COPILOT_CLI"
    timeout_seconds = 30
    plugin_takes_own_words = True

    events: ClassVar[dict[str, Moment]] = {
        "sessionStart": "start",
        "subagentStart": "start",
        "userPromptSubmitted": "prompt",
        "preToolUse": "before",
        "postToolUse": "after",
        "postToolUseFailure": "after",
        "notification": "ask",
        "preCompact": "compacting",
        "subagentStop": "finish",
        "agentStop": "finish",
        "sessionEnd": "end",
    }
    effects: ClassVar[dict[str, Effect]] = {
        **dict.fromkeys(("view", "grep", "rg", "glob", "lsp", "web_fetch", "web_search", "skill"), "reads"),
        **dict.fromkeys(("read_bash", "list_bash", "read_powershell", "list_powershell"), "reads"),
        **dict.fromkeys(("read_agent", "list_agents", "write_agent", "session_store_sql"), "reads"),
        **dict.fromkeys(("ask_user", "exit_plan_mode", "task_complete", "report_intent"), "reads"),
        **dict.fromkeys(("fetch_copilot_cli_documentation", "sql"), "reads"),
        **dict.fromkeys(("create", "edit", "apply_patch"), "edits"),
        "task": "spawns",
    }

    def read(self, payload: Json, board: str, event: str = "") -> Step | None:
        moment = self.events.get(event) or _EXTENSION_EVENTS.get(event)
        if moment is None or not _is_from_the_cli(payload):
            return None
        agent = text_in(payload, "agentId") or payload["sessionId"]
        step = Step(payload, moment, _session_in(payload, board), agent, text_in(payload, "cwd") or ".")
        if event == "subagentStart":
            signals.note_session(board, agent, step.session)
        if step.moment == "prompt":
            step.whole_prompt = _typed_prompt(text_in(payload, "prompt"))
        step.follows_hold = bool(payload.get("stop_hook_active"))
        match step.moment:
            case "prompt" if step.is_root and not text_in(payload, "prompt").lstrip().startswith(_NOT_TYPED):
                step.by_person, step.prompt = True, step.whole_prompt
                handover.use_real_prompt(step)
            case "before" | "after":
                self._add_call(step)
            case "ask" if event == "extensionPrompt":
                self._add_permission_request(step, payload)
            case "ask":
                return self._with_noticed_request(step)
            case "compacting":
                step.lost_context = True  # already, since no hook tells of the end of a compaction
            case "finish" if event == "extensionWatch":
                step.has_waker = True
            case "finish" if event == "agentStop" and not step.is_root:
                return None  # subagentStop follows, and has the closing words
            case "end" if payload.get("reason") == "complete" and self._is_driven_by_editor(step):
                return None  # it tells of an end after every turn, and the session lasts until the process exits
            case "finish" | "end":
                return _with_ending(step, board)
        return step

    def _is_driven_by_editor(self, step: Step) -> bool:
        from flybridge.store.live import processes

        found = processes.of_host(self.is_host_process, step.cwd)
        return found is not None and "--acp" in found[1]

    def _add_call(self, step: Step) -> None:
        """Add the payload's tool call to the step, with the to-dos that it changed or the request that it makes."""
        tool = step.payload["toolName"]
        step.call = call = self._tool_call(tool, _arguments_in(step.payload), step.cwd)
        if step.moment == "after":
            if call.effect == "plans" and (items := Session(step.session).todos()) is not None:
                step.todo_updates = [TodoUpdate(step.session, items, whole=True)]
        elif tool == "ask_user":
            from flybridge.hosts.copilot import prompts

            step.request = prompts.question_request(call)
        elif tool == "exit_plan_mode":  # no notice tells of its dialog
            from flybridge.hosts.copilot import prompts

            step.request = prompts.plan_request(call)

    def _tool_call(self, tool: str, arguments: Json, cwd: str) -> ToolCall:
        effect, command = self.effects.get(tool, "anything"), text_in(arguments, "command")
        paths = []
        if tool == "apply_patch":
            paths = [write.path for write in apply_patch.writes_in(command)]
        elif path := text_in(arguments, "path"):
            paths = [path]
        key_arguments = arguments
        if tool.startswith(HOST.tool_prefix):
            call = ToolCall(tool.removeprefix(HOST.tool_prefix), "board")
        elif paths and (effect == "edits" or not command):
            call = ToolCall(tool, effect, shortened(paths[0], cwd))
            if effect == "edits":
                call.paths = paths
            key_arguments = {"path": paths[0]}  # a patch's permission prompt has the file, and not the patch
        elif tool == "sql" and "todos" in text_in(arguments, "query").lower():
            call = ToolCall(tool, "plans")
        elif effect == "edits":  # but which files is not known
            call = ToolCall(tool, "anything", program_of(command))
        else:
            call = ToolCall(tool, effect, program_of(command))
        call.arguments, call.folder = arguments, cwd
        call.id, call.key = call_digest(tool, arguments), call_key(tool, key_arguments, cwd)
        call.in_background = arguments.get("mode") in ("async", "background") and effect == "anything"
        return call

    def _with_noticed_request(self, step: Step) -> Step | None:
        """Add the request that a notice tells of, or return None if no dialog is open.

        The notice names neither the agent nor the call, so both are looked up in the transcript.
        """
        from flybridge.hosts.request_parts import notice

        notice_type = step.payload.get("notification_type")
        if notice_type not in _DIALOGS:
            return None
        found = None
        if notice_type == "permission_prompt":
            found = sessions.request_of_notice(Session(step.session).events_until(step.payload), step.payload)
        if found:
            agent, event_data, is_open = found
            if not is_open:  # with no terminal, Copilot CLI has refused the call at once
                return None
            step.agent = agent or step.session
            self._add_permission_request(step, event_data)
        step.request = step.request or notice(text_in(step.payload, "message"))
        step.request.hides_dialog, step.request.why_unanswerable = False, _NO_ANSWER
        return step

    def _add_permission_request(self, step: Step, event_data: Json) -> None:
        from flybridge.hosts.copilot import prompts

        tool, arguments = prompts.requested_call(event_data.get("permissionRequest") or {})
        step.call = self._tool_call(tool, arguments, step.cwd)
        step.request = prompts.permission_request(tool, arguments, event_data)

    def output(self, step: Step, answer: Answer) -> Json:
        if answer.refusal and step.moment == "finish":
            return {"decision": "block", "reason": answer.refusal}
        if answer.refusal:
            return {"permissionDecision": "deny", "permissionDecisionReason": answer.refusal}
        if answer.question:
            return {"permissionDecision": "ask", "permissionDecisionReason": f"[Flybridge] {answer.question}"}
        if step.moment == "before" and step.call and step.call.effect == "board":
            return {"modifiedArgs": step.call.arguments | self.stamp(step)}
        texts = {"modifiedPrompt": handover.take(step), "additionalContext": answer.context}
        return {key: text for key, text in texts.items() if text}

    def decision(self, step: Step, request: HostRequest, verdict: Verdict) -> Json:
        from flybridge.hosts.copilot import prompts
        from flybridge.hosts.request_parts import answers_text

        if request.kind == "host_question":
            return self.output(step, Answer(refusal=answers_text(request, verdict)))
        return prompts.decision(step, verdict)

    def went_to_background(self, step: Step, key: str) -> bool:
        result = text_in(object_in(step.payload, "toolResult"), "textResultForLlm")
        return bool(re.search(_MOVED_TO_BACKGROUND, result))

    def can_ask(self, step: Step, process: Process | None) -> bool:
        return process is not None and bool(process.tty) and not process.headless

    def probe(self, moment: Moment, session: str, cwd: str) -> tuple[list[str], Json]:
        payload = {"sessionId": session, "timestamp": 0, "cwd": cwd, "toolName": "view"}
        return ["--event", self.event_at(moment)], payload

    def writes_in(self, call: ToolCall) -> list[Write]:
        arguments = call.arguments
        if call.tool == "apply_patch":
            return apply_patch.writes_in(text_in(arguments, "command"))
        if "old_str" in arguments:
            return [Write(call.paths[0], [replacement(text_in(arguments, "old_str"), text_in(arguments, "new_str"))])]
        return [Write(call.paths[0], [Rewrite("whole", new=text_in(arguments, "file_text"))])]

    def origin(self, step: Step) -> Origin:
        if step.is_root:
            return Origin()
        description = Session(step.session).description_of(step.agent) or text_in(step.payload, "agentType")
        return Origin(text_in(step.payload, "parentAgentId") or step.session, description)

    def transcript_of(self, step: Step, agent: str) -> str:
        return Session(step.session).transcript

    def settings_that_repeat(self) -> tuple[str, str]:
        name = f"{SERVER}.json"
        return os.path.join(sessions.home(), "hooks", name), os.path.join(".github", "hooks", name)

    def is_headless(self, command_line: list[str]) -> bool:
        has_prompt = any(word.partition("=")[0] in ("-p", "--prompt") for word in command_line)
        return has_prompt or UNATTENDED_VARIABLE in os.environ


def _is_from_the_cli(payload: Json) -> bool:
    """True unless the payload is from VS Code, which gives times as text, or the cloud agent. Both run these hooks."""
    return isinstance(payload.get("timestamp"), int) and "COPILOT_AGENT_PROMPT" not in os.environ


def _session_in(payload: Json, board: str) -> str:
    """Return the root agent's id. In a sub-agent's payload, `sessionId` may be its own id, its root's or a third."""
    if not (agent := text_in(payload, "agentId")):
        return str(payload["sessionId"])
    transcript_folder = os.path.basename(os.path.dirname(text_in(payload, "transcriptPath")))
    return transcript_folder or signals.noted_session(board, agent) or text_in(payload, "parentAgentId")


def _with_ending(step: Step, board: str) -> Step | None:
    """Complete the step at the end of a turn or a session. Return None for an end after which the session goes on."""
    events = Session(step.session).events_until(step.payload)  # also waits for the last tokens, which are counted next
    if step.moment == "finish":
        if step.is_root:
            step.closing_words = sessions.closing_words(events)
        else:
            step.closing_words = text_in(step.payload, "response")
        step.has_waker = signals.current_watch(board, step.agent) is not None
    elif step.payload.get("reason") == "complete" and sessions.has_running_sub_agents(events):
        return None  # with no terminal, Copilot CLI tells of an end after every turn, and then waits for sub-agents
    else:
        signals.end_watch(board, step.agent)
    return step


def _arguments_in(payload: Json) -> Json:
    """Return the call's arguments. A patch, which may come as bare text, goes under "command"."""
    if payload["toolName"] != "apply_patch":
        return object_in(payload, "toolArgs")
    given = payload.get("toolArgs")
    if isinstance(given, dict):
        return {"command": text_in(given, "input", "patch")}
    return {"command": str(given)}


def _typed_prompt(prompt: str) -> str:
    """Return the prompt without the instructions that plan mode puts in front."""
    if prompt.startswith("[[PLAN]]"):
        return prompt.partition("\n\nMy request: ")[2] or prompt
    return prompt


HOOKS = CopilotHooks()
