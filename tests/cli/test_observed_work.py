"""The commands, on work that no agent declared and that the real hook has seen."""

import json

import pytest

from tests.sessions.transcripts.lines import Claude
from tests.support.clients import Client
from tests.support.projects import write
from tests.support.servers import flybridge
from tests.support.sessions import Session


@pytest.fixture
def client(project):
    """A session that still works, and its sub-agent `api`, which has ended."""
    with Client(project) as client:
        client.person.commit(lambda _: None)
        claude = Session("claude", project)
        claude.fire("UserPromptSubmit", prompt="Build the cart")
        claude.write(None, "notes.md", "notes\n")
        claude.start("id-api")
        claude.write("id-api", "api.py", "api\n")
        own = Claude(claude.files / "session-1/subagents/agent-id-api.jsonl", "claude-next")
        own.prompt("Write the API.\nMind the \x1b[2Jprices.")
        own.use("Bash", "1 failed", failed=True, command="CI=1 npm test")
        own.say("It is **there**.")
        claude.fire("SubagentStop", "id-api", last_assistant_message="It is **there**.")
        yield client


def as_json(project, *arguments):
    return json.loads(flybridge(project, *arguments, "--json").stdout)


def test_one_agent_is_shown_after_its_end_and_what_is_unknown_is_null(client, project):
    api = as_json(project, "agents", "API")
    assert (api["state"], api["said"], api["model"]) == ("ended", "It is **there**.", "claude-next")
    assert api["asked"] == "Write the API.\nMind the \x1b[2Jprices."
    assert [(call["tool"], call["target"], call["failed"]) for call in api["calls"]] == [
        ("Bash", "CI=1 npm test", True)
    ]
    assert api["tokens"] == {"input": 20, "output": 10, "cache_read": 200, "cache_write": 0}
    assert (api["cost"], api["context"]) == (None, 110)
    text = flybridge(project, "agents", "api").stdout
    assert all(part in text for part in ("FAILED   Bash CI=1 npm test", "added     api.py +1 -0", "cost     unknown"))
    assert "\x1b" not in text

    client.ask_human(question="Which shop?", agent="build-cart")
    root = as_json(project, "agents", "build-cart")  # its host has written no transcript
    assert [root[name] for name in ("said", "model", "tokens", "cost", "context")] == [None] * 5
    assert (root["asked"], root["calls"][0]["tool"], root["calls"][0]["failed"]) == ("Build the cart", "Write", None)
    assert "not written yet" in root["unread"]
    assert root["needs"] == as_json(project, "status")["needs_you"] != []
    assert "no agent 'nobody'" in flybridge(project, "agents", "nobody", exit_code=1).stderr


def test_a_denied_call_is_refused_and_not_failed(client, project):
    own = Claude(Session("claude", project).files / "session-1/subagents/agent-id-api.jsonl", "claude-next")
    result = {"type": "tool_result", "tool_use_id": own.call("Bash", command="rm api.py"), "is_error": True}
    own.add(type="user", message={"content": [result | {"content": "Declined."}]}, toolDenialKind="rule")
    call = as_json(project, "agents", "api")["calls"][-1]
    assert (call["target"], call["failed"], call["refused"]) == ("rm api.py", False, True)
    assert "refused  Bash rm api.py" in flybridge(project, "agents", "api").stdout


def test_lists_and_diffs(client, project):
    piece, turn, helper = flybridge(project, "list").stdout.splitlines()
    assert piece.startswith("[>] #5001: Build the cart (owner @build-cart) (piece of work)")
    assert turn == "    [>] #1001: Build the cart (owner @build-cart) (observed)"
    assert helper.startswith("        [x] #1002: api")
    assert as_json(project, "list") == []
    assert [task["id"] for task in as_json(project, "list", "--observed")] == [5001, 1001, 1002]
    assert "#5001 Build the cart (1 turn, the last #1001)" in flybridge(project, "status").stdout
    assert "Subtasks\n  [x] #1002" in flybridge(project, "show", "1001").stdout
    shown = flybridge(project, "show", "5001").stdout
    assert all(part in shown for part in ("Turns\n  [>] #1001", "api.py +1 -0", "notes.md +1 -0"))
    assert "+++ b/api.py" in flybridge(project, "diff", "--agent", "api").stdout
    assert [file["path"] for file in as_json(project, "diff", "--agent", "build-cart")["files"]] == ["notes.md"]
    assert "either" in flybridge(project, "diff", "1001", "--agent", "api", exit_code=2).stderr


def test_checks_run_when_the_person_asks(client, project):
    assert "has no checks" in flybridge(project, "check", "1002", exit_code=1).stderr
    write(project, "flybridge.toml", '[checks.there]\nrun = "cat api.py"\n[checks.done]\nrun = "cat done.txt"\n')
    assert "flybridge trust" in flybridge(project, "check", "1002", exit_code=1).stderr
    flybridge(project, "trust", "--yes")
    assert client.events("check.passed", "check.failed") == []

    printed = flybridge(project, "check", "1002", exit_code=1).stdout
    assert all(part in printed for part in ("there passed", "done failed with exit 1", "done.txt"))
    flybridge(project, "check", "1002", "--only", "there")
    assert [alert.kind for alert in client.board.alerts()] == ["check"]
    write(project, "done.txt", "")
    flybridge(project, "check", "1002")
    assert client.board.alerts() == []
    assert [file.path for file in client.board.task(1002).changes.files] == ["api.py"]
