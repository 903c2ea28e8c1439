"""What Flybridge needs to know of a host. The defaults are the hook dialect that Claude Code and Codex share."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod

from flybridge.hosts.step import Answer, Ask, Origin, Plan, Step, Use, Verdict
from flybridge.model.command_line import only_looks, program_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from typing import ClassVar

    from flybridge.hosts.setup.registration import Registration
    from flybridge.hosts.step import Effect, Json, Moment

SERVER = "flybridge"  # its name in every host's settings
_HELD = ("before", "ask")
_PATH_KEYS = ("file_path", "notebook_path", "path", "dir_path")


class Slot:
    """A settings file, and the keys in it that lead to the servers or the hooks."""

    def __init__(self, file: str, *keys: str, all_projects: bool = False) -> None:
        self.file = file  # from the checkout, or from `~`
        self.keys = keys
        self.all_projects = all_projects


class Rules:
    """Names of tools, for a list in the settings that hold the hooks."""

    def __init__(self, *keys: str, tools: Iterable[str], hides_own: bool = False) -> None:
        self.keys = keys
        self.tools = tuple(tools)
        self.hides_own = hides_own  # the project's list counts instead of the person's own, not beside it


class Obstacle:
    """Something in the host's own settings for which it ignores Flybridge."""

    def __init__(self, cause: str, remedy: str, *, is_trust: bool = False) -> None:
        self.cause = cause
        self.remedy = remedy
        self.is_trust = is_trust  # which a flag can also give, unseen by us


class Host(ABC):
    name: str
    title: str
    traces: tuple[str, ...] = ()  # folders that show it is installed, as its program on the PATH does
    instruction_files: tuple[str, ...] = ()  # the first that exists, or else the first
    ignore_file = ""  # of a host that reads nothing that git ignores, unless this file says otherwise
    left_to_do = ""  # by the person, after `flybridge init`
    starts_server_in_project = True
    looks_above = False  # for the project's settings, when it is started in a subfolder
    project_variable = ""  # names the project, wherever the agent has changed directory to
    process_variable = ""  # names the host's process

    events: ClassVar[dict[str, Moment]] = {}
    effects: ClassVar[dict[str, Effect]] = {}  # by tool; any other could edit anything
    board_prefix = f"mcp__{SERVER}__"
    hook_timeout_seconds = 600  # when the settings name none
    mail_before_tool = False
    ends_batches = False  # one event says that all of a step's calls are over, refused ones too
    headless_words: tuple[str, ...] = ()  # on its command line

    launches: tuple[str, ...] = ()  # the ways in which it can be started: in a "window", or "headless"
    session_variables: tuple[str, ...] = ()  # that it sets for what it runs, and that a new session must not inherit

    # Starting

    def launch_words(self, extra: Sequence[str], session: str, prompt: str | None) -> list[str]:
        """To resume `session`, if there is one. With no `prompt` it has no terminal, and reads its prompt on stdin.

        None of them is about permissions, so the person's own settings apply.
        """
        return []

    # Set-up

    @property
    def program(self) -> str:
        return self.name

    @abstractmethod
    def server_slots(self, checkout: str) -> list[Slot]:
        """The project's own first; a later one serves when git tracks that."""

    def hook_slots(self) -> list[Slot]:
        return []

    def server_entry(self, command: list[str]) -> Json:
        return {"command": command[0], "args": command[1:]}

    def server_defaults(self, slot: Slot, call_seconds: int) -> Json:
        """For the entry, where the person has set nothing else. `call_seconds` is how long a call may take."""
        return {}

    def rules(self) -> Rules | None:
        """What it takes, besides the entry, for routine tools to run with no prompt and for the others to ask."""
        return None

    def obstacles(self, setup: Registration) -> Iterator[Obstacle]:
        return iter(())

    def hook_entries(self, command: str, seconds: int) -> dict[str, list[Json]]:
        """By event. `seconds` is how long a hook may hold a paused agent or a prompt."""
        return {
            event: [{"type": "command", "command": command} | ({"timeout": seconds} if moment in _HELD else {})]
            for event, moment in self.events.items()
        }

    # Hooks

    def read(self, payload: Json, board: str) -> Step | None:
        """None for an event that is of no interest."""
        moment = self.events.get(payload["hook_event_name"])
        if moment is None:
            return None
        step = Step(payload, moment, payload.get("agent_id") or payload["session_id"], self.use_in(payload))
        if step.use:
            step.use.key = call_key(step.use.tool, arguments_in(payload))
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
        paths = [path for key in _PATH_KEYS if (path := arguments.get(key)) and isinstance(path, str)]
        if paths and "command" not in arguments:
            return Use(tool, effect, shortened(paths[0], payload), paths if effect == "edits" else None)
        command = text_in(arguments, "command")
        use = Use(tool, effect, program_of(command))
        use.only_looks |= bool(command) and effect == "anything" and only_looks(command)
        return use

    def texts_in(self, arguments: Json) -> tuple[list[str], list[str] | None]:
        """What an edit tool adds, and what it removes. None if it may remove anything."""
        edits = [edit for edit in arguments.get("edits") or [arguments] if isinstance(edit, dict)]
        added = [text_in(edit, "new_string", "content", "new_source") for edit in edits]
        return added, [text_in(edit, "old_string") for edit in edits] if edits and "old_string" in edits[0] else None

    def plan_in(self, step: Step, call: Json) -> Plan | None:
        """For a finished call of a tool that plans. Most give the whole list each time, and its items no ids."""
        arguments = arguments_in(call)
        listed = arguments.get("todos", arguments.get("plan"))
        if not isinstance(listed, list):
            return None
        items = (item for item in listed if isinstance(item, dict))
        steps = ((text_in(item, "content", "step", "description"), text_in(item, "status")) for item in items)
        return Plan(step.agent, [(text, text, status) for text, status in steps], whole=True)

    def was_refused(self, step: Step, call: str) -> bool:
        """Whether the end of a batch tells that a call which asked for permission did not run."""
        return False

    def transcript_of(self, step: Step, agent: str) -> str:
        """For the step's agent, or for the child that it starts."""
        return text_in(step.payload, "agent_transcript_path", "transcript_path")

    def window_in(self, step: Step) -> int | None:
        """The size of the agent's context, where its transcript does not give it."""
        return None

    def origin(self, step: Step) -> Origin:
        """Asked only when an agent is new, so it may read the host's files."""
        return Origin(None if step.is_root else step.session)

    def child_origin(self, step: Step) -> Origin:
        return Origin(step.agent)

    def was_typed(self, step: Step, prompt_id: str) -> bool:
        """Whether the host has written down that the person typed an earlier step's prompt."""
        return False

    def vouch(self, step: Step, board: str) -> None:  # noqa: B027 (most hosts need none)
        """Before a call of our own tools: leave word for the server on who is calling."""

    def is_program(self, pid: int, words: list[str]) -> bool:
        """Whether the process with this command line, which started the hook, is the host."""
        named = [os.path.basename(word) for word in words if not word.startswith("-")][:2]  # perhaps after `node`
        return os.environ.get(self.process_variable) == str(pid) or any(word.startswith(self.program) for word in named)

    def is_headless(self, words: list[str]) -> bool:
        return any(word in self.headless_words for word in words)

    def status_file(self, pid: int) -> str:
        """In which the host says whether it is busy, waiting or idle."""
        return ""

    def decision(self, step: Step, ask: Ask, verdict: Verdict) -> Json:
        """The only output that approves anything."""
        denial = {"behavior": "deny", "message": denial_in(verdict)}
        decision = {"behavior": "allow"} if verdict.allows else denial
        return {"hookSpecificOutput": {"hookEventName": step.payload["hook_event_name"], "decision": decision}}

    def can_be_woken(self) -> bool:
        return False

    def output(self, step: Step, answer: Answer) -> Json:
        """Never an approval: only the person gives those."""
        event = {"hookEventName": step.payload["hook_event_name"]}
        if answer.refusal and step.moment == "finish":
            return {"decision": "block", "reason": answer.refusal}
        if answer.refusal:
            denial = {"permissionDecision": "deny", "permissionDecisionReason": answer.refusal}
            return {"hookSpecificOutput": event | denial}
        return {"hookSpecificOutput": event | {"additionalContext": answer.context}} if answer.context else {}


def load(name: str) -> Host:
    host: Host = __import__(f"flybridge.hosts.known.{name}", fromlist=["HOST"]).HOST
    return host


def names() -> list[str]:
    files = os.listdir(os.path.join(os.path.dirname(__file__), "known"))
    return sorted(file.removesuffix(".py") for file in files if re.fullmatch(r"[a-z]\w*\.py", file))


def arguments_in(payload: Json) -> Json:
    arguments = payload.get("tool_input")
    return arguments if isinstance(arguments, dict) else {}


def call_key(tool: str, arguments: Json) -> str:
    """Tells a call from its agent's others. A prompt carries no call id, and may word the arguments anew."""
    gist = text_in(arguments, "command") or os.path.basename(text_in(arguments, *_PATH_KEYS)) or tool
    return f"{int.from_bytes(gist.encode(errors='replace')) % 2_654_435_761:08x}"  # a hash that needs no import


def questions_in(arguments: Json) -> list[Json]:
    listed = arguments.get("questions")
    return [_question(one) for one in listed if isinstance(one, dict)] if isinstance(listed, list) else []


def _question(given: Json) -> Json:
    listed = (one if isinstance(one, dict) else {"label": one} for one in given.get("options") or ())
    options = [{key: text_in(one, key) for key in ("label", "description")} for one in listed]
    return {"text": text_in(given, "question", "title"), "options": options, "several": bool(given.get("multiSelect"))}


def denial_in(verdict: Verdict) -> str:
    return "The project's owner declined this through Flybridge" + (f": {verdict.reason}" if verdict.reason else ".")


def shortened(path: str, payload: Json) -> str:
    return path.removeprefix(os.path.join(payload.get("cwd") or os.curdir, ""))


def text_in(values: Json, *keys: str) -> str:
    """Under the first of these keys that holds text."""
    return next((text for key in keys if isinstance(text := values.get(key), str) and text), "")
