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
NAMELESS = "agent"  # what `name_from` makes of a text that gives no valid name

Role = Literal["coordinator", "worker", "verifier"]
Permission = Literal["read", "write", "destructive"]
Presence = Literal["active", "idle", "stale", "ended"]
Control = Literal["paused", "stopped"]
Turn = Literal["long_call", "compacting", "interrupted", "background"]
State = Literal["working", "idle", "waiting", "failed", "paused", "stopped", "stale", "ended"]
Phase = Literal[
    "working", "long_call", "compacting",
    "permission", "asking", "plan",
    "idle", "answered", "background", "interrupted",
    "failed", "paused", "stopped", "stale", "ended",
]  # fmt: skip
# For each phase: the state that it belongs to, and its label on screen.
PHASES: dict[Phase, tuple[State, str]] = {
    "working": ("working", "working"),
    "long_call": ("working", "in a long call"),
    "compacting": ("working", "compacting"),
    "permission": ("waiting", "needs permission"),
    "asking": ("waiting", "asks you"),
    "plan": ("waiting", "has a plan for you"),
    "idle": ("idle", "idle"),
    "answered": ("idle", "finished its turn"),
    "background": ("idle", "waits for its job"),
    "interrupted": ("idle", "interrupted"),
    "failed": ("failed", "failed"),
    "paused": ("paused", "paused"),
    "stopped": ("stopped", "stopped"),
    "stale": ("stale", "stale"),
    "ended": ("ended", "ended"),
}
_PHASE_BY_WAIT: dict[WaitKind, Phase] = {
    "permission": "permission",
    "plan": "plan",
    "host_question": "asking",
    "failure": "failed",
    "closing_question": "asking",
}
PERMISSIONS: tuple[Permission, ...] = get_args(Permission)

_NAME = re.compile(r"\w(?:[\w.@ -]{0,46}\w)?")
_STOP_WORDS = re.findall(
    r"\w+",
    "a an the this that these those it its i we you me my our your to of in on at for with from by and or so is are "
    "be do does can could would should will please want need like let s t hi hey hello ok okay now just some all there"
    " as into about masked",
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
    told_of: Control | None = None  # the pause or stop that the agent was told of; it is told when that is lifted
    asking: bool = False  # has an unanswered question for the person
    waits: tuple[Wait, ...] = ()  # what the person must attend to in the host, such as a permission prompt
    turn: Turn | None = None  # set while its turn is in an unusual state
    jobs: tuple[str, ...] = ()  # the host's ids of the background jobs that ran when its last turn ended
    process: Process | None = None
    ended_in: str = ""  # the `window` of its process when it ended, where another session may follow it
    run: Run | None = None  # if Flybridge started it
    wakeable: bool = False  # a background hook waits for the person's messages, and can wake the agent
    teammate: bool = False  # a sub-agent that goes idle after each turn, and does not end
    held_back: int = 0  # how often in a row hooks have kept its turn from ending
    named: bool = True  # False while it has a name that we made up
    aliases: tuple[str, ...] = ()  # earlier names
    host: str = ""
    host_id: str = ""
    prompt_since_stop: str = ""  # the host's id of a prompt that lifts the stop, if it proves to be the person's
    hooks: bool = False  # its host runs Flybridge's hooks
    checkout: str = ""  # where hooks see it work
    asked: str = ""  # the subject of its last prompt, or its parent's description of it
    topic: str = ""  # the last subject that told the work by itself, which a reply such as "continue" goes on with
    offers: dict[str, str] = Field(default={})  # what it last offered to do, by a reply that asks for it: "yes" or "2"
    title: str = ""  # its host's title for the session, or the person's
    next_name: str = ""  # made from a new title. It takes this name between two turns, while none of its hooks runs
    cleared: bool = False  # the person cleared the session, so its next prompt gives it a new name
    taskless: bool = False  # it holds no task, so its next edit begins an observed task
    holds: dict[int, str] = Field(default={})  # the tasks that its edits count for, each with its worktree
    transcripts: tuple[str, ...] = ()  # the host's files, oldest first: a cleared session goes on in a new file
    window: int | None = None  # the size of its context window in tokens, for hosts that tell this only to hooks
    effort: Effort | None = None
    lead_in: Effort | None = None  # spent outside any task since its last prompt; a new observed task takes it over
    bookmarks: dict[str, Bookmark] = Field(default={})  # how far each transcript is counted, by a digest of its path
    rules_told: tuple[int, ...] = ()
    lost_context: bool = False  # its context was compacted, and it has yet to be reminded of its task and the rules
    stuck: str = ""  # the way in which it is stuck, or empty
    machine: str = ""
    server: str = ""  # the MCP server process that it calls
    created_at: float = 0.0
    seen_at: float = 0.0  # coarse; the activity file has the exact time

    @property
    def live(self) -> bool:
        return self.presence in ("active", "idle")

    @property
    def started(self) -> Run | None:
        """Return the agent's run if Flybridge started the agent and the run has not ended, else None."""
        if self.run and not self.run.ending:
            return self.run
        return None

    @property
    def shown_by(self) -> Process | None:
        """Return the process in the agent's terminal: the host, or the supervisor while the host is not running."""
        if self.started and not self.process:
            return self.started.supervisor
        return self.process

    @property
    def phase(self) -> Phase:
        """Return what the agent is doing, derived from the facts in its record. The first rule that applies wins.

        The dashboard, `flybridge status` and `state` all start from this value.
        """
        if self.presence == "stale" or self.presence == "ended":
            return self.presence
        if self.control:
            return self.control
        kinds = {wait.kind for wait in self.waits}
        for kind, phase in _PHASE_BY_WAIT.items():
            if kind in kinds:
                return phase
        if self.asking:
            return "asking"
        if self.turn:
            return self.turn
        if self.presence == "active":
            return "working"
        if "reply" in kinds:
            return "answered"
        return "idle"

    @property
    def state(self) -> State:
        """Return the coarse state that the phase belongs to, such as "waiting" for the phase "permission"."""
        return PHASES[self.phase][0]

    def file_document(self) -> Document:
        return super().file_document() | {"state": self.state}


def allows(held: Permission, needed: Permission) -> bool:
    """True if the permission `held` is at least as high as `needed`."""
    return PERMISSIONS.index(held) >= PERMISSIONS.index(needed)


def lesser(one: Permission, other: Permission) -> Permission:
    """Return the lower of two permissions."""
    return min(one, other, key=PERMISSIONS.index)


def fold(name: str) -> str:
    """Return the form in which names are compared, so that two names cannot collide on a case-insensitive disk."""
    return unicodedata.normalize("NFKC", name.strip().removeprefix("@")).casefold()


def checked_name(name: str, what: str = "agent") -> str:
    """Return an agent's or a group's name without its leading `@` or `#`.

    Raises if the name is unsafe as a file name, looks like a secret, or could pass for the person or for Flybridge.
    """
    prefix = "@" if what == "agent" else "#"
    name = name.strip().removeprefix(prefix)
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
    """Make a valid agent name from free text, such as a host's description of a sub-agent."""
    name = "-".join(re.findall(r"\w+", text.lower())[:4])[:24].strip("-")
    try:
        return checked_name(name)
    except (InvalidError, ForbiddenError):
        return NAMELESS


def session_name(prompt: str) -> str:
    """Make a session's name from the first three meaningful words of its prompt. Empty if the prompt has none."""
    words = [word for word in re.findall(r"\w+", prompt.lower()[:300]) if word not in _STOP_WORDS][:3]
    if not words:
        return ""
    while len(words) > 1 and len("-".join(words)) > 24:
        words.pop()
    return name_from(" ".join(words))


class ToolCall(NamedTuple):
    time: float
    tool: str
    target: str
