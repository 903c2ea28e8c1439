"""Notices tests that stay red through many edits and runs, which is what an agent that flails looks like."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from flybridge.model.wording import counted, listing, one_line
from flybridge.sessions.stuck import Stuck
from flybridge.sessions.test_runs.tracker import TestRun

_TRIES = 6  # real agents that need fewer are nearly always making progress
_MOST_TESTS = 100
_ANY_TEST = ""  # stands for the runs as a whole, whose output may name other tests each time, or none


class _Red(NamedTuple):
    """A test that has failed, and has not been seen to pass since."""

    tries: int  # its failed runs, without those that followed no edit
    first_edit: int  # the turn's number of edits at its first failure
    last_edit: int  # and at its latest


@dataclass
class RedStreak:
    """Takes the edits and test runs of one turn."""

    edits: int = 0
    red: dict[str, _Red] = field(default_factory=dict)  # by the test's name
    verdict: Stuck | None = None
    stuck_on: list[str] = field(default_factory=list)  # the tests that the verdict names
    stuck_in: str = ""  # the command that last showed them failing

    def note_edit(self) -> None:
        self.edits += 1

    def note_run(self, run: TestRun) -> None:
        if run.result == "passed":
            self._note_pass(run)
        elif run.result == "failed":
            self._note_failure(run)

    def _note_pass(self, run: TestRun) -> None:
        """End the streak. A run of some tests says nothing of the others, so those keep their count."""
        self.red.pop(_ANY_TEST, None)
        if run.narrowed and self.stuck_on and not self._may_have_run_them(run):
            return
        if self.verdict or not run.narrowed:
            self.red = {}
        self.verdict, self.stuck_on, self.stuck_in = None, [], ""

    def _may_have_run_them(self, run: TestRun) -> bool:
        """True if a run has the command that showed the stuck tests failing, or an argument that is in their names."""
        arguments = re.findall(r"\w{4,}", run.invocation.removeprefix(run.program))
        names = " ".join(self.stuck_on)
        if run.invocation == self.stuck_in:
            return True
        return any(word in names for word in arguments if word not in ("test", "tests"))

    def _note_failure(self, run: TestRun) -> None:
        names = (_ANY_TEST, *run.failing)
        for name in names:
            red = self.red.pop(name, _Red(1, self.edits, self.edits))
            if red.last_edit < self.edits:
                red = _Red(red.tries + 1, red.first_edit, self.edits)
            self.red[name] = red
        while len(self.red) > _MOST_TESTS:
            del self.red[next(iter(self.red))]

        if worst := [name for name in run.failing if self.red[name].tries >= _TRIES]:
            self.verdict = _verdict(listing((one_line(name, 80) for name in worst), 2), self.red[worst[0]])
            self.stuck_on, self.stuck_in = worst, run.invocation
        elif self.red[_ANY_TEST].tries >= _TRIES:
            self.verdict = _verdict(run.program, self.red[_ANY_TEST])


def _verdict(what: str, red: _Red) -> Stuck:
    edits = counted(red.last_edit - red.first_edit, "edit")
    return Stuck("red_tests", f"has not got {what} to pass in {red.tries} tries, with {edits} between them")
