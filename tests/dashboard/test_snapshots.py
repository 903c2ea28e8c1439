"""Every panel and dialog at both sizes. `pytest tests/dashboard --snapshot-update` accepts a change."""

import os

import pytest

from flybridge.board.agents import waits
from flybridge.evidence import refresh
from flybridge.hosts.claude import grants
from flybridge.hosts.request_parts import parts_of
from flybridge.model.waits import Request
from flybridge.store.store import Store
from flybridge_tui.dashboard.app import DashboardApp
from tests.dashboard.crowd_scene import set_crowd_scene
from tests.dashboard.observed_scene import set_observed_scene
from tests.dashboard.review_scene import set_review_scene
from tests.dashboard.scene import give_transcript
from tests.support.dashboards import NARROW, WIDE, Dashboard
from tests.support.projects import write

SIZES = pytest.mark.parametrize("size", [WIDE, NARROW], ids=["160x45", "80x24"])
SCENES = {  # the keys to press, and a text that shows they have all taken effect
    "tasks": ("1", "Refresh flow"),
    "agents": ("2", "question How long"),
    "complexity": ("3", "Very high"),
    "timeline": ("4", "How long should"),
    "diff": ("5 J", "store.replace"),
    "side_by_side": ("5 z v", "store.replace"),
    "details": ("enter", "Description"),
    "composer": ("m h i space #", "tab #4"),
    "conversation": ("2 enter", "3 files"),
    "question": ("n", "14 days"),
    "review": ("n n", "a approve"),
    "comment": ("5 J j c", "Comment to api"),
    "by_whom": ("B z", "working tree"),
    "undo_in_doubt": ("U", "They may be"),
    "edit": ("e", "Hold"),
    "new_task": ("A", "New task"),
    "form": ("e enter tab tab down", "space tick"),
    "rule": ("I", "New standing rule"),
    "stop": ("s", "Stop api?"),
    "filter": ("f", "All tasks"),
    "workflow": ("w", "All workflows"),
    "search": ("/ t o k e n", "of 7"),
    "help": ("?", "Steer"),
    "replay": ("[", "REPLAY"),
    "light": ("t", "Refresh flow"),
}


def matches(snap_compare, client, size, keys, *signs, then=()):
    """`then` is more keys, each with its sign."""

    async def play(pilot):
        shown = Dashboard(pilot)
        await shown.settle()
        await shown.until(lambda: shown.board.picture.hosts_behind is not None)
        await shown.press(*keys.split())
        await shown.see(*signs)
        for key, sign in then:
            await shown.press(key)
            await shown.see(sign)
        await shown.settle()

    refresh.refresh(client.store)  # or the dashboard's upkeep would, before or after the picture is taken
    with Store(client.store.folder, client.store.now) as store:
        return snap_compare(DashboardApp(store), terminal_size=size, run_before=play)


@pytest.mark.parametrize("size", [WIDE, (100, 30)], ids=["160x45", "100x30"])
@pytest.mark.parametrize(("keys", "sign"), [("", "1 unsent"), ("m", "enter send"), ("d", "will be told")])
def test_a_review(snap_compare, client, project, size, keys, sign):
    client.person.commit(lambda _: None)
    set_review_scene(client, project)
    assert matches(snap_compare, client, size, f"B z space j c W h y enter {keys}", sign)


@SIZES
@pytest.mark.parametrize("scene", SCENES)
def test_scene(snap_compare, team, size, scene):
    assert matches(snap_compare, team, size, *SCENES[scene])


@SIZES
def test_undo(snap_compare, team, size):
    assert matches(snap_compare, team, size, "U", "They may be", then=[("Y", "y yes")])


@pytest.mark.parametrize(
    ("size", "keys", "sign"),
    [
        pytest.param(WIDE, "1", "3 files", id="task-160x45"),
        pytest.param(WIDE, "2 j", "@card-balance", id="agent-160x45"),
        pytest.param(NARROW, "1", "3 files", id="tasks-80x24"),
        pytest.param(NARROW, "2", "asked", id="agents-80x24"),
        pytest.param(NARROW, "3", "3 files", id="complexity-80x24"),
        pytest.param(NARROW, "4", "Today", id="timeline-80x24"),
    ],
)
def test_observed_work(snap_compare, client, project, clock, size, keys, sign):
    set_observed_scene(client, project, clock)
    assert matches(snap_compare, client, size, keys, sign)


@SIZES
@pytest.mark.parametrize(
    "then", [[], [("ctrl+home", "cookie"), ("ctrl+o", "cookie"), ("pagedown", "TTL = 3600")]], ids=["end", "whole"]
)
def test_agent_page(snap_compare, team, project, clock, size, then):
    give_transcript(team, project, clock)
    assert matches(snap_compare, team, size, "2 enter", "3 files", "$0.42", "✘ tests failed", then=then)


@SIZES
@pytest.mark.parametrize(
    ("keys", "sign"),
    [
        pytest.param("2", "Split the guide", id="whole"),
        pytest.param("2 G h h k h h", "▸8", id="folded"),
        pytest.param("2 / t e s t s enter *", "5 marked", id="marked"),
        pytest.param("2 * s", "Stop 50 agents?", id="stop"),
    ],
)
def test_fifty_agents(snap_compare, client, clock, size, keys, sign):
    set_crowd_scene(client, clock)
    assert matches(snap_compare, client, size, keys, sign)


@SIZES
def test_always_allow(snap_compare, team, clock, monkeypatch, size):
    """The requests are put into the server by hand, since a hook's would bring the real time and a scratch path."""
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", "/code/shop")
    rules = [{"toolName": "Bash", "ruleContent": "uv run *"}]
    suggestion = {"type": "addRules", "rules": rules, "behavior": "allow", "destination": "localSettings"}
    offered = {"grants": grants.grants_in({"permission_suggestions": [suggestion]}), "covered_by": "Bash(uv run *)"}
    commands = ["uv run pytest -q", "uv run pytest -q", "uv run ruff check ."]
    held = {}
    for number, (agent, command) in enumerate(zip(team.board.agents(), commands, strict=False)):
        call = {"tool": "Bash", "parts": parts_of({"command": command}), "cwd": "/code/shop"} | offered
        request = Request(id=f"{number:032}", agent=agent.name, session="s", kind="permission", time=clock(), **call)
        waits.prompted(team.person, request, held=True)
        held[request.id] = request

    async def play(pilot):
        shown = Dashboard(pilot)
        await shown.settle()
        await shown.until(lambda: shown.board.picture.hosts_behind is not None)
        controller = shown.app.project.controller
        controller.prompt_server.held = held
        shown.app.project.feed.paint()
        await shown.press("n", "n")
        await shown.see("a allow 2", "F this project")
        await shown.settle()

    with Store(team.store.folder, team.store.now) as store:
        assert snap_compare(DashboardApp(store), terminal_size=size, run_before=play)


@SIZES
def test_run(snap_compare, client, scratch_home, monkeypatch, size):
    write(scratch_home, "bin/claude", "#!/bin/sh\n").chmod(0o755)
    monkeypatch.setenv("PATH", os.pathsep.join([str(scratch_home / "bin"), os.defpath]))
    client.add("Token table", {"name": "Refresh flow", "dependencies": ["Token table"]})
    assert matches(snap_compare, client, size, "R", "All, and merge")


@SIZES
def test_empty_board(snap_compare, client, size):
    assert matches(snap_compare, client, size, "1", "flybridge init")
