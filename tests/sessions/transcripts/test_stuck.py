"""An agent that gets nowhere enters the queue once, and ordinary work never does."""

import random

import pytest

from flybridge.board.queue import queue_items
from flybridge.hosts.transcript_entries import Call, Result
from flybridge.sessions.call_watch import CallWatch
from tests.sessions.transcripts.lines import FORMS
from tests.support.dashboards import dashboard

RED = "--- FAIL: {} (0.00s)\nFAIL\nFAIL\texample.com/shop/cart\t0.20s"
GREEN = "ok  \texample.com/shop/cart\t0.21s"


def queue(client):
    return [need.text for need in queue_items.needs(client.board) if need.kind == "stuck"]


@pytest.mark.parametrize("host", FORMS)
def test_a_call_that_keeps_failing_is_raised_once_and_leaves_when_something_changes(host, join, client):
    ada = join(host=host)
    for attempt in range(1, 9):
        ada.run("npm install", f"error at {attempt}", failed=True)
        assert bool(ada.agent().stuck) == (attempt >= 5)
    [text], [event] = queue(client), client.events("agent.stuck")
    assert text.startswith(f"{ada.agent().name} keeps running npm install")
    assert event.data["kind"] == "failing"
    ada.run("rm -r node_modules")
    assert (ada.agent().stuck, queue(client)) == ("", [])


def test_a_dismissed_loop_stays_away_and_the_end_of_the_turn_ends_one(join, client):
    ada = join()

    def loop():
        for _ in range(6):
            ada.use("Read", "the same", file_path="a.py")
            ada.run("make", "nothing to do")
        return ada.agent().stuck

    assert loop() == "looping"
    queue_items.dismiss(client.person, queue_items.needs(client.board)[0])
    assert (loop(), queue(client), len(client.events("agent.stuck"))) == ("looping", [], 1)

    ada.prompt("Try another way")
    assert ada.agent().stuck == ""
    assert (loop(), len(queue(client))) == ("looping", 1)
    ada.rest()
    assert (ada.agent().stuck, queue(client)) == ("", [])


def test_a_nearly_full_context_raises_nothing_since_hosts_compact_by_themselves(join, client):
    ada = join()
    ada.say("Tight.", cached=980)
    assert (ada.agent().effort.context, queue(client)) == (990, [])


def test_a_test_that_stays_red_through_edits_is_raised_once_and_leaves_when_it_passes(join, client):
    ada = join()
    for attempt in range(1, 9):
        ada.use("Edit", file_path="cart.go", new_string=str(attempt))
        ada.run("go test ./cart 2>&1 | tail", RED.format("TestTotal"))
        assert bool(ada.agent().stuck) == (attempt >= 6)
    assert queue(client) == [f"{ada.agent().name} has not got TestTotal to pass in 6 tries, with 5 edits between them."]
    assert [event.data["kind"] for event in client.events("agent.stuck")] == ["red_tests"]
    ada.run("go test ./tax -run TestRate", GREEN)
    assert ada.agent().stuck == "red_tests"
    ada.run("go test ./cart 2>&1 | tail", GREEN)
    assert (ada.agent().stuck, queue(client)) == ("", [])


@pytest.mark.anyio
async def test_the_dashboard_follows_by_itself_and_the_alert_can_be_dismissed(join, client):
    ada = join()
    async with dashboard(client) as shown:
        for _ in range(5):
            ada.run("npm install", failed=True)
        await shown.until(lambda: shown.board.picture.needs)
        await shown.press("n")
        await shown.see("stuck agent", "keeps running npm install")
        await shown.press("d")
        await shown.until(lambda: not queue(client))


def verdicts(calls):
    """Each call is a tool, a target, its output and whether it failed."""
    watch, found = CallWatch(), set()
    for number, (tool, target, output, failed) in enumerate(calls):
        watch.take(Call(None, str(number), tool, target, f"{tool} {target}", tool == "Edit", tool == "Bash"))
        watch.take(Result(None, str(number), failed, output))
        if stuck := watch.stuck():
            found.add(stuck.kind)
    return found


def cycle(number, command, output):
    """Return an edit and a test run."""
    return [("Edit", f"cart.go {number}", "", False), ("Bash", command, output, "FAIL" in output)]


def test_edit_and_test_cycles_raise_nothing_while_the_tests_go_green_between():
    chance = random.Random(1)
    looks = [("Read", "a.py", "text", False), ("Grep", "cart", "", False), ("Bash", "git diff", "diff", False)]
    for _ in range(30):
        calls = []
        for feature in range(5):
            for attempt in range(chance.randint(1, 5)):
                calls += chance.choices(looks, k=chance.randrange(4))
                calls += cycle(f"{feature}.{attempt}", "go test ./...", RED.format("TestTotal"))
                calls += calls[-1:] * chance.randrange(2)  # once more, to read the output again
            calls += cycle(feature, "go test ./...", GREEN)
        assert verdicts(calls) == set()


def test_a_pass_of_other_tests_does_not_end_a_streak():
    calls = []
    for number in range(6):
        calls += cycle(number, "go test ./cart -run TestTotal", RED.format("TestTotal"))
        calls.append(("Bash", "go test ./tax -run TestRate", GREEN, False))
    assert verdicts(calls) == {"red_tests"}


def test_an_edit_counts_also_in_the_command_that_runs_the_tests():
    calls = [("Bash", f"sed -i {number}d cart.go && go test", RED.format("TestTotal"), True) for number in range(6)]
    assert verdicts(calls) == {"red_tests"}


def test_a_suite_that_never_passes_is_raised_whichever_tests_its_output_names():
    calls = [call for number in range(6) for call in cycle(number, "go test ./...", RED.format(f"Test{number}"))]
    assert (verdicts(calls[:-1]), verdicts(calls)) == (set(), {"red_tests"})


@pytest.mark.parametrize(
    "calls",
    [
        [("Bash", "sleep 5; curl localhost", "refused", True)] * 30,
        [("Bash", "curl localhost", "refused", True), ("Bash", "sleep 5", "", False)] * 30,
        [("Bash", "true", "", False)] * 30,
        [("mcp__flybridge__read_inbox", "", "none", False)] * 30,
        [("Read", f"{number}.py", "missing", True) for number in range(30)],
        [("Bash", "python bench.py", f"{number} ms", False) for number in range(30)],
        [("Bash", "pytest", f"run {number}", number % 3 > 0) for number in range(30)],
    ],
    ids=["polling", "polling apart", "passing the time", "mail", "searching", "measuring", "a flaky test"],
)
def test_waiting_and_searching_raise_nothing(calls):
    assert verdicts(calls) == set()


def test_making_and_undoing_one_edit_is_a_loop():
    there, back = ("Edit", "a to b", "", False), ("Edit", "b to a", "", False)
    test = ("Bash", "pytest", "1 failed", True)
    assert verdicts([there, test, back, test] * 7)
