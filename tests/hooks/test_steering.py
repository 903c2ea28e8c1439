"""The person's controls, through the real hook process."""

import subprocess

import pytest

from flybridge.board import messages
from flybridge.board.agents import agent_controls
from flybridge.store.live import signals
from tests.support.projects import git
from tests.support.servers import eventually
from tests.support.sessions import Session, answer_of, context, refusal


def receipt(client, message, name):
    found = client.board.message(message.id).receipts[name]
    return found.state, found.channel


def test_a_message_goes_to_one_sibling_once_and_its_parent_gets_a_notice(claude, client):
    claude.start("id-api")
    claude.start("id-web")
    message = messages.send(client.person, "api", "keep the TTL 一小时")

    assert claude.after("id-web") == claude.before("id-api") == {}
    assert receipt(client, message, "api") == ("queued", None)
    assert "keep the TTL 一小时" in context(claude.after("id-api"))
    assert receipt(client, message, "api") == ("delivered", "hook")
    assert claude.after("id-api") == {}
    notice = context(claude.after())
    assert "api" in notice
    assert "TTL" not in notice


def test_hooks_that_run_at_once_deliver_a_message_once(claude, client):
    claude.before()
    messages.send(client.person, "claude", "once")
    hooks = [claude.begin("PostToolBatch") for _ in range(3)]
    assert sum(bool(answer_of(hook)) for hook in hooks) == 1


def test_codex_gets_mail_before_a_tool_too(project, client):
    codex = Session("codex", project)
    codex.before()
    messages.send(client.person, "codex", "hello")
    answer = codex.before()
    assert "hello" in context(answer)
    assert "permissionDecision" not in answer["hookSpecificOutput"]


def test_a_redirect_waits_for_the_next_call_and_refuses_only_that(claude, client):
    claude.before()
    messages.send(client.person, "claude", "use the other table", redirect=True)
    assert claude.after() == {}
    assert "use the other table" in refusal(claude.before())
    assert claude.before() == {}


def test_only_the_persons_own_mail_holds_back_a_finish(claude, client):
    claude.start("id-api")
    messages.send(client.person, "api", "one more thing")
    answer = claude.fire("SubagentStop", "id-api")
    assert answer["decision"] == "block"
    assert "one more thing" in answer["reason"]

    client.send_message(to="api", text="by the way", agent="claude")
    assert claude.fire("SubagentStop", "id-api") == {}
    assert receipt(client, client.board.conversation("api")[-1], "api") == ("undeliverable", None)


def test_a_pause_holds_a_call_until_the_resume_and_no_one_elses(claude, client):
    claude.start("id-api")
    claude.start("id-web")
    agent_controls.pause(client.person, "api")
    held = claude.begin("PreToolUse", "id-api", tool_name="Bash", tool_input={})
    assert claude.before("id-web") == {}
    with pytest.raises(subprocess.TimeoutExpired):
        held.wait(1)
    agent_controls.resume(client.person, "api")
    assert answer_of(held) == {}


def test_a_long_pause_refuses_the_call_before_the_host_would_let_it_run(claude, client):
    claude.before()
    agent_controls.pause(client.person, "all")
    assert refusal(claude.before(options=["--hold", "0.1"])) == agent_controls.REFUSALS["paused"]


def test_a_stop_refuses_tools_until_the_persons_next_prompt(claude, client):
    claude.before()
    agent_controls.stop(client.person, "claude")
    messages.send(client.person, "claude", "enough")
    assert refusal(claude.before()) == agent_controls.REFUSALS["stopped"]
    assert claude.before(None, "mcp__flybridge__ask_human") == {}
    assert claude.fire("Stop") == {}

    claude.fire("UserPromptSubmit", prompt="<task-notification>\n<status>completed</status>")
    assert client.board.agent("claude").state == "stopped"
    claude.fire("UserPromptSubmit", prompt="go on")
    assert claude.before() == {}


def test_mail_in_a_log_that_git_tracks_is_not_delivered(claude, client, project):
    claude.before()
    messages.send(client.person, "claude", "from a clone")
    git(project, "add", "-f", ".flybridge/log")
    assert claude.after() == claude.fire("Stop") == {}


def waker(claude, client):
    board = str(client.store.folder.path)
    earlier = signals.current_watch(board, claude.id)
    hook = claude.begin("Stop", options=["--wake", "100"])
    eventually(lambda: signals.current_watch(board, claude.id) not in (earlier, ""))
    return hook


def test_an_idle_root_is_woken_by_the_person_alone(claude, client):
    claude.fire("SessionStart")
    first, second = waker(claude, client), waker(claude, client)
    assert answer_of(first) == {}

    client.send_message(to="claude", text="no hurry", agent="colleague")
    with pytest.raises(subprocess.TimeoutExpired):
        second.wait(1)
    messages.send(client.person, "claude", "wake up")
    _, mail = second.communicate(timeout=60)
    assert second.returncode == 2
    assert b"wake up" in mail
    assert b"no hurry" in mail
    assert client.board.agent("claude").state == "working"


def test_a_waking_hook_leaves_with_its_host(claude, client):
    claude.fire("SessionStart")
    with waker(claude, client) as hook:
        hook.stderr.close()
        assert hook.wait(60) == 0


def test_a_scripted_session_is_not_kept_waiting(claude, client, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    assert claude.fire("Stop", options=["--wake", "1000"]) == {}


def test_only_an_agent_that_was_refused_hears_that_its_pause_is_lifted(claude, client):
    claude.start("id-api")
    claude.start("id-web")
    agent_controls.pause(client.person, "all")
    assert refusal(claude.before("id-api", options=["--hold", "0.1"])) == agent_controls.REFUSALS["paused"]
    agent_controls.resume(client.person, "all")
    assert "lifted your pause" in context(claude.after("id-api"))
    assert claude.after("id-api") == claude.after("id-web") == {}
