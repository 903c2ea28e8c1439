"""One agent through clears, resumes and compactions; and only on evidence of its host."""

import json
import subprocess

import pytest

from flybridge.board import messages
from flybridge.board.agents import agent_controls
from flybridge.store import error_log
from tests.support.projects import write
from tests.support.sessions import HOOK, Session, context, refusal


def clear(session, new_id):
    session.fire("SessionEnd", reason="clear")
    session.id = new_id
    return session.fire("SessionStart", source="clear")


@pytest.mark.parametrize("host", ["claude", "gemini"])
def test_an_agent_keeps_its_task_and_its_mail_through_a_clear(host, project, client):
    session = Session(host, project)
    session.fire("SessionStart")
    client.start_task(name="Work", goal="Work", agent=host)
    messages.send(client.person, host, "Keep the TTL")
    assert "Keep the TTL" in context(clear(session, "session-2"))
    assert [(agent.name, agent.host_id) for agent in client.board.agents()] == [(host, "session-2")]
    assert (client.board.task(1).owner, client.board.task(1).interrupted) == (host, False)


def test_two_sessions_that_are_cleared_at_once_do_not_swap(project, client, monkeypatch):
    def fire(process, session_id, event, **fields):
        monkeypatch.setenv("CLAUDE_PID", process)
        Session("claude", project, session_id).fire(event, **fields)

    for process in "12":
        fire(process, f"old-{process}", "SessionStart")
        fire(process, f"old-{process}", "SessionEnd", reason="clear")
    for process in "21":
        fire(process, f"new-{process}", "SessionStart", source="clear")
    assert {agent.name: agent.host_id for agent in client.board.agents()} == {"claude": "new-1", "claude-2": "new-2"}


def test_a_stop_outlasts_a_clear_a_resume_and_a_compaction(claude, client):
    claude.before()
    agent_controls.stop(client.person, "claude")
    clear(claude, "session-2")
    claude.fire("SessionEnd", reason="other")
    claude.fire("SessionStart", source="resume")
    claude.fire("SubagentStop", "id-summariser", agent_type="")
    claude.fire("SessionStart", source="compact")
    assert refusal(claude.before()) == agent_controls.REFUSALS["stopped"]
    assert [agent.name for agent in client.board.agents()] == ["claude"]


def test_a_stopped_sub_agent_that_its_parent_resumes_is_still_stopped(claude, client):
    claude.start("id-api")
    agent_controls.stop(client.person, "api")
    claude.fire("SubagentStop", "id-api")
    claude.start("id-api")
    assert refusal(claude.before("id-api")) == agent_controls.REFUSALS["stopped"]


@pytest.mark.parametrize(("origin", "state"), [("human", "working"), ("scheduled", "stopped"), (None, "stopped")])
def test_only_a_prompt_that_the_person_typed_after_the_stop_lifts_it(claude, client, origin, state):
    lines = [
        {"promptId": "early", "turnOrigin": "human"},
        *([{"promptId": "late", "turnOrigin": origin}] * bool(origin)),
    ]
    write(claude.files, f"{claude.id}.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    claude.fire("UserPromptSubmit", prompt="go", prompt_id="early")
    agent_controls.stop(client.person, "session-1")
    assert refusal(claude.before())
    claude.fire("UserPromptSubmit", prompt="go on", prompt_id="late")
    assert bool(claude.before()) == (state == "stopped")
    assert client.board.agent("session-1").state == state


def test_where_prompts_have_no_id_none_lifts_a_stop_once_the_session_has_timers(claude, client):
    claude.before(None, "ScheduleWakeup", prompt="go on")
    agent_controls.stop(client.person, "session-1")
    claude.fire("UserPromptSubmit", prompt="go on")
    assert refusal(claude.before())


@pytest.mark.parametrize("signal_is_lost", [False, True])
def test_a_stop_holds_on_a_board_that_takes_no_writes(claude, client, project, signal_is_lost):
    claude.before()
    agent_controls.stop(client.person, "claude")
    lock = project / ".flybridge/lock"
    lock.unlink()
    lock.mkdir()
    if signal_is_lost:
        (project / ".flybridge/cache/signals/session-1").unlink()
    assert refusal(claude.before()) == agent_controls.REFUSALS["stopped"]
    lock.rmdir()
    (project / ".flybridge/cache/errors.log").unlink()


@pytest.mark.parametrize("mark", [{"timestamp": "2026-01-01T00:00:00Z"}, {"cursor_version": "3.27"}])
def test_another_host_that_runs_claude_codes_hooks_is_not_taken_for_it(claude, client, mark, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "of-the-session-that-started-it")
    assert claude.fire("SessionStart", **mark) == claude.fire("Stop", options=["--wake", "600"], **mark) == {}
    assert client.board.agents() == []


def test_copilots_own_shape_of_a_prompt_is_no_fault(client, project):
    payload = {"hookName": "permissionRequest", "sessionId": "s", "timestamp": 1798352124540, "toolName": "bash"}
    done = subprocess.run(
        [HOOK, "claude"], input=json.dumps(payload).encode(), cwd=project, capture_output=True, check=True
    )
    assert (done.stdout, client.board.agents()) == (b"", [])
    assert error_log.since(str(project / ".flybridge"), 0) == []


def test_a_workflow_script_is_a_spawn(claude, project):
    write(project, "flybridge.toml", "[budgets]\ndepth = 0")
    assert "The depth budget allows 0" in refusal(claude.before(None, "Workflow", script="agent('go')"))
