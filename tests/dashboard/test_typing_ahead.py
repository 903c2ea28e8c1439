"""A key acts on what the keys before it have selected, however soon it follows them."""

import pytest

from flybridge_tui.dashboard.state.feed import Feed
from tests.support.dashboards import dashboard
from tests.support.terminals import in_terminal, needs_tmux

pytestmark = pytest.mark.anyio
SUBJECTS = ("Boil water", "Slice bread", "Toast bread", "Pick plums", "Make jam")


@pytest.fixture
def kitchen(client):
    client.add(*SUBJECTS)
    return client


@pytest.fixture
def resting_feed(monkeypatch):
    """The feed's own thread paints nothing, as if it were always too late."""
    monkeypatch.setattr(Feed, "follow", lambda _, stopped: stopped.wait())
    monkeypatch.setattr("tests.support.dashboards.Dashboard.settle", lambda shown: shown.pilot.pause())


@pytest.mark.parametrize(
    ("keys", "task_id"),
    [
        (["slash", *"jam", "enter"], 5),
        (["slash", *"bread", "enter", "j"], 3),
        (["G", "slash", *"bread", "enter"], 2),
        (["slash", *"plums", "enter", "escape", "j"], 5),
        (["f", *"@ada", "enter"], 4),
        (["G", "f", *"@ada", "enter", "escape", "g"], 1),
    ],
    ids=["a search", "a move in it", "its first find", "clearing it", "a filter", "clearing that"],
)
async def test_a_key_acts_on_what_a_search_or_a_filter_has_selected(kitchen, resting_feed, keys, task_id):
    kitchen.execute_task(task_id=4, agent="ada")
    async with dashboard(kitchen) as shown:
        await shown.burst("g", *keys, "enter")
        await shown.see("Task #")
        assert f"Task #{task_id}" in shown.text


async def test_a_key_acts_on_the_rows_that_a_fold_has_left(client, resting_feed):
    client.split_tasks(tasks=[{"name": "Boil"}, {"name": "Pour", "dependencies": ["Boil"]}, {"name": "Toast"}])
    async with dashboard(client) as shown:
        await shown.burst("g", "space", "j", "enter")
        await shown.see("Task #")
        assert "Task #3" in shown.text


async def test_a_second_pause_key_resumes(kitchen):
    kitchen.execute_task(task_id=4, agent="ada")
    async with dashboard(kitchen) as shown:
        await shown.burst("p", "p")
        await shown.until(lambda: kitchen.events("agent.paused") and not shown.app.order.is_busy)
        assert (len(kitchen.events("agent.resumed")), kitchen.board.agent("ada").control) == (1, None)


@needs_tmux
def test_in_a_terminal_the_keys_of_one_write_open_what_the_search_found(kitchen, project):
    with in_terminal(project, sign="Make jam") as terminal:
        terminal.press("/", "jam", "Enter", "Enter")
        terminal.see("Task #")
        assert "Task #5" in terminal.text
