"""What an agent waits for the person about, in its host."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field

from flybridge.model.record import Value
from flybridge.model.wording import listing, visible

PromptKind = Literal["permission", "host_question", "plan"]
WaitKind = Literal["permission", "host_question", "plan", "reply", "failure"]
PROMPTS: tuple[WaitKind, ...] = ("permission", "host_question", "plan")
RequestId = Annotated[str, Field(pattern=r"^([0-9a-f]{32})?$")]
_PATCHED = re.compile(r"^\s*\*\*\* (Add|Delete|Update|Move)(?: File| to): (.+)$", re.MULTILINE)
_TELLING = ("command", "plan", "file_path", "notebook_path", "url", "path", "message")


class Wait(Value):
    """The board's record of it. It holds no command or file content, and nothing in it can answer a prompt."""

    id: int  # the number of the event that began it
    kind: WaitKind
    text: str
    time: float
    request: RequestId = ""  # its name in the private folder of the agent's machine
    call: str = ""  # tells its call from the agent's others; empty where the host does not say
    shown_at: float | None = None  # by the host; None while a hook holds the host's dialog back
    outlasts_call: bool = False  # the agent goes on meanwhile
    is_unnamed: bool = False  # the host says only that some agent of the session waits, or that a turn failed


class Option(Value):
    label: str
    description: str = ""


class Question(Value):
    text: str
    options: tuple[Option, ...] = ()
    several: bool = False  # options may be chosen


class Request(Value):
    """A host's prompt in full, as its hook got it. It never enters the project folder or the log."""

    id: RequestId
    agent: str  # the host's id
    kind: PromptKind
    time: float
    tool: str  # empty if the host says only that some agent of the session waits
    target: str = ""  # the program or the path, which the log may hold
    cwd: str = ""
    arguments: dict[str, Any] = Field(default={})
    questions: tuple[Question, ...] = ()
    call: str = ""
    hides_dialog: bool = False  # for as long as the hook waits
    outlasts_call: bool = False
    why_unanswerable: str = ""
    is_patient: bool = False  # its hook waits for a dashboard to open

    @property
    def outline(self) -> str:
        """For the log."""
        if self.kind == "permission":
            return f"{self.tool} {self._patched or self.target}".strip() or "a prompt in its host"
        return "a plan to approve" if self.kind == "plan" else "a question"

    @property
    def _patched(self) -> str:
        """What a patch does to which files, deletions first."""
        patch = self.arguments.get("command") if self.tool == "apply_patch" else None
        steps = sorted(_PATCHED.findall(patch) if isinstance(patch, str) else [], key=lambda step: step[0] != "Delete")
        return listing(f"{verb.lower()} {path.removeprefix(f'{self.cwd}/')}" for verb, path in steps)

    @property
    def line(self) -> str:
        if self.questions:
            return visible(" ".join(question.text for question in self.questions))
        gist = next((text for key in _TELLING if isinstance(text := self.arguments.get(key), str) and text), "")
        gist = visible((self._patched or gist)[:2000].removeprefix(f"{self.cwd}/"))
        return ": ".join(filter(None, [self.tool if self.kind == "permission" else "", gist])) or self.outline


class Process(Value):
    """The host's own, for a session's root agent."""

    pid: int
    name: str
    started: float  # with `boot`, in seconds since then; otherwise by the clock of that moment
    space: str  # the machine's name at the time, with the pid namespace
    machine_id: str = ""  # of the machine and the pid namespace; boards of format 2 have only the name
    boot: str = ""  # the id of that start of the machine, on Linux
    headless: bool = False  # it has nowhere to show a prompt
    tty: str = ""
    tmux_pane: str = ""
    terminal: str = ""  # the program that shows it
    front: "Process | None" = None  # the program in the terminal, where this one is a daemon
    status_file: str = ""  # in which the host says whether it is busy
