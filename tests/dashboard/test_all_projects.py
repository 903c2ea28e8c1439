"""The overview of all projects: one queue, going in and out, and boards that are in trouble."""

import asyncio
import json
import shutil
from contextlib import ExitStack, asynccontextmanager

import pytest

from flybridge.store.folder import Folder
from flybridge.store.live import runtime_dir
from flybridge.store.store import Store
from flybridge_tui.dashboard.app import DashboardApp
from tests.dashboard import fleet
from tests.support.clients import Client, Clock
from tests.support.dashboards import NARROW, WIDE, Dashboard, dashboard
from tests.support.projects import make_repository
from tests.support.servers import flybridge
from tests.support.sessions import Session, answer_of
from tests.support.terminals import in_terminal, needs_tmux

anyio = pytest.mark.anyio
SIZES = pytest.mark.parametrize("size", [WIDE, NARROW], ids=["160x45", "80x24"])


@pytest.fixture
def trio(tmp_path):
    """Three projects on the hooks' clock, in each of which a session with a sub-agent is at work."""
    sessions = {name: Session("claude", make_repository(tmp_path / name / name)) for name in ("api", "blog", "shop")}
    for name, session in sessions.items():
        with Client(session.project) as client:
            client.person.commit(lambda _: None)
        session.fire("UserPromptSubmit", prompt=f"Tidy {name}")
        session.start("id-add-tests")
    return sessions


@asynccontextmanager
async def watching(project, size=WIDE, *, overview=True):
    with Client(project) as client:
        async with dashboard(client, size, overview=overview) as shown:
            shown.app.attendance.focus = True
            yield shown


async def ask(shown, session, command):
    await shown.until(lambda: runtime_dir.prompt_sockets(str(session.project / ".flybridge")))
    before = len(shown.app.overview.items())
    hook = session.begin("PermissionRequest", "id-add-tests", tool_name="Bash", tool_input={"command": command})
    await shown.until(lambda: len(shown.app.overview.items()) > before)
    return hook


async def behavior(hook):
    return (await asyncio.to_thread(answer_of, hook)).get("hookSpecificOutput", {}).get("decision", {}).get("behavior")


@anyio
@SIZES
async def test_each_of_five_among_fifty_is_answered_in_three_keys(tmp_path, size):
    projects = fleet.set_fleet(tmp_path, Clock())
    names = ["billing", "catalog", "infra", "mobile-app", "search"]
    async with watching(projects["docs-site"], size) as shown:
        await shown.see("50 agents", "Projects · 10")
        hooks = {}
        for name in names:
            await shown.until(lambda name=name: runtime_dir.prompt_sockets(str(projects[name] / ".flybridge")))
            call = {"tool_name": "Bash", "tool_input": {"command": f"make {name}"}}
            hooks[name] = Session("claude", projects[name], f"{name}-0").begin("PermissionRequest", **call)
            await shown.see(f"make {name}")
        for name, allows in {
            "infra": True,
            "search": False,
            "catalog": False,
            "billing": True,
            "mobile-app": True,
        }.items():
            place = [item.project for item in shown.app.overview.items()].index(name) + 1
            await shown.press(str(place))
            await shown.see(f"$ make {name}", f"{name} · ")
            await shown.press(*(["a"] if allows else ["x", "enter"]))
            assert await behavior(hooks.pop(name)) == ("allow" if allows else "deny")
            assert all(hook.poll() is None for hook in hooks.values())
            await shown.see("n next · esc close")
            await shown.press("escape")
        await shown.see("Nothing needs you.")


@anyio
async def test_items_of_one_number_in_two_projects_are_kept_apart(trio):
    for name in ("api", "shop"):
        fleet.hand_in(trio[name].project, None, f"Work in {name}", "same.py", f"WHERE = '{name}'\n")
    async with watching(trio["blog"].project) as shown:
        await shown.see("2 need you")
        assert len({item.need[:2] for item in shown.app.overview.items()}) == 1
        await shown.press("n")
        await shown.see("WHERE = 'api'")
        await shown.press("n")
        await shown.see("WHERE = 'shop'")
        assert "'api'" not in shown.text
        await shown.press("x")
        await shown.see("shop · Send #")
        await shown.type("Not so")
        await shown.press("enter")
        await shown.see("shop: Sent #", "WHERE = 'api'")
        await shown.press("enter")
        await shown.see("1 Tasks", "WHERE = 'api'")
        assert shown.board.current is shown.board.diff
    for name, status in (("api", "in_review"), ("shop", "in_progress")):
        assert [task["status"] for task in json.loads(flybridge(trio[name].project, "list", "--json").stdout)] == [
            status
        ]


@anyio
async def test_going_into_a_project_and_back_keeps_a_prompt_held_and_the_place(trio):
    async with watching(trio["blog"].project, overview=False) as shown:
        await shown.select_agent("add-tests")
        await shown.press("0")
        await shown.see("Projects · 3", "6 agents", "esc back to blog")
        hook = await ask(shown, trio["shop"], "make shop")
        await shown.press("g", "enter")
        await shown.see("Tidy api", "1 elsewhere (0)")
        assert "nothing needs you" not in shown.text
        await shown.press("0", "j", "enter")
        await shown.see("Tidy blog", "1 Tasks")
        assert shown.board.selection.agent == "add-tests"
        trio["blog"].start("id-latecomer")
        await shown.see("latecomer")
        await shown.press("n")
        await shown.see("$ make shop")
        await shown.press("a")
        assert await behavior(hook) == "allow"


@anyio
async def test_boards_in_trouble_are_named_and_disturb_no_other(trio, tmp_path):
    locked = Session("claude", make_repository(tmp_path / "locked"))
    flybridge(locked.project, "add", "A task")
    shutil.rmtree(locked.project / ".flybridge" / "cache")
    with ExitStack() as holding:
        holding.enter_context(Store(Folder.find(cwd=locked.project)).log.local_lock())
        async with watching(trio["shop"].project) as shown:
            await shown.see("6 agents", "reading…", "needs unknown in locked")
            trio["api"].project.rename(moved := tmp_path / "api-moved")
            header = trio["blog"].project / ".flybridge" / "board.json"
            header.write_text(json.dumps(json.loads(header.read_bytes()) | {"format": 99}), encoding="utf-8")
            await shown.see("moved or deleted", "has format 99", "2 agents", "1 not read")
            hook = await ask(shown, trio["shop"], "make shop")
            await shown.press("1", "a")
            assert await behavior(hook) == "allow"
            await shown.see("What needs you is unknown.")
            await shown.press("escape", "G", "enter")
            assert "moved or deleted" in shown.warnings[-1]
            assert not trio["api"].project.exists()
            await asyncio.to_thread(flybridge, moved, "status")
            await shown.see("api-moved")
            await shown.lose("moved or deleted")
            holding.close()
            await shown.see("0/1")


@anyio
async def test_a_deleted_board_is_taken_off_the_list_only_when_asked(trio):
    shutil.rmtree(trio["api"].project / ".flybridge")
    async with watching(trio["shop"].project, NARROW) as shown:
        await shown.see("Its board was deleted", "4 agents")
        await shown.press("d")
        assert "Only a project whose board is gone" in shown.warnings[-1]
        await shown.press("G", "d", "enter")
        await shown.see("Projects · 2")
    assert not (trio["api"].project / ".flybridge").exists()
    assert "api" not in flybridge(trio["shop"].project, "status", "--all").stdout


@anyio
async def test_a_project_says_what_happened_since_the_person_was_in_it(trio):
    async with watching(trio["shop"].project, overview=False) as shown:
        await shown.press("0")
        await shown.see("6 agents")
        trio["shop"].fire("SubagentStop", "id-add-tests", last_assistant_message="Added.")
        await shown.see("✔ 1 finished")
        await shown.press("enter", "0")
        await shown.lose("✔ 1 finished")


@anyio
async def test_a_replay_in_one_project_gives_up_no_prompt_of_another(trio):
    async with watching(trio["api"].project) as shown:
        hook = await ask(shown, trio["shop"], "make shop")
        await shown.press("enter", "[")
        await shown.see("REPLAY", "1 elsewhere")
        await shown.press("0", "1", "a")
        assert await behavior(hook) == "allow"


@anyio
async def test_a_slow_answer_says_so_and_opens_no_queue_over_another_project(trio):
    for name in ("api", "shop"):
        with Client(trio[name].project, has_process=False) as client:
            client.ask_human(agent="add-tests", question=f"Go on in {name}?", options=["yes", "no"])
    async with watching(trio["blog"].project, overview=False) as shown:
        await shown.press("0")
        await shown.see("2 need you")
        with Store(Folder.find(cwd=trio["api"].project)).log.local_lock():
            await shown.press("1", "1")
            await shown.see("api: Waiting")
            await shown.press("escape")
        await shown.see("1 elsewhere")
        await shown.until(lambda: not shown.app.order.is_busy)
        assert shown.app.screen is shown.board


@needs_tmux
def test_it_opens_outside_any_project(trio, scratch_home):
    with in_terminal(scratch_home, "--all", sign="6 agents") as terminal:
        terminal.press("j", "Enter", "2")
        terminal.see("Tidy blog", "1 Tasks")
        terminal.press("0", "q")
        terminal.see("ended with 0")


@SIZES
@pytest.mark.parametrize(("keys", "sign"), [("", "since you looked"), ("3", "1 yes"), ("5", "COLOURS")], ids=str)
def test_scene(snap_compare, scratch_home, clock, size, keys, sign):
    projects = fleet.set_fleet(scratch_home / "src", clock)
    fleet.keep_waiting(projects, clock)
    shutil.rmtree(projects.pop("docs-site"))

    async def play(pilot):
        shown = Dashboard(pilot)
        await shown.see("45 agents", "5 need you")
        await shown.press(*keys)
        await shown.see(sign)

    with Client(projects["billing"], clock=clock, has_process=False) as client:
        assert snap_compare(DashboardApp(client.store, overview=True), terminal_size=size, run_before=play)
