"""The agent record, and the rules for agents' names and permissions."""

import re
import unicodedata
from typing import Literal, NamedTuple, get_args

from pydantic import Field

from flybridge.masking import masked
from flybridge.model.effort import Bookmark, Effort
from flybridge.model.errors import ForbiddenError, InvalidError
from flybridge.model.record import Document, Record
from flybridge.model.run import Run
from flybridge.model.waits import Process, Wait, WaitKind
from flybridge.model.wording import one_line

HUMAN = "human"
FLYBRIDGE = "flybridge"  # the actor behind notices and upkeep
EVERYONE = "all"

Role = Literal["coordinator", "worker", "verifier"]
Permission = Literal["read", "write", "destructive"]
Presence = Literal["active", "idle", "stale", "ended"]
Control = Literal["paused", "stopped"]
Turn = Literal["long_call", "compacting", "interrupted"]
State = Literal["working", "idle", "waiting", "failed", "paused", "stopped", "stale", "ended"]
Phase = Literal[
    "working", "long_call", "compacting",
    "permission", "asking", "plan",
    "idle", "answered", "interrupted",
    "failed", "paused", "stopped", "stale", "ended",
]  # fmt: skip
# Each phase's state, and its words.
PHASES: dict[Phase, tuple[State, str]] = {
    "working": ("working", "working"),
    "long_call": ("working", "in a long call"),
    "compacting": ("working", "compacting"),
    "permission": ("waiting", "needs permission"),
    "asking": ("waiting", "asks you"),
    "plan": ("waiting", "has a plan for you"),
    "idle": ("idle", "idle"),
    "answered": ("idle", "finished its turn"),
    "interrupted": ("idle", "interrupted"),
    "failed": ("failed", "failed"),
    "paused": ("paused", "paused"),
    "stopped": ("stopped", "stopped"),
    "stale": ("stale", "stale"),
    "ended": ("ended", "ended"),
}
_WAITING: dict[WaitKind, Phase] = {
    "permission": "permission",
    "plan": "plan",
    "host_question": "asking",
    "failure": "failed",
}
PERMISSIONS: tuple[Permission, ...] = get_args(Permission)

_NAME = re.compile(r"\w(?:[\w.@ -]{0,46}\w)?")
_FILLERS = re.findall(
    r"\w+",
    "a an the this that these those it its i we you me my our your to of in on at for with from by and or so is are "
    "be do does can could would should will please want need like let s t hi hey hello ok okay now just some all there"
    " masked",
)
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?")


class Agent(Record):
    table = "agents"
    key_field = "name"

    name: str
    role: Role | None = None
    parent: str | None = None
    groups: tuple[str, ...] = ()
    permission: Permission = "write"
    presence: Presence = "active"
    control: Control | None = None  # set by the person
    told_of: Control | None = None  # the control that it last heard of, and so must hear the end of
    asking: bool = False  # has an unanswered question for the person
    waits: tuple[Wait, ...] = ()  # for the person, in its host
    turn: Turn | None = None  # how its turn stands, where that is out of the ordinary
    process: Process | None = None
    run: Run | None = None  # if Flybridge started it
    wakeable: bool = False  # a hook waits beside it for the person's mail
    named: bool = True  # False while it has a name that we made up
    aliases: tuple[str, ...] = ()  # earlier names
    host: str = ""
    host_id: str = ""
    prompt_since_stop: str = ""  # the host's id of a prompt that lifts the stop, if it proves to be the person's
    hooks: bool = False  # its host's hooks reach it
    checkout: str = ""  # where hooks see it work
    asked: str = ""  # the first line of its last prompt, or its parent's description of it
    taskless: bool = False  # it holds no task, so its next edit begins an observed one
    holds: dict[int, str] = Field(default={})  # the tasks that its edits count for, each with its worktree
    transcripts: tuple[str, ...] = ()  # the host's files, oldest first: a cleared session goes on in another
    window: int | None = None  # its context's size in tokens, where only hooks are told
    effort: Effort | None = None
    lead_in: Effort | None = None  # the part since its last prompt that is no task's; an observed one takes it over
    bookmarks: dict[str, Bookmark] = Field(default={})  # how far `effort` goes, by a digest of the transcript's path
    rules_told: tuple[int, ...] = ()
    lost_context: bool = False  # to a compaction, and has yet to be reminded of its task and the rules
    stuck: str = ""  # in which way, if it is
    machine: str = ""
    server: str = ""  # the MCP server process that it calls
    created_at: float = 0.0
    seen_at: float = 0.0  # coarse; the activity file has the exact time

    @property
    def live(self) -> bool:
        return self.presence in ("active", "idle")

    @property
    def started(self) -> Run | None:
        """Its run, while that lasts."""
        return self.run if self.run and not self.run.ending else None

    @property
    def shown_by(self) -> Process | None:
        """The process whose terminal is the agent's. A supervisor has it while the host is closed."""
        return self.process or (self.started.supervisor if self.started else None)

    @property
    def phase(self) -> Phase:
        """The one rule for what an agent is about. The screen, `status`, leases and mail all go by it."""
        if self.presence == "stale" or self.presence == "ended":
            return self.presence
        if self.control:
            return self.control
        kinds = {wait.kind for wait in self.waits}
        if waiting := next((phase for kind, phase in _WAITING.items() if kind in kinds), None):
            return waiting
        if self.asking:
            return "asking"
        if self.turn:
            return self.turn
        if self.presence == "active":
            return "working"
        return "answered" if "reply" in kinds else "idle"

    @property
    def state(self) -> State:
        return PHASES[self.phase][0]

    def file_document(self) -> Document:
        return super().file_document() | {"state": self.state}


def allows(held: Permission, needed: Permission) -> bool:
    return PERMISSIONS.index(held) >= PERMISSIONS.index(needed)


def lesser(one: Permission, other: Permission) -> Permission:
    return other if allows(one, other) else one


def fold(name: str) -> str:
    """The form in which names are compared, so that two cannot collide on a case-blind disk."""
    return unicodedata.normalize("NFKC", name.strip().removeprefix("@")).casefold()


def checked_name(name: str, what: str = "agent") -> str:
    """A name that is safe as a file name and cannot pass for the person."""
    name = name.strip().removeprefix("@" if what == "agent" else "#")
    if what == "agent" and fold(name) in (HUMAN, FLYBRIDGE, EVERYONE, "you"):
        raise ForbiddenError(f"The name '{name}' is reserved, and no agent can speak under it. Choose another.")
    if masked(name) != name:
        raise InvalidError(f"That {what} name has the shape of a secret, and names are stored. Choose another.")
    if not _NAME.fullmatch(name) or _WINDOWS_DEVICE.fullmatch(fold(name)):
        raise InvalidError(
            f"'{one_line(name, 60)}' is not a valid {what} name. Use up to 48 letters and digits, "
            "with - _ . or spaces between them."
        )
    return name


def name_from(text: str) -> str:
    """A valid agent name made from free text, such as a host's description of a sub-agent."""
    name = "-".join(re.findall(r"\w+", text.lower())[:4])[:24].strip("-")
    try:
        return checked_name(name)
    except (InvalidError, ForbiddenError):
        return "agent"


def session_name(prompt: str) -> str:
    """Three words that tell a session from the others. Empty if the prompt has none."""
    words = [word for word in re.findall(r"\w+", prompt.lower()[:300]) if word not in _FILLERS][:3]
    while len(words) > 1 and len("-".join(words)) > 24:
        words.pop()
    return name_from(" ".join(words)) if words else ""


class ToolCall(NamedTuple):
    time: float
    tool: str
    target: str
