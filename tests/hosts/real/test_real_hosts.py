"""The hosts themselves, set up by `flybridge init` alone, against a scripted model."""

import json
import threading

import pytest

from flybridge.hosts.registry import setup_of
from flybridge.store.live import activity
from tests.hosts.real.model import Model
from tests.hosts.real.opencode import OpenCodeAsAServer
from tests.hosts.real.programs import Claude, Codex, CodexWithItsOwnModel
from tests.hosts.real.scenarios import on, scenario
from tests.support.clients import Client
from tests.support.projects import write
from tests.support.servers import eventually, flybridge

pytestmark = pytest.mark.real_host
ROOT = "role_root-go"  # its name, from its prompt


@pytest.fixture
def team(host):
    with Client(host.project) as client:
        yield Team(host, client)


class Team:
    """The person's view. A script's agent shows which one it is by running the program `mark_A`."""

    def __init__(self, host, client):
        self.host = host
        self.client = client

    def mark(self, role):
        return self.host.shell(f"mark_{role} || true")

    def listed(self):
        return [json.loads(file.read_bytes()) for file in (self.host.project / ".flybridge/agents").glob("*.json")]

    def agent(self, role):
        def marked(agent):
            calls = activity.read_lines(activity.calls_file(str(self.host.project / ".flybridge"), agent["name"]))
            return any(call["target"] == f"mark_{role}" for call in calls)

        [agent] = filter(marked, self.listed())
        return agent

    def steer(self, verb, role, *arguments, then):
        """A turn in which the person acts while the model is thinking."""

        def turn():
            flybridge(self.host.project, verb, self.agent(role)["name"], *arguments)
            return then

        return turn

    def once_ended(self, *roles, then="done"):
        """Codex's spawn returns at once, and `codex exec` exits with its root."""

        def have_ended():
            children = [agent for agent in self.listed() if agent["parent"]]
            return sum(agent["state"] == "ended" for agent in children) >= len(roles)

        return lambda: eventually(have_ended, 120) and then

    def receipt(self):
        [message] = [message for message in self.client.board.conversation() if message.sender == "human"]
        [receipt] = message.receipts.values()
        return receipt.state, receipt.channel


@scenario("message", Codex, CodexWithItsOwnModel)
def test_a_message_reaches_one_of_two_siblings(host, team):
    sent = threading.Event()

    def after_it_arrived():
        assert sent.wait(120)
        return host.shell("echo b")

    def arrived():
        sent.set()
        return host.write("a.txt")

    model = Model(
        {
            "ROOT": [[host.spawn("A"), host.spawn("B")], team.once_ended("A", "B", then=host.shell("true"))],
            "A": [
                team.mark("A"),
                team.steer("send", "A", "use PLUM_JAM", then=host.shell("echo a")),
                arrived,
                host.finish("A"),
            ],
            "B": [team.mark("B"), after_it_arrived, host.finish("B")],
        }
    )
    host.run(model)

    assert model.heard("A", "PLUM_JAM") == [2, 3]
    assert len(model.requests["B"]) == 3
    assert model.heard("B", "PLUM_JAM") == model.heard("ROOT", "PLUM_JAM") == []
    assert team.receipt() == ("delivered", "hook")
    assert model.heard("A", "Flybridge board")[0] == 0
    assert model.heard("ROOT", "sent your sub-agent")
    assert {agent["name"]: agent["state"] for agent in team.listed()} == dict.fromkeys(
        [ROOT, team.agent("A")["name"], team.agent("B")["name"]], "ended"
    )
    assert "+FILE_CONTENT" in flybridge(host.project, "diff", "--agent", team.agent("A")["name"]).stdout
    assert not any(b"FILE_CONTENT" in file.read_bytes() for file in (host.project / ".flybridge/activity").glob("*.*"))


@scenario("nesting", Codex, CodexWithItsOwnModel)
def test_a_nested_sub_agent_has_its_true_parent(host, team):
    model = Model(
        {
            "ROOT": [[host.spawn("A"), host.spawn("B")], team.once_ended("A", "B", "C")],
            "A": [team.mark("A")],
            "B": [team.mark("B"), host.spawn("C"), team.once_ended("A", "C")],
            "C": [team.mark("C")],
        }
    )
    host.run(model)

    assert [team.agent(role)["parent"] for role in "ABC"] == [ROOT, ROOT, team.agent("B")["name"]]


@scenario("redirect", Codex, CodexWithItsOwnModel)
def test_a_redirect_refuses_the_next_tool_and_mail_holds_back_the_finish(host, team):
    model = Model(
        {
            "ROOT": [host.spawn("A"), team.once_ended("A")],
            "A": [
                team.mark("A"),
                team.steer("send", "A", "not PLUM_JAM", "--redirect", then=host.shell("touch refused")),
                host.shell("touch allowed"),
                team.steer("send", "A", "also QUINCE", then=host.finish("A")),
                host.finish("A"),
            ],
        }
    )
    host.run(model)

    assert model.heard("A", "PLUM_JAM")[0] == 2
    assert not (host.project / "refused").exists()
    assert (host.project / "allowed").exists()
    assert model.heard("A", "QUINCE") == [4]


@scenario("pause", Codex, CodexWithItsOwnModel)
def test_a_pause_holds_one_agent_while_its_sibling_runs_on(host, team):
    paused = threading.Event()

    def pause_a():
        flybridge(host.project, "pause", team.agent("A")["name"])
        paused.set()
        return host.shell("touch a")

    def once_paused():
        assert paused.wait(120)
        return host.shell("sleep 3; touch b")

    def resume_a():
        assert (host.project / "b").exists()
        assert not (host.project / "a").exists()
        assert len(model.requests["A"]) == 2
        return team.steer("resume", "A", then=host.finish("B"))()

    model = Model(
        {
            "ROOT": [[host.spawn("A"), host.spawn("B")], team.once_ended("A", "B")],
            "A": [team.mark("A"), pause_a, host.finish("A")],
            "B": [team.mark("B"), once_paused, resume_a],
        }
    )
    host.run(model)

    assert (host.project / "a").exists()


def doctor(host, folder, exit_code=0):
    findings = json.loads(flybridge(folder, "doctor", "--json", exit_code=exit_code).stdout)
    return " ".join(finding["detail"] for finding in findings if finding["subject"] == setup_of(host.name).host.title)


@scenario("subfolder")
def test_doctor_knows_whether_a_host_finds_the_set_up_from_a_subfolder(host, team):
    host.folder = write(host.project, "apps/api/a.py", "").parent
    host.run(Model({"ROOT": [host.shell("echo a"), host.board("split_tasks", tasks=[{"name": "Jam"}])]}))

    finds_it = setup_of(host.name).finds_settings_above
    said = doctor(host, host.folder)
    assert bool(team.client.board.tasks()) == ("last heard from" in said) == finds_it
    assert ("reads no settings above" in said) != finds_it
    assert "trusted" not in said


@scenario("skipped_hooks")
def test_doctor_is_not_green_for_a_host_that_skips_the_hooks(host, team, monkeypatch):
    named = host.skip_hooks()
    for name, value in host.exported.items():
        monkeypatch.setenv(name, value)
    host.run(Model({"ROOT": [host.shell("touch made")]}))

    assert (host.project / "made").exists()
    said = doctor(host, host.project, exit_code=1)
    assert named in said
    assert "not heard from" in said


@scenario("tools")
def test_after_init_routine_tools_run_unasked_and_nothing_is_removed_unasked(host, team, monkeypatch):
    host.exported = {"VIRTUAL_ENV": "/the/venv", "XDG_DATA_HOME": str(host.home / "data")}
    monkeypatch.setenv("XDG_DATA_HOME", host.exported["XDG_DATA_HOME"])
    write(host.project, "flybridge.toml", "[checks.env]\nrun = 'test $VIRTUAL_ENV = /the/venv'\nrequired = true\n")
    flybridge(host.project, "trust", "--yes")
    script = [
        host.board("split_tasks", tasks=[{"name": "Jam"}, {"name": "Toast"}]),
        host.board("execute_task", task_id=1),
        host.board("complete_task", task_id=1, summary="The jam is made, and in its jars."),
        host.board("split_tasks", tasks=[{"name": "Tea"}], update_mode="clear_all_tasks"),
        host.board("delete_task", task_id=2),
        host.board("clear_all_tasks", confirm=True),
    ]
    model = Model({"ROOT": script})
    host.run(model)

    if host.name != "claude":  # which waits only a few seconds for a server
        assert "log_milestone" in str(json.loads(model.requests["ROOT"][0])["tools"])
    assert len(model.requests["ROOT"]) == len(script) + 1
    assert [(task.subject, task.status) for task in team.client.board.tasks()] == [
        ("Jam", "completed"),
        ("Toast", "pending"),
    ]
    assert len(team.client.events("check.passed")) == 1
    assert model.heard("ROOT", "would remove 2 tasks")[0] == 4


@scenario("stop")
def test_hooks_and_mcp_calls_are_one_agent_and_a_stop_releases_its_task(host, team):
    model = Model(
        {
            "ROOT": [host.spawn("A"), team.once_ended("A")],
            "A": [
                team.mark("A"),
                host.board("start_task", name="Jam", goal="Make it", agent="cook"),
                host.board("log_milestone", task_id=1, message="boiling"),
                team.steer("stop", "A", then=host.shell("touch refused")),
                host.finish("A"),
            ],
        }
    )
    host.run(model)

    assert sorted(agent["name"] for agent in team.listed()) == sorted([ROOT, "cook"])
    assert team.agent("A")["name"] == "cook"
    assert [event.actor for event in team.client.events() if "boiling" in event.summary] == ["cook"]
    assert model.heard("A", "has stopped this agent") == [4]
    assert not (host.project / "refused").exists()
    assert team.client.board.task(1).status == "pending"


@scenario("budget", Codex, CodexWithItsOwnModel)
def test_the_hosts_own_spawn_is_refused_past_a_budget(host, team):
    (host.project / "flybridge.toml").write_text("[budgets]\ndepth = 0\n", encoding="utf-8")
    model = Model({"ROOT": [host.spawn("A")], "A": [host.finish("A")]})
    host.run(model)

    assert model.heard("ROOT", "The depth budget allows 0") == [1]
    assert model.requests["A"] == []
    assert [alert.budget for alert in team.client.board.alerts()] == ["depth"]


@scenario("background", OpenCodeAsAServer)
def test_a_background_sub_agent_outlives_its_roots_turn_and_gets_mail(host, team):
    def once_the_root_rests():
        eventually(lambda: team.client.board.agent(ROOT).state == "idle", 120)
        return team.steer("send", "A", "use PLUM_JAM", then=host.shell("echo a"))()

    model = Model({"ROOT": [host.spawn("A", background=True)], "A": [team.mark("A"), once_the_root_rests]})
    host.run(model)

    assert model.heard("A", "PLUM_JAM") == [2]
    assert team.agent("A")["name"] == "worker-a"
    assert team.client.events("agent.returned") == []


@scenario("waking", only=[Claude])
@pytest.mark.parametrize("session", [Claude.on_a_terminal, Claude.on_a_stream])
def test_an_idle_root_is_woken(session, host, team):
    def is_idle():
        return [agent["state"] for agent in team.listed()] == ["idle"]

    model = Model({"ROOT": ["done", "awake"]})
    with session(host, model):
        eventually(lambda: model.requests["ROOT"] and is_idle(), 120)
        flybridge(host.project, "send", ROOT, "wake for PLUM_JAM")
        eventually(lambda: model.heard("ROOT", "PLUM_JAM") and is_idle(), 120)

    assert model.heard("ROOT", "PLUM_JAM")[0] == 1
    assert team.receipt() == ("delivered", "hook")


@scenario("tokens", Codex, CodexWithItsOwnModel)
def test_measured_tokens_are_those_that_the_model_served(host, team):
    failing = host.shell("npm test")
    model = Model(
        {
            "ROOT": [team.mark("ROOT"), host.spawn("A"), team.once_ended("A", then=host.shell("true"))],
            "A": [
                team.mark("A"),
                team.steer("send", "A", "hello", then=failing),
                host.write("a.txt"),
                host.finish("A"),
            ],
        }
    )
    host.run(model)

    for role in ("ROOT", "A"):
        assert team.agent(role)["effort"]["tokens"] == model.total(role)._asdict()
    assert team.agent("A")["effort"]["failures"] == 1
    [tested] = team.client.board.history.events(types=["agent.tested"])
    assert (tested.data["agent"], tested.data["command"]) == (team.agent("A")["name"], "npm test")
    assert tested.data["result"] == "failed"


@on(Claude)
def test_measured_tokens_agree_with_ccusage(host, team):
    model = Model({"ROOT": [host.spawn("A"), team.once_ended("A")], "A": [host.write("a.txt"), host.finish("A")]})
    host.run(model)

    command = [host.modules / ".bin/ccusage", "claude", "daily", "--json", "--offline"]
    with host.running(Model({}), command) as ccusage:
        assert ccusage.wait(60) == 0
    theirs = json.loads(host.output.read_bytes())["totals"]
    names = {"input": "input", "output": "output", "cache_read": "cacheRead", "cache_write": "cacheCreation"}
    ours = {kind: sum(agent["effort"]["tokens"][kind] for agent in team.listed()) for kind in names}
    assert ours == {kind: theirs[f"{name}Tokens"] for kind, name in names.items()}


@scenario("stuck", Codex, CodexWithItsOwnModel)
def test_an_agent_that_keeps_failing_is_raised_with_no_dashboard_open(host, team):
    def once_raised():
        return eventually(team.client.board.alerts, 60) and "I give up"

    # Gemini CLI itself halts an agent at the fifth equal call in a row.
    attempts = [turn for n in range(5) for turn in (host.shell("sh -c 'exit 3'"), host.shell(f"echo {n}"))]
    host.run(Model({"ROOT": [*attempts, once_raised]}))

    assert [event.data["kind"] for event in team.client.events("agent.stuck")] == ["failing"]
    assert team.client.board.alerts() == []
