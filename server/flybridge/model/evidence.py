"""What a finished task leaves behind: its outcome, its changed files, its checks and its verdicts."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field

from flybridge.model.diff import ChangeKind, FileDiff
from flybridge.model.limits import Text
from flybridge.model.record import Value
from flybridge.model.wording import listing, one_line

Result = Literal["success", "partial_success", "failed"]
Attribution = Literal["own", "shared", "another"]
_MOST_TOKENS = 10**12
Tokens = Annotated[int, Field(ge=0, le=_MOST_TOKENS)]
PASS_SCORE = 80


class Outcome(Value):
    summary: Text = ""
    achievements: tuple[Text, ...] = ()
    limitations: tuple[Text, ...] = ()
    next_steps: tuple[Text, ...] = ()
    manual_review_needed: bool = False
    manual_review_reason: Text = ""

    def for_the_person(self, reason: str) -> Self:
        """Return a copy that asks for the person's review. A reason that the outcome already has is kept."""
        reason = self.manual_review_reason or reason
        return self.model_copy(update={"manual_review_needed": True, "manual_review_reason": reason})


class Metadata(Value):
    """What the agent reports about its own run. Nothing here is checked."""

    packages_added: tuple[Text, ...] = ()
    packages_removed: tuple[Text, ...] = ()
    commands_executed: tuple[Text, ...] = ()
    tests_status: Literal["passed", "failed", "not_run"] | None = None
    tokens_input: Tokens = 0
    tokens_output: Tokens = 0

    def after(self, earlier: Self | None) -> Self:
        """Return a copy whose token counts include those of an earlier attempt."""
        if earlier is None:
            return self
        tokens_input = min(self.tokens_input + earlier.tokens_input, _MOST_TOKENS)
        tokens_output = min(self.tokens_output + earlier.tokens_output, _MOST_TOKENS)
        return self.model_copy(update={"tokens_input": tokens_input, "tokens_output": tokens_output})


class Span(Value):
    """A range of lines in a patch, with its possible authors. Removed lines are numbered as in the old file."""

    first: int
    last: int
    removed: bool = False
    by: str
    likely: bool = False  # there is a single author, who is inferred from timing alone
    tasks: tuple[int, ...] = ()  # of the agents in `by`

    @property
    def is_of_file(self) -> bool:
        """True for line 0, which stands for a file's name, its mode, or content that has no lines."""
        return self.first == 0


class ChangedFile(Value):
    path: str
    kind: ChangeKind
    old_path: str | None = None
    added: int = 0
    removed: int = 0
    shared: bool = False  # some of its changes may be someone else's
    likely: bool = False  # no change is in doubt, but some came during a call that did not name the file
    why: str = ""  # the reason for `shared` or `likely`
    spans: tuple[Span, ...] = ()  # the lines whose author is not sure, where those are known
    changed_by: tuple[str, ...] = ()  # later work that has changed some of these lines
    out_of_scope: bool = False
    unread: str = ""  # why its content is unknown

    def span_of(self, number: int, *, removed: bool) -> Span | None:
        return next((one for one in self.spans if one.removed == removed and one.first <= number <= one.last), None)

    def author_of(self, number: int, *, removed: bool) -> str:
        span = self.span_of(number, removed=removed)
        return span.by if span else ""


class Changes(Value):
    """The files of a task's diff. `unavailable` says why there is no diff, which is not the same as an empty one."""

    files: tuple[ChangedFile, ...] = ()
    left_out: tuple[str, ...] = ()  # changed meanwhile by others
    snapshot_id: str = ""  # of the tree at the end
    unavailable: str = ""
    missing: str = ""  # what the diff should hold and does not
    unmatched_areas: tuple[str, ...] = ()  # they match no path, so whether the files are in scope is unknown

    @property
    def lines(self) -> int:
        return sum(file.added + file.removed for file in self.files)

    @property
    def unexpected(self) -> list[str]:
        """Return the paths of the changed files that lie outside the task's scope."""
        return [file.path for file in self.files if file.out_of_scope]

    @property
    def scope_unknown(self) -> str:
        """Return a sentence on why the changes cannot be checked against the task's scope. Empty if they can."""
        if not self.unmatched_areas:
            return ""
        areas = listing(f"'{one_line(area, 60)}'" for area in self.unmatched_areas)
        return f"Whether the changes are in scope is unknown: no path matches {areas}."

    @property
    def shared(self) -> list[str]:
        return [file.path for file in self.files if file.shared]

    @property
    def likely(self) -> list[str]:
        return [file.path for file in self.files if file.likely]

    @property
    def unread(self) -> list[ChangedFile]:
        return [file for file in self.files if file.unread]

    def by_kind(self) -> dict[str, list[str]]:
        """Return the paths, grouped under `added`, `modified` and `deleted`. A rename counts as a delete and an add."""
        paths: dict[str, list[str]] = {"added": [], "modified": [], "deleted": []}
        for file in self.files:
            if file.kind == "renamed":
                paths["added"].append(file.path)
            else:
                paths[file.kind].append(file.path)
            if file.old_path:
                paths["deleted"].append(file.old_path)
        return paths


class Foundation(Value):
    """What an isolated task's worktree began with besides the main checkout's last commit."""

    commit: str = ""
    task_ids: tuple[int, ...] = ()  # the dependencies whose uncommitted code that commit holds
    gaps: tuple[str, ...] = ()  # why the code of any other dependency is missing


class CheckResult(Value):
    name: str
    passed: bool
    detail: str  # such as "exit 1" or "timed out after 600 s"
    seconds: float = 0.0
    output: str = ""


class Verdict(Value):
    by: str
    approved: bool
    time: float
    score: float | None = None
    summary: Text = ""

    def told(self, limit: int) -> str:
        """Return a sentence on who gave the verdict and what they wrote. Their words are cut to `limit` characters."""
        verb = "approved it" if self.approved else "sent it back"
        sentence = f"{self.by} {verb}"
        if self.score is not None:
            sentence += f" with a score of {self.score:g}"
        if self.summary.strip():
            return f'{sentence}: "{one_line(self.summary, limit)}"'
        return f"{sentence}."


class TaskDiff(NamedTuple):
    changes: Changes  # says why, if the diff is unavailable
    files: list[FileDiff]  # the patches of `changes.files`
    published_at: float | None = None  # of a task that runs on another machine

    @property
    def patch(self) -> str:
        return "".join(file.patch for file in self.files)

    def as_bytes(self) -> bytes:
        """Return the patch exactly as git wrote it, whatever the files' encoding."""
        return b"".join(file.as_bytes() for file in self.files)
