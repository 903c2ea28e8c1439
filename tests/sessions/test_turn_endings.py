"""Observed work that did not reach its closing words says so, and does not show as running or completed."""

import json
import os
import signal
from datetime import UTC, datetime

import pytest

from tests.support.projects import write
from tests.support.prompt_servers import Running
from tests.support.servers import flybridge
from tests.support.sessions import HOOK, Session

ROOT, WORK = "tidy-shop", 1001
UNKNOWN = "with no closing words, so the outcome is unknown."


def begin(session):
    session.fire("UserPromptSubmit", prompt="Tidy the shop")
    session.write(None, "a.txt", "a\n")


def shown(project, task_id=WORK):
    """Return a task's status and reason as a command gives them, with no server or dashboard running."""
    tasks = json.loads(flybridge(project, "list", "--json", "--observed").stdout)
    return next((task["status"], task.get("reason", "")) for task in tasks if task["id"] == task_id)


def do_something_else(session):
    session.fire("UserPromptSubmit", prompt="Make jam")
    session.write(None, "jam.txt", "jam\n")
    session.fire("Stop", last_assistant_message="The jam is made.")


def endings(client):
    tasks = client.board.tasks(observed_too=True)
    return [(task.status, task.reason, [file.path for file in task.changes.files]) for task in tasks]


@pytest.fixture
def host(project, client):
    """A session that has written a file, in a process that can be killed."""
    session = Running("claude", project)
    session.prompt()
    session.write(None, "a.txt", "a\n")
    yield session
    kill(session)


def kill(session):
    if session.process.poll() is None:
        os.killpg(session.process.pid, signal.SIGKILL)
        session.process.communicate()


def test_a_turn_that_ends_without_a_word_is_not_completed(claude, project):
    begin(claude)
    claude.fire("Stop")
    assert shown(project) == ("cancelled", f"{ROOT} ended its turn {UNKNOWN}")


def test_a_failed_turn_does_not_show_as_running(claude, project):
    begin(claude)
    claude.fire("StopFailure", error="rate_limit")
    assert shown(project) == ("cancelled", f"{ROOT} failed: rate limit")


def test_the_next_turn_does_not_complete_one_that_was_interrupted(client, project):
    codex = Session("codex", project)
    codex.fire("UserPromptSubmit", prompt="Tidy the shop")
    codex.call(None, "Bash", command="touch a", does=lambda: write(project, "a", "a\n"))
    codex.fire("Interrupt")
    codex.fire("UserPromptSubmit", prompt="What time is it?")
    codex.fire("Stop", last_assistant_message="Noon.")
    assert endings(client) == [("cancelled", f"{ROOT} was interrupted in its host.", ["a"])]


def test_nor_if_only_the_transcript_tells_of_the_interruption(claude, client):
    begin(claude)
    escape = {"role": "user", "content": [{"type": "text", "text": "[Request interrupted by user]"}]}
    line = {"type": "user", "timestamp": datetime.now(UTC).isoformat(), "message": escape}
    write(claude.files, f"{claude.id}.jsonl", json.dumps(line, separators=(",", ":")) + "\n")
    do_something_else(claude)
    assert endings(client) == [
        ("cancelled", f"{ROOT} was interrupted in its host.", ["a.txt"]),
        ("completed", "", ["jam.txt"]),
    ]


def test_a_prompt_in_the_middle_of_a_turn_does_not_end_its_work(claude, client):
    begin(claude)
    do_something_else(claude)
    assert endings(client) == [("completed", "", ["a.txt", "jam.txt"])]


def test_words_from_before_it_was_woken_do_not_complete_a_killed_turn(host, project):
    host.start("id-web")
    host.fire("Stop", last_assistant_message="Waiting for web.")
    host.fire("SubagentStop", "id-web", last_assistant_message="Done.")
    host.order(hook=[HOOK, "claude"], payload=host.payload("UserPromptSubmit", prompt="<task-notification/>"))
    kill(host)
    assert shown(project) == ("cancelled", f"{ROOT} ended {UNKNOWN}")


def test_nor_do_words_that_came_while_a_killed_sub_agent_worked(host, project):
    host.start("id-web")
    host.fire("Stop", last_assistant_message="Waiting for web.")
    kill(host)
    assert shown(project) == ("cancelled", f"A sub-agent of {ROOT} did not finish. It said: Waiting for web.")


def test_a_session_that_is_resumed_right_after_a_kill_is_idle_and_keeps_its_mail(host, claude, client, project):
    flybridge(project, "send", ROOT, "Keep the TTL")
    kill(host)
    assert "Keep the TTL" in json.dumps(claude.fire("SessionStart", source="resume"))
    assert client.board.agent(ROOT).phase == "idle"
    assert endings(client) == [("cancelled", f"{ROOT} ended {UNKNOWN}", ["a.txt"])]


def test_a_resumed_session_is_idle_until_it_is_prompted_and_a_compacted_one_works_on(claude, client):
    begin(claude)
    claude.fire("SessionStart", source="compact")
    assert client.board.agent(ROOT).phase == "working"
    claude.fire("StopFailure", error="rate_limit")
    claude.fire("SessionEnd")
    claude.fire("SessionStart", source="resume")
    assert client.board.agent(ROOT).phase == "idle"


def test_a_stopped_agents_work_and_to_dos_do_not_show_as_running(claude, project):
    begin(claude)
    claude.call(None, "TodoWrite", todos=[{"content": "sweep", "status": "in_progress"}])
    flybridge(project, "stop", ROOT)
    assert shown(project) == ("cancelled", f"{ROOT} was stopped before it finished.")
    assert shown(project, WORK + 1) == ("pending", "")


def test_the_to_dos_of_a_released_task_do_not_show_as_running(claude, client, project):
    claude.fire("UserPromptSubmit", prompt="Tidy the shop")
    client.start_task(name="Build", goal="g", agent=ROOT)
    claude.call(None, "TodoWrite", todos=[{"content": "sweep", "status": "in_progress"}])
    flybridge(project, "stop", ROOT)
    assert [shown(project, number)[0] for number in (1, WORK)] == ["pending", "pending"]


def test_work_is_stopping_while_its_last_call_runs_and_keeps_what_that_writes(claude, client, project):
    begin(claude)
    claude.before(command="make > log.txt")
    flybridge(project, "stop", ROOT)
    for words in (["status"], ["list"], ["show", WORK]):
        printed = flybridge(project, *words).stdout
        assert ("stopping" in printed, "in progress" in printed, "[>]" in printed) == (True, False, False)
    flybridge(project, "resume", ROOT)
    assert "stopping" not in flybridge(project, "list").stdout

    flybridge(project, "stop", ROOT)
    write(project, "log.txt", "made\n")
    claude.after()
    assert shown(project)[0] == "cancelled"
    assert endings(client) == [("cancelled", f"{ROOT} was stopped before it finished.", ["a.txt", "log.txt"])]
