"""From a transcript to the board: totals, cost, events, the budget and the doctor."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from flybridge.board import budgets
from flybridge.board.caller import Caller
from flybridge.board.task_state import hand_edits
from flybridge.model import amounts
from flybridge.model.effort import TokenCount
from flybridge.sessions import observed_tasks, titles
from flybridge.sessions.transcripts import agent_efforts, agent_facts, agent_history, usage_sync
from flybridge.upkeep import board_checkup
from flybridge.upkeep.background import BackgroundUpkeep
from tests.sessions.transcripts.lines import FORMS, Claude
from tests.support.clients import Client
from tests.support.dashboards import dashboard
from tests.support.projects import write
from tests.support.servers import eventually
from tests.support.sessions import Session, refusal


def requests(number):
    return TokenCount(input=10 * number, output=5 * number, cache_read=100 * number)


def used(client, workflow=None, days=0):
    now = client.store.now() + days * 86_400
    return budgets.token_use(client.board, client.store.settings().budgets, workflow, now).used


def doctor(client):
    return [
        (found.ok, found.detail) for found in board_checkup.check_project(client.store) if found.subject == "transcript"
    ]


@pytest.mark.parametrize("host", FORMS)
def test_totals_and_events_reach_the_board_and_no_command_line_or_output_does(host, join, client, project):
    ada = join(host=host)
    observed_tasks.begin(Caller(client.store, ada.agent().name))
    ada.run("TOKEN=SECRET pytest -q", "SECRET", failed=True)
    ada.run("curl SECRET", failed=True)
    ada.run("curl SECRET again", failed=True)
    ada.run("npm test | tail -1")
    ada.run("python -m pytest")
    ada.compact()
    ada.say("Done.", cached=200)

    effort, [task] = ada.agent().effort, client.board.running()
    assert (effort.calls, effort.failures) == (5, 3)
    assert (effort.model, effort.context, effort.window) == ("some-model", 210, 1000)
    assert effort.tokens == task.effort.tokens == requests(6) + TokenCount(cache_read=100)
    events = client.events("agent.tested", "agent.call_failed", "agent.compacted")
    assert [event.summary for event in events] == [
        *("pytest failed", "curl failed", "ran npm test, with an unknown result", "pytest passed"),
        "had its context compacted",
    ]
    assert events[0].data["command"] == "pytest -q"
    assert {(event.actor, event.task_id) for event in events} == {(ada.agent().name, task.id)}
    assert not any(b"SECRET" in file.read_bytes() for file in (project / ".flybridge").rglob("*") if file.is_file())


def test_an_observed_task_has_what_led_to_its_first_edit_and_nothing_of_an_earlier_turn(join, client):
    ada = join()
    ada.say("An answer.")
    ada.rest()
    caller = Caller(client.store, ada.agent().name)
    caller.commit(lambda tx: titles.note_prompt(tx, tx.agent(caller.name), "Now mend it"))
    for words in ("Counted before the task.", "Read before it, and counted after."):
        usage_sync.settle(client.store, caller.name)
        ada.say(words)
    agent_efforts.effort_of(client.store, client.board.agent(caller.name))
    observed_tasks.begin(caller)
    ada.say("Within it.")
    usage_sync.settle(client.store, caller.name)

    [task] = client.board.running()
    assert (task.effort.tokens, ada.agent().effort.tokens) == (requests(3), requests(4))


def test_totals_alone_wait_for_the_end_of_the_turn_but_can_be_asked_for(join, client):
    ada = join()
    ada.say("One.")
    agent, head = ada.agent(), client.board.head()
    ada.say("Two.")
    assert (ada.agent().effort.tokens, client.board.head()) == (requests(1), head)
    assert agent_efforts.effort_of(client.store, agent).tokens == requests(2)
    ada.rest()
    assert ada.agent().effort.tokens == requests(2)


def test_nothing_is_counted_twice_by_several_processes_or_after_the_cache_is_lost(join, client, project):
    ada = join()

    def follow(_):
        with Client(project) as other:
            usage_sync.follow_all(other.store)

    for round in range(4):
        ada.run("pytest")
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(follow, range(3)))
        if round % 2:
            shutil.rmtree(project / ".flybridge/cache/transcripts")
    assert (ada.agent().effort.tokens, len(client.events("agent.tested")), used(client)) == (requests(4), 4, 60)


def test_a_transcript_that_is_rewritten_or_deleted_keeps_its_totals(join):
    ada = join()
    for _ in range(3):
        ada.run("pytest")
    assert ada.agent().effort.calls == 3
    ada.path.write_bytes(b"".join(ada.path.read_bytes().splitlines(keepends=True)[4:]))
    ada.run("pytest")
    assert (ada.agent().effort.calls, ada.agent().effort.tokens) == (4, requests(4))
    ada.path.unlink()
    assert ada.agent().effort.tokens == requests(4)


def test_a_long_transcript_is_read_in_parts_and_says_so_meanwhile(join, client):
    ada = join()
    agent = ada.agent()
    ada.say("One.")
    ada.say("Two.")
    parts = [agent_efforts.effort_of(client.store, agent, seconds=0) for _ in range(5)]
    assert [part.partial for part in parts] == [True] * 4 + [False]
    assert parts[-1].tokens == requests(2)


@pytest.mark.parametrize("damage", ["missing", "folder", "pipe", "new format"])
def test_an_unreadable_transcript_is_unknown_and_the_doctor_names_it(damage, join, client):
    ada = join()
    assert doctor(client) == [(True, "Read for 1 agent.")]
    ada.path.unlink()
    {
        "missing": lambda: None,
        "folder": ada.path.mkdir,
        "pipe": lambda: os.mkfifo(ada.path),
        "new format": lambda: ada.add(kind="turn", tokens=7),
    }[damage]()
    agent = ada.agent()
    assert amounts.tokens(agent.effort) == amounts.tokens(agent_efforts.effort_of(client.store, agent)) == "unknown"
    assert agent_facts.recent(client.store, agent).unknown
    [(ok, detail)] = doctor(client)
    assert not ok
    assert agent.name in detail
    assert str(ada.path) in detail


def test_tokens_in_a_form_that_is_not_known_make_the_totals_partial(join, client):
    ada = join()
    ada.say("One.", cached=100.0)
    ada.say("Two.", cached={"hour": 100})
    assert (ada.agent().effort.tokens, ada.agent().effort.partial) == (requests(1), True)
    assert [ok for ok, _ in doctor(client)] == [False]


def test_the_latest_entries_come_with_the_first_prompt(join, client):
    ada = join()
    for number in range(20):
        ada.say(f"Step {number}.")
    found = agent_facts.recent(client.store, ada.agent(), 1000)
    assert (found.first_prompt, found.cut, found.entries[-1].text) == ("Mend it", True, "Step 19.")
    assert len(found.entries) < 10


def test_a_test_run_shows_its_result_and_not_that_of_its_pipe(join, client):
    ada = join()
    ada.run("pytest 2>&1 | tail -1", "1 failed, 3 passed in 0.05s")
    ada.run("npm test | tail -1", "")
    deeds = agent_history.account_of(client.store, ada.agent()).deeds
    assert [(deed.outcome, deed.tests) for deed in deeds] == [
        ("failed", "1 failed, 3 passed"),
        ("unknown", "result unknown"),
    ]


def test_a_background_run_of_gemini_gets_its_result_when_its_output_is_read(join, client):
    ada = join(host="gemini")
    for key, name, arguments, output in (
        ("a", "run_shell_command", {"command": "pytest"}, "Command moved to background (PID: 7)."),
        ("b", "read_background_output", {"pid": 7}, "Full Log Output:\n1 failed, 1 passed in 0.05s"),
    ):
        result = [{"functionResponse": {"response": {"output": output}}}]
        made = {"id": key, "name": name, "args": arguments, "status": "success", "result": result}
        ada.add(id=f"message-{key}", type="gemini", content="", toolCalls=[made])
    ada.agent()
    assert [event.summary for event in client.events("agent.tested")] == ["pytest failed: 1 failed, 1 passed"]


def test_a_broken_line_with_tokens_makes_the_totals_partial(join):
    ada = join()
    ada.say("One.")
    with ada.path.open("ab") as file:
        file.write(b'{"type":"assistant","message":{"usage":{"output_tokens":900,}}}\n')
    assert (ada.agent().effort.tokens, ada.agent().effort.partial) == (requests(1), True)


def test_a_secret_in_a_command_that_still_runs_is_not_cached(join, project):
    ada, key = join(), "ghp_" + "aB3dE6gH9" * 4
    ada.call("Bash", command=f"pytest --token {key} && echo {key}")
    ada.agent()
    [cached] = (project / ".flybridge/cache/transcripts").glob("????????????????.json")
    assert "pytest --token [masked]" in cached.read_text(encoding="utf-8")
    assert key not in cached.read_text(encoding="utf-8")


def test_under_activity_no_transcript_is_read(join, client, project):
    ada = join()
    ada.run("pytest")
    write(project, "flybridge.toml", 'observe = "activity"')
    ada.rest()
    assert (ada.agent().effort, client.events("agent.tested"), doctor(client)) == (None, [], [])
    assert "activity" in agent_facts.recent(client.store, ada.agent()).unknown
    assert not (project / ".flybridge/cache/transcripts").exists()


def test_cost_is_the_hosts_else_the_persons_else_the_tables_else_unknown(join, client, project):
    ada, bob = join(), join("bob", model="claude-sonnet-4-5")
    ada.say("One.")
    bob.say("One.")
    assert ada.agent().effort.cost is None
    assert bob.agent().effort.cost == pytest.approx((10 * 3 + 5 * 15 + 100 * 0.3) / 1e6)
    bob.model = "some-model"
    bob.say("Two.")
    bob.rest()
    assert (bob.agent().effort.cost, bob.agent().effort.cost_at_least) == (None, pytest.approx(135 / 1e6))

    write(project, "flybridge.toml", "prices.some-model = { input = 1000, output = 2000, cache_read = 100 }")
    assert agent_efforts.effort_of(client.store, ada.agent()).cost == 0.03
    ada.add(type="cost-state", totalCostUSD=0.5)
    ada.rest()
    assert ada.agent().effort.cost == 0.5


def test_tokens_roll_up_and_what_is_both_reported_and_measured_counts_once(join, client):
    ada = join()
    name = ada.agent().name
    workflow = client.start_workflow(name="Shop", description="Build it", agent=name)["workflow_id"]
    ada.say("Planning.")
    [task] = client.add("Cart", workflow_id=workflow, agent=name)
    ada.rest()
    client.execute_task(task_id=task, agent=name)
    ada.say("Working.")
    ada.say("Working.")
    client.complete_task(task_id=task, summary="The cart is there.", metadata={"tokens_input": 40}, agent=name)
    ada.rest()

    assert client.board.task(task).effort.tokens == requests(2)
    assert ada.agent().effort.tokens == client.board.workflow(workflow).effort.tokens == requests(3)
    assert (used(client, client.board.workflow(workflow)), used(client)) == (15 + 40, 0)
    assert client.complete_workflow(workflow_id=workflow, agent=name)["measured"]["tokens"]["output"] == 15


def test_a_task_file_that_was_opened_before_its_totals_changed_can_still_be_saved(join, client, project):
    ada = join()
    [task] = client.add("Cart")
    client.execute_task(task_id=task, agent=ada.agent().name)
    ada.run("pytest")
    ada.agent()
    file = project / f".flybridge/task_{task}.json"
    opened = json.loads(file.read_bytes())
    ada.run("pytest")
    ada.agent()
    file.write_text(json.dumps(opened | {"notes": "Mine"}), encoding="utf-8")
    hand_edits.adopt_all(client.store)
    assert (client.board.task(task).notes, client.board.task(task).effort.calls) == ("Mine", 2)


def test_hooks_alone_measure_and_hold_an_agent_that_reports_nothing_to_the_budget(client, project):
    write(project, "flybridge.toml", "budgets.tokens = 30")
    client.person.commit(lambda _: None)
    session = Session("claude", project)
    written = Claude(session.files / f"{session.id}.jsonl", "some-model")
    session.fire("UserPromptSubmit", prompt="Mend it")
    written.say("One.")
    written.say("Two.")
    session.fire("Stop", last_assistant_message="Two.")
    assert "30 are spent" in refusal(session.before(None, "Agent"))
    assert used(client, days=1.1) == 0

    written.say("Three.")
    session.fire("SessionEnd")
    assert client.board.agent(session.id).effort.tokens == requests(3)

    written.add(type="cost-state", totalCostUSD=0.25)  # after the last hook
    with BackgroundUpkeep(client.store):
        eventually(lambda: client.board.agent(session.id).effort.cost == 0.25)


@pytest.mark.anyio
async def test_the_dashboard_says_while_it_is_still_reading(join, client, monkeypatch):
    ada = join()
    for _ in range(30):
        ada.say("A step")
    with monkeypatch.context() as slowly:
        slowly.setattr(usage_sync, "_ROUND_SECONDS", 0)
        slowly.setattr(usage_sync, "_LEAST_SECONDS", 0)
        async with dashboard(client) as shown:
            await shown.see("reading 1 transcript…")
            slowly.undo()
            await shown.see("450 tokens")
            await shown.lose("reading")
