"""The evidence for a task or an agent: the state of its tests, and its flags."""

from typing import Literal

from flybridge.model.record import Document, Value

State = Literal["failed", "stale", "unknown", "none", "passed"]  # the worst comes first
AlarmKind = Literal["secret", "hook_bypassed", "claim_contradicted"]  # these also enter the queue
FlagKind = Literal[AlarmKind, "test_weakened", "ci_changed", "dependency"]


class SuiteState(Value):
    """What is known of a work's tests."""

    state: State
    needed: bool = True  # False if the work has changed no code
    why: str = ""  # the state is unknown, a failure still stands, or no test is needed
    command: str = ""  # of the run that decides. This and the next three are empty without one
    by: str = ""
    time: float | None = None
    only_some: bool = False  # that run was narrowed to some tests
    changed_by: tuple[str, ...] = ()  # who changed code after a stale run
    files: tuple[str, ...] = ()  # which they changed
    more_files: bool = False  # than are listed
    own_change: bool = False  # the work itself is among those who did
    frozen_at: float | None = None  # nothing after this time counts


class Flag(Value):
    kind: FlagKind
    file: str | None = None
    line: int | None = None  # in the file as the work left it
    text: str
    identity: str = ""  # of an alarm: the same for one cause, in every task that has it


class Evidence(Value):
    tests: SuiteState
    flags: tuple[Flag, ...] = ()

    @property
    def alarms(self) -> list[Flag]:
        return [flag for flag in self.flags if flag.identity]

    def as_json(self) -> Document:
        """Return the evidence as `show --json` prints it."""
        flags = [flag.model_dump(mode="json", exclude={"identity"}) for flag in self.flags]
        return {"tests": self.tests.model_dump(mode="json"), "flags": flags}
