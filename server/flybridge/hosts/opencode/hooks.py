"""OpenCode's hooks. The payloads come from our own plugin, plugin.js, which also applies the output."""

from __future__ import annotations

import os
import re

from flybridge.edits import apply_patch
from flybridge.hosts import handover
from flybridge.hosts.host_hooks import HostHooks
from flybridge.hosts.opencode import HOST
from flybridge.hosts.payloads import object_in, shortened, text_edit_in, text_in
from flybridge.hosts.step import AMPLE_ROOM, STAMP, Origin, Step, TodoUpdate, ToolCall
from flybridge.shell.command_names import program_of
from flybridge.store.live import signals
from flybridge.store.location import UNATTENDED_VARIABLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import ClassVar

    from flybridge.edits.rewrite import Write
    from flybridge.hosts.step import Answer, Effect, HostRequest, Json, Moment, Verdict

_NAMES = {"filePath": "file_path", "filepath": "file_path", "oldString": "old_string", "newString": "new_string"}
_LATER_WORDS = "[Flybridge] Mail came for this sub-agent as it finished, so it went on. Its final report follows."


class OpenCodeHooks(HostHooks):
    host = HOST
    process_variable = "OPENCODE_PID"
    reports_every_turn_end = True
    reports_every_call_end = True
    shell_variable = "OPENCODE_PID"
    needs_heartbeat = True
    context_room = refusal_room = AMPLE_ROOM
    plugin_takes_own_words = True

    events: ClassVar[dict[str, Moment]] = {
        "session.start": "start",
        "chat.message": "prompt",
        "tool.execute.before": "before",
        "tool.execute.after": "after",
        "tool.failed": "after",
        "permission.asked": "ask",
        "question.asked": "ask",
        "permission.replied": "allowed",
        "session.compacting": "compacting",
        "session.compacted": "compacted",
        "session.idle": "finish",
        "session.end": "end",
    }
    effects: ClassVar[dict[str, Effect]] = {
        **dict.fromkeys(("read", "glob", "grep", "list", "lsp", "webfetch", "websearch", "skill"), "reads"),
        **dict.fromkeys(("question", "plan_exit", "invalid"), "reads"),
        **dict.fromkeys(("edit", "write", "apply_patch"), "edits"),
        "todowrite": "plans",
        "task": "spawns",
    }

    def read(self, payload: Json, board: str, event: str = "") -> Step | None:
        moment = self.events.get(event)
        # `opencode run` answers each permission prompt itself, at once.
        if moment is None or (moment in ("ask", "allowed") and "run" in payload["argv"]):
            return None
        step = Step(payload, moment, payload["root"], payload["session"]["id"], payload["cwd"], self._call_in(payload))
        match moment:
            case "prompt" if step.is_root:
                step.prompt = step.whole_prompt = _typed_prompt(payload)
                step.by_person = bool(step.prompt)
                handover.use_real_prompt(step)
            case "after":
                succeeded = event != "tool.failed"
                step.takes_mail, step.child = succeeded, text_in(payload, "child")
                if succeeded and step.call and step.call.effect == "plans":
                    step.todo_updates = [_todo_update(step.agent, step.call.arguments)]
            case "ask":
                from flybridge.hosts.opencode import prompts

                if event == "question.asked":
                    step.request = prompts.question_request(step)
                else:
                    metadata = _with_shared_names(object_in(payload["request"], "metadata"))
                    step.request = prompts.permission_request(step, metadata)
                step.request.hides_dialog = False
            case "allowed" if payload["reply"] == "reject":
                return None  # the next event tells that the call failed
            case "compacting":
                step.lost_context = True  # already, since `session.compacted` comes only after the model's next request
            case "finish":
                step.moment, step.closing_words = _end_of_turn(payload)
                step.alone = step.is_root and payload.get("alone") is True
                # With no terminal, OpenCode is already exiting when it tells that its root is idle.
                step.takes_mail = not (step.is_root and self.is_headless(payload["argv"]))
        return step

    def _call_in(self, payload: Json) -> ToolCall | None:
        if not (tool := text_in(payload, "tool")):
            return None
        arguments = _with_shared_names(object_in(payload, "args"))
        effect, command = self.effects.get(tool, "anything"), text_in(arguments, "command")
        patched = [write.path for write in apply_patch.writes_in(text_in(arguments, "patchText"))]
        paths = patched or [text_in(arguments, "file_path", "path")]
        if tool.startswith(HOST.tool_prefix):
            call = ToolCall(tool.removeprefix(HOST.tool_prefix), "board")
        elif paths[0] and not command:
            call = ToolCall(tool, effect, shortened(paths[0], payload["cwd"]))
            if effect == "edits":
                call.paths = paths
        else:
            call = ToolCall(tool, effect, program_of(command))
        call.arguments, call.folder = arguments, os.path.join(payload["cwd"], text_in(arguments, "workdir"))
        call.id = call.key = signals.file_name(payload["callID"])
        return call

    def output(self, step: Step, answer: Answer) -> Json:
        if answer.refusal:
            return {"refusal": answer.refusal}
        if step.moment == "before":
            if step.call and step.call.effect == "board":
                return {"args": self.stamp(step)}
        elif step.moment in ("finish", "fail", "interrupt"):
            if step.is_root and self.can_be_woken(step):
                return {"wakeable": True}
        elif context := handover.prepend(handover.take(step), _wrapped_context(step, answer)):
            return {"context": context}
        return {}

    def decision(self, step: Step, request: HostRequest, verdict: Verdict) -> Json:
        from flybridge.hosts.opencode import prompts

        return prompts.decision(request, verdict)

    def probe(self, moment: Moment, session: str, cwd: str) -> tuple[list[str], Json]:
        return ["--event", self.event_at(moment)], {"cwd": cwd, "argv": [], "session": {"id": session}, "root": session}

    def writes_in(self, call: ToolCall) -> list[Write]:
        return apply_patch.writes_in(text_in(call.arguments, "patchText")) or [text_edit_in(call)]

    def was_refused(self, step: Step, key: str) -> bool:
        if step.call is None or step.call.key != key:
            return False
        return text_in(step.payload, "error").startswith("The user rejected permission")

    def origin(self, step: Step) -> Origin:
        if step.is_root:
            return Origin()
        session = step.payload["session"]
        return Origin(session["parentID"], re.sub(r" \(@.+ subagent\)$", "", text_in(session, "title")))

    def transcript_of(self, step: Step, agent: str) -> str:
        """Return the path of the one database that holds all sessions, with this session's id as one more part."""
        data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
        return os.path.join(data, "opencode", os.environ.get("OPENCODE_DB") or "opencode.db", agent)

    def context_window(self, step: Step) -> int | None:
        size = step.payload.get("window")
        return size if isinstance(size, int) and size > 0 else None

    def can_be_woken(self, step: Step) -> bool:
        """True if the plugin knows the agent that the person has chosen. Any other might have more rights."""
        return step.payload.get("knowsChoice") is True and not self.is_headless(step.payload["argv"])

    def is_headless(self, command_line: list[str]) -> bool:
        return "run" in command_line or UNATTENDED_VARIABLE in os.environ


def _with_shared_names(arguments: Json) -> Json:
    """Return the arguments under the names that the other hosts give them, and without our stamp."""
    return {_NAMES.get(key, key): value for key, value in arguments.items() if key != STAMP}


def _typed_prompt(payload: Json) -> str:
    """Return the prompt without the quotes that `opencode run` puts around an argument with a space in it."""
    text = "\n".join(payload["texts"])
    if "run" in payload["argv"] and (quoted := re.fullmatch(r'"((?:[^"]|(?<=\\)")*)"', text)):
        return quoted[1].replace('\\"', '"')
    return text


def _wrapped_context(step: Step, answer: Answer) -> str:
    """Return the answer's context in tags, after the second report of a sub-agent that mail held back. May be ""."""
    texts = []
    if later := text_in(step.payload, "laterWords"):
        texts += [_LATER_WORDS, later]
    if answer.context:
        texts.append(answer.context)
    if not texts:
        return ""
    return "\n".join(["<hook_context>", *texts, "</hook_context>"])


def _todo_update(agent: str, arguments: Json) -> TodoUpdate:
    items = []
    for item in arguments.get("todos") or ():
        if isinstance(item, dict):
            text = text_in(item, "content")
            items.append((text, text, text_in(item, "status")))
    return TodoUpdate(agent, items, whole=True)


def _end_of_turn(payload: Json) -> tuple[Moment, str]:
    """Return how the turn ended, with its closing words or its error."""
    message = object_in(payload, "message")
    error = object_in(payload, "error") or object_in(message, "error")
    if error and error.get("name") != "MessageAbortedError":
        return "fail", text_in(object_in(error, "data"), "message") or text_in(error, "name")
    # Esc in a permission prompt refuses the call with no reason, and then the turn ends right after that call.
    if error or message.get("finish") in (None, "tool-calls"):
        return "interrupt", ""
    return "finish", text_in(payload, "words")


HOOKS = OpenCodeHooks()
