"""Who is there and what they do, as the real hook process reports it."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from flybridge.board import messages
from flybridge.board.agents import presence
from flybridge.hosts.registry import hooks_of
from flybridge.store import error_log
from flybridge.store.live import activity, activity_records
from tests.support.clients import Client, Clock
from tests.support.projects import SAMPLES, git, needs_samples, write
from tests.support.sessions import HOOK, Session, context, refusal


def tree(client):
    return {agent.name: (agent.parent, agent.state) for agent in client.board.agents()}


def test_a_session_appears_works_rests_and_ends(claude, client):
    assert 'This agent is "claude"' in context(claude.fire("SessionStart"))
    assert tree(client) == {"claude": (None, "idle")}
    claude.fire("UserPromptSubmit", prompt="Please mend the cart")
    claude.start("id-api")
    assert tree(client) == {"mend-cart": (None, "working"), "api": ("mend-cart", "working")}
    claude.fire("Stop", background_tasks=[{"id": "id-api"}])
    assert tree(client) == {"mend-cart": (None, "idle"), "api": ("mend-cart", "working")}
    claude.fire("SessionEnd")
    assert tree(client) == {}


def test_a_sub_agent_gets_its_name_and_parent_once_the_host_has_written_them(claude, client):
    claude.start("id-api")
    claude.start("id-web")
    claude.before("id-api", "Agent")
    claude.before("id-web", "Agent")
    claude.fire("SubagentStart", "id-new")
    assert tree(client)["general-purpose"] == ("api", "working")
    messages.send(client.person, "id-new", "kept across the renaming")

    claude.describe("id-new", "Fix the sign-in page now", parent="id-web")
    assert "kept across" in context(claude.after("id-new"))
    assert tree(client)["fix-the-sign-in"] == ("web", "working")
    assert "general-purpose" not in tree(client)


def test_an_interrupted_sub_agent_ends_with_its_roots_turn_and_an_errand_never_appears(claude, client):
    claude.start("id-api")
    claude.fire("SubagentStop", "id-summary")
    claude.fire("Stop", background_tasks=[])
    assert tree(client) == {"claude": (None, "idle")}
    assert client.board.find_agent("id-summary") is None


def test_codex_names_parents_in_transcripts_and_files_in_patches(project, client):
    codex = Session("codex", project)
    for agent, facts in (
        ("thread-1", {"parent_thread_id": codex.id, "agent_nickname": "Bacon"}),
        ("thread-2", {"parent_thread_id": "thread-1", "agent_nickname": "Euler", "agent_path": "/root/a/fix_tests"}),
    ):
        transcript = write(codex.files, f"{agent}.jsonl", json.dumps({"payload": facts}) + "\n")
        codex.fire("SubagentStart", agent, transcript_path=str(transcript))
    assert tree(client)["fix_tests"] == ("bacon", "working")

    patch = "*** Begin Patch\n*** Update File: a.py\n*** Move to: 新 b.py\n+*** Add File: no\n*** End Patch"
    assert hooks_of("codex").call_in({"tool_name": "apply_patch", "tool_input": {"command": patch}}).paths == [
        "a.py",
        "新 b.py",
    ]

    meta = {"threadId": "thread-2", "x-codex-turn-metadata": {"parent_thread_id": "thread-1"}}
    client.start_task(name="Tests", goal="Green", _meta=meta)
    assert client.board.task(1).owner == "fix_tests"


def test_activity_holds_tools_and_paths_but_no_content(claude, client, project):
    claude.before(None, "Read", file_path=str(project / "README.md"))
    assert activity_records.last_call(client.store.folder.path, "claude")[1:] == ("Read", "README.md")
    claude.before(None, "Write", file_path=str(project / "src/a.py"), content="SECRET")
    claude.before(None, "Bash", command="echo SECRET > b.py")
    claude.fire("PostToolUse", tool_name="Bash", tool_input={"command": "cat b.py"}, tool_response="SECRET")
    claude.fire("Stop")  # until then, the open calls' records say what they will write
    assert not any(b"SECRET" in file.read_bytes() for file in (project / ".flybridge").rglob("*") if file.is_file())


@pytest.mark.parametrize(
    ("command", "target"),
    [
        ("git status --short", "git status"),
        ("sh ../reset.sh --token hunter2", "sh reset.sh"),
        ("bash -c 'cat key.sh'", "bash"),
        ("cd src && /usr/bin/pytest -q", "pytest"),
        ("TOKEN=secret deploy", "deploy"),
        ("CI=1 npm test", "npm test"),
        ("python -m pytest -k secret", "pytest"),
        ("uv run timeout 60 python3 -m pytest", "pytest"),
        ("TOKEN='a secret' npm run build", "npm run build"),
        ("echo secret > .env", "echo"),
        ("cat <<END > a\nsecret\nEND", "cat"),
        ("", ""),
    ],
)
def test_a_command_is_shown_by_its_program(command, target):
    assert hooks_of("claude").call_in({"tool_name": "Bash", "tool_input": {"command": command}}).target == target


def test_a_hook_and_an_mcp_call_are_one_agent_under_a_name_of_its_own(claude, client):
    claude.start("id-api")
    claude.start("id-web")
    claude.before("id-api", "mcp__flybridge__start_task")
    client.start_task(name="Jam", goal="Make it", agent="cook", _meta={"claudecode/toolUseId": claude.call_id})
    messages.send(client.person, "cook", "less sugar")

    assert "less sugar" in context(claude.after("id-api"))
    assert sorted(tree(client)) == ["claude", "cook", "web"]

    claude.fire("SessionEnd")
    assert client.execute_task(agent="next")["task_id"] == 1


def test_a_task_runs_in_the_worktree_where_hooks_see_its_agent(claude, client, project):
    worktree = project.parent / "side"
    git(project, "worktree", "add", "-q", str(worktree))
    claude.fire("SessionStart")
    claude.project = worktree
    claude.before(None, "mcp__flybridge__start_task")
    client.start_task(name="Jam", goal="Make it", _meta={"claudecode/toolUseId": claude.call_id})
    claude.before(None, "Write", file_path="jam.txt")
    write(worktree, "jam.txt", "plums\n")
    claude.before(None, "mcp__flybridge__complete_task")
    done = client.complete_task(task_id=1, _meta={"claudecode/toolUseId": claude.call_id})
    assert done["files_changed"]["added"] == ["jam.txt"]


def test_an_agent_that_leaves_the_project_stays_on_its_board(claude, client, project, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
    claude.project = project.parent
    claude.before()
    assert client.board.agent("claude").checkout == str(project)


def test_hook_activity_renews_a_lease_and_brings_a_stale_agent_back(claude, client, project):
    clock = Clock()
    clock.advance(minutes=-20)
    with Client(project, clock=clock) as earlier:
        earlier.start_task(name="Jam", goal="Make it", _meta={"threadId": claude.id, "x-codex-turn-metadata": {}})
        claude.before()
        presence.refresh(client.store)
        assert tree(client) == {"codex": (None, "working")}
        activity.touch(str(client.store.folder.path), "codex", clock.now)
        presence.refresh(client.store)
        assert tree(client) == {"codex": (None, "stale")}
    claude.before()
    assert tree(client) == {"codex": (None, "working")}


def test_only_a_budget_that_was_set_holds_back_the_hosts_own_spawns(claude, client, project):
    for depth in range(1, 4):
        claude.start(f"id-level{depth}", parent=f"id-level{depth - 1}" if depth > 1 else None)
    assert claude.before("id-level3", "Agent") == {}

    write(project, "flybridge.toml", "[budgets]\nchildren = 2\n")
    assert claude.before("id-level3", "Agent") == {}
    assert "children budget allows 2" in refusal(claude.before("id-level3", "Agent"))  # two are on their way

    write(project, "flybridge.toml", "")
    client.start_workflow(name="Team", mode="collaboration", agent="claude")
    assert "depth budget allows 3" in refusal(claude.before("id-level3", "Agent"))
    assert [alert.budget for alert in client.board.alerts()] == ["children", "depth"]


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_with_nothing_to_deliver_a_hook_loads_nothing_heavy(host, project, client):
    session = Session(host, project)
    session.before()
    payload = json.dumps(session.payload("PreToolUse", tool_name="Bash", tool_input={"command": "ls"}))

    def imported(*arguments):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", *arguments], input=payload, capture_output=True, text=True, check=True
        )
        return {line.split("|")[-1].strip().partition(".")[0] for line in done.stderr.splitlines()}

    assert imported(HOOK, host) - imported("-c", "import json") <= {"flybridge", "gc", "__future__"}


def test_a_deleted_cache_loses_no_mail(claude, client, project):
    claude.before()
    messages.send(client.person, "claude", "still here")
    shutil.rmtree(project / ".flybridge/cache")
    assert "still here" in context(claude.after())


@pytest.mark.parametrize("given", [b"", b"{", b"[]", b"\xff\xfe\xfd", b'{"hook_event_name": "Stop"}', b"null"])
def test_bad_input_is_met_with_silence_and_left_for_the_doctor(given, project):
    with Client(project) as client:
        client.add("Jam")
    done = subprocess.run([HOOK, "claude"], input=given, cwd=project, capture_output=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert len(error_log.since(str(project / ".flybridge"), 0)) == 1


def test_a_damaged_board_is_met_with_silence(project):
    write(project, ".flybridge/board.json", "<<<<<<< HEAD")
    assert Session("claude", project).before() == {}
    [fault] = error_log.since(str(project / ".flybridge"), 0)
    assert "board.json" in fault.summary


def test_with_no_board_nothing_is_made(project, monkeypatch):
    monkeypatch.chdir(project)
    assert Session("claude", project).fire("SessionStart") == {}
    assert sorted(os.listdir(project)) == [".git", "README.md"]


def test_cursor_running_claude_codes_hooks_is_ignored(claude, client):
    assert claude.fire("SessionStart", cursor_version="3.18") == {}
    assert tree(client) == {}


@needs_samples
@pytest.mark.parametrize(("host", "folder"), [("claude", "claude-code"), ("codex", "codex"), ("gemini", "gemini-cli")])
def test_every_recorded_payload_is_understood(host, folder, client):
    from flybridge.hooks import hook_handler

    board, adapter = str(client.store.folder.path), hooks_of(host)
    for file in sorted((SAMPLES / "hooks" / folder).glob("[A-Z]*.json")):
        payload = json.loads(file.read_bytes()) | {"cwd": str(client.store.folder.root)}
        if step := adapter.read(payload, board):
            _, answer = hook_handler.answer(adapter, board, step, payload["cwd"])
            assert not answer.refusal, file.name
    assert any(agent.hooks and agent.host == host for agent in client.board.agents())
