"""A board that is mostly finished opens on its open work."""

import pytest

from flybridge.board.task_state.status import change_status
from flybridge_tui.dashboard.state.painter import Painter
from flybridge_tui.dashboard.state.view import View
from tests.support.dashboards import NARROW, dashboard

pytestmark = pytest.mark.anyio


def put(client, status, *ids):
    client.person.commit(lambda tx: [change_status(tx, tx.task(task_id), status, None) for task_id in ids])


def plan(client, finished, total):
    client.add(*(f"Step {number}" for number in range(1, total + 1)))
    put(client, "completed", *range(1, finished + 1))


@pytest.mark.parametrize(("finished", "total", "hidden"), [(10, 19, 10), (10, 20, 0), (9, 10, 0), (12, 12, 0)])
def test_what_counts_as_mostly_finished(client, finished, total, hidden):
    plan(client, finished, total)
    assert Painter(client.store).paint(View()).task_tree.finished == hidden


def test_a_task_that_finishes_later_or_again_stays(client):
    plan(client, 12, 14)
    painter = Painter(client.store)
    assert painter.paint(View()).task_tree.ids == [13, 14]
    put(client, "pending", 3)
    assert painter.paint(View()).task_tree.ids == [3, 13, 14]
    put(client, "completed", 3, 13, 14)
    assert painter.paint(View()).task_tree.ids == [3, 13, 14]


async def test_the_panel_says_what_is_hidden_and_a_search_or_a_key_brings_it_back(client):
    plan(client, 12, 14)
    async with dashboard(client, NARROW) as shown:
        await shown.see("12 finished hidden, . shows them")
        await shown.press("/")
        await shown.type("step 7")
        await shown.press("enter")
        await shown.see("#7 Step 7")
        await shown.press("escape")
        await shown.see("12 finished hidden")
        await shown.press(".")
        await shown.see("#1 Step 1")
        await shown.press(".")
        put(client, "completed", 13)
        await shown.see("• #13", "12 finished hidden")
