"""What Flybridge needs to know of a host. It assumes nothing about the keys of its payloads or settings."""

from __future__ import annotations

import json
import os
from abc import ABC, abstractmethod

from flybridge import system
from flybridge.hosts.step import Answer, Ask, Origin, Step, Verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from typing import ClassVar

    from flybridge.edits.rewrite import Write
    from flybridge.hosts.step import Effect, Json, Moment, Use
    from flybridge.setup.registration import Registration

SERVER = "flybridge"  # its name in every host's settings
PATH_KEYS = ("file_path", "notebook_path", "path", "dir_path")
HELD_BACK = "Mail came through Flybridge before this agent finished. A final report follows it, in full."


class Slot:
    """A settings file, and the keys in it that lead to the servers or the hooks."""

    def __init__(self, file: str, *keys: str, all_projects: bool = False) -> None:
        self.file = file  # from the checkout, or from `~`
        self.keys = keys
        self.all_projects = all_projects


class Rules:
    """An entry for each tool, for a list in the settings that hold the hooks, or else in `Host.rules_slot`."""

    def __init__(self, *keys: str, tools: Iterable[str | Json], hides_own: bool = False) -> None:
        self.keys = keys
        self.tools = tuple(tools)
        self.hides_own = hides_own  # the project's list counts instead of the person's own, not beside it


class RuleTable:
    """What is to happen at a call of each tool, for a table in the settings that hold the server."""

    def __init__(self, *keys: str, actions: dict[str, str]) -> None:
        self.keys = keys
        self.actions = actions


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
    borrows_server_from = ""  # the host whose file of servers it reads too, so that one entry serves both
    looks_above = False  # for the project's settings, when it is started in a subfolder
    project_variable = ""  # names the project, wherever the agent has changed directory to
    process_variable = ""  # names the host's process

    events: ClassVar[dict[str, Moment]] = {}
    effects: ClassVar[dict[str, Effect]] = {}  # by tool; any other could edit anything
    board_prefix = f"mcp__{SERVER}__"
    hook_timeout_seconds = 600  # when the settings name none
    mail_before_tool = False
    ends_batches = False  # it tells when each call is over, or all of a step's, refused ones too
    wants_pulse = False  # empty lines from a hook that holds a paused agent, to tell it from one that hangs
    headless_words: tuple[str, ...] = ()  # on its command line

    launches: tuple[str, ...] = ()  # the ways in which it can be started: in a "window", or "headless"
    reads_stdin_in_window = False  # it takes its prompt there, and still has the keyboard
    session_variables: tuple[str, ...] = ()  # that it sets for what it runs, and that a new session must not inherit

    # Starting

    def launch_words(self, extra: Sequence[str], session: str, *, in_window: bool) -> list[str]:
        """Return its arguments, which resume `session` if there is one.

        None of them is about permissions, so the person's own settings apply. None holds the prompt, since other users
        can read them: that comes on stdin, or else as `handover` describes.
        """
        return []

    def launch_command(self, extra: Sequence[str], session: str, *, in_window: bool) -> list[str]:
        return [self.program, *self.launch_words(extra, session, in_window=in_window)]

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

    def rules(self) -> Rules | RuleTable | None:
        """What it takes, besides the entry, for routine tools to run with no prompt and for the others to ask."""
        return None

    def rules_slot(self, project: str) -> Slot | None:
        """For a host that keeps its rules apart from its hooks."""
        return None

    def obstacles(self, setup: Registration) -> Iterator[Obstacle]:
        return iter(())

    def hook_entries(self, command: str, seconds: int) -> dict[str, list[Json]]:
        """By event, for settings that hold others' hooks too. `seconds` is how long one may hold an agent."""
        return {}

    def hook_file(self, command: str, seconds: int) -> str:
        """Instead of entries: the text of a file that is wholly ours. It must name the hook's program."""
        return ""

    def extension_slots(self) -> list[Slot]:
        return []

    def extension_file(self, command: str) -> str:
        """The text of a second file that is wholly ours, for what hooks cannot do. It must name the hook's program."""
        return ""

    # Hooks

    def read(self, payload: Json, board: str, event: str = "") -> Step | None:
        """None for what is of no interest. `event` is the hook's `--event`, for a host whose payloads name none."""
        return None

    def output(self, step: Step, answer: Answer) -> Json:
        """Never an approval: only the person gives those."""
        return {}

    def decision(self, step: Step, ask: Ask, verdict: Verdict) -> Json:
        """The only output that approves anything."""
        return {}

    def probe(self, moment: Moment, session: str, cwd: str) -> tuple[list[str], Json]:
        """For `flybridge doctor`: more words for the hook's command, and a payload, of a session at that moment."""
        return [], {}

    def writes_in(self, use: Use) -> list[Write]:
        """Return what an edit tool does to each of its files, under the paths that the host gives."""
        return []

    def transcript_of(self, step: Step, agent: str) -> str:
        """For the step's agent, or for the child that it starts."""
        return ""

    def leaves_out(self, step: Step, call_id: str, key: str) -> bool:
        """Return whether this step lists a batch's calls without that one, which is then left from an earlier turn."""
        return False

    def was_refused(self, step: Step, key: str) -> bool:
        """Return whether this step, which follows the call with that key, tells that it did not run."""
        return False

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

    def can_be_woken(self, step: Step) -> bool:
        return step.has_waker


def load(name: str) -> Host:
    host: Host = __import__(f"flybridge.hosts.{name}", fromlist=["HOST"]).HOST
    return host


def names() -> list[str]:
    folder = os.path.dirname(__file__)
    return sorted(name for name in os.listdir(folder) if os.path.isfile(os.path.join(folder, name, "__init__.py")))


def call_key(tool: str, arguments: Json, cwd: str) -> str:
    """Return what finds a call from its permission prompt, which carries no id and may word the arguments anew."""
    path = text_in(arguments, *PATH_KEYS).replace("\0", "")
    return _digest(text_in(arguments, "command") or (path and system.real_path(os.path.join(cwd, path))) or tool)


def call_digest(tool: str, arguments: Json) -> str:
    """Return what stands for a call's id, in a host that gives it none."""
    return _digest(json.dumps([tool, arguments], sort_keys=True))


def _digest(text: str) -> str:
    return f"{int.from_bytes(text.encode(errors='replace')) % 2_654_435_761:08x}"  # a hash that needs no import


def questions_in(arguments: Json) -> list[Json]:
    listed = arguments.get("questions")
    return [_question(one) for one in listed if isinstance(one, dict)] if isinstance(listed, list) else []


def _question(given: Json) -> Json:
    listed = (one if isinstance(one, dict) else {"label": one} for one in given.get("options") or ())
    options = [{key: text_in(one, key) for key in ("label", "description")} for one in listed]
    return {"text": text_in(given, "question", "title"), "options": options, "several": bool(given.get("multiSelect"))}


def denial_in(verdict: Verdict) -> str:
    return "The project's owner declined this through Flybridge" + (f": {verdict.reason}" if verdict.reason else ".")


def answers_in(ask: Ask, verdict: Verdict) -> str:
    """For a host in which no hook can fill in a question's dialog, so that the answers take the place of the call."""
    if not verdict.allows:
        return denial_in(verdict)
    answers = {one["text"]: answer for one, answer in zip(ask.questions, verdict.answers, strict=True)}
    return f"The project's owner answered through Flybridge: {json.dumps(answers, ensure_ascii=False)}"


def shortened(path: str, cwd: str | None) -> str:
    return path.removeprefix(os.path.join(cwd or os.curdir, ""))


def text_in(values: Json, *keys: str) -> str:
    """Under the first of these keys that holds text."""
    return next((text for key in keys if isinstance(text := values.get(key), str) and text), "")
