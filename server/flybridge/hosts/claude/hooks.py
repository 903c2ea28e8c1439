"""Claude Code's hooks."""

from __future__ import annotations

import json
import os
import re
import time

from flybridge.hosts.claude import HOST, files
from flybridge.hosts.payloads import call_key, text_in
from flybridge.hosts.shared_hook_format import SharedFormatHooks, arguments_in
from flybridge.hosts.step import HostStatus, Origin, Room, TodoUpdate
from flybridge.store.live import activity, signals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, ClassVar

    from flybridge.hosts.step import Effect, HostRequest, Json, Moment, Step, Verdict
    from flybridge.model.waits import Process

_TAIL_BYTES = 2 * 1024 * 1024  # of a transcript, in which to look for a prompt
_DIALOGS = ("permission_prompt", "elicitation_dialog", "agent_needs_input")  # the notifications that tell of a dialog
_JOB_TYPES = ("shell", "monitor", "workflow", "MCP task")  # sub-agents and teammates have hooks of their own
_STATES = {"busy": "busy", "waiting": "waiting", "idle": "idle", "shell": "idle"}  # in its status file
_TIMER_TOOLS = ("ScheduleWakeup", "CronCreate")
_REFUSAL = r"The user doesn't want to|Permission (?:for this (?:tool use|action)|to use .*) (?:was|has been) denied"
_MOVED_TO_BACKGROUND = r"Command (?:was|did not complete) .{0,120}?\bID: "
_TODO_NUMBER = r'(?:Created task|Updated task|Task) #(\w+)(?! not found)\b|"(?:id|taskId)": "(\w+)"'


class ClaudeHooks(SharedFormatHooks):
    host = HOST
    project_variable = "CLAUDE_PROJECT_DIR"
    process_variable = "CLAUDE_PID"
    shell_variable = "CLAUDECODE"
    reports_every_call_end = True
    relays_prompts = True
    context_room = refusal_room = Room(9_000, "utf-16")

    events: ClassVar[dict[str, Moment]] = {
        "SessionStart": "start",
        "SubagentStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before",
        "PostToolBatch": "after",
        "PostToolUse": "after",
        "PostToolUseFailure": "after",
        "PermissionRequest": "ask",
        "Notification": "ask",
        "PreCompact": "compacting",
        "SubagentStop": "finish",
        "Stop": "finish",
        "StopFailure": "fail",
        "SessionEnd": "end",
    }
    effects: ClassVar[dict[str, Effect]] = {
        **dict.fromkeys(("Read", "Glob", "Grep", "LSP", "WebFetch", "WebSearch", "ToolSearch"), "reads"),
        **dict.fromkeys(("TaskGet", "TaskList", "TaskOutput"), "reads"),
        **dict.fromkeys(("TodoWrite", "TaskCreate", "TaskUpdate"), "plans"),
        **dict.fromkeys(("AskUserQuestion", "SendMessage", "ListAgents", "EnterPlanMode", "ExitPlanMode"), "reads"),
        **dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit"), "edits"),
        **dict.fromkeys(("Agent", "Task", "Workflow"), "spawns"),
    }

    def read(self, payload: Json, board: str, event: str = "") -> Step | None:
        if not _is_from_claude_code(payload):
            return None
        if "notification_type" in payload and payload["notification_type"] not in _DIALOGS:
            return None
        if " needs your input" in text_in(payload, "message"):
            return None  # the list of sessions tells so of another session, whose own hooks report its state
        step = super().read(payload, board)
        if step is None:
            return None
        if step.moment == "start" and step.is_root and files.is_in_background():
            if payload.get("source") == "startup":
                return None  # it may be a spare that never gets a prompt, so it shows from its first
            step.moved_from = files.moved_from()
        step.may_be_first = step.is_root and files.is_in_background()
        if step.moment == "finish" and not step.is_root:
            step.stays = "teamName" in files.meta_of(payload, step.agent)
        if step.moment == "ask":
            from flybridge.hosts.claude import prompts

            step.request = prompts.request_in(step)
            step.request.hides_dialog = not step.is_root
        if step.moment == "fail":
            cause = text_in(payload, "error").replace("_", " ") or "an error"
            step.closing_words = ": ".join(filter(None, [cause, text_in(payload, "last_assistant_message")]))
        step.alone = step.is_root and payload.get("background_tasks") == []
        if step.by_person and "prompt_id" in payload:
            step.by_person, step.prompt_id = False, payload["prompt_id"]  # a timer's prompt looks just the same
        elif step.by_person:
            step.by_person = not signals.has_timers(board, step.session)  # for versions that give prompts no id
        if payload.get("session_crons") or payload.get("tool_name") in _TIMER_TOOLS:
            signals.note_timers(board, step.session)
        return step

    def decision(self, step: Step, request: HostRequest, verdict: Verdict) -> Json:
        from flybridge.hosts.claude import prompts

        output = super().decision(step, request, verdict)
        if verdict.allows:
            output["hookSpecificOutput"]["decision"] |= prompts.additions_to_allow(step, request, verdict)
        return output

    def todo_update_in(self, step: Step, finished: Json) -> TodoUpdate | None:
        """Read TaskCreate and TaskUpdate too. Each changes one numbered item of a list that the session shares."""
        if finished["tool_name"] == "TodoWrite":
            return super().todo_update_in(step, finished)
        arguments, response = arguments_in(finished), json.dumps(finished.get("tool_response"))
        number = re.search(_TODO_NUMBER, response)
        if not number or '"success": false' in response:
            return None
        item = number[1] or number[2], text_in(arguments, "subject"), text_in(arguments, "status")
        return TodoUpdate(step.session, [item], whole=False)

    def can_ask(self, step: Step, process: Process | None) -> bool:
        """True unless it would refuse the call at once, with no word to a hook: under `-p`, and in `dontAsk` mode."""
        return not (process is None or process.headless or step.payload.get("permission_mode") == "dontAsk")

    def batch_omits(self, step: Step, call_id: str, key: str) -> bool:
        batch = step.payload.get("tool_calls")
        if not batch:
            return False
        if ids := [finished["tool_use_id"] for finished in batch if "tool_use_id" in finished]:
            return call_id not in ids
        return not _calls_with_key(step, key)

    def was_refused(self, step: Step, key: str) -> bool:
        responses = [text_in(finished, "tool_response") for finished in _calls_with_key(step, key)]
        return bool(responses) and all(re.match(_REFUSAL, response) for response in responses)

    def went_to_background(self, step: Step, key: str) -> bool:
        responses = (text_in(finished, "tool_response") for finished in _calls_with_key(step, key))
        return any(re.match(_MOVED_TO_BACKGROUND, response) for response in responses)

    def origin(self, step: Step) -> Origin:
        """Return the origin in a sub-agent's meta file, which Claude Code writes only after the start hooks return."""
        if step.is_root:
            return Origin()
        agent_type, meta = text_in(step.payload, "agent_type"), files.meta_of(step.payload, step.agent)
        if not meta:
            return Origin(step.session, agent_type, final=False)
        parent, description = text_in(meta, "parentAgentId") or step.session, text_in(meta, "description")
        if "teamName" in meta:  # the host shows a teammate under its name
            return Origin(parent, text_in(meta, "name"), prompt=description)
        return Origin(parent, description or agent_type)

    def running_jobs(self, step: Step) -> list[tuple[str, str]]:
        listed = step.payload.get("background_tasks")
        if not isinstance(listed, list):
            return []
        running = [job for job in listed if isinstance(job, dict) and job.get("status") in ("running", "pending")]
        return [
            (text_in(job, "id"), text_in(job, "command") or text_in(job, "description"))
            for job in running
            if job.get("type") in _JOB_TYPES
        ]

    def has_left(self, step: Step, teammate: str) -> bool:
        meta = files.meta_of(step.payload, teammate)
        members = files.members_of(text_in(meta, "teamName"))
        return bool(members) and text_in(meta, "name") not in members

    def transcript_of(self, step: Step, agent: str) -> str:
        root = text_in(step.payload, "transcript_path")
        if step.is_root or not root:
            return root
        usual = os.path.join(root.removesuffix(".jsonl"), "subagents", f"agent-{agent}.jsonl")
        return text_in(step.payload, "agent_transcript_path") or usual

    def context_window(self, step: Step) -> int | None:
        size = (step.payload.get("context_window") or {}).get("context_window_size")
        return size if isinstance(size, int) else None

    def was_typed(self, step: Step, prompt_id: str) -> bool:
        """True if the transcript says so. The prompt's line is written late, so this looks several times."""
        for pause in (0, 0.1, 0.3, 0.6):
            time.sleep(pause)
            for line in activity.read_lines(step.payload["transcript_path"], _TAIL_BYTES):
                if line.get("promptId") == prompt_id and "turnOrigin" in line:
                    return line["turnOrigin"] == "human"
        return False

    def can_be_woken(self, step: Step) -> bool:
        """True if the session stays open. A waiting hook keeps `claude -p` from exiting, and an SDK script for 30 s."""
        entry_point = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "")
        if entry_point == "sdk-cli":
            return _reads_a_stream(os.environ.get("CLAUDE_PID", ""))
        if entry_point.startswith("sdk"):
            return False
        return files.is_in_background() or os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") != "0"

    def announce_mcp_call(self, step: Step, board: str) -> None:
        signals.note_mcp_caller(board, step.payload["tool_use_id"], step.agent)

    def mcp_caller(self, meta: Mapping[str, Any], board: str) -> tuple[str, str | None] | None:
        call_id = meta.get("claudecode/toolUseId")
        if isinstance(call_id, str) and (agent := signals.take_mcp_caller(board, call_id)):
            return agent, None
        return None

    def is_headless(self, command_line: list[str]) -> bool:
        """True under `-p`, unless a program drives the session through a stream: that program shows the prompts."""
        if any(word.startswith("--input-format") for word in command_line):
            return False
        return "-p" in command_line or "--print" in command_line

    def status_file(self, pid: int) -> str:
        if os.environ.get("CLAUDE_CODE_ENTRYPOINT", "cli") != "cli":
            return ""  # only an interactive session tells of its dialogs there
        return os.path.join(os.path.expanduser(files.config_folder()), "sessions", f"{pid}.json")

    def parse_status(self, content: bytes, session: str) -> HostStatus | None:
        status = json.loads(content)
        if status["sessionId"] != session or status["status"] not in _STATES or status.get("parkedJobId"):
            return None  # a session that is parked goes on in a background process
        since, waiting_for = status["statusUpdatedAt"] / 1000, str(status.get("waitingFor", ""))
        found = HostStatus(_STATES[status["status"]], since, waiting_for, opened_by_person=waiting_for == "dialog open")
        found.has_background_work = status["status"] == "shell"
        return found


def _calls_with_key(step: Step, key: str) -> list[Json]:
    """Return the calls of the step's finished batch that have this key."""
    batch = step.payload.get("tool_calls") or ()
    return [call for call in batch if call_key(text_in(call, "tool_name"), arguments_in(call), step.cwd) == key]


def _is_from_claude_code(payload: Json) -> bool:
    """True unless Copilot CLI, VS Code or Cursor sent the payload. They run Claude Code's hooks too.

    Claude Code's variables alone prove nothing, since a host that it started inherits them.
    """
    session = os.environ.get("CLAUDE_CODE_SESSION_ID")
    if payload.keys() & {"timestamp", "cursor_version"}:
        named: str = payload.get("session_id", "")  # some of their events have a shape of their own
        return session == named
    return session == payload["session_id"] or "transcript_path" in payload


def _reads_a_stream(pid: str) -> bool:
    """True if the process was started with `--input-format stream-json`."""
    import psutil

    try:
        words = psutil.Process(int(pid)).cmdline()
    except (ValueError, OSError, SystemError, psutil.Error):  # psutil lets OSError and SystemError through on macOS
        return False
    return "\0--input-format\0stream-json\0" in "\0".join([*words, ""]).replace("=", "\0")


HOOKS = ClaudeHooks()
