"""Following a transcript's calls, to report each test run once its outcome is known."""

import os
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from flybridge.hosts.transcript_entries import Call, Entry, LaterOutput, Opening, Result
from flybridge.masking import masked
from flybridge.sessions.test_runs.findings import Findings
from flybridge.sessions.test_runs.outcomes import Outcome, counts_of, echoed_status, outcome_of, own_status
from flybridge.sessions.test_runs.plans import Plan, is_among, plan_of
from flybridge.sessions.test_runs.sites import Site
from flybridge.sessions.test_runs.steps import START
from flybridge.sessions.test_runs.summaries import Says

_MOST_OPEN_CALLS = 50
_MOST_COPIES = 20
_LONGEST_COMMAND = 20_000
_SUMMARY_WORDS = ("pass", "fail", "ok", "test", "success", "example", "spec", "assert", "error")
_TYPED = "\n# typed into it:\n"  # in the command of an open shell
_CALLS_TO_WAIT = 10  # for the agent to read the output of a run that has ended


class TestRun(NamedTuple):
    call: str  # the id of the call that started it
    time: float | None  # when its result became known
    program: str  # such as `pytest`, `go test` or `npm test`
    command: str  # the whole command line
    invocation: str  # the command in it that starts the tests, such as `pytest -k tax`. Empty if it is unknown
    result: Literal["passed", "failed"] | None
    passed: int | None
    failed: int | None
    skipped: int | None
    narrowed: bool  # to some tests, files or packages
    failing: tuple[str, ...]  # tests, and packages that do not build
    runner: str = ""  # whose own lines the output has: `pytest`, also where the program is `make test`
    started: float | None = None
    returned: float | None = None  # when the agent could go on, which for a run in the background is before its end
    sites: tuple[Site, ...] = ()  # where its test commands ran
    copies: tuple[str, ...] = ()  # the worktrees, clones and copies that its agent had made


@dataclass
class _OpenCall:
    """A command that runs tests or may do so, and that has not been reported."""

    id: str
    time: float | None
    command: str
    plan: Plan
    findings: Findings = field(default_factory=Findings)
    status: Outcome = None  # by the tests' own exit status
    lines: int = 0  # of its output so far
    started: float | None = None
    returned: float | None = None
    calls_to_wait: int | None = None  # set once it has ended with its output unread

    @property
    def is_run(self) -> bool:
        is_home_made = self.findings.has(Says.LOOSE_COUNTS) and self.plan.mentions_tests
        return bool(self.plan.program or self.findings.runner or is_home_made)

    @property
    def outcome(self) -> Outcome:
        return outcome_of(self.plan, self.findings, self.status)

    def read(self, time: float | None, output: str, *, is_whole: bool) -> None:
        self.time = time or self.time
        if not self.is_run and not _may_tell_of_tests(output):
            return
        self.status = echoed_status(self.plan, output) or self.status
        if is_whole:
            findings = Findings()
            findings.read(output, self.plan.echoed)
            self.findings.overlap(findings)
        else:
            self.findings.read(output, self.plan.echoed)
        self.lines += len(output.splitlines())
        if self.plan.line_limit is not None and self.lines >= self.plan.line_limit:
            self.findings.said.add(Says.END_UNSEEN.name)

    def take_typed(self, text: str) -> None:
        """Follow what is typed into an open shell, whose variables and folder last from one call to the next."""
        if not self.plan.shell_folder:
            return
        opening, _, typed = self.command.partition(_TYPED)
        self.command = f"{opening}{_TYPED}{typed}{text}"[:_LONGEST_COMMAND]
        whole = plan_of(typed + text, self.plan.shell_folder)
        if whole.sites:
            plan = self.plan
            plan.invocation, plan.narrowed = whole.invocation, whole.narrowed or plan.is_shell_narrowed
            plan.sites = [site._replace(narrowed=site.narrowed or plan.is_shell_narrowed) for site in whole.sites]

    def as_run(self) -> TestRun:
        counts = counts_of(self.plan, self.findings, self.outcome)
        failing = self.findings.names or self.findings.labels
        return TestRun(
            call=self.id,
            time=self.time,
            program=self.plan.program or self.findings.runner or "tests",
            command=self.command,
            invocation=self.plan.invocation,
            result=self.outcome,
            passed=counts.get("passed"),
            failed=counts.get("failed"),
            skipped=counts.get("skipped"),
            narrowed=self.plan.narrowed,
            failing=tuple(sorted(failing)) if self.outcome == "failed" else (),
            runner=self.findings.runner,
            started=self.started,
            returned=self.returned,
            sites=tuple(self.plan.sites),
            copies=tuple(self.plan.copies),
        )


def _may_tell_of_tests(output: str) -> bool:
    """False if an output lacks every word of which a runner's summary has one. That spares matching each line."""
    lowered = output.lower()
    return any(word in lowered for word in _SUMMARY_WORDS)


@dataclass
class Tracker:
    """Takes one agent's entries in order. It can be stored as JSON between them."""

    open_calls: dict[str, _OpenCall] = field(default_factory=dict)
    log_readers: dict[str, str] = field(default_factory=dict)  # a call that prints a run's log, and that run's call
    folder: str = START  # in which the session was started
    copies: list[str] = field(default_factory=list)

    def take(self, entry: Entry) -> TestRun | None:
        """Return the run whose outcome this entry makes final, if there is one."""
        if isinstance(entry, Opening) and entry.folder:
            self.folder = entry.folder
        if isinstance(entry, Call):
            return self._take_call(entry)
        if isinstance(entry, Result):
            return self._take_result(entry)
        if isinstance(entry, LaterOutput):
            return self._take_later_output(entry)
        return None

    def unfinished(self) -> list[TestRun]:
        """Return the runs that `take` has not returned yet, with what their output has shown so far."""
        return [call.as_run() for call in self.open_calls.values() if call.is_run]

    def mask_secrets(self) -> None:
        """Mask the text that is kept of each command which has not ended, before the tracker is stored."""
        for call in self.open_calls.values():
            plan = call.plan
            call.command, plan.invocation = masked(call.command), masked(plan.invocation)
            plan.echoed, plan.echo_on_success = [*map(masked, plan.echoed)], masked(plan.echo_on_success)
            plan.sites = [site._replace(paths=tuple(map(masked, site.paths))) for site in plan.sites]
            if plan.echo_before_status:
                plan.echo_before_status = masked(plan.echo_before_status)

    def _take_call(self, entry: Call) -> TestRun | None:
        if shell := self.open_calls.get(entry.typed_into):
            shell.take_typed(entry.typed)
        plan = Plan()
        if entry.shell:
            plan = plan_of(entry.target, os.path.join(self.folder, entry.folder).rstrip("/") or "/")
            self.copies = plan.copies = list(dict.fromkeys([*self.copies, *plan.copies]))[-_MOST_COPIES:]
        for call in self.open_calls.values():
            if call.calls_to_wait:
                call.calls_to_wait -= 1
            call.plan.logs = [log for log in call.plan.logs if not is_among(log, plan.logs)]  # it is overwritten
        if plan.may_run_tests:
            command = entry.target[:_LONGEST_COMMAND]
            self.open_calls[entry.id] = _OpenCall(entry.id, entry.time, command, plan, started=entry.time)
        elif entry.shell:
            self._note_log_reader(entry.id, plan.printed)
        elif not entry.edits:
            self._note_log_reader(entry.id, [entry.target])
        return self._give_up_on_one()

    def _note_log_reader(self, call_id: str, files: list[str]) -> None:
        """Note a call that prints the log of an open run, so that its result counts as that run's output."""
        for call in self.open_calls.values():
            if any(is_among(log, files) for log in call.plan.logs):
                self.log_readers[call_id] = call.id
                if call.calls_to_wait is not None:
                    call.calls_to_wait = _CALLS_TO_WAIT
        if len(self.log_readers) > _MOST_OPEN_CALLS:
            del self.log_readers[next(iter(self.log_readers))]

    def _give_up_on_one(self) -> TestRun | None:
        """Close the oldest call if there are too many, or else one whose output nobody came to read."""
        calls = list(self.open_calls.values())
        if len(calls) > _MOST_OPEN_CALLS:
            return self._close(calls[0])
        return next((self._close(call) for call in calls if call.calls_to_wait == 0), None)

    def _take_result(self, entry: Result) -> TestRun | None:
        logged = self.open_calls.get(self.log_readers.pop(entry.call_id, ""))
        if logged and entry.ran:
            return self._take_later_output(LaterOutput(entry.time, logged.id, entry.text, is_whole=True))
        call = self.open_calls.get(entry.call_id)
        if not call:
            return None
        if entry.refused or not entry.ran:
            del self.open_calls[call.id]
            return None
        call.returned = entry.time
        call.read(entry.time, entry.text, is_whole=False)
        if entry.goes_on:
            return None
        return self._end(call, entry.failed, may_be_read_later=bool(call.plan.logs))

    def _take_later_output(self, entry: LaterOutput) -> TestRun | None:
        call = self.open_calls.get(entry.call_id)
        if not call:
            return None
        call.read(entry.time, entry.text, is_whole=entry.is_whole)
        if call.calls_to_wait is not None:
            may_go_on = call.plan.is_detached and not call.findings.has(Says.PASSED, Says.FAILED)
            return self._close(call) if call.outcome and not may_go_on else None
        if entry.has_ended:
            return self._end(call, entry.failed, may_be_read_later=bool(call.plan.logs) or not entry.text)
        return None

    def _end(self, call: _OpenCall, failed: bool | None, *, may_be_read_later: bool) -> TestRun | None:
        call.status = own_status(call.plan, failed) or call.status
        if may_be_read_later and not call.outcome:
            call.calls_to_wait = _CALLS_TO_WAIT
            return None
        return self._close(call)

    def _close(self, call: _OpenCall) -> TestRun | None:
        del self.open_calls[call.id]
        return call.as_run() if call.is_run else None
