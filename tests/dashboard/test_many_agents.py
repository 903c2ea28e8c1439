"""Fifty agents: finding, folding and marking them, while the list changes under the cursor."""

import pytest

from flybridge.board.agents import agent_controls, agent_names, presence
from flybridge.board.queue import queue_items
from flybridge_tui.dashboard.state.agent_rows import AgentFilter, lay_out
from flybridge_tui.dashboard.state.painter import Painter
from flybridge_tui.dashboard.state.view import View
from tests.dashboard.crowd_scene import LONG, WAITING, set_crowd_scene, wait
from tests.support.dashboards import NARROW, dashboard

pytestmark = pytest.mark.anyio


@pytest.fixture
def crowd(client, clock):
    set_crowd_scene(client, clock)
    return client


def controlled(client, control):
    return {agent.name for agent in client.board.agents() if agent.control == control}


@pytest.mark.parametrize(
    ("wanted", "count", "hidden_needs"),
    [
        (AgentFilter(text="@Billing-API"), 1, 5),
        (AgentFilter(text="rework cache"), 2, 4),  # their tasks
        (AgentFilter(text="after docs logs"), 1, 4),  # what it was asked; its parent has a plan
        (AgentFilter(text="#33"), 1, 4),
        (AgentFilter(text="#3"), 0, 5),
        (AgentFilter(needs_you=True), 5, 0),
        (AgentFilter(state="failed"), 1, 4),
        (AgentFilter(group="mobile"), 10, 4),
        (AgentFilter(host="codex"), 10, 4),
    ],
)
def test_a_filter_counts_the_needs_that_it_hides(crowd, wanted, count, hidden_needs):
    layout = lay_out(Painter(crowd.store).paint(View()), wanted, (), None)
    assert (len(layout.passing), layout.hidden_needs) == (count, hidden_needs)


async def test_those_that_wait_stay_on_top_and_a_long_name_keeps_its_badge(crowd):
    async with dashboard(crowd) as shown:
        await shown.select_agent(LONG)
        assert "e-2 ✉1" in shown.panel("agents")
        await shown.press("G")
        assert {line[3:].split()[0] for line in shown.panel("agents").splitlines()[:5]} == set(WAITING)
        await shown.click("Split the guide")
        assert shown.board.selection.agent == "docs"
        for name in ("docs-api", "docs-logs", "infra"):
            wait(crowd, name)
        await shown.see("+2 more need you")
        assert shown.board.selection.agent == "docs"


@pytest.mark.parametrize("wanted", [AgentFilter(), AgentFilter(needs_you=True)])
@pytest.mark.parametrize("under_cursor", [None, "docs", "billing-cache"])
def test_each_agent_is_listed_once(crowd, wanted, under_cursor):
    for name in ("docs-api", "docs-logs", "infra"):
        wait(crowd, name)
    layout = lay_out(Painter(crowd.store).paint(View()), wanted, (), under_cursor)
    listed = [row.name for row in layout.rows if row.passes and not row.is_heading]
    assert sorted(listed) == sorted(layout.passing)


async def test_the_cursor_follows_an_agent_above_the_tree_and_sub_agents_keep_a_heading(crowd):
    async with dashboard(crowd) as shown:
        await shown.select_agent("docs-api")
        assert "sub-agents of docs" in shown.panel("agents")
        wait(crowd, "docs-api")
        await shown.until(lambda: "docs-api" in shown.panel("agents").partition("┄")[0])
        assert shown.board.selection.agent == "docs-api"
        assert "sub-agents of docs-api" in shown.panel("agents")
        await shown.press("h")
        await shown.see("sub-agents of docs-api ▸")


def test_a_fold_counts_the_needs_that_have_no_row_above_the_tree(crowd):
    for name in ("search-api", "search-logs", "search-fuzz"):
        wait(crowd, name)
    layout = lay_out(
        Painter(crowd.store).paint(View()), AgentFilter(), ("billing", "docs", "infra", "mobile", "search"), None
    )
    assert sum(row.folded_needs for row in layout.rows) == layout.unpinned_needs == 2


async def test_a_fold_outlasts_a_search(crowd):
    async with dashboard(crowd, NARROW) as shown:
        await shown.press("2", "G", "h", "h")
        await shown.see("search ▸8")
        await shown.press("/")
        await shown.type("search-fuzz")
        await shown.press("enter")
        await shown.see("1 found", "47 hidden · 5 of them need you")
        assert shown.board.selection.agent == "search-fuzz"
        await shown.press("escape")
        assert shown.board.selection.agent == "search-fuzz"
        await shown.press("G", "h", "k")
        await shown.see("search ▸8")
        await shown.press("l")
        await shown.lose("▸")


async def test_the_cursor_keeps_an_agent_that_no_longer_waits(crowd):
    async with dashboard(crowd, NARROW) as shown:
        await shown.type("2fneeds")
        await shown.press("enter")
        await shown.select_agent("billing-cache")
        [need] = [need for need in queue_items.needs(crowd.board) if need.agent == "billing-cache"]
        queue_items.dismiss(crowd.person, need)
        await shown.see("4 found")
        await shown.press("p")
        await shown.see("Paused billing-cache")
    assert controlled(crowd, "paused") == {"billing-cache"}


async def test_a_key_for_an_agent_that_has_just_left_hits_no_other(crowd, monkeypatch):
    monkeypatch.setattr("flybridge_tui.dashboard.intents.REPEAT_SECONDS", 60)  # however slow the machine
    async with dashboard(crowd, NARROW) as shown:
        await shown.select_agent("billing-logs")
        presence.end(crowd.person, "billing-logs")
        await shown.lose("billing-logs")
        await shown.press("p")
        assert shown.warnings == ["billing-logs has just left the list, so that key did nothing."]
        assert controlled(crowd, "paused") == set()
        await shown.press("j", "p")
        await shown.see("Paused")


async def test_keys_typed_ahead_pause_what_was_found_in_one_commit_and_resume_it(crowd):
    async with dashboard(crowd, NARROW) as shown:
        await shown.burst("2", "slash", *"logs", "enter", "asterisk", "p")
        await shown.see("Pause 5 agents?", "docs-logs")
        await shown.press("y")
        await shown.see("Paused 5 agents")
        assert {name.partition("-")[2] for name in controlled(crowd, "paused")} == {"logs"}
        assert len({crowd.board.history.commit_of(event.seq) for event in crowd.events("agent.paused")}) == 1
        await shown.press("p", "y")
        await shown.see("Resumed 5 agents")
        await shown.press("escape")
        await shown.see("esc shows all")
    assert controlled(crowd, "paused") == set()


async def test_a_refusal_is_named_and_the_other_marked_agents_are_reached(crowd):
    async with dashboard(crowd) as shown:
        await shown.select_agent("billing-retry")
        await shown.press("V", "V", "V")
        presence.end(crowd.person, "billing-retry")
        crowd.person.commit(lambda tx: agent_names.rename(tx, tx.agent("billing-schema"), "tables", named=True))
        await shown.see("1 not shown", "tables")
        for key, done in (("m", "Sent to"), ("r", "Redirected")):
            await shown.type(f"{key}Use UTC")
            await shown.press("enter")
            await shown.see(f"{done} 2 of 3 agents: tables and billing-tests.")
            assert shown.warnings == ["billing-retry has ended, so nobody would read it."]
        assert [mail.kind for mail in crowd.board.inbox("tables")] == ["message", "redirect"]
        agent_controls.stop(crowd.person, "tables")
        await shown.press("p", "y")
        await shown.see("Paused 1 of 3")
        assert "tables is stopped, and stays so." in shown.warnings[0]
        await shown.press("s", "y")
        await shown.see("Stopped 2 of 3")
        assert crowd.board.task(34).status == "pending"
        await shown.select(32)
        await shown.press("p")  # marks do not count in another panel
        await shown.see("Paused billing-api")
    assert controlled(crowd, "stopped") == {"tables", "billing-tests"}
