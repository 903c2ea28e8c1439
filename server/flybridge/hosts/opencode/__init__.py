"""OpenCode. Its hooks are a plugin, plugin.js, which makes the payloads that are read here."""

from __future__ import annotations

import json
import os
import re
import sys

from flybridge.edits import apply_patch
from flybridge.hosts import handover, permits
from flybridge.hosts.dialect import text_edit_in
from flybridge.hosts.host import SERVER, Host, Obstacle, RuleTable, Slot, denial_in, questions_in, shortened, text_in
from flybridge.hosts.step import Answer, Ask, Origin, Plan, Step, Use, Verdict
from flybridge.shell.command_names import program_of
from flybridge.store.live import signals
from flybridge.store.location import UNATTENDED_VARIABLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import ClassVar

    from flybridge.edits.rewrite import Write
    from flybridge.hosts.host_settings import HostSettings
    from flybridge.hosts.step import Effect, Json, Moment
    from flybridge.setup.registration import Registration

_NAMES = {"filePath": "file_path", "filepath": "file_path", "oldString": "old_string", "newString": "new_string"}
_SWITCHES = ("OPENCODE_PURE", "OPENCODE_DISABLE_PROJECT_CONFIG")
_LATER_WORDS = "[Flybridge] Mail came for this sub-agent as it finished, so it went on. Its final report follows."


class OpenCode(Host):
    name = "opencode"
    title = "OpenCode"
    traces = ("~/.config/opencode", ".opencode")
    instruction_files = ("AGENTS.md", "CLAUDE.md")  # a new AGENTS.md would hide a CLAUDE.md
    left_to_do = "Start OpenCode again. Offline, set npm_config_offline=true, or each start waits a minute for npm."
    looks_above = True
    process_variable = "OPENCODE_PID"
    board_prefix = f"{SERVER}_"
    ends_batches = True
    wants_pulse = True
    launches = ("window", "headless")
    session_variables = ("OPENCODE", "OPENCODE_PID")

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

    def launch_words(self, extra: Sequence[str], session: str, *, in_window: bool) -> list[str]:
        """Return its arguments. Only its small interface takes a prompt for a session that it resumes."""
        resuming = [f"--session={session}", *(["--mini"] if in_window else [])] if session else []
        return [*extra, *resuming, *([f"--prompt={handover.OPENER}"] if in_window else [])]

    def launch_command(self, extra: Sequence[str], session: str, *, in_window: bool) -> list[str]:
        """Return its command line. -P keeps the project's own modules from being taken for Python's."""
        start = [self.program] if in_window else [sys.executable, "-P", "-m", "flybridge.hosts.opencode.turn"]
        return [*start, *self.launch_words(extra, session, in_window=in_window)]

    def server_slots(self, checkout: str) -> list[Slot]:
        """It merges these over the opencode.json in the project's root, which is the team's and so stays as it is."""
        return [Slot(".opencode/opencode.jsonc", "mcp"), Slot(".opencode/opencode.json", "mcp")]

    def hook_slots(self) -> list[Slot]:
        return [Slot(f".opencode/plugins/{SERVER}.js")]

    def server_entry(self, command: list[str]) -> Json:
        return {"type": "local", "command": command}

    def server_defaults(self, slot: Slot, call_seconds: int) -> Json:
        return {"timeout": call_seconds * 1000, "environment": permits.ENVIRONMENT}

    def rules(self) -> RuleTable:
        actions = dict.fromkeys(permits.ROUTINE, "allow") | dict.fromkeys(permits.ASKING, "ask")
        return RuleTable("permission", actions={self.board_prefix + tool: action for tool, action in actions.items()})

    def obstacles(self, setup: Registration) -> Iterator[Obstacle]:
        own = os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "opencode")
        folders = (".opencode", ".", own)
        layers = setup.settings(*(f"{folder}/opencode.{kind}" for folder in folders for kind in ("jsonc", "json")))
        for name in _SWITCHES:
            if os.environ.get(name, "").lower() in ("1", "true"):
                yield Obstacle(f"{name} is set, so OpenCode loads no plugin of this project.", "Unset it.")
        if off := layers.deciding(False, "mcp", SERVER, "enabled"):
            yield Obstacle(f"mcp.{SERVER}.enabled is false in {off}.", "Take that setting out.")
        asking = [self.board_prefix + tool for tool in permits.ASKING]
        agents = (name for layer in layers.each() for name in _table(layer.get("agent")))
        for keys in [("permission",), *(("agent", name, "permission") for name in dict.fromkeys(agents))]:
            if rule := _overriding(layers, keys, asking, "allow"):
                cause = f'"{rule}" in {".".join(keys)} is the last rule that fits, so agents remove tasks unasked.'
                yield Obstacle(cause, f'Put "ask" for {", ".join(asking)} after it.')
        routine = [self.board_prefix + tool for tool in permits.ROUTINE]
        if rule := _overriding(layers, ("permission",), routine, "ask", "deny"):
            cause = f'"{rule}" in permission is the last rule that fits, so routine tools ask or are refused.'
            yield Obstacle(cause, "Move that rule to the project's opencode.json, which is read first.")

    def hook_file(self, command: str, seconds: int) -> str:
        import shlex

        with open(os.path.join(os.path.dirname(__file__), "plugin.js"), encoding="utf-8") as plugin:
            text = plugin.read().replace('"@SECONDS@"', str(seconds))
        return text.replace('["@COMMAND@"]', json.dumps(shlex.split(command)))

    def read(self, payload: Json, board: str, event: str = "") -> Step | None:
        moment = self.events.get(event)
        # `opencode run` answers each prompt itself, at once.
        if moment is None or (moment in ("ask", "allowed") and "run" in payload["argv"]):
            return None
        step = Step(payload, moment, payload["root"], payload["session"]["id"], payload["cwd"], self._use_in(payload))
        match moment:
            case "prompt" if step.is_root:
                step.prompt = _typed(payload)
                step.by_person = bool(step.prompt)
                handover.look_behind_opener(step)
            case "after":
                step.takes_mail, step.child = event != "tool.failed", text_in(payload, "child")
                if step.use and step.use.effect == "plans" and step.takes_mail:
                    step.plans = [_plan_in(step.agent, step.use.arguments)]
            case "ask":
                step.ask = _ask_in(step, event)
            case "allowed" if payload["reply"] == "reject":
                return None  # its call fails next
            case "compacting":
                step.lost_context = True  # already, since the event of its end comes after the next request
            case "finish":
                step.moment, step.words = _ending(payload)
                step.alone = step.is_root and payload.get("alone") is True
                step.takes_mail = not step.is_root or self.can_be_woken(step)
        return step

    def _use_in(self, payload: Json) -> Use | None:
        if not (tool := text_in(payload, "tool")):
            return None
        arguments = _renamed(payload.get("args"))
        effect, command = self.effects.get(tool, "anything"), text_in(arguments, "command")
        patched = [write.path for write in apply_patch.writes_in(text_in(arguments, "patchText"))]
        paths = patched or [text_in(arguments, "file_path", "path")]
        if tool.startswith(self.board_prefix):
            use = Use(tool.removeprefix(self.board_prefix), "board")
        elif paths[0] and not command:
            use = Use(tool, effect, shortened(paths[0], payload["cwd"]), paths if effect == "edits" else None)
        else:
            use = Use(tool, effect, program_of(command))
        use.arguments, use.folder = arguments, os.path.join(payload["cwd"], text_in(arguments, "workdir"))
        use.id = use.key = signals.file_name(payload["callID"])
        return use

    def output(self, step: Step, answer: Answer) -> Json:
        if answer.refusal:
            return {"refusal": answer.refusal}
        if step.moment == "before":
            return {"args": {signals.STAMP: step.agent}} if step.use and step.use.effect == "board" else {}
        if step.moment in ("finish", "fail", "interrupt"):
            return {"wakeable": True} if step.is_root and self.can_be_woken(step) else {}
        later = text_in(step.payload, "laterWords")
        told = [f"{_LATER_WORDS}\n{later}" if later else "", answer.context]
        context = "\n".join(filter(None, told))
        text = handover.before(handover.take(step), f"<hook_context>\n{context}\n</hook_context>" if context else "")
        return {"context": text} if text else {}

    def decision(self, step: Step, ask: Ask, verdict: Verdict) -> Json:
        if ask.kind == "host_question":  # to dismiss it would end the turn, and give no reason
            answers = verdict.answers if verdict.allows else [denial_in(verdict)] * len(ask.questions)
            return {"reply": {"answers": [[answer] for answer in answers]}}
        return {"reply": {"reply": "once"} if verdict.allows else {"reply": "reject", "message": denial_in(verdict)}}

    def probe(self, moment: Moment, session: str, cwd: str) -> tuple[list[str], Json]:
        event = next(event for event, means in self.events.items() if means == moment)
        return ["--event", event], {"cwd": cwd, "argv": [], "session": {"id": session}, "root": session}

    def writes_in(self, use: Use) -> list[Write]:
        return apply_patch.writes_in(text_in(use.arguments, "patchText")) or [text_edit_in(use)]

    def transcript_of(self, step: Step, agent: str) -> str:
        """All sessions are in one database, so this is its path with the session's id as one more part."""
        data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
        return os.path.join(data, "opencode", os.environ.get("OPENCODE_DB") or "opencode.db", agent)

    def was_refused(self, step: Step, key: str) -> bool:
        is_this = step.use is not None and step.use.key == key
        return is_this and text_in(step.payload, "error").startswith("The user rejected permission")

    def window_in(self, step: Step) -> int | None:
        size = step.payload.get("window")
        return size if isinstance(size, int) and size > 0 else None

    def origin(self, step: Step) -> Origin:
        if step.is_root:
            return Origin()
        session = step.payload["session"]
        return Origin(session["parentID"], re.sub(r" \(@.+ subagent\)$", "", text_in(session, "title")))

    def is_headless(self, words: list[str]) -> bool:
        return "run" in words or UNATTENDED_VARIABLE in os.environ

    def can_be_woken(self, step: Step) -> bool:
        """Without a terminal it is on its way out when it tells that its root is idle."""
        return not self.is_headless(step.payload["argv"])


def _table(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _renamed(arguments: object) -> Json:
    """Under the names that the other hosts give them."""
    return {_NAMES.get(key, key): value for key, value in _table(arguments).items() if key != signals.STAMP}


def _overriding(layers: HostSettings, keys: tuple[str, ...], tools: list[str], *actions: str) -> str:
    """A pattern with such an action that is the last to fit one of the tools. Files are merged key by key."""
    from fnmatch import fnmatchcase

    rules: Json = {}
    for layer in reversed(layers.each()):
        given = layer.get(*keys)
        rules |= {"*": given} if isinstance(given, str) else _table(given)
    last = (next((rule for rule in reversed(rules) if fnmatchcase(tool, rule)), "") for tool in tools)
    return next((rule for rule in last if rule not in tools and rules.get(rule) in actions), "")


def _typed(payload: Json) -> str:
    """`opencode run` puts quotes around an argument with a space in it."""
    text = "\n".join(payload["texts"])
    quoted = "run" in payload["argv"] and re.fullmatch(r'"((?:[^"]|(?<=\\)")*)"', text)
    return quoted[1].replace('\\"', '"') if quoted else text


def _plan_in(agent: str, arguments: Json) -> Plan:
    items = [(text_in(item, "content"), text_in(item, "status")) for item in map(_table, arguments.get("todos") or ())]
    return Plan(agent, [(text, text, status) for text, status in items], whole=True)


def _ask_in(step: Step, event: str) -> Ask:
    request = step.payload["request"]
    if event == "question.asked":
        questions = [one | {"multiSelect": one.get("multiple")} for one in request["questions"]]
        ask = Ask(
            "host_question", "question", {"questions": request["questions"]}, questions_in({"questions": questions})
        )
    else:
        kind, facts = request["permission"], _renamed(request.get("metadata"))
        arguments = (step.use.arguments if step.use else {}) | facts or {"patterns": request.get("patterns")}
        if "diff" in facts:  # which says all that the call's own arguments do
            arguments = {"file_path": facts.get("file_path"), "diff": facts["diff"]}
        ask = Ask("permission", kind.capitalize() if kind.isalpha() else kind, arguments)
    ask.hides_dialog = False
    return ask


def _ending(turn: Json) -> tuple[Moment, str]:
    """A no with no reason, which Esc gives, ends the turn after its call."""
    message = _table(turn.get("message"))
    error = _table(turn.get("error") or message.get("error"))
    if error and error.get("name") != "MessageAbortedError":
        return "fail", text_in(_table(error.get("data")), "message") or text_in(error, "name")
    if error or message.get("finish") in (None, "tool-calls"):
        return "interrupt", ""
    return "finish", text_in(turn, "words")


HOST = OpenCode()
