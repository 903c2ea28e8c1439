"""GitHub Copilot CLI.

Its `permissionRequest` hook runs before its own rules, for calls that they allow too, and nothing in it tells which
will ask. So that hook is not used: a prompt is known from the notice of its dialog, which takes no answer.
Where its experimental features are on, `extension.mjs` is told of the same prompt and can answer it.
"""

from __future__ import annotations

import json
import os
import re

from flybridge.edits import apply_patch
from flybridge.edits.rewrite import Rewrite, Write, replacement
from flybridge.hosts import handover, permits
from flybridge.hosts.copilot import sessions
from flybridge.hosts.copilot.sessions import Session
from flybridge.hosts.host import (
    HELD_BACK,
    SERVER,
    Host,
    Obstacle,
    Rules,
    Slot,
    answers_in,
    call_digest,
    call_key,
    denial_in,
    questions_in,
    shortened,
    text_in,
)
from flybridge.hosts.step import Answer, Ask, Origin, Plan, Step, Use, Verdict
from flybridge.shell.command_names import program_of
from flybridge.store.live import signals
from flybridge.store.location import UNATTENDED_VARIABLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import ClassVar

    from flybridge.hosts.step import Effect, Json, Moment
    from flybridge.setup.registration import Registration

_NOT_TYPED = ("<", "[Flybridge]", HELD_BACK)  # its own notices, and mail that wakes it or holds it back, are prompts
_FROM_EXTENSION: dict[str, Moment] = {"extensionPrompt": "ask", "extensionWatch": "finish"}
_DIALOGS = ("permission_prompt", "elicitation_dialog")  # among its notifications
_NO_ANSWER = "Copilot CLI takes an answer only from Flybridge's extension, with its experimental features on."


class Copilot(Host):
    name = "copilot"
    title = "Copilot CLI"
    traces = ("~/.copilot",)
    instruction_files = ("AGENTS.md",)
    left_to_do = (
        "Start a new session, and let it remember that you trust this folder. To answer its prompts from the "
        "dashboard and to wake it, turn on /experimental and allow the flybridge extension."
    )
    borrows_server_from = "claude"
    looks_above = True
    project_variable = "COPILOT_PROJECT_DIR"
    board_prefix = f"{SERVER}-"
    hook_timeout_seconds = 30
    launches = ("window", "headless")
    session_variables = ("COPILOT_CLI", "COPILOT_PROJECT_DIR", "COPILOT_AGENT_SESSION_ID")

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

    def launch_words(self, extra: Sequence[str], session: str, *, in_window: bool) -> list[str]:
        resuming = [f"--resume={session}"] if session else []
        return [*extra, *resuming, *([f"--interactive={handover.OPENER}"] if in_window else [])]

    def server_slots(self, checkout: str) -> list[Slot]:
        """It reads only the first of its two files in a project, so a new one must not hide the person's."""
        there = (name for name in (".mcp.json", ".github/mcp.json") if os.path.exists(os.path.join(checkout, name)))
        own = Slot(_own("mcp-config.json"), "mcpServers", all_projects=True)
        return [Slot(next(there, ".mcp.json"), "mcpServers"), own]

    def hook_slots(self) -> list[Slot]:
        return [Slot(f".github/hooks/{SERVER}.json"), Slot(_own(f"hooks/{SERVER}.json"), all_projects=True)]

    def extension_slots(self) -> list[Slot]:
        return [Slot(f".github/extensions/{SERVER}/extension.mjs")]

    def extension_file(self, command: str) -> str:
        import shlex

        with open(os.path.join(os.path.dirname(__file__), "extension.mjs"), encoding="utf-8") as file:
            return file.read().replace("HOOK_COMMAND", json.dumps(shlex.split(command)))

    def server_defaults(self, slot: Slot, call_seconds: int) -> Json:
        return {"timeout": call_seconds * 1000, "env": permits.ENVIRONMENT}

    def rules(self) -> Rules:
        approvals = ({"kind": "mcp", "serverName": SERVER, "toolName": tool} for tool in permits.ROUTINE)
        return Rules("tool_approvals", tools=approvals)

    def rules_slot(self, project: str) -> Slot:
        return Slot(_own("permissions-config.json"), "locations", project)

    def obstacles(self, setup: Registration) -> Iterator[Obstacle]:
        shared = (
            f"{folder}/settings{kind}.json" for folder in (".github/copilot", ".claude") for kind in (".local", "")
        )
        layers = setup.settings(*shared, _own("settings.json"), _own("config.json"))
        if off := layers.deciding(True, "disableAllHooks"):
            yield Obstacle(f"disableAllHooks in {off} turns the hooks off.", "Take that setting out.")
        if off := layers.listing(SERVER, "disabledMcpServers"):
            yield Obstacle(f"disabledMcpServers in {off} turns the server off.", f"Take {SERVER} out of that list.")
        folder = setup.folder
        trusted = map(os.path.realpath, setup.settings(_own("config.json")).names("trustedFolders"))
        if not any(place.is_relative_to(one) for one in trusted for place in (folder.checkout, folder.root)):
            cause = "This folder is not trusted, so Copilot CLI skips its hooks and servers in silence."
            yield Obstacle(cause, "Start Copilot CLI here, and let it remember that you trust it.", is_trust=True)

    def hook_file(self, command: str, seconds: int) -> str:
        """A hook that fails, or is not found, would refuse the call."""
        hooks = {}
        for event in self.events:
            line = f"{command} --event {event}"
            shells = {"bash": f"{line} || true", "powershell": f"try {{ & {line} }} catch {{}}; exit 0"}
            hooks[event] = [{"type": "command", **shells} | ({"timeoutSec": seconds} if event == "preToolUse" else {})]
        return json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n"

    def read(self, payload: Json, board: str, event: str = "") -> Step | None:
        moment = self.events.get(event) or _FROM_EXTENSION.get(event)
        if moment is None or not _is_from_the_cli(payload):
            return None
        agent = text_in(payload, "agentId") or payload["sessionId"]
        step = Step(payload, moment, _session_in(payload, board), agent, text_in(payload, "cwd") or ".")
        if event == "subagentStart":
            signals.note_session(board, agent, step.session)
        match step.moment:
            case "prompt" if step.is_root and not text_in(payload, "prompt").lstrip().startswith(_NOT_TYPED):
                step.by_person, step.prompt = True, _typed(text_in(payload, "prompt"))
                handover.look_behind_opener(step)
            case "before" | "after":
                self._add_call(step)
            case "ask" if event == "extensionPrompt":
                self._add_prompt(step, payload)
            case "ask":
                return self._with_notice(step) if payload.get("notification_type") in _DIALOGS else None
            case "compacting":
                step.lost_context = True  # no hook follows it
            case "finish" if event == "extensionWatch":
                step.has_waker = True
            case "finish" if event == "agentStop" and not step.is_root:
                return None  # subagentStop follows, with the words
            case "finish" | "end":
                return _at_rest(step, board)
        return step

    def _add_call(self, step: Step) -> None:
        tool = step.payload["toolName"]
        step.use = use = self._use_of(tool, _arguments_in(step.payload), step.cwd)
        if step.moment == "after":
            if use.effect == "plans" and (items := Session(step.session).todos()) is not None:
                step.plans = [Plan(step.session, items, whole=True)]
        elif tool == "ask_user" and (questions := _questions_in(use.arguments)):
            step.ask = Ask("host_question", tool, use.arguments, questions)
        elif tool == "exit_plan_mode":  # of whose dialog it gives no notice
            step.ask = Ask("plan", tool, {"plan": text_in(use.arguments, "summary")})
            step.ask.hides_dialog, step.ask.why_unanswerable = (
                False,
                "Copilot CLI takes a verdict on a plan from no hook.",
            )

    def _use_of(self, tool: str, arguments: Json, cwd: str) -> Use:
        effect, command = self.effects.get(tool, "anything"), text_in(arguments, "command")
        paths = [*filter(None, [text_in(arguments, "path")])]
        if tool == "apply_patch":
            paths = [write.path for write in apply_patch.writes_in(command)]
        gist = arguments
        if tool.startswith(self.board_prefix):
            use = Use(tool.removeprefix(self.board_prefix), "board")
        elif paths and (effect == "edits" or not command):
            use = Use(tool, effect, shortened(paths[0], cwd), paths if effect == "edits" else None)
            gist = {"path": paths[0]}
        elif tool == "sql" and "todos" in text_in(arguments, "query").lower():
            use = Use(tool, "plans")
        else:
            use = Use(tool, "anything" if effect == "edits" else effect, program_of(command))
        use.arguments, use.folder = arguments, cwd
        use.id, use.key = call_digest(tool, arguments), call_key(tool, gist, cwd)
        use.in_background = arguments.get("mode") in ("async", "background") and effect == "anything"
        return use

    def _with_notice(self, step: Step) -> Step | None:
        """The notice names neither the agent nor the call. The transcript has both."""
        found = None
        if step.payload["notification_type"] == "permission_prompt":
            found = sessions.prompt_of(Session(step.session).until(step.payload), step.payload)
        if found:
            agent, request, is_open = found
            if not is_open:  # with no terminal, it has refused the call at once
                return None
            step.agent = agent or step.session
            self._add_prompt(step, request)
        step.ask = step.ask or Ask("permission", "", {"message": text_in(step.payload, "message")})
        step.ask.hides_dialog, step.ask.why_unanswerable = False, _NO_ANSWER
        return step

    def _add_prompt(self, step: Step, request: Json) -> None:
        """Under Copilot's own id, so that the notice and the extension tell of one prompt."""
        tool, arguments = _call_in(request.get("permissionRequest") or {})
        step.use, step.ask = self._use_of(tool, arguments, step.cwd), Ask("permission", tool, arguments)
        step.ask.hides_dialog = False
        if re.fullmatch("[0-9a-f]{32}", given := text_in(request, "requestId").replace("-", "")):
            step.ask.id = given

    def output(self, step: Step, answer: Answer) -> Json:
        if answer.refusal and step.moment == "finish":
            return {"decision": "block", "reason": answer.refusal}
        if answer.refusal:
            return {"permissionDecision": "deny", "permissionDecisionReason": answer.refusal}
        if step.moment == "before" and step.use and step.use.effect == "board":
            return {"modifiedArgs": step.use.arguments | {signals.STAMP: step.agent}}
        told = {"modifiedPrompt": handover.take(step), "additionalContext": answer.context}
        return {key: text for key, text in told.items() if text}

    def decision(self, step: Step, ask: Ask, verdict: Verdict) -> Json:
        if ask.kind == "host_question":
            return self.output(step, Answer(refusal=answers_in(ask, verdict)))
        return {"kind": "approve-once"} if verdict.allows else {"kind": "reject", "feedback": denial_in(verdict)}

    def probe(self, moment: Moment, session: str, cwd: str) -> tuple[list[str], Json]:
        event = next(event for event, means in self.events.items() if means == moment)
        return ["--event", event], {"sessionId": session, "timestamp": 0, "cwd": cwd, "toolName": "view"}

    def writes_in(self, use: Use) -> list[Write]:
        arguments = use.arguments
        if use.tool == "apply_patch":
            return apply_patch.writes_in(text_in(arguments, "command"))
        if "old_str" in arguments:
            return [Write(use.paths[0], [replacement(text_in(arguments, "old_str"), text_in(arguments, "new_str"))])]
        return [Write(use.paths[0], [Rewrite("whole", new=text_in(arguments, "file_text"))])]

    def transcript_of(self, step: Step, agent: str) -> str:
        return Session(step.session).transcript

    def origin(self, step: Step) -> Origin:
        if step.is_root:
            return Origin()
        description = Session(step.session).description_of(step.agent) or text_in(step.payload, "agentType")
        return Origin(text_in(step.payload, "parentAgentId") or step.session, description)

    def is_headless(self, words: list[str]) -> bool:
        return any(word.partition("=")[0] in ("-p", "--prompt") for word in words) or UNATTENDED_VARIABLE in os.environ


def _own(name: str) -> str:
    return os.path.join(sessions.home(), name)


def _is_from_the_cli(payload: Json) -> bool:
    """VS Code reads the same hooks, and gives its times as text. So does the cloud agent, which has this variable."""
    return isinstance(payload.get("timestamp"), int) and "COPILOT_AGENT_PROMPT" not in os.environ


def _session_in(payload: Json, board: str) -> str:
    """For a sub-agent, `sessionId` may be its own, its root's or a third."""
    if not (agent := text_in(payload, "agentId")):
        return str(payload["sessionId"])
    named = os.path.basename(os.path.dirname(text_in(payload, "transcriptPath")))
    return named or signals.session_of(board, agent) or text_in(payload, "parentAgentId")


def _at_rest(step: Step, board: str) -> Step | None:
    events = Session(step.session).until(step.payload)  # with its last tokens, which are counted next
    if step.moment == "finish":
        step.words = sessions.closing_words(events) if step.is_root else text_in(step.payload, "response")
        step.has_waker = signals.current_watch(board, step.agent) is not None
    elif step.payload.get("reason") == "complete" and sessions.has_helpers_at_work(events):
        return None  # with no terminal it tells of an end after every turn, and then waits for them
    else:
        signals.end_watch(board, step.agent)
    return step


def _arguments_in(payload: Json) -> Json:
    given = payload.get("toolArgs")
    if payload["toolName"] == "apply_patch":
        return {"command": text_in(given, "input", "patch") if isinstance(given, dict) else str(given)}
    return given if isinstance(given, dict) else {}


def _typed(prompt: str) -> str:
    """Plan mode puts its instructions in front."""
    return (prompt.startswith("[[PLAN]]") and prompt.partition("\n\nMy request: ")[2]) or prompt


def _call_in(request: Json) -> tuple[str, Json]:
    """The person must see all of what an allow lets through, so an unusual request is shown as it is."""
    if any(value is True and "sandbox" in key.lower() for key, value in request.items()):
        return f"{request['kind']} outside the sandbox", request | {"command": text_in(request, "fullCommandText")}
    match request:
        case {"kind": "shell", "fullCommandText": str(command)}:
            return "bash", {"command": command}
        case {"kind": "write", "fileName": str(path)}:
            return "edit", {"path": path, "diff": text_in(request, "diff")}
        case {"kind": "read", "path": str(path)}:
            return "view", {"path": path}
        case {"kind": "url", "url": str(url)}:
            return "web_fetch", {"url": url}
        case {"kind": "mcp", "toolName": str(tool), "args": dict(arguments)}:
            return tool, {key: value for key, value in arguments.items() if key != signals.STAMP}
    return text_in(request, "kind") or "a tool", request


def _questions_in(arguments: Json) -> list[Json]:
    """One with choices, or a form with a question for each field."""
    text, form = text_in(arguments, "message", "question"), arguments.get("requestedSchema")
    fields = form.get("properties") if isinstance(form, dict) else None
    if not (isinstance(fields, dict) and fields):
        return questions_in({"questions": [{"question": text, "options": arguments.get("choices")}]}) if text else []
    listed = []
    for key, field in fields.items():
        if isinstance(field, dict):
            choice = field["items"] if isinstance(field.get("items"), dict) else field
            titled = (one for one in choice.get("oneOf") or choice.get("anyOf") or () if isinstance(one, dict))
            options = choice.get("enum") or [text_in(one, "title", "const") for one in titled]
            question = text if len(fields) == 1 else f"{text} ({text_in(field, 'title') or key})"
            listed.append({"question": question, "options": options, "multiSelect": field.get("type") == "array"})
    return questions_in({"questions": listed})


HOST = Copilot()
