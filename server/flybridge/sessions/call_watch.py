"""Follows one agent's calls, to find its test runs and to tell whether it is stuck. It needs no board and no disk."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple
from zlib import crc32

from flybridge.hosts.transcript_entries import Call, Entry, LaterOutput, Opening, Prompt, Result
from flybridge.masking import masked
from flybridge.sessions import stuck
from flybridge.sessions.red_streak import RedStreak
from flybridge.sessions.stuck import Stuck
from flybridge.sessions.test_runs.tracker import TestRun, Tracker
from flybridge.shell.command_names import program_of

_MOST_OPEN_CALLS = 100
_EDITING_COMMAND = re.compile(r"\b(?:sed|perl) +-\w*i|\b(?:cat|python[\d.]*|tee)\b[^\n|;&]{0,200}<<")


class FailedCall(NamedTuple):
    """A call that has failed, and was no test run."""

    name: str  # of its program or tool


class _OpenCall(NamedTuple):
    name: str
    digest: str
    effect: stuck.Effect
    edits: bool
    shell: bool


@dataclass
class CallWatch:
    """Its fields are stored as JSON between two reads of a transcript."""

    tests: Tracker = field(default_factory=Tracker)
    open_calls: dict[str, _OpenCall] = field(default_factory=dict)
    steps: list[stuck.Step] = field(default_factory=list)
    streak: RedStreak = field(default_factory=RedStreak)

    def take(self, entry: Entry) -> TestRun | FailedCall | None:
        """Take the transcript's next entry, and return the test run or the failed call that it ends, if any."""
        if isinstance(entry, Prompt):
            self.steps, self.streak = [], RedStreak()
        if not isinstance(entry, Call | Result | LaterOutput | Opening):
            return None
        failed_call = None
        if isinstance(entry, Call):
            self._open(entry)
        elif isinstance(entry, Result):
            failed_call = self._close(entry)
        if run := self.tests.take(entry):
            self.streak.note_run(run)
            return run
        return failed_call

    def stuck(self) -> Stuck | None:
        """Return how the agent is stuck at this point, or None if it is not."""
        return self.streak.verdict or stuck.repetition_in(self.steps)

    def mask_secrets(self) -> None:
        """Mask the commands that are kept, before this is stored."""
        self.tests.mask_secrets()
        self.streak.stuck_in = masked(self.streak.stuck_in)

    def _open(self, call: Call) -> None:
        name = call.tool
        if call.shell:
            name = program_of(call.target)[:60] or call.tool
        self.open_calls[call.id] = _OpenCall(name, call.digest, stuck.effect_of(call), _edits_files(call), call.shell)
        if len(self.open_calls) > _MOST_OPEN_CALLS:
            del self.open_calls[next(iter(self.open_calls))]

    def _close(self, result: Result) -> FailedCall | None:
        call = self.open_calls.pop(result.call_id, None)
        if call is None:
            return None
        output = f"{crc32(result.text.encode(errors='replace')):x}"
        step = stuck.Step(call.name, call.digest, output, bool(result.failed), call.effect)
        self.steps = stuck.with_step(self.steps, step)
        if call.edits and result.ran and (call.shell or not result.failed):  # in `sed -i … && pytest`, pytest fails
            self.streak.note_edit()
        if result.failed:
            return FailedCall(call.name)
        return None


def _edits_files(call: Call) -> bool:
    """True for an edit tool, and for a command with which agents edit: `sed -i`, or a script or a file in a heredoc."""
    if call.shell:
        return _EDITING_COMMAND.search(call.target) is not None
    return call.edits
