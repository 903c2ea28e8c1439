"""Copilot CLI's set-up beside Claude Code's, and its hooks, without the host itself."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from flybridge.board.queue import queue_items
from flybridge.hosts import permits
from flybridge.hosts.handover import OPENER
from flybridge.hosts.registry import launchers
from flybridge.setup.host_checkup import check_hosts
from flybridge.setup.registration import hosts_set_up
from flybridge.store.folder import Folder
from tests.support.projects import commit_all, write
from tests.support.prompt_servers import held, open_desk
from tests.support.servers import flybridge
from tests.support.sessions import HOOK

TITLES = {"claude": "Claude Code", "copilot": "Copilot CLI"}
EVENTS = ".copilot/session-state/root/events.jsonl"


def servers(file):
    return sorted(json.loads(file.read_bytes())["mcpServers"])


def fire(project, event, **fields):
    payload = {"sessionId": "root", "timestamp": 7, "cwd": str(project)} | fields
    command = [HOOK, "copilot", "--event", event]
    done = subprocess.run(command, input=json.dumps(payload).encode(), capture_output=True, check=True)
    return json.loads(done.stdout or "{}")


def record(home, *events):
    lines = ({"type": type, "data": data} | ({"agentId": agent} if agent else {}) for type, agent, data in events)
    write(home, EVENTS, "".join(f"{json.dumps(line)}\n" for line in lines))


@pytest.mark.parametrize(("first", "second"), [("claude", "copilot"), ("copilot", "claude")])
def test_one_server_entry_serves_both_hosts_and_leaves_with_the_last(first, second, project):
    folder = Folder.find(None, cwd=project)
    flybridge(project, "init", "--host", first)
    flybridge(project, "init", "--host", second, "--remove")
    assert hosts_set_up(folder) == [TITLES[first]]
    flybridge(project, "init", "--host", second)
    assert hosts_set_up(folder) == list(TITLES.values())

    flybridge(project, "init", "--host", first, "--remove")
    assert hosts_set_up(folder) == [TITLES[second]]
    said = [finding.detail for finding in check_hosts(folder) if finding.subject == TITLES[second]]
    assert "the server answers, and a hook delivers a message" in said
    flybridge(project, "init", "--host", second, "--remove")
    assert not (project / ".mcp.json").exists()


def test_a_server_with_no_hooks_is_claude_codes(project):
    write(project, ".mcp.json", json.dumps({"mcpServers": {"flybridge": {"command": "flybridge"}}}))
    flybridge(project, "init", "--host", "copilot", "--remove")
    assert hosts_set_up(Folder.find(None, cwd=project)) == ["Claude Code"]


def test_the_persons_servers_and_approvals_stay_in_force(project, scratch_home):
    theirs = write(project, ".github/mcp.json", json.dumps({"mcpServers": {"db": {"command": "db"}}}))
    before = json.dumps({"locations": {str(project): {"tool_approvals": [{"kind": "write"}]}}})
    approvals = write(scratch_home, ".copilot/permissions-config.json", before)
    flybridge(project, "init", "--host", "copilot")

    assert (servers(theirs), (project / ".mcp.json").exists()) == (["db", "flybridge"], False)
    own, *ours = json.loads(approvals.read_bytes())["locations"][str(project)]["tool_approvals"]
    assert (own, {rule["toolName"] for rule in ours}) == ({"kind": "write"}, set(permits.ROUTINE))
    flybridge(project, "init", "--remove")
    assert (servers(theirs), approvals.read_text(encoding="utf-8")) == (["db"], before)


def test_a_task_reaches_it_as_data_and_with_no_flag_for_permissions():
    command = launchers()["copilot"].command
    assert command([], "", in_window=False) == ["copilot"]
    assert command(["--model=m"], "id", in_window=True)[1:] == ["--model=m", "--resume=id", f"--interactive={OPENER}"]


def test_vs_code_and_the_cloud_agent_do_not_join_as_it(project, client, monkeypatch):
    assert fire(project, "sessionStart", timestamp="2026-01-01T00:00:00Z") == {}
    with monkeypatch.context() as cloud:
        cloud.setenv("COPILOT_AGENT_PROMPT", "Fix it")
        assert fire(project, "sessionStart") == {}
    assert client.board.agents() == []
    assert "Flybridge board" in fire(project, "sessionStart")["additionalContext"]


def test_neither_its_own_notices_nor_our_mail_lift_a_stop(project, client):
    fire(project, "userPromptSubmitted", prompt="Jam")
    flybridge(project, "send", "jam", "More sugar")
    held_back = fire(project, "agentStop")["reason"]
    flybridge(project, "stop", "jam")
    for prompt in (held_back, "<system_notification>Done</system_notification>"):
        fire(project, "userPromptSubmitted", prompt=prompt)
        assert fire(project, "preToolUse", toolName="bash", toolArgs={})["permissionDecision"] == "deny"
    fire(project, "userPromptSubmitted", prompt="Go on")
    assert fire(project, "preToolUse", toolName="bash", toolArgs={}) == {}


@pytest.mark.parametrize(
    ("written", "needs"),
    [("open", ["bash: rm a"]), ("answered", []), ("missing", ["Run command: rm a"])],
)
def test_a_notice_is_a_prompt_unless_it_is_known_to_be_over(written, needs, project, client, scratch_home):
    def requested(command):
        request = {"kind": "shell", "fullCommandText": command}
        return "permission.requested", "", {"requestId": command[-1] * 32, "permissionRequest": request}

    fire(project, "userPromptSubmitted", prompt="Jam")
    notice = {"message": "Run command: rm a", "timestamp": 7}
    events = [requested("rm b"), requested("rm a"), requested("rm c")] * (written != "missing")
    events += [("hook.start", "", {"input": notice | {"notificationType": "permission_prompt"}})]
    record(scratch_home, *events, *[("permission.completed", "", {"requestId": "a" * 32})] * (written == "answered"))
    assert fire(project, "notification", notification_type="permission_prompt", **notice) == {}
    assert [need.text for need in queue_items.needs(client.board)] == needs


def test_the_extensions_prompt_and_its_notice_are_one_item_that_only_the_person_allows(project, client, scratch_home):
    fire(project, "userPromptSubmitted", prompt="Jam")
    asked = {"kind": "shell", "fullCommandText": "rm a", "requestSandboxBypass": True}
    request = {"requestId": "a" * 32, "permissionRequest": asked}
    notice = {"message": "Run command: rm a", "timestamp": 7}
    announced = {"input": notice | {"notificationType": "permission_prompt"}}
    record(scratch_home, ("permission.requested", "", request), ("hook.start", "", announced))
    assert fire(project, "extensionPrompt", **request) == {}  # with no dashboard open

    with open_desk(client.store) as desk, ThreadPoolExecutor() as pool:
        answer = pool.submit(fire, project, "extensionPrompt", **request)
        [shown] = held(desk)
        fire(project, "notification", notification_type="permission_prompt", **notice)
        assert [need.text for need in queue_items.needs(client.board)] == ["shell outside the sandbox: rm a"]
        desk.allow(shown)
        assert answer.result() == {"kind": "approve-once"}
    fire(project, "notification", notification_type="permission_prompt", **notice)  # as if it had been slow
    assert queue_items.needs(client.board) == []


def test_a_routine_call_loads_neither_the_board_nor_sqlite(project, client):
    fire(project, "userPromptSubmitted", prompt="Jam")
    payload = {"sessionId": "root", "timestamp": 7, "cwd": str(project), "toolName": "view", "toolArgs": {"path": "a"}}
    for event in ("preToolUse", "postToolUse"):
        command = [sys.executable, "-X", "importtime", HOOK, "copilot", "--event", event]
        loaded = subprocess.run(command, input=json.dumps(payload), capture_output=True, text=True, check=True).stderr
        assert [name in loaded for name in ("copilot.sessions", "pydantic", "sqlite3")] == [True, False, False]


def test_a_patch_is_its_agents_own_work(project, client):
    fire(project, "userPromptSubmitted", prompt="Jam")
    call = {"toolName": "apply_patch", "toolArgs": "*** Begin Patch\n*** Add File: a.txt\n+plum\n*** End Patch"}
    fire(project, "preToolUse", **call)
    write(project, "a.txt", "plum\n")
    write(project, "mine.txt", "quince\n")
    fire(project, "postToolUse", **call)
    diff = flybridge(project, "diff", "--agent", "jam").stdout
    assert ("+plum" in diff, "quince" in diff) == (True, False)


def test_claude_codes_set_up_does_not_hide_the_teams_servers(project, scratch_home):
    write(project, ".github/mcp.json", '{"mcpServers": {"team": {"command": "x"}}}')
    commit_all(project)
    flybridge(project, "init", "--host", "claude", "--host", "copilot")
    assert not (project / ".mcp.json").exists()
    assert "Claude Code is set up already" in flybridge(project, "init", "--host", "claude").stdout
    flybridge(project, "init", "--remove")
    assert not any(b"flybridge" in file.read_bytes() for file in scratch_home.glob(".c*/**/*.json"))
    assert not (scratch_home / ".claude.json").exists()


def test_a_command_that_a_message_moves_to_the_background_keeps_its_lines(project, client):
    call = {"toolName": "bash", "toolArgs": {"command": "sleep 1; echo 1 > one"}}
    moved = {"textResultForLlm": "<command with shellId: 0 moved to background by the user.>"}
    fire(project, "userPromptSubmitted", prompt="Tidy")
    fire(project, "preToolUse", **call)
    fire(project, "postToolUse", **call, toolResult=moved)
    write(project, "one", "1\n")
    fire(project, "agentStop")
    assert "one" in flybridge(project, "diff", "--agent", client.board.agent("root").name).stdout
