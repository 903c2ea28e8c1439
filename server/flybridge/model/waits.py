"""What an agent waits for the person about, in its host."""

from typing import Annotated, Literal

from pydantic import Field

from flybridge.model.record import Value
from flybridge.model.wording import listing, visible

PromptKind = Literal["permission", "host_question", "plan"]
WaitKind = Literal["permission", "host_question", "plan", "closing_question", "reply", "failure"]
Reach = Literal["session", "project"]
PROMPTS: tuple[WaitKind, ...] = ("permission", "host_question", "plan")
TURN_ENDS: tuple[WaitKind, ...] = ("closing_question", "reply")  # these hold an agent's closing words
RequestId = Annotated[str, Field(pattern=r"^([0-9a-f]{32})?$")]
_GIST_KINDS = ("command", "patch", "plan", "file", "url", "path", "message")  # the most telling first


class Wait(Value):
    """The board's record of a wait. It holds no command or file content, and nothing in it can answer a prompt."""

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


class TextPart(Value):
    """An argument of the call that a prompt is about. Its kind says what the text is, and so how it is shown."""

    kind: Literal["warning", "command", "plan", "diff", "file", "url", "path", "message", "value", "json"]
    name: str = ""  # the host's label for it, which is only shown
    text: str


class ContentPart(Value):
    """The text that replaces a whole file, or a whole cell of a notebook."""

    kind: Literal["content"]
    name: str
    text: str
    file: str = ""  # set if it is known to become that file's whole content


class ReplacementPart(Value):
    """An edit that replaces one text with another."""

    kind: Literal["replacement"]
    old: str
    new: str
    file: str = ""  # set if it is known to be the call's only edit, and to be made to that file
    everywhere: bool = False  # every occurrence is replaced; otherwise there must be just one


class FileChange(Value):
    """What a patch does to one file."""

    verb: Literal["add", "delete", "update", "move"]
    path: str
    heading: str  # the line of the patch that says so


class PatchPart(Value):
    """A patch that may change several files."""

    kind: Literal["patch"]
    text: str
    changes: tuple[FileChange, ...]


RequestPart = TextPart | ContentPart | ReplacementPart | PatchPart


class Grant(Value):
    """A host's own "always allow": what it would no longer ask about, and for how long."""

    reach: Reach
    rules: tuple[str, ...]  # in the host's notation. A change of mode or an added folder is put in words
    extent: str  # for whom and how long it holds, in words
    file: str = ""  # in which the host keeps it


class Request(Value):
    """A host's prompt in full, as its hook got it. It never enters the project folder or the log."""

    id: RequestId
    agent: str  # the host's id
    session: str = ""  # the host's id of its root agent
    kind: PromptKind
    time: float
    tool: str  # empty if the host says only that some agent of the session waits
    target: str = ""  # the program or the path, which the log may hold
    cwd: str = ""
    parts: tuple[RequestPart, ...]  # all of the call's arguments that the questions do not show
    questions: tuple[Question, ...] = ()
    call: str = ""
    hides_dialog: bool = False  # for as long as the hook waits
    outlasts_call: bool = False
    why_unanswerable: str = ""
    is_patient: bool = False  # its hook waits for a dashboard to open
    has_no_dialog: bool = False  # its host cannot ask, so the call is refused unless a dashboard allows it
    grants: tuple[Grant, ...] = ()  # at most one for each reach
    covered_by: str = ""  # a rule of a grant that is certain to let this call through by itself

    @property
    def warning(self) -> str:
        """Return the sentence on others' work that the call would destroy, or ""."""
        return self.text_of("warning").partition("\n")[0]

    @property
    def outline(self) -> str:
        """Return a short description that holds no command or file content, so that the log may keep it."""
        if self.kind == "plan":
            return "a plan to approve"
        if self.kind == "host_question":
            return "a question"
        if self.warning:
            return f"{self.warning} {self.tool} {self.target}"
        return f"{self.tool} {self._patched_files() or self.target}".strip() or "a prompt in its host"

    @property
    def line(self) -> str:
        """Return one line for the queue, with the questions or the most telling argument."""
        if self.questions:
            return visible(" ".join(question.text for question in self.questions))
        gist = self._patched_files() or self.text_of(*_GIST_KINDS)
        gist = visible(gist[:2000].removeprefix(f"{self.cwd}/"))
        if self.kind == "permission":
            gist = ": ".join(filter(None, [self.tool, gist]))
        return f"{self.warning} {gist}".strip() or self.outline

    def text_of(self, *kinds: str) -> str:
        """Return the text of the first of these kinds of part that the request has, or ""."""
        for kind in kinds:
            for part in self.parts:
                if isinstance(part, TextPart | PatchPart) and part.kind == kind and part.text:
                    return part.text
        return ""

    def _patched_files(self) -> str:
        """Return what a patch does to which files, with deletions first. Return "" if there is no patch."""
        changes = [change for part in self.parts if isinstance(part, PatchPart) for change in part.changes]
        changes.sort(key=lambda change: change.verb != "delete")
        return listing(f"{change.verb} {change.path.removeprefix(f'{self.cwd}/')}" for change in changes)


class Process(Value):
    """The process of the host in which a session's root agent runs."""

    pid: int
    name: str
    started: float  # with `boot`, in seconds since then; otherwise by the clock of that moment
    space: str  # the machine's name at the time, with the pid namespace
    machine_id: str = ""  # of the machine and the pid namespace; boards of format 2 have only the name
    boot: str = ""  # the id of that start of the machine, on Linux
    headless: bool = False  # it has nowhere to show a prompt
    skips_tool_hooks: bool = False  # so no pause or stop holds, and its calls are not seen
    tty: str = ""
    tmux_pane: str = ""
    terminal: str = ""  # the program that shows it
    front: "Process | None" = None  # the program in the terminal, where this one is a daemon
    status_file: str = ""  # in which the host says whether it is busy

    @property
    def window(self) -> str:
        """Return a text that is the same for all sessions of this process in one terminal, or "" if it has none."""
        if not self.tty:
            return ""
        front = self.front or self
        return f"{self.tty} {front.pid} {front.started}"
