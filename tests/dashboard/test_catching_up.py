"""Coming back to the board: the digest, its keys, and the timeline's unread part."""

import asyncio

import pytest
from textual.events import AppFocus

from flybridge.digest import last_viewed
from flybridge.digest.outcomes import Counts, counts_since_last_look
from flybridge.evidence import refresh
from flybridge.store.store import Store
from flybridge_tui.dashboard import digest_trigger
from flybridge_tui.dashboard.app import DashboardApp
from flybridge_tui.dashboard.intents import digest_keys
from flybridge_tui.dashboard.screens.queue import Needs
from flybridge_tui.dashboard.state.visits import Visits
from tests.dashboard.night_scene import pass_the_night
from tests.support.dashboards import NARROW, WIDE, Dashboard, dashboard
from tests.support.projects import write

NIGHT = Counts(finished=2, failed=1, decided=1)
TITLE = "Since yesterday"


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    for name in ("_RECORD_SECONDS", "_QUIET_SECONDS", "_RETRY_SECONDS"):
        monkeypatch.setattr(digest_trigger, name, 0.02)
    monkeypatch.setattr(digest_keys, "GLANCE_SECONDS", 0)


def look(client, **how):
    visits = Visits(client.store)
    visits.note(client.store.read().head().number, client.store.now(), **how)
    return visits


@pytest.fixture
def morning(team, project, clock):
    look(team)
    pass_the_night(team, project, clock)
    return team


async def left_overnight(shown, client, project, clock):
    await shown.until(lambda: last_viewed.kept(client.store))
    await asyncio.to_thread(pass_the_night, client, project, clock)
    await shown.until(lambda: shown.board.picture.head == client.store.read().head().number)


async def go_to_row(shown, text):
    await shown.see(text)
    for _ in range(20):
        if any("▌" in line and text in line for line in shown.text.splitlines()):
            return
        await shown.burst("j")
    pytest.fail(f"no row has {text}:\n{shown.text}")


def test_a_first_look_and_a_short_break_bring_no_digest(team, clock):
    assert not look(team, arriving=True).is_due
    team.complete_task(agent="api", task_id=4, status="failed", summary="No.")
    clock.advance(minutes=2)
    visits = look(team, arriving=True)
    assert not visits.is_due
    assert visits.unread is not None


def test_a_break_in_which_agents_only_went_stale_brings_none(team, clock):
    look(team)
    clock.advance(days=1)
    team.list_tasks(agent="lead")
    assert not look(team).is_due


def test_the_place_stays_until_the_person_is_told_in_any_dashboard(morning, clock):
    one = look(morning)
    assert one.is_due
    assert counts_since_last_look(morning.store) == NIGHT
    look(morning, told=True)
    one.note(1, clock())  # its picture is behind
    assert not one.is_due
    assert counts_since_last_look(morning.store) == Counts()


def test_a_place_that_cannot_be_written_is_remembered(team, project, clock, tmp_path, monkeypatch):
    write(tmp_path, "file", "")
    monkeypatch.setenv("FLYBRIDGE_DATA_HOME", str(tmp_path / "file"))
    visits = look(team)
    pass_the_night(team, project, clock)
    visits.note(team.store.read().head().number, clock())
    assert visits.is_due


@pytest.mark.anyio
async def test_it_opens_by_itself_once_and_the_key_brings_it_back(morning):
    async with dashboard(morning) as shown:
        await shown.see(TITLE, "2 finished · 1 failed · 1 decided", "≥ $1.25", "[b]README[/b]")
        await shown.press("escape")
        await shown.see("new since yesterday")
        await shown.until(lambda: counts_since_last_look(morning.store) == Counts())
    async with dashboard(morning) as shown:
        await shown.see("new since yesterday")
        assert not shown.app.project.controller.visits.is_due
        await shown.press("W")
        await shown.see(TITLE, "2 finished")
        await shown.press("q")
        assert shown.app.screen is shown.board
        assert shown.app.return_code is None


@pytest.mark.anyio
async def test_a_dashboard_left_open_has_not_been_looked_at_until_the_focus_returns(team, project, clock):
    async with dashboard(team) as shown:
        await left_overnight(shown, team, project, clock)
        assert counts_since_last_look(team.store) == NIGHT
        assert shown.app.screen is shown.board
        shown.app.post_message(AppFocus())
        await shown.see(TITLE)
        await shown.press("n")
        await shown.see("Needs you")


@pytest.mark.anyio
async def test_the_first_key_does_its_work_and_the_digest_waits_for_the_dialog(team, project, clock):
    async with dashboard(team) as shown:
        await left_overnight(shown, team, project, clock)
        await shown.burst("slash", *"token")
        await shown.until(lambda: shown.app.project.controller.visits.is_due)
        await shown.press("s")
        assert (shown.board.picture.view.tasks.text, TITLE in shown.text) == ("tokens", False)
        await shown.burst("escape")
        await shown.see(TITLE)


@pytest.mark.anyio
async def test_keys_pressed_before_it_could_be_seen_go_to_the_board(morning, monkeypatch):
    monkeypatch.setattr(digest_keys, "GLANCE_SECONDS", 60)
    async with dashboard(morning) as shown:
        await shown.see(TITLE)
        await shown.burst("slash", *"token")
        await shown.until(lambda: shown.board.picture.view.tasks.text == "token")


@pytest.mark.anyio
async def test_no_key_acts_on_what_it_hides_and_q_quits(morning):
    async with dashboard(morning) as shown:
        await shown.see(TITLE)
        await shown.burst(*"axPsU")
        assert TITLE in shown.text
        assert not morning.events("agent.paused", "task.rejected")
        await shown.burst("q")
        await shown.until(lambda: shown.app.return_code == 0)


@pytest.mark.anyio
async def test_each_row_leads_to_its_detail_and_back(morning):
    async with dashboard(morning) as shown:
        await shown.see(TITLE)
        for row, detail in (
            ("cannot be mocked", "Task #6"),
            ("#4 Refresh flow", "A replayed token is refused."),
            ("How long do tokens", "Reasoning"),
            ("48k tokens · $1.25", "It is done."),
        ):
            await go_to_row(shown, row)
            await shown.burst("enter")
            await shown.lose(TITLE)
            await shown.see(detail)
            await shown.burst("escape")
            await shown.see(TITLE)
        await shown.burst("g")
        await go_to_row(shown, "README[/b]  ")
        await shown.burst("5")
        await shown.see("two = 2")
        assert shown.board.current is shown.board.diff


@pytest.mark.anyio
async def test_a_need_opens_the_queue_at_that_need(morning):
    async with dashboard(morning) as shown:
        await shown.see(TITLE)
        await shown.burst("j", "enter")
        await shown.until(lambda: isinstance(shown.app.screen, Needs))
        await shown.until(lambda: shown.app.screen.need == shown.board.picture.needs[1])


@pytest.mark.anyio
async def test_agents_going_stale_take_one_row_and_push_nothing_out(team):
    def go_stale(tx):
        for number in range(450):
            tx.emit("agent.stale", f"w{number} went stale", agent=f"w{number}")

    team.person.commit(go_stale)
    async with dashboard(team) as shown:
        await shown.list_every_event()
        await shown.see("450 agents went stale", "Yes, HttpOnly.")
        await shown.press("k", "enter")
        await shown.see("w3 went stale")


@pytest.mark.parametrize("size", [WIDE, NARROW], ids=["160x45", "80x24"])
@pytest.mark.parametrize("keys", [(), ("escape", "4")], ids=["digest", "timeline"])
def test_the_morning_after(snap_compare, morning, size, keys):
    async def play(pilot):
        shown = Dashboard(pilot)
        await shown.see(TITLE)
        await shown.until(lambda: shown.board.picture.hosts_behind is not None)
        await shown.press(*keys)
        await shown.settle()

    refresh.refresh(morning.store)  # or the dashboard's upkeep would, before or after the picture is taken
    with Store(morning.store.folder, morning.store.now) as store:
        assert snap_compare(DashboardApp(store), terminal_size=size, run_before=play)
