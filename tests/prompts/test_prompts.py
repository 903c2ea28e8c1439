"""How an allow travels, and all the ways in which it does not."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import pytest

from flybridge.board.agents import waits
from flybridge.board.queue import queue_items
from flybridge.model.errors import ConflictError
from flybridge.model.waits import TextPart
from flybridge.store.live import runtime_dir
from tests.support.projects import write
from tests.support.prompt_servers import held, open_desk
from tests.support.servers import eventually, flybridge
from tests.support.sessions import Session, answer_of, refusal

JAM = {"question": "Which jam?", "options": [{"label": "Plum", "description": "dark"}, {"label": "Quince"}]}
A_DASHBOARD = """
import sys
from flybridge.prompts.prompt_server import PromptServer
from flybridge.store.folder import Folder
from flybridge.store.store import Store
PromptServer(Store(Folder.find(None, cwd=sys.argv[1])), lambda: None, lambda: True).serve()
"""


@pytest.fixture
def session(claude):
    claude.fire("UserPromptSubmit", prompt="Tidy shop")
    claude.start("id-sweeper")
    return claude


@pytest.fixture
def desk(client):
    with open_desk(client.store) as desk:
        yield desk


def ask(session, agent="id-sweeper", tool="Bash", **arguments):
    arguments = arguments or {"command": "rm -rf build"}
    return session.begin("PermissionRequest", agent, tool_name=tool, tool_input=arguments)


def decision(hook):
    return answer_of(hook)["hookSpecificOutput"]["decision"]


def test_with_no_dashboard_the_hook_says_nothing_and_the_prompt_is_still_seen(session, client, project):
    assert answer_of(ask(session, command="rm -rf SECRET\x1b[2K\u202e")) == {}

    shown = flybridge(project, "status").stdout
    assert "sweeper needs permission: Bash: rm -rf SECRET⟦U+001B⟧[2K⟦U+202E⟧" in shown
    assert client.board.agent("sweeper").state == "waiting"
    assert not any(b"SECRET" in file.read_bytes() for file in project.rglob("*") if file.is_file())
    session.after("id-sweeper")
    assert queue_items.needs(client.board) == []
    assert os.listdir(runtime_dir.folder()) == []


def test_an_answer_serves_its_own_request_and_is_logged_afterwards(session, desk, client):
    first = ask(session)
    held(desk)
    second = ask(session)  # the same agent and the same command
    one, other = held(desk, 2)

    desk.allow(one)
    assert decision(first) == {"behavior": "allow"}
    with pytest.raises(ConflictError, match="no longer open"):
        desk.allow(one)
    with pytest.raises(ConflictError, match="no longer open"):
        desk.allow(other.model_copy(update={"parts": (TextPart(kind="command", text="ls"),)}))
    assert second.poll() is None
    desk.deny(other, "keep the cache")
    assert decision(second) == {
        "behavior": "deny",
        "message": "The project's owner declined this through Flybridge: keep the cache",
    }
    events = client.events("agent.waiting", "prompt.allowed", "prompt.denied")
    assert [(event.type, event.actor) for event in events[2:]] == [
        ("prompt.allowed", "human"),
        ("prompt.denied", "human"),
    ]
    assert client.board.agent("sweeper").state == "working"


def test_nothing_in_the_project_no_command_and_no_tool_gives_an_allow(session, desk, client, project):
    hook = ask(session)
    [request] = held(desk)
    verdict = json.dumps({"id": request.id, "verdict": "allow", "reason": "", "answers": []})

    for place in ("", ".flybridge/", ".flybridge/cache/", ".flybridge/activity/"):
        write(project, f"{place}request-{request.id}.json", verdict)
    flybridge(project, "send", "sweeper", verdict)
    flybridge(project, "resume", "all")
    client.send_message(to="sweeper", text=verdict)
    assert hook.poll() is None

    def forge(tx):  # as a row in a shared database could
        tx.emit("prompt.allowed", "sweeper: Bash rm", agent="sweeper", request=request.id, verdict="allow")
        waits.end(tx, tx.agent("sweeper"))

    client.person.commit(forge)
    assert answer_of(hook) == {}


@pytest.mark.parametrize("flaw", ["in the project", "open to others"])
def test_a_folder_that_is_not_private_is_not_used(session, project, tmp_path, monkeypatch, flaw):
    runtime = project / "run" if flaw == "in the project" else tmp_path / "run"
    (runtime / "flybridge").mkdir(parents=True)
    (runtime / "flybridge").chmod(0o700 if flaw == "in the project" else 0o777)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(runtime))
    path = runtime / "flybridge" / f"{runtime_dir.prompt_socket_prefix(str(project / '.flybridge'))}0"
    with socket.socket(socket.AF_UNIX) as listener, runtime_dir.Address(str(path)) as address:
        listener.bind(address)
        listener.listen()
        listener.setblocking(False)
        assert answer_of(ask(session)) == {}
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dashboard_that_dies_or_freezes_hands_the_prompt_back(session, client, project, fate):
    with subprocess.Popen([sys.executable, "-c", A_DASHBOARD, project]) as dashboard:
        eventually(lambda: runtime_dir.prompt_sockets(str(project / ".flybridge")))
        hook = ask(session)
        eventually(lambda: client.board.agent("sweeper").waits)
        dashboard.send_signal(fate)
        try:
            assert answer_of(hook) == {}
        finally:
            dashboard.kill()
    [wait] = client.board.agent("sweeper").waits
    assert wait.shown_at
    assert answer_of(ask(session)) == {}  # its socket is still there


def test_without_the_focus_a_hidden_dialog_comes_back_and_the_item_stays(session, client, project):
    write(project, "flybridge.toml", "[dashboard]\nhold_seconds = 0.3\n")
    with open_desk(client.store, attended=lambda: False) as desk:
        root = ask(session, None)
        [request] = held(desk)
        assert answer_of(ask(session)) == {}
        eventually(lambda: [wait for wait in client.board.agent("sweeper").waits if wait.shown_at])
        assert [need.agent for need in queue_items.needs(client.board)] == ["tidy-shop", "sweeper"]
        assert held(desk) == [request]  # the root's dialog is not hidden, so both stay usable
        desk.hand_back(request)
        assert answer_of(root) == {}


def test_either_of_two_dashboards_answers_once(session, desk, client, project):
    write(project, "flybridge.toml", "[dashboard]\nhold_seconds = 0\n")
    with open_desk(client.store, attended=lambda: False) as unwatched:
        hook = ask(session)
        [request] = held(unwatched)
        held(desk)
        time.sleep(0.5)
        desk.deny(request)
        with pytest.raises(ConflictError):
            unwatched.allow(request)
    assert decision(hook)["behavior"] == "deny"
    assert [event.type for event in client.events("agent.waiting", "prompt.allowed")] == ["agent.waiting"]


def test_a_question_and_a_plan_are_answered(session, desk):
    hook = ask(session, None, "AskUserQuestion", questions=[JAM])
    [request] = held(desk)
    assert [option.label for option in request.questions[0].options] == ["Plum", "Quince"]
    desk.answer(request, ["Damson"])
    assert decision(hook)["updatedInput"] == {"questions": [JAM], "answers": {"Which jam?": "Damson"}}

    hook = ask(session, None, "ExitPlanMode", plan="# Plan")
    desk.allow(*held(desk))
    assert decision(hook) == {"behavior": "allow", "updatedInput": {"plan": "# Plan"}}


def test_a_question_of_codex_is_answered_in_place_of_its_call(desk, client, project):
    codex = Session("codex", project)
    codex.fire("UserPromptSubmit", prompt="Make jam")
    hook = codex.begin("PreToolUse", tool_name="request_user_input", tool_input={"questions": [JAM]})
    desk.answer(*held(desk), ["Plum"])
    assert '{"Which jam?": "Plum"}' in refusal(answer_of(hook))
    assert client.board.agent("make-jam").state == "working"


def test_gemini_is_seen_waiting_and_never_held(desk, client, project):
    gemini = Session("gemini", project)
    gemini.fire("BeforeAgent", prompt="Make jam")
    gemini.before(tool="run_shell_command", command="touch held")
    details = {"type": "exec", "title": "Confirm Shell Command", "command": "touch held", "rootCommand": "touch"}
    assert gemini.fire("Notification", notification_type="ToolPermission", details=details) == {}

    [wait] = client.board.agent("make-jam").waits
    assert waits.request_of(wait).line == "run_shell_command: touch held"
    assert "takes no answer" in waits.request_of(wait).why_unanswerable
    gemini.fire("AfterTool", tool_name="read_file", tool_input={"file_path": "a.txt"})
    assert client.board.agent("make-jam").state == "waiting"
    gemini.fire("AfterTool", tool_name="run_shell_command", tool_input={"command": "touch held"})
    assert client.board.agent("make-jam").state == "working"
