"""The real hosts, interactive in tmux: who waits is seen, is answered from the dashboard, and clears by itself."""

import time

import pytest

from flybridge.board.agents import presence, waits
from flybridge.board.queue import queue_items
from flybridge.changes.diffs import agent_diffs
from flybridge.model.agent import Agent
from tests.hosts.real.copilot import Copilot, CopilotWithItsExtension
from tests.hosts.real.model import Model, Refusal, Use
from tests.hosts.real.opencode import OpenCode
from tests.hosts.real.panes import in_pane, say
from tests.hosts.real.programs import Claude, Codex
from tests.hosts.real.scenarios import on, scenario
from tests.support.projects import write
from tests.support.prompt_servers import held, open_desk
from tests.support.servers import eventually, flybridge
from tests.support.terminals import in_terminal, needs_tmux

pytestmark = [pytest.mark.real_host, needs_tmux]
ROOT = "role_root-go"
NO_CREDIT = Refusal(400, "Your credit balance is too low")
JAM = {"question": "Which jam?", "header": "Jam", "multiSelect": False}
JAM["options"] = [{"label": "Plum", "description": "dark"}, {"label": "Quince", "description": "pale"}]


def start(host, model):
    return in_pane(host, model, *host.prompt_flags, "ROLE_ROOT go")


def until(client, **phases):
    def has_come():
        presence.refresh(client.store)
        time.sleep(0.2)
        return {
            "sub" if agent.parent else "root": agent.phase for agent in client.board.agents()
        }.items() >= phases.items()

    eventually(has_come, 90)
    return [(need.kind, need.text) for need in queue_items.queue(client.board)]


@scenario("answering", CopilotWithItsExtension)
def test_a_sub_agents_prompts_are_answered_from_the_dashboard_and_in_the_host(host, client, project):
    commands = ["touch allowed", "touch denied", "touch in_host && sleep 60"]
    model = Model({"ROOT": [host.spawn("A"), "spawned"], "A": [host.asking(command) for command in commands]})
    with in_terminal(project) as dashboard, start(host, model) as pane:
        until(client, sub="permission")
        dashboard.press("n")
        dashboard.see("touch allowed", "allow")
        time.sleep(1)
        dashboard.press("a")
        eventually((project / "allowed").exists)
        dashboard.see("touch denied")
        dashboard.press("n")
        dashboard.see("$ touch denied")
        time.sleep(1)
        dashboard.press("x")
        dashboard.type("NOT_THAT")
        eventually(lambda: model.heard("A", "NOT_THAT"))
        until(client, sub="permission")
        dashboard.tmux("respawn-pane", "-k", "cat")  # the dashboard dies mid-wait

        pane.see("touch in_host", host.first_choice)
        assert until(client, sub="permission") == [("permission", f"{host.shell_title}: {commands[2]}")]
        pane.press("Enter")
        assert until(client, sub="working") == []
        assert client.board.agent(ROOT).process.tty == pane.tmux("display", "-p", "#{pane_tty}").strip()
    assert not (project / "denied").exists()
    assert [event.type for event in client.events("prompt.allowed", "prompt.denied")] == [
        "prompt.allowed",
        "prompt.denied",
    ]


@scenario("states")
def test_with_no_dashboard_each_state_is_still_true(host, client):
    turns = [host.asking("touch a && sleep 8"), "Which next?", host.asking("touch b"), NO_CREDIT]
    with start(host, Model({"ROOT": turns})) as pane:
        pane.see("touch a", host.first_choice)
        assert until(client, root="permission")[0][1].endswith(": touch a && sleep 8")
        pane.press("Enter")
        assert until(client, root="working") == []
        assert until(client, root="asking") == [("closing_question", "Which next?")]

        say(pane, "the other")
        until(client, root="permission")
        pane.see("touch b", host.first_choice)
        time.sleep(1)
        pane.press("Escape")
        assert until(client, root="interrupted") == []

        say(pane, "once more")
        eventually(lambda: "balance is too low" in until(client, root="failed")[0][1])
        say(pane, host.quit)
        eventually(lambda: presence.refresh(client.store) or not client.board.agents(), 60)
    assert queue_items.needs(client.board) == []


@scenario("question", only=[Claude])
def test_a_question_a_plan_and_a_failure_of_claude_code(host, client, project):
    def write_plan():
        request = model.requests["ROOT"][-1]
        path = next(word for word in request.split() if "/.claude/plans/" in word).partition(".md")[0]
        return Use("Write", {"file_path": f"{path}.md", "content": "# Boil\n"})

    leave, question = Use("ExitPlanMode", {}), Use("AskUserQuestion", {"questions": [JAM]})
    model = Model({"ROOT": [question, Use("EnterPlanMode", {}), write_plan, leave, leave, NO_CREDIT]})
    with open_desk(client.store) as desk, start(host, model):
        assert until(client, root="asking") == [("host_question", "Which jam?")]
        desk.answer(*held(desk), ["DAMSON"])
        until(client, root="plan")
        desk.deny(*held(desk), "ADD_SUGAR")
        desk.allow(*held(desk))
        until(client, root="failed")
        assert "it is woken" in flybridge(project, "send", ROOT, "TRY_AGAIN").stdout
        eventually(lambda: model.heard("ROOT", "TRY_AGAIN"), 60)
    assert (model.heard("ROOT", "DAMSON")[0], model.heard("ROOT", "ADD_SUGAR")[0]) == (1, 4)
    assert model.heard("ROOT", "has approved your plan")[0] == 5


@scenario("question", only=[Codex])
def test_a_question_of_codex(host, client):
    question = Use("request_user_input", {"questions": [JAM | {"id": "jam"}]})
    model = Model({"ROOT": [question, question, "Thanks"]})
    with open_desk(client.store) as desk, in_pane(host, model) as pane:
        pane.see("Ask Codex")
        time.sleep(3)  # it drops keys while it starts
        say(pane, "/plan")
        pane.see("Plan mode (")
        say(pane, "ROLE_ROOT go")
        until(client, root="asking")
        desk.answer(*held(desk), ["DAMSON"])
        desk.hand_back(*held(desk))
        pane.see("Which jam?", "Quince")
        assert until(client, root="asking") == [("host_question", "Which jam?")]
        pane.press("Enter")
        until(client, root="answered")
    assert model.heard("ROOT", "DAMSON")[0] == 1


@scenario("question", only=[OpenCode])
def test_a_question_of_opencode(host, client):
    question = Use("question", {"questions": [{key: JAM[key] for key in ("question", "header", "options")}]})
    model = Model({"ROOT": [question, question, "Thanks"]})
    with open_desk(client.store) as desk, start(host, model) as pane:
        assert until(client, root="asking") == [("host_question", "Which jam?")]
        desk.answer(*held(desk), ["DAMSON"])
        eventually(lambda: model.heard("ROOT", "DAMSON"))
        held(desk)
        pane.see("Which jam?", "Quince")
        time.sleep(1)
        pane.press("Enter")  # its own dialog stays usable while the hook waits
        assert until(client, root="answered") == [("reply", "Thanks")]
    assert model.heard("ROOT", "DAMSON")[0] == 1


@scenario("waking", only=[OpenCode])
def test_opencodes_idle_root_is_woken_as_the_agent_that_it_was(host, client, project):
    model = Model({"ROOT": ["done", host.write("a.txt"), "awake"]})
    with in_pane(host, model, "--agent", "plan", "--prompt", "ROLE_ROOT go"):
        until(client, root="answered")
        assert "it is woken" in flybridge(project, "send", ROOT, "wake for PLUM_JAM").stdout
        eventually(lambda: until(client, root="answered") == [("reply", "awake")], 60)
    assert model.heard("ROOT", "PLUM_JAM") == [1, 2]
    assert not (project / "a.txt").exists()  # its plan agent may not write


@scenario("question", only=[Copilot])
def test_a_question_of_copilot(host, client):
    form = {"properties": {"jam": {"type": "string", "enum": ["Plum", "Quince"]}}}
    question = Use("ask_user", {"message": "Which jam?", "requestedSchema": form})
    model = Model({"ROOT": [question, question, "Thanks"]})
    with open_desk(client.store) as desk, start(host, model) as pane:
        until(client, root="asking")
        desk.answer(*held(desk), ["DAMSON"])
        desk.hand_back(*held(desk))
        pane.see("Which jam?", "Quince")
        time.sleep(2)  # for the notice of its dialog, which is no second prompt
        assert until(client, root="asking") == [("host_question", "Which jam?")]
        pane.press("Enter")
        until(client, root="answered")
    assert model.heard("ROOT", "DAMSON")[0] == 1


@scenario("waking", CopilotWithItsExtension, only=[Copilot])
def test_an_idle_copilot_is_woken_each_time(host, client, project):
    model = Model({"ROOT": ["done", "awake", "awake again"]})
    with start(host, model):
        for number, text in enumerate(("PLUM_JAM", "QUINCE"), 1):
            until(client, root="answered")
            assert "it is woken" in flybridge(project, "send", ROOT, text).stdout
            eventually(lambda number=number: len(model.requests["ROOT"]) > number, 60)
            assert [request.count(text) for request in model.requests["ROOT"]] == [0] * number + [1]


@on(Copilot)
def test_copilots_plan_shows_until_it_is_answered_in_the_host(host, client, project):
    model = Model({"ROOT": [Use("exit_plan_mode", {"summary": "Boil it"}), "Boiled"]})
    with in_pane(host, model, "--plan", "-i", "ROLE_ROOT go") as pane:
        assert until(client, root="plan") == [("plan", "Boil it")]
        pane.see("Plan Ready for Review")
        time.sleep(1)
        pane.press("Down", "Enter")
        until(client, root="answered")
        assert "it is woken" not in flybridge(project, "send", ROOT, "hello").stdout  # with no extension


@on(Copilot)
def test_only_copilots_real_prompts_show_and_each_has_its_own_agent(host, client, project):
    unasked = [host.shell("echo a"), host.board("list_tasks")]
    scripts = {role: [*unasked, host.shell(f"touch by_{role}")] for role in "AB"}
    with open_desk(client.store) as desk, start(host, Model(scripts | {"ROOT": [[*map(host.spawn, "AB")]]})) as pane:
        eventually(lambda: len(queue_items.needs(client.board)) == 2, 90)
        assert desk.held == {}
        asked = {agent.name: waits.request_of(wait).line for agent in client.board.agents() for wait in agent.waits}
        assert asked == {"worker-a": "bash: touch by_A", "worker-b": "bash: touch by_B"}
        for count in (1, 2):
            pane.see("touch by_", host.first_choice)
            time.sleep(1)
            pane.press("Enter")
            eventually(lambda count=count: len(list(project.glob("by_*"))) == count)
        assert until(client, root="answered") == [("reply", "done")]
    assert [event.data["kind"] for event in client.events("agent.waiting")] == ["permission", "permission", "reply"]


@on(Claude)
def test_a_yes_and_a_no_in_claude_code_tell_which_call_ran(host, client, project):
    model = Model({"ROOT": [host.spawn("A"), "spawned"], "A": [host.shell("touch yes"), host.shell("touch no"), "ok"]})

    def changed():
        [agent] = [one.name for one in client.board.every(Agent) if one.parent]
        files = agent_diffs.diff_of(client.store, client.board.agent(agent)).changes.files
        return {file.path: file.shared for file in files}

    with start(host, model) as pane:
        for command, key in (("touch yes", "Enter"), ("touch no", "Escape")):
            pane.see(command, "1. Yes")
            write(project, f"during {key}", "mine\n")
            time.sleep(1)
            pane.press(key)
        eventually(lambda: changed() == {"during Enter": True, "yes": False}, 20)


@on(Copilot)
def test_esc_at_a_copilot_sub_agents_prompt_leaves_no_need_behind(host, client):
    with start(host, Model({"ROOT": [host.spawn("A")], "A": [host.shell("touch a")]})) as pane:
        until(client, sub="permission")
        pane.see("touch a", host.first_choice)
        time.sleep(1)
        pane.press("Escape")
        assert until(client, root="interrupted", sub="interrupted") == []


@scenario("states", only=[Claude])
def test_a_session_that_waits_for_its_job_needs_nobody_until_the_job_has_woken_it(host, client, project):
    job = Use("Bash", {"command": "until [ -e go ]; do sleep 1; done", "run_in_background": True})
    with in_pane(host, Model({"ROOT": [job, "It runs.", "It passed."]}), "ROLE_ROOT go", "--allowedTools", "Bash"):
        assert until(client, root="background") == []
        write(project, "go", "")
        assert until(client, root="answered") == [("reply", "It passed.")]
