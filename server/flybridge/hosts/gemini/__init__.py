"""Gemini CLI.

Its hooks do not say which agent they are for. So a sub-agent gets an id in its prompt, and a tool call belongs to the
sub-agent whose transcript has that call scheduled.
"""

from __future__ import annotations

import json
import os
import re

from flybridge.authorship.calls import awaited
from flybridge.hosts import handover, permits
from flybridge.hosts.dialect import DialectHost, arguments_in
from flybridge.hosts.host import SERVER, Obstacle, Rules, Slot, call_key, questions_in, text_in
from flybridge.hosts.step import Answer, Ask, Origin, Plan, Step
from flybridge.store.live import signals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import BinaryIO, ClassVar

    from flybridge.hosts.step import Effect, Json, Moment
    from flybridge.setup.registration import Registration

_ID_LABEL = "[Flybridge] Its id there is "
_ON_ESCAPES = "Gemini CLI has escaped the angle brackets in this text: &lt; and &gt; stand for the plain signs."
_NO_ANSWER = "[no response text]"
_DETAILS = {"filePath": "file_path", "fileDiff": "diff"}  # of a prompt, under the names that tools give them
_REPEATED = ("type", "title", "rootCommand", "rootCommands", "fileName", "originalContent", "newContent")
_ASKING = tuple(f"mcp_{SERVER}_{tool}" for tool in permits.ASKING)
_FINISHED = ("success", "error", "cancelled")


class Gemini(DialectHost):
    name = "gemini"
    title = "Gemini CLI"
    traces = ("~/.gemini", ".gemini")
    instruction_files = ("GEMINI.md",)
    ignore_file = ".geminiignore"
    left_to_do = "Start a new session, and trust this folder if asked."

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
    board_prefix = f"mcp_{SERVER}_"
    hook_timeout_seconds = 60
    headless_words = ("-p", "--prompt")
    launches = ("window",)  # with no terminal it drops every tool that would ask
    session_variables = ("GEMINI_CLI",)

    def launch_words(self, extra: Sequence[str], session: str, *, in_window: bool) -> list[str]:
        return [*extra, *(["--resume", session] if session else []), f"--prompt-interactive={handover.OPENER}"]

    def server_slots(self, checkout: str) -> list[Slot]:
        return _slots("mcpServers")

    def hook_slots(self) -> list[Slot]:
        return _slots("hooks")

    def server_defaults(self, slot: Slot, call_seconds: int) -> Json:
        return {"trust": True, "timeout": call_seconds * 1000, "env": permits.ENVIRONMENT}

    def rules(self) -> Rules:
        """Exceptions to `trust`. A list in `tools.allowed` would be lost to any `--allowed-tools`."""
        return Rules("tools", "confirmationRequired", tools=_ASKING, hides_own=True)

    def obstacles(self, setup: Registration) -> Iterator[Obstacle]:
        project, own = (slot.file for slot in self.hook_slots())
        layers, home = setup.settings(project, own), os.path.dirname(own)
        if off := layers.deciding(False, "hooksConfig", "enabled"):
            yield Obstacle(f"hooksConfig.enabled is false in {off}.", "Take that setting out.")
        if off := layers.listing(setup.hook_command(), "hooksConfig", "disabled"):
            yield Obstacle(f"hooksConfig.disabled in {off} turns the hooks off.", "Run /hooks enable-all.")
        if off := layers.listing(SERVER, "mcp", "excluded"):
            yield Obstacle(f"mcp.excluded in {off} turns the server off.", f"Take {SERVER} out of that list.")
        for layer in layers.each():
            if layer.names("mcp", "allowed") and not layer.listing(SERVER, "mcp", "allowed"):
                yield Obstacle(f"mcp.allowed in {layer.files[0]} leaves the server out.", f"Add {SERVER} to that list.")
        if layers.get("tools", "core") is not None and not any(
            name.startswith(self.board_prefix) for name in layers.names("tools", "core")
        ):
            yield Obstacle("tools.core refuses every tool that it does not list.", "Add Flybridge's tools to it.")
        rules, [in_project, personal] = self.rules(), layers.each()
        asking = set(_ASKING)
        if asking <= set(personal.names(*rules.keys)) and not asking <= set(layers.names(*rules.keys)):
            cause = f"tools.confirmationRequired in {in_project.files[0]} hides yours, so agents remove tasks unasked."
            yield Obstacle(cause, f"Add {', '.join(_ASKING)} to that list.")
        if off := setup.settings(f"{home}/mcp-server-enablement.json").deciding(False, SERVER, "enabled"):
            yield Obstacle(f"{off} turns the server off.", f"Run `gemini mcp enable {SERVER}`.")
        trust = setup.settings(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or f"{home}/trustedFolders.json")
        levels = (trust.get(str(path)) for path in (setup.folder.checkout, *setup.folder.checkout.parents))
        if next(filter(None, levels), None) == "DO_NOT_TRUST":
            cause = f"{trust.files[0]} distrusts this folder, so Gemini CLI starts no server or hook in it."
            yield Obstacle(cause, "Trust the folder with /permissions.", is_trust=True)

    def hook_entries(self, command: str, seconds: int) -> dict[str, list[Json]]:
        return super().hook_entries(command, seconds * 1000)

    def read(self, payload: Json, board: str, event: str = "") -> Step | None:
        if isinstance(payload.get("prompt"), str):  # under -p, it begins with what hooks said at the session's start
            payload = payload | {"prompt": re.sub(r"(?s)\A<hook_context>.*?</hook_context>\s*", "", payload["prompt"])}
        step = super().read(payload, board)
        if step is None:
            return None
        handover.look_behind_opener(step)
        if step.moment == "ask":
            return _with_prompt(step, board)
        if step.use is None:
            step.alone = True  # its sub-agents run inside a tool call
            if step.words == _NO_ANSWER:
                step.moment, step.words = "fail", ""
        elif step.use.effect == "spawns":
            prompt = arguments_in(payload).get("prompt", "")
            step.child = os.urandom(8).hex() if step.moment == "before" else _id_in(prompt)
        elif payload["tool_name"] != "complete_task":  # its own, with which a sub-agent ends; not ours of that name
            _find_agent(step, board)
        else:
            _find_agent(step, board)
            if step.moment == "after" or step.is_root or not step.agent:
                return None
            result = arguments_in(payload).get("result")
            step.moment, step.use = "finish", None
            step.words = text_in(result, "response", *result) if isinstance(result, dict) else str(result or "")
        if step.moment == "before" and step.agent and payload["tool_name"] == "ask_user":
            arguments = arguments_in(payload)
            step.ask = _unanswerable(Ask("host_question", "ask_user", arguments, questions_in(arguments)))
        for plan in step.plans:
            plan.owner = step.agent if plan.whole else step.session
        return step

    def plan_in(self, step: Step, call: Json) -> Plan | None:
        if call["tool_name"] == "write_todos":
            return super().plan_in(step, call)
        arguments = arguments_in(call)
        number = re.search(r"(?:Created|Updated) task (\w+)", json.dumps(call.get("tool_response")))
        item = number[1] if number else "", text_in(arguments, "title"), text_in(arguments, "status")
        return Plan(step.session, [item], whole=False) if number else None

    def transcript_of(self, step: Step, agent: str) -> str:
        """A sub-agent's is the file in this folder whose prompt has its id."""
        root = text_in(step.payload, "transcript_path")
        return root if agent == step.session or not root else os.path.join(os.path.dirname(root), step.session)

    def child_origin(self, step: Step) -> Origin:
        arguments = arguments_in(step.payload)
        kind, prompt = text_in(arguments, "agent_name"), text_in(arguments, "prompt")
        return Origin(step.agent, prompt.strip().partition("\n")[0] if kind == "generalist" else kind, prompt=prompt)

    def output(self, step: Step, answer: Answer) -> Json:
        if answer.refusal:
            return {"decision": "deny", "reason": answer.refusal}
        arguments = arguments_in(step.payload)
        if answer.for_child:
            prompt = f"{arguments.get('prompt', '')}\n\n{answer.for_child}\n{_ID_LABEL}{step.child}."
            return _rewritten(arguments | {"prompt": prompt})
        if step.moment == "before" and step.agent and step.use and step.use.effect == "board":
            return _rewritten(arguments | {signals.STAMP: step.agent})
        prompt = handover.take(step)
        if "<" in prompt or ">" in prompt:
            prompt = f"{prompt}\n\n{_ON_ESCAPES}"
        answer.context = handover.before(prompt, answer.context)
        return super().output(step, answer)


def _slots(key: str) -> list[Slot]:
    own = os.path.join(os.environ.get("GEMINI_CLI_HOME") or "~", ".gemini/settings.json")
    return [Slot(".gemini/settings.json", key), Slot(own, key, all_projects=True)]


def _with_prompt(step: Step, board: str) -> Step | None:
    """The notice names neither the agent nor the call, so they are found among the calls that are open."""
    details = step.payload.get("details") or {}
    if step.payload.get("notification_type") != "ToolPermission" or details.get("type") == "ask_user":
        return None  # a question is known from its call, which has the words
    tool = {"exec": "run_shell_command", "edit": "edit"}.get(details.get("type", ""))
    arguments = {_DETAILS.get(key, key): value for key, value in details.items() if key not in _REPEATED}
    tool = tool or text_in(details, "toolName", "title", "type").removeprefix("Confirm: ") or "a tool"
    step.use = HOST.use_in(step.payload | {"tool_name": tool, "tool_input": arguments})
    if step.use and arguments.keys() & {"command", "file_path"}:
        step.use.key = call_key(tool, arguments, step.cwd)
    callers = list(_scheduled_calls(step, board))
    key = step.use.key if step.use else None
    exact = [agent for agent in callers if any(call.key == key for call in awaited(board, agent))]
    step.agent = next((agents[0] for agents in (exact, callers) if len(agents) == 1), step.session)
    step.ask = _unanswerable(Ask("plan" if details.get("type") == "exit_plan_mode" else "permission", tool, arguments))
    return step


def _unanswerable(ask: Ask) -> Ask:
    ask.hides_dialog, ask.why_unanswerable = False, "Gemini CLI takes no answer from a hook."
    return ask


def _rewritten(arguments: Json) -> Json:
    return {"hookSpecificOutput": {"hookEventName": "BeforeTool", "tool_input": arguments}}


def _id_in(text: str) -> str:
    _, label, rest = text.rpartition(_ID_LABEL)
    found = label and re.match(r"[0-9a-f]{16}", rest)
    return found[0] if found else ""


def _find_agent(step: Step, board: str) -> None:
    """A transcript lists only the first call of a batch, and two agents may make one call at once: no guess is made."""
    scheduled = _scheduled_calls(step, board)
    arguments = {key: value for key, value in arguments_in(step.payload).items() if key != signals.STAMP}
    call = step.payload["tool_name"], _plain(arguments)
    matches = [agent for agent, calls in scheduled.items() if call in calls]
    if len(matches) == 1:
        step.agent = matches[0]
    elif scheduled:
        step.agent, step.suspects = "", matches or list(scheduled)


def _plain(arguments: Json) -> Json:
    return {key: value for key, value in arguments.items() if key != "wait_for_previous"}


def _scheduled_calls(step: Step, board: str) -> dict[str, list[tuple[str, Json]]]:
    """By sub-agent, for those that are in the middle of a call."""
    folder = os.path.join(os.path.dirname(step.payload.get("transcript_path") or ""), step.session)
    scheduled = {}
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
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
        if signal is None or signal["presence"] != "ended":  # one that was cancelled leaves its call scheduled
            scheduled[agent] = [(call["name"], _plain(call["args"])) for call in calls]
    return scheduled


def _last_calls(file: BinaryIO) -> list[Json]:
    """The tool calls in a transcript's last message. It is read from the end, since it may be long."""
    size, window = file.seek(0, os.SEEK_END), 2048
    while True:
        start = file.seek(max(0, size - window))
        *lines, _unfinished = file.read().split(b"\n")
        messages = [line for line in lines[1 if start else 0 :] if not line.startswith(b'{"$set"')]
        if messages:
            calls: list[Json] = json.loads(messages[-1]).get("toolCalls") or []
            return calls
        if not start:
            return []
        window *= 16


HOST = Gemini()
