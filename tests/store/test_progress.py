"""What a long job tells whoever waits for it."""

import threading

import pytest

from flybridge.model.errors import ConflictError
from flybridge.store import progress
from flybridge.store.locks.lock import Waiter


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(progress, "monotonic", lambda: now[0])
    return now


def work(clock, seconds, *how):
    with progress.stage("Sorting", *how) as sorting:
        for _ in range(seconds * 8):
            clock[0] += 1 / 8
            sorting.advance()


@pytest.mark.parametrize(
    ("how", "words"), [((16, "files"), "8 of 16 files"), ((0, "files"), "8 files"), ((16,), "50%"), ((), "1 s")]
)
def test_it_first_speaks_after_a_second(clock, how, words):
    told = []
    with Waiter(told.append).waiting():
        work(clock, 2, *how)
    assert told[0] == f"Sorting: {words}"


def test_lines_are_sparse_and_a_line_in_place_is_cleared(clock):
    told, drawn = [], []
    with Waiter(told.append).waiting():
        work(clock, 60)
    with Waiter(told.append, redraw=drawn.append).waiting():
        work(clock, 60)
    assert 10 < len(told) < 20
    assert len(drawn) > 400
    assert drawn[-1] == ""


def test_short_stages_are_silent_alone_and_add_up_inside_a_job(clock):
    def short():
        with progress.stage("Short"):
            for _ in progress.each("Part", "ab", "letters"):
                clock[0] += 0.3

    drawn = []
    with Waiter(drawn.append, redraw=drawn.append).waiting():
        short(), short()
        assert drawn == []
        with progress.stage("Whole"):
            short(), short()
    assert drawn == ["Part: 2 of 2 letters", ""]


def test_a_listener_that_has_gone_does_not_stop_the_work(clock):
    def gone(_):
        raise ConflictError("The call was cancelled.")

    with Waiter(gone).waiting():
        work(clock, 3)
    assert clock == [3]


def test_a_job_that_cannot_count_shows_its_time_and_gives_its_result(monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.05)
    told, heard = [], threading.Event()
    with Waiter(lambda words: (told.append(words), heard.set())).waiting():
        assert progress.during("Copying", lambda: heard.wait(30)) is True
    assert told[0].startswith("Copying: ")
