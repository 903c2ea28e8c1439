"""An agent that gets nowhere enters the queue once, and ordinary work never does."""

import random

import pytest

from flybridge.board.queue import queue_items
from flybridge.hosts.transcript_entries import Call
from flybridge.sessions.transcripts import stuck
from flybridge.shell.effects import only_looks
from tests.sessions.transcripts.lines import FORMS
from tests.support.dashboards import dashboard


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


def test_a_nearly_full_context_stays_over_turns_until_it_is_compacted(join, client):
    ada = join()
    ada.say("Roomy.", cached=880)
    assert ada.agent().stuck == ""
    ada.say("Tight.", cached=920)
    ada.rest()
    assert queue(client) == [f"{ada.agent().name} has a nearly full context: 93% of 1,000 tokens."]
    ada.compact()
    assert (ada.agent().stuck, queue(client), len(client.events("agent.stuck"))) == ("", [], 1)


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
    steps, found = [], set()
    for tool, target, output, failed in calls:
        made = Call(None, "", tool, target, f"{tool} {target}", tool == "Edit", tool == "Bash")
        steps = stuck.after(steps, stuck.Step(tool, made.digest, output, failed, stuck.effect_of(made, only_looks)))
        found.add(getattr(stuck.judge(steps, None, None), "kind", None))
    return found - {None}


def test_edit_and_test_cycles_raise_nothing_though_the_tests_fail_the_same_way_throughout():
    chance, test = random.Random(1), ("Bash", "pytest -q", "1 failed", True)
    looks = [("Read", "a.py", "text", False), ("Grep", "cart", "", False), ("Bash", "git diff", "diff", False)]
    for _ in range(100):
        calls = []
        for number in range(30):
            tool, edit = chance.choice([("Edit", "a.py"), ("Bash", "sed -i s/a/b/"), ("Bash", "./mend.py && pytest")])
            calls += [*chance.choices(looks, k=chance.randrange(4)), (tool, f"{edit} {number}", "", "pytest" in edit)]
            calls += [("Bash", "ruff format", "", False)] * chance.randrange(2) + [test] * chance.randint(1, 3)
        assert verdicts(calls) == set()


@pytest.mark.parametrize(
    "calls",
    [
        [("Bash", "sleep 5; curl localhost", "refused", True)] * 30,
        [("Bash", "curl localhost", "refused", True), ("Bash", "sleep 5", "", False)] * 30,
        [("mcp__flybridge__read_inbox", "", "none", False)] * 30,
        [("Read", f"{number}.py", "missing", True) for number in range(30)],
        [("Bash", "python bench.py", f"{number} ms", False) for number in range(30)],
        [("Bash", "pytest", f"run {number}", number % 3 > 0) for number in range(30)],
    ],
    ids=["polling", "polling apart", "mail", "searching", "measuring", "a flaky test"],
)
def test_waiting_and_searching_raise_nothing(calls):
    assert verdicts(calls) == set()


def test_making_and_undoing_one_edit_is_a_loop():
    there, back = ("Edit", "a to b", "", False), ("Edit", "b to a", "", False)
    test = ("Bash", "pytest", "1 failed", True)
    assert verdicts([there, test, back, test] * 7)
