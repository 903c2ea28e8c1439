"""Following a transcript's calls, to report each test run once its outcome is known."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from flybridge.hosts.transcript_entries import Call, Entry, LaterOutput, Result
from flybridge.sessions.test_runs.findings import Findings, lines_of
from flybridge.sessions.test_runs.plans import Plan, is_among, plan_of
from flybridge.sessions.test_runs.summaries import Says

_MOST_OPEN_CALLS = 50
_LONGEST_COMMAND = 20_000
_CALLS_TO_WAIT = 10  # for the agent to read the output of a run that has ended


class TestRun(NamedTuple):
    call: str  # the id of the call that started it
    time: float | None  # when its result became known
    program: str  # such as `pytest`, `go test` or `npm test`
    command: str
    result: Literal["passed", "failed"] | None
    passed: int | None
    failed: int | None
    skipped: int | None
    narrowed: bool  # to some tests, files or packages
    failing: tuple[str, ...]  # tests, and packages that do not build

    __test__ = False  # type: ignore[misc]  # pytest collects classes by their names


@dataclass
class _OpenCall:
    """A command that runs tests or may do so, and that has not been reported."""

    id: str
    time: float | None
    command: str
    plan: Plan
    findings: Findings = field(default_factory=Findings)
    status: Literal["passed", "failed"] | None = None  # by the tests' own exit status
    calls_to_wait: int | None = None  # set once it has ended with its output unread

    @property
    def is_run(self) -> bool:
        return bool(self.plan.program or self.findings.runner)


@dataclass
class Tracker:
    """Takes one agent's entries in order. It can be stored as JSON between them."""

    open_calls: dict[str, _OpenCall] = field(default_factory=dict)
    log_readers: dict[str, str] = field(default_factory=dict)  # a call that prints a run's log, and that run's call

    def take(self, entry: Entry) -> TestRun | None:
        """Return the run whose outcome this entry makes final, if there is one."""
        if isinstance(entry, Call):
            return self._take_call(entry)
        if isinstance(entry, Result):
            return self._take_result(entry)
        if isinstance(entry, LaterOutput):
            return self._take_later_output(entry)
        return None

    def unfinished(self) -> list[TestRun]:
        """Return the runs that `take` has not returned yet, with what their output has shown so far."""
        return [_run_of(call) for call in self.open_calls.values() if call.is_run]

    def _take_call(self, entry: Call) -> TestRun | None:
        plan = plan_of(entry.target) if entry.shell else Plan()
        printed = plan.printed if entry.shell or entry.edits else [entry.target]
        for call in self.open_calls.values():
            if any(is_among(log, printed) for log in call.plan.logs):
                self.log_readers[entry.id] = call.id
                if call.calls_to_wait is not None:
                    call.calls_to_wait = _CALLS_TO_WAIT
            elif call.calls_to_wait:
                call.calls_to_wait -= 1
        if len(self.log_readers) > _MOST_OPEN_CALLS:
            del self.log_readers[next(iter(self.log_readers))]
        if plan.may_run_tests and entry.id not in self.open_calls:
            self.open_calls[entry.id] = _OpenCall(entry.id, entry.time, entry.target[:_LONGEST_COMMAND], plan)
        return self._give_up_on_one()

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
        _read(call, entry.time, entry.text, is_whole=False)
        if entry.goes_on:
            return None
        return self._end(call, entry.failed, may_be_read_later=bool(call.plan.logs))

    def _take_later_output(self, entry: LaterOutput) -> TestRun | None:
        call = self.open_calls.get(entry.call_id)
        if not call:
            return None
        _read(call, entry.time, entry.text, is_whole=entry.is_whole)
        if call.calls_to_wait is not None:
            is_final = not call.plan.is_detached or call.findings.has(Says.PASSED, Says.FAILED, Says.PART_PASSED)
            return self._close(call) if is_final and _result_of(call) else None
        if entry.has_ended:
            return self._end(call, entry.failed, may_be_read_later=bool(call.plan.logs) or not entry.text)
        return None

    def _end(self, call: _OpenCall, failed: bool | None, *, may_be_read_later: bool) -> TestRun | None:
        if failed is True and call.plan.owns_failure:
            call.status = "failed"
        elif failed is False and call.plan.owns_success:
            call.status = "passed"
        if may_be_read_later and not _result_of(call):
            call.calls_to_wait = _CALLS_TO_WAIT
            return None
        return self._close(call)

    def _close(self, call: _OpenCall) -> TestRun | None:
        del self.open_calls[call.id]
        return _run_of(call) if call.is_run else None


def _read(call: _OpenCall, time: float | None, output: str, *, is_whole: bool) -> None:
    call.time = time or call.time
    if is_whole:
        findings = Findings()
        findings.read(output, call.command)
        call.findings.overlap(findings)
    else:
        call.findings.read(output, call.command)
    call.status = _echoed_status(call.plan, output) or call.status


def _echoed_status(plan: Plan, output: str) -> Literal["passed", "failed"] | None:
    """Return the tests' exit status where the command line prints it, as `pytest; echo "exit $?"` does."""
    if plan.echo_on_success and plan.echo_on_success in lines_of(output):
        return "passed"
    if plan.echo_before_status is None:
        return None
    pattern = re.compile(re.escape(plan.echo_before_status) + r"(\d{1,3})\W*")
    statuses = [int(match[1]) for line in lines_of(output) if (match := pattern.fullmatch(line))]
    if not statuses or statuses[0] >= 124:  # it timed out, was not found or was killed
        return None
    return "failed" if statuses[0] else "passed"


def _result_of(call: _OpenCall) -> Literal["passed", "failed"] | None:
    """Return the result by the best evidence there is."""
    found = call.findings
    if found.has(Says.FAILED, Says.ONE_FAILED):
        return "failed"
    if found.has(Says.PASSED):
        return "passed"
    if call.status and not found.has(Says.NOT_RUN):
        return call.status
    if found.has(Says.MAYBE_FAILED):
        return "failed"
    if found.has(Says.PART_PASSED, Says.NONE_TO_RUN):
        return "passed"
    if call.plan.tests_come_first and found.has(Says.NOT_COMPILED, Says.BUILD_FAILED) and not found.has(Says.NOT_RUN):
        return "failed"
    if found.has(Says.BUILD_PASSED) and not found.has(Says.BUILD_FAILED):
        return "passed"
    return None


def _run_of(call: _OpenCall) -> TestRun:
    found, result = call.findings, _result_of(call)
    counts = dict(found.counts)
    if not counts and not call.plan.is_filtered:
        counts = dict(found.lines)
    if "total" in counts and "passed" not in counts and (result == "passed" or "failed" in counts):
        counts["passed"] = max(0, counts["total"] - counts.get("failed", 0) - counts.get("skipped", 0))
    if found.has(Says.NONE_TO_RUN) and not found.has(Says.PART_PASSED) and result == "passed":
        counts.setdefault("passed", 0)
    if "passed" in counts and result == "passed":
        counts.setdefault("failed", 0)
    return TestRun(
        call=call.id,
        time=call.time,
        program=call.plan.program or found.runner,
        command=call.command,
        result=result,
        passed=counts.get("passed"),
        failed=counts.get("failed"),
        skipped=counts.get("skipped"),
        narrowed=call.plan.narrowed,
        failing=tuple(sorted(found.failing)) if result == "failed" else (),
    )
