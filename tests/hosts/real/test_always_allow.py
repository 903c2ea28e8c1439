"""The real hosts' own "always allow", given by a key in a dashboard in tmux."""

import json
import time

import pytest

from flybridge.board.queue import queue_items
from tests.hosts.real.copilot import CopilotWithItsExtension
from tests.hosts.real.model import Model, Use
from tests.hosts.real.panes import in_pane
from tests.hosts.real.programs import Claude
from tests.hosts.real.scenarios import on, scenario
from tests.support.projects import git, write
from tests.support.prompt_servers import held, open_desk
from tests.support.servers import eventually
from tests.support.terminals import in_terminal, needs_tmux

pytestmark = [pytest.mark.real_host, needs_tmux]
OTHER = "npm publish"  # which no rule for uv may let through


@pytest.fixture
def ran(host, monkeypatch):
    """Puts a stand-in for uv on the host's PATH, and returns a function that lists the arguments of its runs."""
    log = host.home / "uv-runs"
    log.touch()
    write(host.home, "tools/uv", f'#!/bin/sh\necho "$*" >> {log}\n')
    (host.home / "tools/uv").chmod(0o755)
    command = host.interactive()
    with_uv = ["sh", "-c", f'PATH={host.home / "tools"}:$PATH exec "$@"', "sh", *command]
    monkeypatch.setattr(host, "interactive", lambda: with_uv)
    return lambda: log.read_text(encoding="utf-8").splitlines()


class Person:
    """Reads the screen before each key, and counts the keys."""

    def __init__(self, dashboard):
        self.dashboard, self.keys = dashboard, 0

    def press(self, key, after):
        self.dashboard.see(*after)
        time.sleep(1)
        self.dashboard.press(key)
        self.keys += 1


def start(host, model):
    return in_pane(host, model, *host.prompt_flags, "ROLE_ROOT go")


def alike(host, role, count):
    return [host.shell(f"uv run pytest tests/{role}_{number}.py") for number in range(count)]


def prompts(client):
    return [need.text for need in queue_items.needs(client.board) if need.kind == "permission"]


def wait_for_the_other_command(host, client):
    other = f"{host.shell_title}: {OTHER}"
    eventually(lambda: other in prompts(client), 120)
    assert prompts(client) == [other]


def rules_in(file):
    return json.loads(file.read_bytes())["permissions"]["allow"]


@scenario("always", only=[Claude])
@pytest.mark.parametrize("key", "AF")
def test_twenty_alike_prompts_of_a_root_agent(host, client, project, ran, key):
    settings = project / ".claude/settings.local.json"
    before = rules_in(settings)
    model = Model({"ROOT": [*alike(host, "root", 20), host.shell(OTHER)]})
    with in_terminal(project) as dashboard, start(host, model):
        person = Person(dashboard)
        person.press("n", after=["1 needs you"])
        person.press(key, after=["Bash(uv run *)", "A in this session", str(settings)])
        wait_for_the_other_command(host, client)
    assert (len(ran()), person.keys) == (20, 2)
    assert rules_in(settings) == {"A": before, "F": [*before, "Bash(uv run *)"]}[key]


@scenario("always", CopilotWithItsExtension)
def test_twenty_alike_prompts_of_four_sub_agents(host, client, project, ran):
    def once_they_are_done():
        eventually(lambda: len(ran()) == 20, 120)
        return host.shell("uv run by the root")

    rule = {"claude": "Bash(uv run *)", "opencode": "bash: uv *", "copilot": "uv, with any arguments"}[host.name]
    scripts = {role: alike(host, role, 5) for role in "ABCD"}
    scripts["ROOT"] = [[*map(host.spawn, "ABCD")], once_they_are_done, host.shell(OTHER)]
    with in_terminal(project) as dashboard, start(host, Model(scripts)):
        eventually(lambda: len(prompts(client)) == 4, 120)
        person = Person(dashboard)
        person.press("n", after=["4 need you"])
        person.press("A", after=[rule, "also allows these waiting calls"])
        wait_for_the_other_command(host, client)
    assert (len(ran()), person.keys) == (21, 2)
    assert not any('"uv"' in file.read_text(encoding="utf-8") for file in host.home.glob(".copilot/permissions*"))


@on(CopilotWithItsExtension)
def test_copilot_keeps_a_grant_for_the_project_in_the_file_that_was_shown(host, client, project, ran):
    edits = [host.write("a.txt"), host.write("b.txt")]
    removals = [host.board("delete_task", task_id=number) for number in (8, 9)]
    model = Model({"ROOT": [*alike(host, "root", 2), *edits, *removals, host.shell(OTHER)]})
    with open_desk(client.store) as desk, start(host, model):
        eventually(lambda: prompts(client), 90)
        for _ in range(3):
            [request] = held(desk)
            desk.allow(request, "project")
        wait_for_the_other_command(host, client)
    with open(request.grants[1].file, "rb") as file:
        kept = json.load(file)["locations"][str(project)]["tool_approvals"]
    assert kept[-3:] == [
        {"kind": "commands", "commandIdentifiers": ["uv"]},
        {"kind": "write"},
        {"kind": "mcp", "serverName": "flybridge", "toolName": "delete_task"},
    ]


@on(Claude)
def test_claude_codes_mode_its_folders_and_its_domains_are_granted_as_shown(host, client, project):
    outside = host.home / "notes"
    outside.mkdir()
    fetches = [Use("WebFetch", {"url": f"http://127.0.0.1:8400/{page}", "prompt": "Read it"}) for page in "ab"]
    writes = [host.write(outside / "a.txt"), host.write(outside / "b.txt"), host.write("c.txt")]
    with open_desk(client.store) as desk, start(host, Model({"ROOT": [*writes, *fetches, host.shell(OTHER)]})):
        [request] = held(desk)
        [(mode, folder)] = [grant.rules for grant in request.grants]
        assert mode.startswith("Change the mode from default to acceptEdits")
        assert folder == f"Add {outside} to the session's folders"
        desk.allow(request, "session")
        [request] = held(desk)
        assert request.grants[0].rules == ("WebFetch(domain:127.0.0.1)",)
        desk.allow(request, "session")
        wait_for_the_other_command(host, client)
    assert (outside / "b.txt").exists()
    assert (project / "c.txt").exists()


@on(Claude)
@pytest.mark.parametrize("place", ["subfolder", "worktree"])
def test_claude_code_writes_the_file_that_was_shown(host, client, project, place):
    settings = project / ".claude/settings.local.json"
    command = host.interactive()  # which trusts the repository
    host.interactive = lambda: command
    if place == "worktree":
        host.project = project.parent / "tree"
        git(project, "worktree", "add", str(host.project))
    else:
        host.project = project / "sub"
        host.project.mkdir()
    with open_desk(client.store) as desk, start(host, Model({"ROOT": [host.shell("make jam")]})):
        [request] = held(desk)
        desk.allow(request, "project")
        eventually(lambda: "Bash(make jam *)" in rules_in(settings))
    assert request.grants[1].file == str(settings)
