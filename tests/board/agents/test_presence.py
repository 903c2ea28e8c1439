"""Claims that run out, claims that are kept, and takeover."""

import pytest

from flybridge.board import messages
from flybridge.board.agents import agent_controls, presence
from flybridge.board.queue import queue_items
from tests.support.projects import write
from tests.support.systems import needs_git


@pytest.fixture
def night(connect, project):
    """The agent `night` is half way through task 1, and an urgent task 2 is ready."""
    owner = connect()
    owner.add("Tokens", {"name": "Urgent", "priority": 0}, agent="night")
    owner.execute_task(task_id=1)
    write(project, "tokens.py", "TTL = 3600\n")
    owner.log_milestone(task_id=1, message="table added")
    return owner


def state(client, name):
    presence.refresh(client.store)
    return client.board.agent(name).state


@pytest.mark.parametrize(("tool", "arguments"), [("list_tasks", {}), ("list_tasks", {"misspelt": 1})])
def test_any_call_renews_a_claim(night, client, clock, tool, arguments):
    for _ in range(3):
        clock.advance(minutes=14)
        night.call(tool, **arguments)
    clock.advance(minutes=14)
    client.refused("CONFLICT", "execute_task", task_id=1, agent="morning")


@needs_git
def test_after_15_silent_minutes_the_task_is_taken_over_with_its_work_so_far(night, client, clock):
    clock.advance(minutes=15, seconds=1)
    assert state(client, "night") == "stale"
    assert [(need.kind, need.task_id) for need in queue_items.needs(client.board)] == [("stale", 1)]
    briefing = client.execute_task(agent="morning")
    assert briefing["task_id"] == 1
    assert briefing["so_far"]["milestones"] == ["table added"]
    assert "+TTL = 3600" in briefing["so_far"]["diff"]
    assert queue_items.needs(client.board) == []
    assert client.complete_task(task_id=1)["files_changed"]["added"] == ["tokens.py"]


def test_the_lease_is_a_setting(night, client, clock, project):
    write(project, "flybridge.toml", "stale_minutes = 1\n")
    clock.advance(seconds=61)
    assert state(client, "night") == "stale"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("complete_task", {}),
        ("log_milestone", {"message": "more"}),
        ("update_task", {"notes": "mine"}),
        ("update_task", {"status": "cancelled"}),
        ("task_update", {"status": "completed"}),
    ],
)
def test_a_former_owners_late_write_is_refused_with_the_reason(night, client, clock, tool, arguments):
    clock.advance(minutes=16)
    client.execute_task(agent="morning")
    message = night.refused("CONFLICT", tool, task_id=1, **arguments)
    assert "no longer yours: morning owns it (morning: took over from night" in message


@pytest.mark.parametrize(("tool", "arguments"), [("complete_task", {}), ("task_update", {"status": "completed"})])
def test_after_a_reassignment_the_old_owner_cannot_finish(client, tool, arguments):
    client.add("Tokens", agent="lead")
    client.execute_task(agent="api")
    client.update_task(task_id=1, owner="web")
    assert "lead: assigned to web" in client.refused("CONFLICT", tool, task_id=1, agent="api", **arguments)
    assert client.execute_task(agent="web")["task_id"] == 1


def test_a_dead_servers_agent_is_stale_at_once_and_its_task_comes_first(night, client):
    night.ask_human(question="Which TTL?")
    night.kill()
    assert client.execute_task(agent="morning")["task_id"] == 1


def test_an_agent_lives_as_long_as_the_server_that_it_called_last(night, connect, client):
    other = connect()
    other.list_tasks(agent="night")
    night.list_tasks()
    other.kill()
    assert state(client, "night") == "working"


def test_an_ended_agents_task_comes_first(night, client):
    night.register_agent(name="night", state="ended")
    assert client.execute_task(agent="morning")["task_id"] == 1


def test_waiting_for_the_person_keeps_the_claim(night, client, clock):
    night.ask_human(question="Which TTL?")
    clock.advance(minutes=60)
    client.refused("CONFLICT", "execute_task", task_id=1, agent="morning")
    messages.send(client.person, "night", "1 h")
    clock.advance(minutes=14)
    assert state(client, "night") == "working"
    clock.advance(minutes=2)
    assert state(client, "night") == "stale"


def test_being_paused_keeps_the_claim(night, client, clock):
    agent_controls.pause(client.person, "night")
    clock.advance(minutes=60)
    client.refused("CONFLICT", "execute_task", task_id=1, agent="morning")
    agent_controls.resume(client.person, "night")
    assert state(client, "night") == "working"


def test_a_stale_agent_comes_back_to_its_mail_and_its_claim(night, client, clock):
    clock.advance(minutes=16)
    assert state(client, "night") == "stale"
    messages.send(client.person, "night", "still there?")
    assert "still there?" in night.list_tasks().mail
    assert (state(client, "night"), queue_items.needs(client.board)) == ("working", [])
    client.refused("CONFLICT", "execute_task", task_id=1, agent="morning")
    assert night.complete_task(task_id=1)["status"] == "completed"


def test_an_idle_agent_goes_quietly_and_ends_after_a_day(night, client, clock):
    night.complete_task(task_id=1)
    clock.advance(minutes=16)
    message = messages.send(client.person, "night", "hello?")
    assert (state(client, "night"), queue_items.needs(client.board)) == ("stale", [])
    clock.advance(days=1)
    assert state(client, "night") == "ended"
    assert client.board.message(message.id).receipts["night"].state == "undeliverable"


def test_without_a_process_only_silence_counts(connect, client, clock):
    shell = connect(has_process=False)
    shell.start_task(name="Tokens", goal="", agent="script")
    shell.close()
    assert state(client, "script") == "working"
    clock.advance(minutes=16)
    assert state(client, "script") == "stale"
