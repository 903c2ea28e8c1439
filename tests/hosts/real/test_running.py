"""`flybridge run` with the real hosts: headless, in tmux windows, and from the dashboard."""

import json
import os
import threading
import time
from contextlib import suppress

import psutil
import pytest

from tests.hosts.real.copilot import Copilot, CopilotWithItsExtension
from tests.hosts.real.model import Model, Refusal
from tests.hosts.real.panes import sealed_shell
from tests.hosts.real.programs import Claude, replace_in
from tests.hosts.real.scenarios import on, scenario
from tests.support.projects import git, write
from tests.support.prompt_servers import held, open_desk
from tests.support.servers import eventually, flybridge
from tests.support.terminals import needs_tmux

pytestmark = [pytest.mark.real_host, needs_tmux]
DIAMOND = """
1. [ ] Design the schema
   - ROLE_A
2. [ ] Build the API (after 1)
   - ROLE_B
3. [ ] Build the command line (after 1)
   - ROLE_C
4. [ ] Build the web page (after 1)
   - ROLE_D
5. [ ] Test them together (depends on 2, 3, 4)
   - ROLE_E
6. [ ] Release
   - ROLE_F
"""
SETTINGS = """
[checks.sound]
run = "! grep -H BROKEN *.txt"
required = true
"""


@pytest.fixture(autouse=True)
def settings(host, project):
    write(project, "flybridge.toml", f"{SETTINGS}[run]\nargs = {json.dumps(host.run_args)}\n")
    flybridge(project, "trust", "--yes")


def put(host, task_id, text, name=None):
    return host.put(str(host.project / f".flybridge/worktrees/task_{task_id}/{name or task_id}.txt"), f"{text}\n")


def command_lines_in(home):
    """Return those of the test's own processes, as `ps` shows them to any user."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("HOME") == str(home):
                yield " ".join(process.cmdline())


def see(shell, *texts, seconds=180):
    deadline = time.monotonic() + seconds
    while any(text not in shell.text for text in texts):
        windows = shell.tmux("list-windows", "-F", "#{window_id}").split()
        assert time.monotonic() < deadline, "\n".join(shell.tmux("capture-pane", "-p", "-t", one) for one in windows)
        time.sleep(0.2)


@scenario("diamond")
@pytest.mark.parametrize("option", ["--headless", ""], ids=["headless", "windows"])
def test_a_diamond_runs_to_merged_through_a_prompt_a_failed_check_and_a_kill(host, client, project, option):
    together = threading.Barrier(3, timeout=120)

    def meet(turn):
        return lambda: (together.wait(), turn)[1]

    def kill():
        psutil.Process(client.board.agent(f"{host.name}-4").process.pid).kill()
        return "never read"

    model = Model(
        {
            "A": [put(host, 1, "schema"), host.board("complete_task", task_id=1, summary="The schema"), "Done"],
            "B": [meet(host.asking("touch allowed.txt")), "The API"],
            "C": [meet(put(host, 3, "BROKEN")), "The command line", put(host, 3, "mended"), "Mended"],
            "D": [meet(put(host, 4, "half")), kill, put(host, 4, "rest", "rest"), "The page"],
            "E": [put(host, 5, "tested"), "Tested"],
            "F": [put(host, 6, "released"), "Released"],
        }
    )
    flybridge(project, "import", write(project.parent, "plan.md", DIAMOND))
    with sealed_shell(host, model) as shell:
        shell.type(f"flybridge run --ready --parallel 3 --merge {option}; echo ended with $?")
        see(shell, "#2 waits for you")
        if option:  # the hook has waited with no dashboard open
            with open_desk(client.store) as desk:
                desk.allow(*held(desk))
        else:
            window = f"{host.name}-2"
            eventually(lambda: host.first_choice in shell.tmux("capture-pane", "-p", "-t", window))
            time.sleep(1)
            shell.tmux("send-keys", "-t", window, "Enter")
        see(shell, "6 of 6 tasks done.", "ended with 0")

    assert set(git(project, "ls-files", "*.txt").split()) == {
        f"{name}.txt" for name in (1, 3, 4, 5, 6, "allowed", "rest")
    }
    assert git(project, "show", "main:3.txt") == "mended"
    assert model.heard("C", "3.txt:BROKEN") == [2, 3]
    assert model.heard("C", "The command line")[0] == model.heard("D", "Work on it has begun")[0] == 2
    assert model.heard("E", "The command line Mended")
    assert sorted({event.actor for event in client.events("task.started")}) == [f"{host.name}-{n}" for n in range(1, 7)]
    assert (client.board.agents(), client.board.alerts()) == ([], [])


@scenario("window")
def test_a_task_in_a_window_from_the_dashboard_with_a_rejection(host, client, project, scratch_home):
    replace_in(project / "flybridge.toml", "\n", 'review = "human"\n', 1)
    secret = write(scratch_home, "secret", "PLUM_JAM")
    steps = "\n".join(f"Step {number} of a guide that is longer than a hook may say." for number in range(250))
    task = {"name": "--help $(touch pwned)", "description": f"ROLE_A See @{secret} and @README.md"}
    client.add(task | {"implementation_guide": steps, "notes": steps.upper()})
    command_lines = []

    def spied(turn):
        return lambda: (command_lines.extend(command_lines_in(host.home)), turn)[1]

    note = spied(host.board("log_milestone", task_id=1, message="Half way"))
    model = Model({"A": [note, put(host, 1, "first"), "First try", spied(put(host, 1, "second")), "Second try"]})
    with sealed_shell(host, model) as shell:
        shell.type("flybridge")
        shell.see("1 Tasks", "--help")
        shell.press("R")
        shell.see("and merge it")
        shell.press("Down", "Enter")
        see(shell, "1 needs you")
        assert f"{host.name}-1" in shell.tmux("list-windows", "-F", "#{window_name}")
        assert client.board.task(1).status == "in_review"
        time.sleep(1)
        shell.press("x")
        shell.type("ADD_SUGAR")
        eventually(lambda: "Second try" in client.board.task(1).summary, 90)
        time.sleep(2)
        shell.press("a")
        eventually(lambda: not client.board.task(1).open)
        eventually(lambda: len(shell.tmux("list-windows").splitlines()) == 1)

    assert git(project, "show", "main:1.txt") == "second"
    assert (model.heard("A", "First try")[0], model.heard("A", "ADD_SUGAR")[0]) == (3, 3)
    assert [event.actor for event in client.events("milestone.logged")] == [f"{host.name}-1"]
    for text in ("Task #1: --help $(touch pwned)", steps, steps.upper(), "How this works"):
        assert model.heard("A", json.dumps(text)[1:-1]) == [0, 1, 2, 3, 4]
    assert any(host.name in line for line in command_lines)
    assert [line for line in command_lines if "ROLE_A" in line or "pwned" in line or "ADD_SUGAR" in line] == []
    assert client.events("agent.prompted")[0].summary.startswith("Task #1: --help")
    assert not model.heard("A", "PLUM_JAM")
    assert not any("pwned" in files for _, _, files in os.walk(project))


@scenario("refused")
def test_a_host_that_the_api_refuses_gives_the_cause_and_starts_no_more(host, client):
    client.add(*({"name": name, "description": "ROLE_A"} for name in ("One", "Two")))
    with sealed_shell(host, Model({"A": [Refusal(400, "Your credit balance is too low")] * 9})) as shell:
        shell.type("flybridge run --ready --parallel 1 --headless; echo ended with $?")
        see(shell, "No more were started", "balance is too low", "ended with 1")
    assert [(task.status, task.owner) for task in client.board.tasks()] == [("pending", "")] * 2
    assert len(client.events("task.started")) == 1


@on(CopilotWithItsExtension)
def test_copilot_runs_the_diamond_in_windows(host, client, project):
    test_a_diamond_runs_to_merged_through_a_prompt_a_failed_check_and_a_kill(host, client, project, "")


@on(Copilot)
def test_headless_copilot_is_resumed_for_a_failed_check_and_refuses_what_it_would_ask(host, client, project):
    client.add({"name": "One", "description": "ROLE_A"})
    turns = [host.asking("touch refused.txt"), put(host, 1, "BROKEN"), "First try", put(host, 1, "mended"), "Mended"]
    model = Model({"A": turns})
    with sealed_shell(host, model) as shell:
        shell.type("flybridge run 1 --merge --headless; echo ended with $?")
        see(shell, "waits for your review: 1 call of copilot-1 got a refusal")  # in its first turn
        flybridge(project, "approve", 1)
        see(shell, "#1 merged", "ended with 0")
    assert git(project, "ls-files", "*.txt") == "1.txt"
    assert git(project, "show", "main:1.txt") == "mended"
    assert model.heard("A", "First try")[0] == model.heard("A", "1.txt:BROKEN")[0] == 3
    assert client.events("agent.waiting") == []


@on(Claude)
def test_a_host_that_is_not_logged_in_says_so(host, client):
    client.add("One")
    with sealed_shell(host, Model({})) as shell:
        shell.type("env -u ANTHROPIC_API_KEY flybridge run 1 --headless; echo ended with $?")
        see(shell, "#1 is not done", "Not logged in", "ended with 1")
    assert client.board.task(1).ready


@on(Claude)
def test_a_message_resumes_an_agent_that_was_interrupted_in_its_window(host, client):
    client.add({"name": "One", "description": "ROLE_A"})
    model = Model({"A": [host.shell("touch asked"), put(host, 1, "done"), "Done"]})
    with sealed_shell(host, model) as shell:
        shell.type("flybridge run 1 --merge; echo ended with $?")
        eventually(lambda: client.board.find_agent("claude-1") and client.board.agent("claude-1").waits, 90)
        time.sleep(2)
        shell.tmux("send-keys", "-t", "claude-1", "Escape")
        eventually(lambda: client.board.agent("claude-1").phase == "interrupted")
        see(shell, "It was interrupted in its window")
        flybridge(host.project, "send", "claude-1", "CARRY_ON")
        see(shell, "waits for your review: 1 call of claude-1 got a refusal")
    assert model.heard("A", "CARRY_ON")[0] == 1


@on(Copilot)
def test_work_with_a_call_that_the_host_refused_is_not_merged_unseen(host, client):
    client.add({"name": "One", "description": "ROLE_A"})
    with sealed_shell(host, Model({"A": [put(host, 1, "half"), host.asking("touch rest"), "Refused"]})) as shell:
        shell.type("flybridge run 1 --merge --headless")
        see(shell, "waits for your review: 1 call of copilot-1 got a refusal")
    assert client.board.task(1).status == "in_review"
