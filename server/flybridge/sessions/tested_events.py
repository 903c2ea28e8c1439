"""A test run as the event `agent.tested`."""

from typing import Any

from flybridge.masking import masked
from flybridge.model.wording import one_line
from flybridge.sessions.test_runs.places import Place
from flybridge.sessions.test_runs.tracker import TestRun

_COMMAND_CHARACTERS = 300
_PLACES = {"here": "", "elsewhere": " in another folder", "stash": " under a stash", "unknown": " in an unknown folder"}


def summary_of(run: TestRun, place: Place = "here") -> str:
    """Return a run in a few words, such as "pytest failed: 2 failed, 40 passed"."""
    what = run.program
    if run.narrowed:
        what += " (some tests)"
    what += _PLACES[place]
    if run.result is None:
        return f"ran {what}, with an unknown result"
    if counts := _counts_of(run):
        return f"{what} {run.result}: {counts}"
    return f"{what} {run.result}"


def result_of(run: TestRun) -> str:
    """Return a run's result for a place beside its command, such as "2 failed, 40 passed" or "tests passed"."""
    if run.result is None:
        return "result unknown"
    if run.result == "failed" and not run.failed:  # as when they do not compile
        return "tests failed"
    return _counts_of(run) or f"tests {run.result}"


def _counts_of(run: TestRun) -> str:
    counts = {"failed": run.failed, "passed": run.passed, "skipped": run.skipped}
    return ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)


def data_of(run: TestRun) -> dict[str, Any]:
    """Return a run's facts. Counts that its output did not show are None.

    Only the command that starts the tests is given, since the rest of the line may hold a password or a file's content.
    """
    return {
        "call": run.call,
        "program": masked(run.program),
        "command": one_line(masked(run.invocation or run.program), _COMMAND_CHARACTERS),
        "result": run.result or "unknown",
        "passed": run.passed,
        "failed": run.failed,
        "skipped": run.skipped,
        "narrowed": run.narrowed,
        "runner": run.runner,
        "started": run.started,
        "returned": run.returned,
    }
