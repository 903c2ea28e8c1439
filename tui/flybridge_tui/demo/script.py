"""The words that a story is written in: roles, jobs, and the steps of a job."""

from collections.abc import Mapping
from dataclasses import dataclass

from flybridge.model.agent import Role
from flybridge.model.drafts import TaskDraft
from flybridge.model.event import DecisionCategory, IssueType


@dataclass(frozen=True)
class Read:
    path: str


@dataclass(frozen=True)
class Edit:
    """Replace `old` with `new`; with no `old`, write the whole file."""

    path: str
    new: str
    old: str = ""


@dataclass(frozen=True)
class Remark:
    """Add the person's words to a file as a comment, which is as far as a script can follow them."""

    path: str
    text: str


@dataclass(frozen=True)
class Milestone:
    message: str
    progress: int | None = None


@dataclass(frozen=True)
class Decision:
    category: DecisionCategory
    question: str
    chosen: str
    reasoning: str
    options_considered: tuple[str, ...] = ()
    trade_offs: str = ""


@dataclass(frozen=True)
class Issue:
    type: IssueType
    description: str
    resolution: str = ""


@dataclass(frozen=True)
class Talk:
    """Start a thread. Each reply, a speaker and a text, is sent when that speaker has read the line before it."""

    to: str
    text: str
    replies: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Ask:
    """A question for the person. Each option has the edit that it leads to, and the first is the default."""

    question: str
    options: Mapping[str, Edit]


@dataclass(frozen=True)
class Spawn:
    name: str
    role: Role = "worker"
    groups: tuple[str, ...] = ()
    own_process: bool = False  # else it shares its parent's server, as a host's sub-agents do
    greeting: Talk | None = None


@dataclass(frozen=True)
class Crash:
    """The agent's server process dies."""


@dataclass(frozen=True)
class HandIn:
    """Call complete_task. The steps after it are played if a check fails or the task is sent back."""

    summary: str
    tokens: int = 12_000
    for_the_person: str = ""  # why the person has to review it


Step = Read | Edit | Remark | Milestone | Decision | Issue | Talk | Ask | Spawn | Crash | HandIn


@dataclass(frozen=True)
class Job:
    """A task, who is meant to do it, and how."""

    task: TaskDraft
    agent: str
    steps: tuple[Step, ...]
    verdicts: tuple[tuple[int, str], ...] = ((90, "The diff meets the criteria."),)  # the last one repeats
    isolate: bool = False
    opening: bool = False  # played without pauses, so that the board has a past when the dashboard opens

    @property
    def edits(self) -> list[Edit]:
        return [step for step in self.steps if isinstance(step, Edit)]


@dataclass(frozen=True)
class Story:
    project: str
    files: Mapping[str, str]  # the project's first commit
    lead: str
    workflow: str
    goal: str
    analysis: str
    plan: Mapping[str, str]  # each step's goal
    team: tuple[Spawn, ...]
    jobs: tuple[Job, ...]
    ending: str
