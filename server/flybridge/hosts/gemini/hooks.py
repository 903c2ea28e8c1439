"""Gemini CLI's hooks.

They do not say which agent they are for. So a sub-agent gets an id in its prompt, and a tool call belongs to the
sub-agent whose transcript has that call scheduled.
"""

from __future__ import annotations

import json
import os
import re

from flybridge.authorship.calls import awaited
from flybridge.hosts import handover
from flybridge.hosts.gemini import HOST
from flybridge.hosts.payloads import call_key, text_in
from flybridge.hosts.shared_hook_format import SharedFormatHooks, arguments_in
from flybridge.hosts.step import AMPLE_ROOM, STAMP, HostRequest, Origin, Room, TodoUpdate
from flybridge.store.live import signals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO, ClassVar

    from flybridge.hosts.step import Answer, Effect, Json, Moment, Step
    from flybridge.model.waits import Process

_ID_LABEL = "[Flybridge] Its id there is "
_ON_ESCAPES = "Gemini CLI has escaped the angle brackets in this text: &lt; and &gt; stand for the plain signs."
_NO_ANSWER = "[no response text]"
_FINISHED = ("success", "error", "cancelled")
# In the details of a permission notice: the tool for each type, the keys to rename, and those that repeat another.
_TOOL_BY_TYPE = {"exec": "run_shell_command", "edit": "edit"}
_ARGUMENT_NAMES = {"filePath": "file_path", "fileDiff": "diff"}
_REPEATED = ("type", "title", "rootCommand", "rootCommands", "fileName", "originalContent", "newContent")


class GeminiHooks(SharedFormatHooks):
    host = HOST
    shell_variable = "GEMINI_CLI"
    timeout_seconds = 60
    context_room = Room(AMPLE_ROOM.size, altered="<>")
    refusal_room = AMPLE_ROOM
    most_holds = 50
    headless_arguments = ("-p", "--prompt")

    events: ClassVar[dict[str, Moment]] = {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "BeforeTool": "before",
        "AfterTool": "after",
        "Notification": "ask",
        "AfterAgent": "finish",
        "SessionEnd": "end",
    }
    effects: ClassVar[dict[str, Effect]] = {
        **dict.fromkeys(("read_file", "read_many_files", "list_directory", "grep_search", "glob"), "reads"),
        **dict.fromkeys(("web_fetch", "google_web_search", "update_topic", "activate_skill"), "reads"),
        **dict.fromkeys(("write_file", "replace"), "edits"),
        **dict.fromkeys(("write_todos", "tracker_create_task", "tracker_update_task"), "plans"),
        **dict.fromkeys(("ask_user", "enter_plan_mode", "exit_plan_mode"), "reads"),
        "invoke_agent": "spawns",
    }

    def read(self, payload: Json, board: str, event: str = "") -> Step | None:
        if isinstance(payload.get("prompt"), str):  # under -p, it begins with what hooks said at the session's start
            payload = payload | {"prompt": re.sub(r"(?s)\A<hook_context>.*?</hook_context>\s*", "", payload["prompt"])}
        step = super().read(payload, board)
        if step is None:
            return None
        handover.use_real_prompt(step)
        if step.moment == "ask":
            return self._with_permission_request(step, board)
        if step.call is None:
            step.alone = True  # sub-agents run inside a tool call
            if step.closing_words == _NO_ANSWER:
                step.moment, step.closing_words = "fail", ""
            return step
        if step.call.effect == "spawns":
            if step.moment == "before":
                step.child = os.urandom(8).hex()
            else:
                step.child = _id_in(step.call.arguments.get("prompt", ""))
            return step
        _find_agent(step, board)
        if payload["tool_name"] == "complete_task":  # Gemini CLI's own tool, and not ours of that name
            return _as_sub_agents_finish(step)
        if step.moment == "before" and step.agent and payload["tool_name"] == "ask_user":
            step.request = _question_request(step.call.arguments)
        for update in step.todo_updates:
            if update.whole:
                update.owner = step.agent  # which was not known when the update was read
        return step

    def _with_permission_request(self, step: Step, board: str) -> Step | None:
        """Add the request, its call and its agent to the step of a notice. Return None for any other notice."""
        from flybridge.hosts.request_parts import parts_of

        details = step.payload.get("details") or {}
        if step.payload.get("notification_type") != "ToolPermission" or details.get("type") == "ask_user":
            return None  # a question is known from its call, which has the text
        arguments = {_ARGUMENT_NAMES.get(key, key): value for key, value in details.items() if key not in _REPEATED}
        named = text_in(details, "toolName", "title", "type").removeprefix("Confirm: ")
        tool = _TOOL_BY_TYPE.get(details.get("type", "")) or named or "a tool"
        step.call = self.call_in(step.payload | {"tool_name": tool, "tool_input": arguments})
        assert step.call
        if arguments.keys() & {"command", "file_path"}:
            step.call.key = call_key(tool, arguments, step.cwd)
        step.agent = _asking_agent(step, step.call.key, board)
        if text_in(arguments, "diff").startswith("Index: "):  # a banner of two lines, which repeats the file's name
            arguments["diff"] = "\n".join(arguments["diff"].split("\n")[2:])
        if details.get("type") == "exit_plan_mode":
            step.request = _unanswerable(HostRequest("plan", tool, parts_of(arguments)))
        else:
            step.request = _unanswerable(HostRequest("permission", tool, parts_of(arguments)))
        return step

    def todo_update_in(self, step: Step, finished: Json) -> TodoUpdate | None:
        """Read the tracker's tools too. Each changes one numbered item of a list that the session shares."""
        if finished["tool_name"] == "write_todos":
            return super().todo_update_in(step, finished)
        number = re.search(r"(?:Created|Updated) task (\w+)", json.dumps(finished.get("tool_response")))
        if not number:
            return None
        arguments = arguments_in(finished)
        item = number[1], text_in(arguments, "title"), text_in(arguments, "status")
        return TodoUpdate(step.session, [item], whole=False)

    def output(self, step: Step, answer: Answer) -> Json:
        if answer.refusal:
            return {"decision": "deny", "reason": answer.refusal}
        if answer.question:
            return {"decision": "ask", "systemMessage": f"[Flybridge] {answer.question}"}
        arguments = arguments_in(step.payload)
        if answer.for_child:
            prompt = f"{arguments.get('prompt', '')}\n\n{answer.for_child}\n{_ID_LABEL}{step.child}."
            return _rewritten_call(arguments | {"prompt": prompt})
        if step.moment == "before" and step.agent and step.call and step.call.effect == "board":
            return _rewritten_call(arguments | self.stamp(step))
        answer.context = handover.prepend(handover.take(step), answer.context)
        if self.context_room.alters(answer.context):  # a briefing or a rule. Mail goes by another way
            answer.context += f"\n\n{_ON_ESCAPES}"
        return super().output(step, answer)

    def can_ask(self, step: Step, process: Process | None) -> bool:
        """True if it has a terminal. Without one, it would wait for the answer for ever."""
        return process is not None and bool(process.tty) and not process.headless

    def skips_tool_hooks(self, command_line: list[str]) -> bool:
        return "--acp" in command_line or "--experimental-acp" in command_line

    def origin(self, step: Step) -> Origin:
        return Origin() if step.is_root else Origin(step.session)  # sub-agents do not nest

    def child_origin(self, step: Step) -> Origin:
        arguments = arguments_in(step.payload)
        description, prompt = text_in(arguments, "agent_name"), text_in(arguments, "prompt")
        if description == "generalist":
            description = prompt.strip().partition("\n")[0]
        return Origin(step.agent, description, prompt=prompt)

    def transcript_of(self, step: Step, agent: str) -> str:
        """Return the root's transcript, or for a sub-agent a folder: its transcript there has its id in the prompt."""
        root = text_in(step.payload, "transcript_path")
        if agent == step.session or not root:
            return root
        return os.path.join(os.path.dirname(root), step.session)


def _as_sub_agents_finish(step: Step) -> Step | None:
    """Turn the call with which a sub-agent hands in its result into the end of its turn."""
    if step.moment == "after" or step.is_root or not step.agent:
        return None
    step.moment, step.call = "finish", None
    result = arguments_in(step.payload).get("result")
    if isinstance(result, dict):
        step.closing_words = text_in(result, "response", *result)
    else:
        step.closing_words = str(result or "")
    return step


def _question_request(arguments: Json) -> HostRequest:
    from flybridge.hosts.request_parts import question_request, questions_in

    return _unanswerable(question_request("ask_user", arguments, questions_in(arguments.get("questions"))))


def _unanswerable(request: HostRequest) -> HostRequest:
    request.hides_dialog = False
    request.why_unanswerable = "Gemini CLI takes no answer from a hook."
    return request


def _rewritten_call(arguments: Json) -> Json:
    """Return the output that makes the call run with these arguments."""
    return {"hookSpecificOutput": {"hookEventName": "BeforeTool", "tool_input": arguments}}


def _id_in(prompt: str) -> str:
    """Return the id that our hook added to a sub-agent's prompt, or ""."""
    _, label, rest = prompt.rpartition(_ID_LABEL)
    found = re.match(r"[0-9a-f]{16}", rest)
    return found[0] if label and found else ""


def _asking_agent(step: Step, key: str, board: str) -> str:
    """Return the agent that a permission notice is about: the one sub-agent that fits, or else the root."""
    busy = list(_scheduled_calls(step, board))
    with_that_call = [agent for agent in busy if any(call.key == key for call in awaited(board, agent))]
    for candidates in (with_that_call, busy):
        if len(candidates) == 1:
            return candidates[0]
    return step.session


def _find_agent(step: Step, board: str) -> None:
    """Set `step.agent` to the sub-agent that makes the call. If that is not certain, set `step.suspects` instead.

    A transcript lists only the first call of a batch, and two agents may make the same call at once.
    """
    scheduled = _scheduled_calls(step, board)
    arguments = {key: value for key, value in arguments_in(step.payload).items() if key != STAMP}
    call = step.payload["tool_name"], _comparable(arguments)
    matches = [agent for agent, calls in scheduled.items() if call in calls]
    if len(matches) == 1:
        step.agent = matches[0]
    elif scheduled:
        step.agent, step.suspects = "", matches or list(scheduled)


def _comparable(arguments: Json) -> Json:
    """Return the arguments without the one for Gemini CLI's scheduler, so that a hook's equal a transcript's."""
    return {key: value for key, value in arguments.items() if key != "wait_for_previous"}


def _scheduled_calls(step: Step, board: str) -> dict[str, list[tuple[str, Json]]]:
    """Return the tool and the arguments of each unfinished call, by the sub-agent of this session that makes it."""
    folder = os.path.join(os.path.dirname(step.payload.get("transcript_path") or ""), step.session)
    if not os.path.isdir(folder):
        return {}
    scheduled = {}
    for name in os.listdir(folder):
        if not name.endswith(".jsonl"):
            continue
        with open(os.path.join(folder, name), "rb") as file:
            calls = [call for call in _last_calls(file) if call.get("status") not in _FINISHED]
            if not calls:
                continue
            file.seek(0)
            opening = b"".join(file.readline() for _ in range(3)).decode(errors="replace")
        agent = _id_in(opening) or name.removesuffix(".jsonl")
        signal = signals.read_signal(board, agent)
        if signal is None or signal["presence"] != "ended":  # a cancelled sub-agent leaves its call scheduled
            scheduled[agent] = [(call["name"], _comparable(call["args"])) for call in calls]
    return scheduled


def _last_calls(file: BinaryIO) -> list[Json]:
    """Return the tool calls in a transcript's last message. The file is read from its end, since it may be long."""
    size, window = file.seek(0, os.SEEK_END), 2048
    while True:
        start = file.seek(max(0, size - window))
        *lines, _unfinished = file.read().split(b"\n")
        if start:
            lines = lines[1:]  # the first may have lost its beginning
        messages = [line for line in lines if not line.startswith(b'{"$set"')]
        if messages:
            calls: list[Json] = json.loads(messages[-1]).get("toolCalls") or []
            return calls
        if not start:
            return []
        window *= 16


HOOKS = GeminiHooks()
