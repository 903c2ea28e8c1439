"""Runs that outlive their call, and what the tracker stores."""

from pydantic import TypeAdapter

from flybridge.hosts.transcript_entries import Call, LaterOutput, Result, Words
from flybridge.sessions.test_runs import tracker as tracking
from flybridge.sessions.test_runs.tracker import Tracker

STORED = TypeAdapter(Tracker)
STARTED = Result(2.0, "a", None, "", goes_on=True)


def call(command, call_id="a"):
    return Call(1.0, call_id, "Bash", command, shell=True)


def follow(*entries):
    """Return the runs, and the tracker, which is stored and loaded after each entry."""
    tracker, runs = Tracker(), []
    for entry in entries:
        if run := tracker.take(entry):
            runs.append(run)
        tracker = STORED.validate_json(STORED.dump_json(tracker))
    return runs, tracker


def test_a_run_is_returned_once():
    result = Result(2.0, "a", False, "3 passed, 1 skipped in 0.10s")
    runs, tracker = follow(call("pytest -k tax"), Words(1.5, "Testing"), result, result)
    facts = ("pytest", "pytest -k tax", "pytest -k tax", "passed", 3, 0, 1, True, ())
    expected = tracking.TestRun("a", 2.0, *facts, runner="pytest", started=1.0, returned=2.0)
    assert [run._replace(sites=()) for run in runs] == [expected]
    assert tracker == Tracker()


def test_a_refused_call_is_no_run():
    runs, tracker = follow(call("pytest"), Result(2.0, "a", False, "No", ran=False, refused=True))
    assert runs == tracker.unfinished() == []


def test_a_polled_run_adds_up_its_pieces():
    piece = "test result: ok. 2 passed; 0 failed"
    runs, _ = follow(
        call("cargo test"), STARTED, LaterOutput(3.0, "a", piece), LaterOutput(4.0, "a", piece, False, True)
    )
    assert [(run.time, run.passed) for run in runs] == [(4.0, 4)]


def test_output_that_is_read_twice_counts_once():
    whole = LaterOutput(3.0, "a", "2 passed in 0.10s", is_whole=True)
    runs, _ = follow(call("pytest"), STARTED, whole, whole._replace(has_ended=True))
    assert [run.passed for run in runs] == [2]


def test_a_run_that_never_ends_is_unfinished():
    runs, tracker = follow(call("go test"), STARTED, LaterOutput(3.0, "a", "--- FAIL: TestTax"), call("./serve", "b"))
    assert runs == []
    assert [(run.result, run.failing) for run in tracker.unfinished()] == [("failed", ("TestTax",))]


def test_a_background_run_waits_for_its_output_to_be_read():
    ended = LaterOutput(3.0, "a", "", has_ended=True, failed=False)
    runs, _ = follow(call("pytest | tail"), STARTED, ended, LaterOutput(4.0, "a", "1 failed in 0.10s", is_whole=True))
    assert [(run.time, run.result) for run in runs] == [(4.0, "failed")]


def test_a_run_whose_output_nobody_reads_is_given_up():
    others = [call("ls", f"other {number}") for number in range(10)]
    runs, tracker = follow(call("pytest > out.log; ls"), Result(2.0, "a", False, ""), *others)
    assert [(run.call, run.result) for run in runs] == [("a", None)]
    assert tracker.unfinished() == []


def test_a_runs_own_log_gives_its_result_and_another_does_not():
    runs, _ = follow(
        *(call("nohup pytest > /tmp/out.log 2>&1 &"), Result(2.0, "a", False, "")),
        *(call("tail /tmp/old.log", "b"), Result(3.0, "b", False, "9 passed in 0.10s")),
        *(call("tail /tmp/out.log", "c"), Result(4.0, "c", False, "collected 2 items")),
        *(Call(5.0, "d", "Read", "/tmp/out.log"), Result(6.0, "d", False, "    12→1 failed, 1 passed in 0.10s")),
    )
    assert [(run.call, run.time, run.result) for run in runs] == [("a", 6.0, "failed")]


def test_a_log_that_is_written_again_is_the_later_runs():
    runs, _ = follow(
        *(call("pytest > out.log; ls"), Result(2.0, "a", False, "")),
        *(call("pytest > out.log", "b"), Result(3.0, "b", False, "")),
        *(call("cat out.log", "c"), Result(4.0, "c", False, "2 passed in 0.10s")),
    )
    assert [run.call for run in runs] == ["b"]


def test_the_tracker_keeps_few_calls_and_no_output():
    tracker, runs = Tracker(), []
    for number in range(200):
        runs.append(tracker.take(call("pytest", str(number))))
        tracker.take(Result(2.0, str(number), None, "chatter\n" * 100, goes_on=True))
    assert len(tracker.unfinished()) == 50
    assert len(list(filter(None, runs))) == 150
    assert b"chatter" not in STORED.dump_json(tracker)


def test_control_characters_in_a_command_do_no_harm():
    runs, _ = follow(call("pytest -k 'a\0b\1' | tail"), Result(2.0, "a", False, "1 passed in 0.10s"))
    assert [run.result for run in runs] == ["passed"]
