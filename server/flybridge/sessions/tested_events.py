"""A test run as the event `agent.tested`."""

from typing import Any

from flybridge.masking import masked
from flybridge.model.wording import one_line
from flybridge.sessions.test_runs.tracker import TestRun

_COMMAND_CHARACTERS = 300


def summary_of(run: TestRun) -> str:
    """Return a run in a few words, such as "pytest failed: 2 failed, 40 passed"."""
    what = run.program
    if run.narrowed:
        what += " (some tests)"
    if run.result is None:
        return f"ran {what}, with an unknown result"
    counts = {"failed": run.failed, "passed": run.passed, "skipped": run.skipped}
    if told := ", ".join(f"{count:,} {word}" for word, count in counts.items() if count):
        return f"{what} {run.result}: {told}"
    return f"{what} {run.result}"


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
    }
