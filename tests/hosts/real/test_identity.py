"""Who an agent is, on the real hosts: through a clear, under a timer, and in a host that runs another's hooks."""

import json

import pytest

from flybridge.model.agent import Agent
from flybridge.store import error_log
from tests.hosts.real.copilot import Copilot
from tests.hosts.real.model import Model, Use
from tests.hosts.real.programs import Claude, replace_in
from tests.support.clients import Client
from tests.support.projects import commit_all, git, write
from tests.support.servers import eventually, flybridge

pytestmark = pytest.mark.real_host


def agents(project):
    return json.loads(flybridge(project, "agents", "--json").stdout)


@pytest.fixture(autouse=True)
def set_up(project):
    flybridge(project, "init", "--host", "claude")
    yield
    assert error_log.since(str(project / ".flybridge"), 0) == []


def test_copilot_runs_claude_codes_hooks_and_neither_hangs_nor_joins_as_it(project, scratch_home):
    witness = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "touch hooks-ran"}]}]}}
    write(project, ".claude/settings.json", json.dumps(witness))
    host = Copilot(project, scratch_home)
    host.run(Model({"ROOT": [host.shell("touch made")]}))
    assert (project / "made").exists()
    assert (project / "hooks-ran").exists()
    assert agents(project) == []


def test_with_both_hosts_set_up_a_copilot_agent_is_one_agent_and_gets_a_message_once(project, scratch_home):
    host = Copilot(project, scratch_home)
    flybridge(project, "init", "--host", "copilot")

    def send():
        flybridge(project, "send", "role_root-go", "use PLUM_JAM")
        return host.shell("echo a")

    model = Model({"ROOT": [host.board("start_task", name="Jam", goal="Make it"), send, host.shell("echo b")]})
    host.run(model)
    assert [request.count("PLUM_JAM") for request in model.requests["ROOT"]] == [0, 0, 1, 1]
    with Client(project) as client:
        assert [(agent.name, agent.host) for agent in client.board.every(Agent)] == [("role_root-go", "copilot")]
        assert client.board.task(1).owner == "role_root-go"


def test_claude_code_reaches_the_board_by_the_entry_that_it_shares_with_copilot(project, scratch_home):
    flybridge(project, "init", "--host", "copilot")
    host = Claude(project, scratch_home)
    host.run(Model({"ROOT": [host.shell("sleep 3"), host.board("split_tasks", tasks=[{"name": "Jam"}])]}))
    with Client(project) as client:
        assert [task.subject for task in client.board.tasks()] == ["Jam"]


def test_copilot_finds_the_server_in_its_own_settings_when_git_tracks_the_projects(project, scratch_home):
    flybridge(project, "init", "--remove")
    write(project, ".mcp.json", json.dumps({"mcpServers": {}}))
    commit_all(project)
    host = Copilot(project, scratch_home)
    flybridge(project, "init", "--host", "copilot")
    host.run(Model({"ROOT": [host.board("split_tasks", tasks=[{"name": "Jam"}])]}))
    assert git(project, "status", "--porcelain", "--untracked-files=no") == ""
    with Client(project) as client:
        assert [task.subject for task in client.board.tasks()] == ["Jam"]


@pytest.mark.parametrize("file", [".github/hooks/flybridge.json", ".claude/settings.local.json"])
def test_copilots_tools_run_when_the_hooks_program_is_gone(file, project, scratch_home):
    host = Copilot(project, scratch_home)
    flybridge(project, "init", "--host", "copilot")
    replace_in(project / file, "/flybridge-hook", "/gone/flybridge-hook")
    host.run(Model({"ROOT": [host.shell("touch made")]}))
    assert (project / "made").exists()


def test_claude_is_one_agent_through_a_clear_and_only_the_persons_prompt_lifts_its_stop(project, scratch_home):
    host = Claude(project, scratch_home)

    def stop():
        flybridge(project, "stop", "all")
        return "resting"

    timer = Use("CronCreate", {"cron": "* * * * *", "prompt": "ROLE_ROOT tick", "recurring": False})
    model = Model({"ROOT": [timer, stop, host.shell("touch by-timer"), "refused", host.shell("touch by-person")]})
    with host.on_a_terminal(model):
        eventually(lambda: len(model.requests["ROOT"]) == 4, 180)
        [before] = agents(project)
        host.type("/clear")
        eventually(lambda: agents(project)[0]["host_id"] != before["host_id"], 60)
        assert [(agent["name"], agent["state"]) for agent in agents(project)] == [(before["name"], "stopped")]
        host.type("ROLE_ROOT go on")
        eventually((project / "by-person").exists, 60)
    assert not (project / "by-timer").exists()


def test_claudes_workflow_tool_is_refused_past_a_budget(project, scratch_home):
    write(project, "flybridge.toml", "[budgets]\ndepth = 0\n")
    script = "export const meta = {name: 'w', description: 'w', phases: []}\nawait agent('ROLE_A work')"
    model = Model({"ROOT": [Use("Workflow", {"script": script})], "A": []})
    Claude(project, scratch_home).run(model)
    assert model.heard("ROOT", "The depth budget allows 0") == [1]
    assert model.requests["A"] == []
