"""An agent's state is true, it keeps its task while it waits or works, and mail says whether it will arrive."""

import json
import os
import signal
import time
from pathlib import Path

import pytest

from flybridge.board.agents import presence
from flybridge.board.queue import queue_items
from flybridge.board.tasks import task_edits
from flybridge.board.tasks.drafts import TaskEdit
from flybridge.model.card import Card
from flybridge.model.errors import ConflictError
from flybridge.review import verdicts
from flybridge.sessions import observed_tasks
from tests.support.clients import Client, Clock
from tests.support.projects import write
from tests.support.prompt_servers import Running, held, open_desk
from tests.support.servers import eventually, flybridge
from tests.support.sessions import answer_of

ROOT = "tidy-shop"
RM = {"tool_name": "Bash", "tool_input": {"command": "rm -rf build"}}


@pytest.fixture
def start(project, client):
    sessions = []

    def start(host="claude", *words):
        sessions.append(Running(host, project, *words))
        sessions[-1].prompt()
        return sessions[-1]

    yield start
    for session in sessions:
        if session.process.poll() is None:
            os.killpg(session.process.pid, signal.SIGKILL)
        session.process.communicate()


def phase(project, name=ROOT, *, after=0):
    with Client(project, clock=Clock(time.time() + after)) as later:
        presence.refresh(later.store)
        return later.board.agent(name).phase


def says(session, status, **more):
    facts = {"sessionId": session.id, "status": status, "statusUpdatedAt": time.time() * 1000} | more
    write(Path.home(), f".claude/sessions/{session.process.pid}.json", json.dumps(facts))


def queue(client):
    return [(need.kind, need.agent, need.text) for need in queue_items.queue(client.board)]


def test_a_long_call_and_a_prompt_keep_the_task_and_silence_does_not(claude, client, project):
    claude.fire("UserPromptSubmit", prompt="Tidy the shop")
    client.start_task(name="Build", goal="g", agent=ROOT)
    claude.before(command="make all")
    assert phase(project) == "working"
    assert phase(project, after=3600) == "long_call"
    assert "when its call returns" in flybridge(project, "send", ROOT, "hurry").stdout
    claude.fire("PermissionRequest", **RM)
    assert phase(project, after=7200) == "permission"
    assert not client.board.task(1).interrupted
    claude.after()
    assert phase(project) == "working"
    assert phase(project, after=9000) == "stale"


def test_a_failed_turn_is_queued_until_the_agent_goes_on(claude, client, project):
    claude.fire("UserPromptSubmit", prompt="Tidy the shop")
    claude.write(None, "a.txt", "a\n")
    claude.fire("StopFailure", error="rate_limit", last_assistant_message="API Error: 429")
    assert queue(client) == [("failure", ROOT, "rate limit: API Error: 429")]
    assert phase(project, after=3600) == "failed"
    claude.fire("UserPromptSubmit", prompt="go on")
    assert (phase(project), queue(client)) == ("working", [])

    claude.fire("StopFailure", error="billing_error")
    claude.fire("SessionEnd")
    assert queue(client) == []
    assert client.board.task(1001).reason == f"{ROOT} failed: rate limit: API Error: 429"
    assert len(client.events("agent.failed")) == 2


def test_closing_words_wait_for_the_person_until_the_host_exits(start, client, project):
    session = start()
    session.start("id-sweeper")
    session.fire("Stop", last_assistant_message="It is sweeping.")
    assert queue(client) == []
    session.fire("SubagentStop", "id-sweeper")
    session.fire("Stop", last_assistant_message="**Which** shelf next?")
    assert queue(client) == [("closing_question", ROOT, "Which shelf next?")]
    assert phase(project, after=3 * 86_400) == "asking"
    assert "it cannot be woken" in flybridge(project, "send", ROOT, "the top one").stdout  # its hook has timed out

    session.process.kill()
    session.process.wait()
    assert (phase(project), queue(client)) == ("ended", [])


def test_a_prompt_leaves_when_claude_code_says_that_it_was_answered(start, client, project):
    session = start()
    says(session, "busy")
    with open_desk(client.store) as desk:
        hook = session.begin("PermissionRequest", **RM)
        [request] = held(desk)
        says(session, "waiting", waitingFor="permission prompt")
        assert phase(project, after=20) == "permission"
        says(session, "busy")  # Yes, of which the hook hears nothing
        with pytest.raises(ConflictError, match="no longer open"):
            desk.deny(request)
        assert answer_of(hook) == {}
    assert phase(project) == "working"
    says(session, "idle")  # Esc
    assert (phase(project, after=2), queue(client)) == ("interrupted", [])


def test_a_prompt_is_seen_with_only_the_released_hooks(start, client, project):
    session = start()
    says(session, "waiting", waitingFor="permission prompt")
    assert phase(project, after=4) == "permission"
    assert queue(client) == [("permission", ROOT, "its host shows: permission prompt")]


def test_a_prompt_of_codex_leaves_when_its_command_starts(start, client, project):
    session = start("codex")
    session.fire("PermissionRequest", tool_name="Bash", tool_input={"command": "sleep 60 && true"})
    session.order(run="sleep 61")
    assert phase(project) == "permission"
    session.order(run="sleep 60 && true")
    eventually(lambda: phase(project) == "working")
    session.fire("PreCompact")
    assert phase(project) == "compacting"
    session.fire("PostCompact")
    session.fire("Interrupt")
    assert phase(project) == "interrupted"
    assert "when it is next prompted in its host: it cannot be woken" in flybridge(project, "send", ROOT, "x").stdout


def test_a_headless_agent_is_held_for_as_long_as_a_dashboard_is_open(start, client, project):
    write(project, "flybridge.toml", "[dashboard]\nhold_seconds = 0\n")
    session = start("codex", "exec")
    with open_desk(client.store, attended=lambda: False) as desk:
        hook = session.begin("PermissionRequest", **RM)
        held(desk)
        time.sleep(0.5)
        assert hook.poll() is None
    assert answer_of(hook) == {}


def test_an_interrupted_turn_ends_its_observed_task_with_that_cause(start, project):
    session = start("codex")
    session.call(None, "Bash", command="touch a", does=lambda: write(project, "a", "a\n"))
    session.fire("Interrupt")
    with Client(project, clock=Clock(time.time() + 60)) as later:
        observed_tasks.wind_up(later.store)
        assert later.board.task(1001).reason == f"{ROOT} was interrupted in its host."


def test_the_persons_assignment_wakes_an_idle_agent(claude, client, project):
    claude.fire("UserPromptSubmit", prompt="Tidy the shop")
    claude.fire("Stop")
    waker = claude.begin("Stop", options=["--wake", "60"])
    [task] = client.add("Sweep")
    task_edits.update(client.person, task, TaskEdit(owner=ROOT))
    assert b"assigned this task to you" in waker.communicate(timeout=60)[1]
    assert phase(project) == "working"


def test_a_task_sent_back_to_a_live_owner_is_not_shown_as_stale(client, project):
    write(project, "flybridge.toml", 'review = "human"\n')
    client.start_task(name="Build", goal="g", agent="ada")
    client.complete_task(task_id=1, summary="Built it all, as was asked for.", agent="ada")
    assert not Card.of(verdicts.reject(client.person, 1, "Not yet")).interrupted
    assert client.execute_task(agent="ada")["task_id"] == 1
