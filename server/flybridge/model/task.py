"""The task record."""

from datetime import UTC, datetime
from typing import Annotated, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from flybridge.model.effort import Effort
from flybridge.model.evidence import Changes, CheckResult, Foundation, Metadata, Outcome, Result, Verdict
from flybridge.model.limits import Id, Subject, Text, Time
from flybridge.model.piece import Piece
from flybridge.model.record import Document, Record, Value
from flybridge.model.scope import as_area
from flybridge.model.wording import counted, one_line
from flybridge.model.work_evidence import Evidence

TaskReference = int | str  # an id, an id from before import, or a name
Status = Literal["pending", "in_progress", "in_review", "blocked", "completed", "failed", "cancelled"]
STATUSES: tuple[Status, ...] = get_args(Status)
FINISHED: tuple[Status, ...] = ("completed", "cancelled")
ACTIVE: tuple[Status, ...] = ("in_progress", "in_review")
NO_SUBTASKS: tuple[Status, ...] = (*FINISHED, "in_review")  # a task with one of these takes no new subtask
UNDONE = "Its lines were undone."  # the `reason` of a task that is undone
TODO_CHECKSUM = r"#[0-9a-f]{8}"  # stands for an item's text in `Task.todo`

FileType = Literal["TO_MODIFY", "REFERENCE", "DEPENDENCY", "CREATE", "OTHER"]
FILE_TYPES: tuple[FileType, ...] = get_args(FileType)
FILE_TYPE_SPELLINGS = {
    "待修改": "TO_MODIFY",
    "參考資料": "REFERENCE",
    "依賴文件": "DEPENDENCY",
    "OUTPUT": "CREATE",
    "輸出結果": "CREATE",
    "待建立": "CREATE",
    "其他": "OTHER",
}

Priority = Annotated[int, Field(ge=0, le=4)]
_NULL_IS_EMPTY = BeforeValidator(lambda value: "" if value is None else value)
_ALWAYS_IN_FILE = (
    *("id", "subject", "description", "status", "owner", "worktree", "priority", "blockedBy", "blocks"),
    *("dependencies", "workflow_id", "parent_task_id", "notes", "areas", "related_files"),
    *("created_at", "updated_at", "rev"),
)
_MARKS: dict[Status, str] = {
    "pending": "[ ]",
    "in_progress": "[>]",
    "in_review": "[?]",
    "blocked": "[=]",
    "completed": "[x]",
    "failed": "[!]",
    "cancelled": "[-]",
}


class RelatedFile(Value):
    path: Annotated[str, Field(min_length=1, max_length=4096)]
    type: FileType
    description: Text = ""
    line_start: Annotated[int, Field(ge=1)] | None = None
    line_end: int | None = None

    @model_validator(mode="after")
    def _whole_range(self) -> Self:
        if (self.line_start is None) != (self.line_end is None) or (self.line_start or 0) > (self.line_end or 0):
            raise ValueError("give both line_start and line_end or neither, with line_start at most line_end")
        return self


class Source(Value):
    """Where an imported task came from, with the fields that have no counterpart here."""

    format: str
    id: str
    identity: str  # the same whenever the same record is imported
    fields: Document = Field(default={})


class Task(Record):
    table = "tasks"

    id: Id
    subject: Subject
    description: Annotated[Text, _NULL_IS_EMPTY] = ""
    status: Status = "pending"
    owner: Annotated[str, _NULL_IS_EMPTY] = ""
    priority: Priority = 2
    workflow_id: Id | None = None
    parent_task_id: Id | None = None
    created_at: float = 0.0
    updated_at: float = 0.0
    rev: int = 0

    dependencies: tuple[Id, ...] = ()
    blocks: tuple[Id, ...] = ()
    blockedBy: tuple[Id, ...] = ()  # the dependencies that are still open
    inherited_blockers: tuple[Id, ...] = ()  # the open dependencies of its ancestors
    open_subtasks: int = 0

    notes: Annotated[Text, _NULL_IS_EMPTY] = ""
    areas: tuple[str, ...] = ()
    related_files: tuple[RelatedFile, ...] = ()
    implementation_guide: Text = ""
    verification_criteria: Text = ""
    analysis: Text = ""
    checks: tuple[str, ...] = ()
    created_by: str = ""

    reason: Text = ""  # why it is held, failed or cancelled
    progress: int | None = None
    started_at: Time | None = None
    finished_at: Time | None = None
    past_owners: tuple[str, ...] = ()
    interrupted: bool = False  # half done, and nobody has taken it up again
    offered: bool = False  # it counts as interrupted only because its live owner has yet to take it up
    stopping: bool = False  # observed work of a stopped agent, whose last call or sub-agent still runs
    snapshot_id: str = ""
    machine: str = ""
    worktree: Annotated[str, _NULL_IS_EMPTY] = ""  # empty for the main checkout
    branch: str = ""  # of an isolated task, until the person merges or discards it
    foundation: Foundation | None = None

    result: Result | None = None
    summary: Text = ""
    outcome: Outcome | None = None
    report: Metadata | None = None
    changes: Changes | None = None
    check_results: tuple[CheckResult, ...] = ()
    named_reviewer: str = ""  # chosen ahead of time by the person or a coordinator
    reviewer: str = ""  # who is asked, while it is in review
    review_asked_at: Time | None = None
    verdicts: tuple[Verdict, ...] = ()

    effort: Effort | None = None
    evidence: Evidence | None = None  # of it and all beneath it. None if nothing is known

    observed: bool = False  # no agent declared it: hooks saw the work, and its host says how it goes on
    todo: str = ""  # of an item on a host's own to-do list: the list and the item
    piece: Piece | None = None  # of a piece of work, whose subtasks are the turns of one session

    source: Source | None = None
    removed_in: int | None = None  # the event that deleted or cleared it

    @property
    def waits_for(self) -> tuple[int, ...]:
        """Return the ids of the open dependencies of this task and of its ancestors."""
        return tuple(dict.fromkeys(self.blockedBy + self.inherited_blockers))

    @property
    def ready(self) -> bool:
        waits = self.blockedBy or self.inherited_blockers or self.open_subtasks
        return self.status == "pending" and not (waits or self.observed)

    @property
    def is_stopping(self) -> bool:
        return self.stopping and self.status == "in_progress"

    @property
    def status_in_words(self) -> str:
        if self.is_stopping:
            return "stopping"
        return self.status.replace("_", " ")

    @property
    def awaits_merge(self) -> bool:
        return self.status == "completed" and bool(self.branch)

    @property
    def open(self) -> bool:
        """True if the task still holds up its dependents and its parent. An observed task never does."""
        return self.removed_in is None and not self.observed and (self.status not in FINISHED or self.awaits_merge)

    @property
    def paths_to_change(self) -> list[str]:
        return [file.path for file in self.related_files if file.type in ("TO_MODIFY", "CREATE")]

    @property
    def scope(self) -> list[str]:
        return [*self.areas, *map(as_area, self.paths_to_change)]

    @property
    def tokens(self) -> int:
        """Return the number of tokens that the agent itself reported."""
        if not self.report:
            return 0
        return self.report.tokens_input + self.report.tokens_output

    @property
    def unmeasured_tokens(self) -> int:
        """Return how many more tokens were reported than measured, so that a budget counts nothing twice."""
        if self.effort and self.effort.tokens:
            return max(0, self.tokens - self.effort.tokens.fresh)
        return self.tokens

    @property
    def takes_effort(self) -> bool:
        """True if an agent has worked on this very task. A to-do's or a piece's effort is counted on the turns."""
        return bool(self.effort or (self.started_at and not (self.todo or self.piece)))

    @property
    def has_frozen_evidence(self) -> bool:
        """True if the task has finished, and its test state no longer changes."""
        frozen_at = self.evidence and self.evidence.tests.frozen_at
        return bool(frozen_at and self.finished_at and self.finished_at <= frozen_at)

    @property
    def reworks(self) -> int:
        """Return how often the task was sent back."""
        return sum(not verdict.approved for verdict in self.verdicts)

    def seconds(self, now: float) -> float:
        """Return how long the task has run. Never negative, even if the clock was set back."""
        if not self.started_at:
            return 0.0
        return max(0.0, (self.finished_at or now) - self.started_at)

    def file_document(self) -> Document:
        always = self.model_dump(mode="json", include=set(_ALWAYS_IN_FILE))
        return {name: always[name] for name in _ALWAYS_IN_FILE} | self.document()

    def line(self) -> str:
        """Format the task as one line of a plain-text list."""
        mark, notes = _MARKS[self.status], []
        if self.status == "completed" and self.finished_at:
            notes.append(f"completed {datetime.fromtimestamp(self.finished_at, UTC):%Y-%m-%d}")
        elif self.status == "completed":
            notes.append("completed")
        elif self.owner:
            notes.append(f"owner @{one_line(self.owner)}")
        if self.status == "in_review" and self.reviewer:
            notes.append(f"reviewer @{one_line(self.reviewer)}")
        if self.piece:
            notes.append("piece of work")
        elif self.observed:
            notes.append("to-do" if self.todo else "observed")
        if self.is_stopping:
            notes.append("stopping")
        if self.awaits_merge:
            notes.append("awaits merge")
        if self.waits_for and self.open:
            notes.append(f"blocked by {list(self.waits_for[:20])}")
        if self.status == "pending" and self.open_subtasks:
            notes.append(counted(self.open_subtasks, "open subtask"))
        if self.is_stopping:
            mark = _MARKS["blocked"]
        if self.status == "pending" and not (self.ready or self.observed):
            mark = "   "
        return f"{mark} #{self.id}: {one_line(self.subject, 500)}" + "".join(f" ({note})" for note in notes)
