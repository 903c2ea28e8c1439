"""The figures shown for a budget are those that it is enforced by."""

import pytest

from flybridge.board.budgets import Use
from flybridge_tui.dashboard.state.painter import Painter
from flybridge_tui.dashboard.state.view import Selection, View
from tests.support.projects import write


@pytest.fixture
def pair(client, project):
    write(project, "flybridge.toml", "[budgets]\nmessages = 3\ntokens = 100\n")
    client.register_agent(name="api")
    client.register_agent(name="web", parent="api")
    return client


def shown(client, task=None, commit=None):
    return Painter(client.store).paint(View(Selection(task, "api"), commit=commit)).budgets


def test_yesterdays_messages_count_neither_on_the_screen_nor_against_the_budget(pair, clock):
    for _ in range(3):
        pair.send_message(to="web", text="hello", agent="api")
    assert Use("messages", 3, 3) in shown(pair)
    pair.refused("BUDGET_EXCEEDED", "send_message", to="web", text="hello", agent="api")
    clock.advance(days=1, seconds=1)
    pair.send_message(to="web", text="hello", agent="api")
    assert Use("messages", 1, 3) in shown(pair)


def test_tokens_are_those_that_refuse_the_selected_task(pair):
    pair.start_workflow(name="OAuth", agent="lead")
    pair.add("Tokens", "Deploy", agent="lead")
    pair.execute_task(task_id=1, agent="api")
    pair.complete_task(task_id=1, agent="api", metadata={"tokens_input": 150})
    pair.refused("BUDGET_EXCEEDED", "execute_task", task_id=2, agent="api")
    assert Use("tokens", 150, 100) in shown(pair, task=2)


def test_replay_shows_only_the_figures_that_it_knows(pair):
    assert shown(pair, commit=pair.board.head().number) == [Use("agents", 2, None), Use("depth", 1, None)]


def test_a_default_is_shown_only_where_it_holds(pair):
    assert Use("agents", 2, None) in shown(pair)
    pair.start_workflow(name="OAuth", mode="collaboration", agent="api")
    assert Use("agents", 2, 20) in shown(pair)
    assert Use("agents", 2, 20) in shown(pair, commit=pair.board.head().number)
