"""Claude Code."""

from __future__ import annotations

import json
import os
import re
import time

from flybridge.hosts import permits
from flybridge.hosts.dialect import DialectHost, arguments_in
from flybridge.hosts.host import SERVER, Obstacle, Rules, Slot, call_key, questions_in, text_in
from flybridge.hosts.step import Ask, Origin, Plan, Step, Verdict
from flybridge.store.live import activity, signals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import ClassVar

    from flybridge.hosts.step import Effect, Json, Moment
    from flybridge.setup.registration import Registration

_WAKE_SECONDS = 86_400
_PROMPT_BYTES = 2 * 1024 * 1024  # of a transcript's end
_DIALOGS = ("permission_prompt", "elicitation_dialog")  # among its notifications
_TIMERS = ("ScheduleWakeup", "CronCreate")
# PostToolBatch stands for both, and comes once per step.
_UNREGISTERED = ("PostToolUse", "PostToolUseFailure")
_REFUSAL = r"The user doesn't want to|Permission (?:for this (?:tool use|action)|to use .*) (?:was|has been) denied"


class Claude(DialectHost):
    name = "claude"
    title = "Claude Code"
    traces = ("~/.claude", ".claude")
    instruction_files = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")  # a new CLAUDE.md would hide an AGENTS.md
    left_to_do = "Start a new session, and approve the flybridge server if asked."
    looks_above = True
    project_variable = "CLAUDE_PROJECT_DIR"
    process_variable = "CLAUDE_PID"
    ends_batches = True
    launches = ("window", "headless")
    reads_stdin_in_window = True
    session_variables = (
        *("CLAUDECODE", "CLAUDE_PID", "CLAUDE_PROJECT_DIR"),
        *("CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SESSION_ATTENDED"),
    )

    events: ClassVar[dict[str, Moment]] = {
        "SessionStart": "start",
        "SubagentStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before",
        "PostToolBatch": "after",
        **dict.fromkeys(_UNREGISTERED, "after"),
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

    def launch_words(self, extra: Sequence[str], session: str, *, in_window: bool) -> list[str]:
        return [*extra, *(["--resume", session] if session else []), *([] if in_window else ["-p"])]

    def server_slots(self, checkout: str) -> list[Slot]:
        own = os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or "~", ".claude.json")
        slots = [Slot(".mcp.json", "mcpServers"), Slot(own, "projects", checkout, "mcpServers")]
        has = [os.path.exists(os.path.join(checkout, name)) for name in (".mcp.json", ".github/mcp.json")]
        return slots[1:] if has == [False, True] else slots  # a new .mcp.json would hide that one from Copilot CLI

    def hook_slots(self) -> list[Slot]:
        own = os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude", "settings.json")
        return [Slot(".claude/settings.local.json", "hooks"), Slot(own, "hooks", all_projects=True)]

    def server_entry(self, command: list[str]) -> Json:
        return super().server_entry(command) | {"alwaysLoad": True}  # or its tools hide behind a search

    def server_defaults(self, slot: Slot, call_seconds: int) -> Json:
        return {"env": permits.ENVIRONMENT}

    def rules(self) -> Rules:
        return Rules("permissions", "allow", tools=(self.board_prefix + tool for tool in permits.ROUTINE))

    def obstacles(self, setup: Registration) -> Iterator[Obstacle]:
        local, own = (slot.file for slot in self.hook_slots())
        layers = setup.settings(local, ".claude/settings.json", own)
        if off := layers.deciding(True, "disableAllHooks"):
            yield Obstacle(f"disableAllHooks in {off} turns the hooks off.", "Take that setting out.")
        for rule in (f"mcp__{SERVER}", f"{self.board_prefix}*", "mcp__*"):
            if off := layers.listing(rule, "permissions", "deny"):
                yield Obstacle(f"permissions.deny in {off} refuses the tools.", f"Take {rule} out of that list.")
        checkout = str(setup.folder.checkout)
        state = setup.settings(self.server_slots(checkout)[-1].file)
        in_project = setup.server().file.name == ".mcp.json"
        for key in ("disabledMcpServers", *(["disabledMcpjsonServers"] if in_project else [])):
            if off := layers.listing(SERVER, key) or state.listing(SERVER, "projects", checkout, key):
                yield Obstacle(f"{key} in {off} turns the server off.", f"Take {SERVER} out of that list.")

    def hook_entries(self, command: str, seconds: int) -> dict[str, list[Json]]:
        entries = super().hook_entries(command, seconds)
        waker = f"{command} --wake {_WAKE_SECONDS}"
        for event in ("Stop", "StopFailure"):
            entries[event].append({"type": "command", "command": waker, "asyncRewake": True, "timeout": _WAKE_SECONDS})
        entries["SessionEnd"][0]["timeout"] = 10  # in place of 1.5 s
        # Copilot CLI runs these too, and would refuse every call if the program were gone. It prefers these keys.
        for event in ("PreToolUse", "PermissionRequest"):
            entries[event][0] |= {"bash": "exit 0", "powershell": "exit 0"}
        return {event: hooks for event, hooks in entries.items() if event not in _UNREGISTERED}

    def read(self, payload: Json, board: str, event: str = "") -> Step | None:
        if not _is_from_claude_code(payload) or payload.get("notification_type", _DIALOGS[0]) not in _DIALOGS:
            return None
        if step := super().read(payload, board):
            if step.moment == "ask":
                step.ask = _ask_in(step)
            if step.moment == "fail":
                cause = text_in(payload, "error").replace("_", " ") or "an error"
                step.words = ": ".join(filter(None, [cause, text_in(payload, "last_assistant_message")]))
            step.alone = step.is_root and payload.get("background_tasks") == []
            if step.by_person and "prompt_id" in payload:
                step.by_person, step.prompt_id = False, payload["prompt_id"]  # a timer's prompt looks just the same
            elif step.by_person:
                step.by_person = not signals.has_timers(board, step.session)  # versions that give prompts no id
            if payload.get("session_crons") or payload.get("tool_name") in _TIMERS:
                signals.note_timers(board, step.session)
        return step

    def plan_in(self, step: Step, call: Json) -> Plan | None:
        """A session's agents share one list of numbered items."""
        arguments, response = arguments_in(call), json.dumps(call.get("tool_response"))
        if call["tool_name"] == "TodoWrite":
            return super().plan_in(step, call)
        number = re.search(
            r'(?:Created task|Updated task|Task) #(\w+)(?! not found)\b|"(?:id|taskId)": "(\w+)"', response
        )
        if not number or '"success": false' in response:
            return None
        item = number[1] or number[2], text_in(arguments, "subject"), text_in(arguments, "status")
        return Plan(step.session, [item], whole=False)

    def leaves_out(self, step: Step, call_id: str, key: str) -> bool:
        batch = step.payload.get("tool_calls") or ()
        ids = [one["tool_use_id"] for one in batch if "tool_use_id" in one]
        keys = [call_key(text_in(one, "tool_name"), arguments_in(one), step.cwd) for one in batch]
        return bool(batch) and (call_id not in ids if ids else key not in keys)

    def was_refused(self, step: Step, key: str) -> bool:
        batch = step.payload.get("tool_calls") or ()
        same = [one for one in batch if call_key(text_in(one, "tool_name"), arguments_in(one), step.cwd) == key]
        return bool(same) and all(re.match(_REFUSAL, text_in(one, "tool_response")) for one in same)

    def transcript_of(self, step: Step, agent: str) -> str:
        root = text_in(step.payload, "transcript_path")
        if step.is_root or not root:
            return root
        own = os.path.join(root.removesuffix(".jsonl"), "subagents", f"agent-{agent}.jsonl")
        return text_in(step.payload, "agent_transcript_path") or own

    def window_in(self, step: Step) -> int | None:
        size = (step.payload.get("context_window") or {}).get("context_window_size")
        return size if isinstance(size, int) else None

    def was_typed(self, step: Step, prompt_id: str) -> bool:
        """The prompt's line is written a moment after its hooks have returned."""
        for pause in (0, 0.1, 0.3, 0.6):
            time.sleep(pause)
            for line in activity.read_lines(step.payload["transcript_path"], _PROMPT_BYTES):
                if line.get("promptId") == prompt_id and "turnOrigin" in line:
                    return line["turnOrigin"] == "human"
        return False

    def origin(self, step: Step) -> Origin:
        """A sub-agent's file is written only after its start hooks have returned."""
        if step.is_root:
            return Origin()
        session = step.payload.get("transcript_path", "").removesuffix(".jsonl")
        kind = step.payload.get("agent_type", "")
        try:
            with open(os.path.join(session, "subagents", f"agent-{step.agent}.meta.json"), "rb") as file:
                facts = json.load(file)
            return Origin(facts.get("parentAgentId") or step.session, facts.get("description") or kind)
        except (OSError, ValueError, AttributeError):
            return Origin(step.session, kind, final=False)

    def vouch(self, step: Step, board: str) -> None:
        signals.note_call(board, step.payload["tool_use_id"], step.agent)

    def is_headless(self, words: list[str]) -> bool:
        """A program that drives it through a stream shows its prompts."""
        return bool({"-p", "--print"} & set(words)) and not any(word.startswith("--input-format") for word in words)

    def status_file(self, pid: int) -> str:
        own = os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")
        is_interactive = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "cli") == "cli"  # otherwise it tells of no dialog
        return os.path.join(own, "sessions", f"{pid}.json") if is_interactive else ""

    def decision(self, step: Step, ask: Ask, verdict: Verdict) -> Json:
        output = super().decision(step, ask, verdict)
        if verdict.allows and ask.kind != "permission":
            answers = {one["text"]: answer for one, answer in zip(ask.questions, verdict.answers, strict=True)}
            given = ask.arguments | ({"answers": answers} if answers else {})
            output["hookSpecificOutput"]["decision"]["updatedInput"] = given
        return output

    def can_be_woken(self, step: Step) -> bool:
        """A waking hook would keep a one-shot `claude -p` from exiting, and delay an SDK script's end by 30 s."""
        entry_point = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "")
        if entry_point == "sdk-cli":
            return _reads_a_stream(os.environ.get("CLAUDE_PID", ""))
        return not entry_point.startswith("sdk") and os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") != "0"


def _ask_in(step: Step) -> Ask:
    arguments = arguments_in(step.payload)
    if step.ask is None:
        ask = Ask("permission", "", {"message": text_in(step.payload, "message")})
        ask.why_unanswerable = "Claude Code does not pass this prompt to a hook."
    elif step.ask.tool == "AskUserQuestion":
        ask = Ask("host_question", step.ask.tool, arguments, questions_in(arguments))
    else:
        ask = Ask("plan", step.ask.tool, arguments) if step.ask.tool == "ExitPlanMode" else step.ask
    ask.hides_dialog = not step.is_root
    return ask


def _is_from_claude_code(payload: Json) -> bool:
    """Copilot CLI, VS Code and Cursor run its hooks too, and a host that it started has its variables."""
    session = os.environ.get("CLAUDE_CODE_SESSION_ID")
    if payload.keys() & {"timestamp", "cursor_version"}:
        named: str = payload.get("session_id", "")  # some of their events have a shape of their own
        return session == named
    return session == payload["session_id"] or "transcript_path" in payload


def _reads_a_stream(process: str) -> bool:
    import psutil

    try:
        words = psutil.Process(int(process)).cmdline()
    except (ValueError, OSError, SystemError, psutil.Error):  # psutil lets the last two through on macOS
        return False
    return "\0--input-format\0stream-json\0" in "\0".join([*words, ""]).replace("=", "\0")


HOST = Claude()
