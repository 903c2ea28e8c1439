import pytest

from flybridge.hosts.transcript_entries import Call, Result
from flybridge.sessions.test_runs.tracker import Tracker


@pytest.fixture
def run_of():
    """Return a function that gives the test run, or None, of one command that ends within its call."""

    def run_of(command, output="", *, failed=False):
        tracker = Tracker()
        tracker.take(Call(1.0, "call", "Bash", command, shell=True))
        return tracker.take(Result(2.0, "call", failed, output)) or next(iter(tracker.unfinished()), None)

    return run_of
