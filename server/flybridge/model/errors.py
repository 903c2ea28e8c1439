"""Refusals: one exception class per code that a caller can be given."""

from typing import ClassVar, Literal


class FlybridgeError(Exception):
    """A refusal. Its message names the thing, the cause and the way out."""

    code: ClassVar[str]


class InvalidError(FlybridgeError, ValueError):
    code = "VALIDATION_ERROR"


class NotFoundError(FlybridgeError, LookupError):
    code = "NOT_FOUND"


class ConflictError(FlybridgeError):
    code = "CONFLICT"


class SentBackError(ConflictError):
    """A task could not be merged, and is open again with the cause as its findings."""

    def __init__(self, message: str, task_id: int, output: str = "") -> None:
        super().__init__(message)
        self.task_id = task_id
        self.output = output  # of the check that failed, or git's words on the conflicts


class BlockedError(FlybridgeError):
    code = "BLOCKED"


class ForbiddenError(FlybridgeError):
    code = "FORBIDDEN"


class BudgetExceededError(FlybridgeError):
    code = "BUDGET_EXCEEDED"

    def __init__(
        self, message: str, *, budget: str, needed: int | str, workflow_id: int | None = None, advice: str = ""
    ) -> None:
        super().__init__(f"{message} {advice}".rstrip())
        self.cause = message  # without the advice, which is for the agent alone
        self.budget = budget
        self.needed = needed
        self.workflow_id = workflow_id


class PausedError(FlybridgeError):
    code = "PAUSED"

    def __init__(self, message: str, state: Literal["paused", "stopped", "redirected"] = "paused") -> None:
        super().__init__(message)
        self.state = state


class CheckFailedError(FlybridgeError):
    code = "CHECK_FAILED"

    def __init__(self, refusal: str, output: str = "", cause: str = "") -> None:
        message = refusal
        if output:
            message += f"\n{output}"
        super().__init__(message)
        self.refusal = refusal
        self.cause = cause  # which checks failed, and how
        self.output = output


class GitError(FlybridgeError):
    code = "GIT_ERROR"


class StorageError(FlybridgeError):
    code = "STORAGE_ERROR"


class DamagedError(StorageError):
    """A board that a repair can mend."""

    remedy: ClassVar[str] = "Run `flybridge doctor --repair`."

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} {self.remedy}")
        self.cause = cause
