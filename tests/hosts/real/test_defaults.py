"""The hosts as people run them: auto mode, agent teams, background sessions, the sandbox and editors."""

import json
import shutil
import subprocess
import time
from contextlib import contextmanager

import pytest

from flybridge.board.agents import presence
from flybridge.board.queue import queue_items
from flybridge.changes.diffs import agent_diffs
from tests.hosts.real.copilot import Copilot
from tests.hosts.real.model import Model, Use
from tests.hosts.real.opencode import OpenCode
from tests.hosts.real.panes import say, sealed_shell
from tests.hosts.real.programs import Claude, Codex, Gemini, replace_in
from tests.hosts.real.scenarios import scenario
from tests.support.projects import write
from tests.support.servers import eventually, flybridge
from tests.support.terminals import needs_tmux

pytestmark = [pytest.mark.real_host, needs_tmux]
ROOT = "role_root-go"


def phases(client):
    presence.refresh(client.store)
    return {agent.name: agent.phase for agent in client.board.agents()}


def is_idle(client, name=ROOT):
    return name in phases(client) and client.board.agent(name).presence == "idle"


def steering(host, *words, then, said=None):
    """A turn of the model's, before which the person runs a command."""

    def turn():
        output = flybridge(host.project, *words).stdout
        if said is not None:
            said.append(output)
        return then

    return turn


def with_settings(host, **settings):
    replace_in(host.home / ".claude/settings.json", "{", json.dumps(settings)[:-1] + ",", 1)


@scenario("auto", only=[Claude])
def test_in_auto_mode_a_dialog_shows_and_mail_and_a_stop_hold(host, client, project):
    read = Use("Read", {"file_path": str(project / "README.md")})
    turns = [
        steering(host, "send", ROOT, "PLUM_JAM", then=read),
        host.shell("python3 -c 'print(1)' > out.txt"),
        steering(host, "stop", ROOT, then=host.write("after_stop.txt")),
    ]
    model = Model({"ROOT": turns})
    with sealed_shell(host, model) as pane:
        pane.type("claude 'ROLE_ROOT go'")
        pane.see("can't check")  # behind a gateway such as the mock
        eventually(lambda: phases(client) == {ROOT: "permission"})
        assert "Auto mode can't check" in queue_items.needs(client.board)[0].text
        pane.press("Enter")
        pane.see("Do you want to proceed?")
        time.sleep(1)
        assert phases(client) == {ROOT: "permission"}
        pane.press("Down", "Enter")
        eventually(lambda: model.heard("ROOT", "has stopped this agent"), 60)
    assert model.heard("ROOT", "PLUM_JAM")[0] == 1
    assert (project / "out.txt").exists() and not (project / "after_stop.txt").exists()


@scenario("teammate", only=[Claude])
def test_an_idle_teammate_keeps_its_name_its_task_and_its_mail_until_it_is_shut_down(host, client, project):
    client.add("Build it")
    alice = {"name": "alice", "description": "team worker", "prompt": "ROLE_B work", "subagent_type": "general-purpose"}
    lead = [Use("Agent", alice)]
    model = Model({"ROOT": lead, "B": [host.board("execute_task", task_id=1), "Which port?", "Thanks"]})
    with sealed_shell(host, model) as pane:
        with_settings(host, teammateMode="in-process")
        pane.type("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS=1 claude --permission-mode default")
        pane.see("❯")
        time.sleep(5)  # a teammate gets only the MCP tools that were there at its lead's first request
        say(pane, "ROLE_ROOT go")
        eventually(lambda: is_idle(client, "alice") and is_idle(client), 90)
        task = client.board.task(1)
        assert (task.status, task.owner, task.interrupted) == ("in_progress", "alice", False)
        assert "its lead next prompt it" in flybridge(project, "send", "alice", "PLUM_JAM").stdout

        model.scripts["ROOT"] += ["done"] * (len(model.requests["ROOT"]) - len(lead))
        model.scripts["ROOT"].append(Use("SendMessage", {"to": "alice", "message": "8080", "summary": "The port"}))
        say(pane, "tell her")
        eventually(lambda: model.heard("B", "PLUM_JAM") and is_idle(client, "alice") and is_idle(client), 60)

        assert client.board.agent("alice").asked == "team worker"
        pane.see("idle")
        for key in ("Down", "Down", "x"):
            time.sleep(1)
            pane.press(key)
        say(pane, "and now")
        eventually(lambda: "alice" not in phases(client), 60)


@scenario("detached", only=[Claude])
def test_a_background_session_is_woken(host, client, project):
    model = Model({"ROOT": ["done", "awake"]})
    with sealed_shell(host, model) as pane:
        pane.type("claude --bg 'ROLE_ROOT go'")
        eventually(lambda: model.requests["ROOT"] and is_idle(client), 90)
        assert "it is woken" in flybridge(project, "send", ROOT, "PLUM_JAM").stdout
        eventually(lambda: model.heard("ROOT", "PLUM_JAM"), 60)
        assert list(phases(client)) == [ROOT]
    assert "This agent is" in model.requests["ROOT"][0]


@scenario("detached", only=[Claude])
def test_a_session_that_is_moved_to_the_background_stays_one_agent(host, client, project):
    model = Model({"ROOT": ["done", "awake"]})
    with sealed_shell(host, model) as pane:
        pane.type("claude 'ROLE_ROOT go'")
        eventually(lambda: model.requests["ROOT"] and is_idle(client), 90)
        first_id = client.board.agent(ROOT).host_id
        time.sleep(1)
        pane.press("Left")
        pane.see("a task for a new session")
        eventually(lambda: client.board.agent(ROOT).host_id != first_id, 60)
        time.sleep(3)  # for its spare sessions, which are no agents
        assert "it is woken" in flybridge(project, "send", ROOT, "PLUM_JAM").stdout
        eventually(lambda: model.heard("ROOT", "PLUM_JAM") and is_idle(client), 60)
        assert list(phases(client)) == [ROOT]
        served = sum(model.total("ROOT"))
        eventually(lambda: sum(dict(client.board.agent(ROOT).effort.tokens).values()) == served)


@scenario("sandbox", only=[Claude, Codex])
@pytest.mark.skipif(not (shutil.which("bwrap") and shutil.which("socat")), reason="the sandbox needs bwrap and socat")
def test_in_the_sandbox_lines_are_seen_and_mail_and_a_stop_hold(host, client, project):
    outside = host.home / "outside.txt"
    turns = [
        steering(host, "send", ROOT, "PLUM_JAM", then=host.shell(f"echo y > work.txt; cp work.txt {outside}")),
        steering(host, "stop", ROOT, then=host.shell("echo y > after_stop.txt")),
    ]
    model = Model({"ROOT": turns})
    with sealed_shell(host, model) as pane:
        if host.name == "claude":
            with_settings(host, sandbox={"enabled": True, "autoAllowBashIfSandboxed": True, "failIfUnavailable": True})
            pane.type("claude --permission-mode default 'ROLE_ROOT go'")
        else:
            pane.type("codex -c sandbox_workspace_write.exclude_slash_tmp=true 'ROLE_ROOT go'")
        eventually(lambda: model.heard("ROOT", "has stopped this agent") and is_idle(client), 90)
        changes = agent_diffs.diff_of(client.store, client.board.agent(ROOT)).changes
    assert [file.path for file in changes.files] == ["work.txt"]
    assert model.heard("ROOT", "PLUM_JAM")[0] == 1
    assert not outside.exists() and not (project / "after_stop.txt").exists()


class Editor:
    """An editor's end of the Agent Client Protocol. It allows whatever it is asked."""

    def __init__(self, process, project):
        self._process, self._count = process, 0
        self._ask("initialize", protocolVersion=1, clientCapabilities={})
        self._session = self._ask("session/new", cwd=str(project), mcpServers=[])["sessionId"]

    def prompt(self, text):
        self._ask("session/prompt", sessionId=self._session, prompt=[{"type": "text", "text": text}])

    def _write(self, **message):
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._process.stdin.flush()

    def _ask(self, method, **params):
        self._count += 1
        self._write(id=self._count, method=method, params=params)
        for message in (json.loads(line) for line in self._process.stdout if line.startswith(b"{")):
            if message.get("method") == "session/request_permission":
                once = next(one["optionId"] for one in message["params"]["options"] if one["kind"] == "allow_once")
                self._write(id=message["id"], result={"outcome": {"outcome": "selected", "optionId": once}})
            elif "method" not in message and message.get("id") == self._count:
                return message["result"]
        raise AssertionError(f"the host did not answer {method}")


@contextmanager
def in_an_editor(host, model):
    host.exported = {"PWD": str(host.project)}
    command = [*host.interactive(), "acp" if host.name == "opencode" else "--acp"]
    with host.running(model, command, subprocess.PIPE, subprocess.PIPE) as process:
        yield Editor(process, host.project)


@scenario("acp", only=[Gemini, OpenCode, Copilot])
def test_under_an_editor_a_session_lasts_and_a_stop_holds_or_says_that_it_cannot(host, client, project):
    said = []
    model = Model({"ROOT": ["Which one?", steering(host, "stop", ROOT, then=host.write("after_stop.txt"), said=said)]})
    with in_an_editor(host, model) as editor:
        editor.prompt("ROLE_ROOT go")
        eventually(lambda: is_idle(client))
        time.sleep(2)  # for an end of the session that would follow
        if "it is woken" not in flybridge(project, "send", ROOT, "PLUM_JAM").stdout:
            editor.prompt("go on")
        eventually(lambda: len(model.requests["ROOT"]) == 3, 60)
        listed = flybridge(project, "agents").stdout
    assert model.heard("ROOT", "PLUM_JAM")[0] == 1
    holds = not (project / "after_stop.txt").exists()
    assert holds == (host.name != "gemini")
    assert ("takes effect" in said[0], "cannot hold" in said[0]) == (holds, not holds)
    assert ("no pause or stop holds" in listed) == (not holds)


@scenario("once", only=[Codex, OpenCode, Copilot])
def test_with_the_hooks_in_both_the_users_and_the_projects_settings_each_event_counts_once(host, client, project):
    ours, users = {
        "codex": (".codex/hooks.json", ".codex/hooks.json"),
        "opencode": (".opencode/plugins/flybridge.js", ".config/opencode/plugins/flybridge.js"),
        "copilot": (".github/hooks/flybridge.json", ".copilot/hooks/flybridge.json"),
    }[host.name]
    write(host.home, users, (project / ours).read_text(encoding="utf-8"))
    host.after_init()
    write(project, "flybridge.toml", "[budgets]\nchildren = 1\n")
    model = Model({"ROOT": [host.shell("echo"), host.shell("echo"), host.spawn("A"), host.shell("sleep 3")]})
    model.scripts["A"] = ["done"]
    host.run(model)
    assert model.requests["ROOT"][0].count("This agent is") == 1
    assert model.requests["A"]
    assert len(json.loads(flybridge(project, "agents", ROOT, "--json").stdout)["calls"]) == 4
    assert len(client.events("agent.finished", "agent.answered")) == 2
