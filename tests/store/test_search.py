"""Search among more matches than are ranked."""

import pytest

from flybridge.model.event import DECISION, Hit
from flybridge.model.task import Task
from flybridge.store.index import search
from tests.support.boards import open_store

NOW = 1_800_000_000.0
LONG_AGO = NOW - 400 * 86_400
TASKS = 60


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(search, "COUNTED", 20)
    monkeypatch.setattr(search, "_NEWEST", 5)


@pytest.fixture
def history(project):
    """Task 1 and event 1 are old, and buried under newer texts with the same common words."""
    now = LONG_AGO
    with open_store(project, clock=lambda: now) as store:
        with store.write("lead") as tx:
            old = tx.put(Task(id=1, subject="Quokka", description="invoice route", status="completed", updated_at=now))
            tx.emit(DECISION, "One invoice route for all", old, category="architecture")
            tx.put(Task(id=2, subject="Invoice routes 登录", updated_at=NOW))
        now = NOW
        with store.write("lead") as tx:
            for number in range(3, TASKS + 1):
                task = tx.put(Task(id=number, subject="Step", description="invoice routing 登录 café", updated_at=now))
                tx.emit(DECISION, "Which way", task, category="other", reasoning="the invoice route")
            tx.put(Task(id=1001, subject="invoice route", observed=True))
        yield store.read().history


def test_an_old_architecture_decision_and_a_matching_title_come_first(history):
    assert history.search("invoice rout", NOW, 2) == [Hit("event", 1), Hit("task", 2)]
    assert history.related("The invoice route", NOW, 5)[0] == Hit("event", 1)


def test_an_old_task_is_found_by_its_rare_word(history):
    assert history.search("invoice quok", NOW, 5) == [Hit("task", 1)]
    assert Hit("task", 1) in history.related("An invoice route for the quokka", NOW, 5)


@pytest.mark.parametrize(
    ("query", "matches"), [("INVOICE rout", 2 * TASKS - 1), ("invoice-rout", 2 * TASKS - 1), ("登录", 59), ("CAFÉ", 58)]
)
def test_pages_reach_every_match_once(history, query, matches):
    found = []
    while len(found) < (total := history.count_matches(query, len(found))).matches:
        assert total.is_exact == (total.matches == matches)
        page = history.search(query, NOW, 7, len(found))
        assert page
        found += page
    assert len(found) == len(set(found)) == matches


def test_a_beginning_that_many_words_share_finds_them_all(history, monkeypatch):
    monkeypatch.setattr(search, "_ENDINGS", 1)
    assert history.count_matches("rou", 200) == (2 * TASKS - 1, True)


def test_the_reply_says_when_its_total_is_a_lower_bound(client):
    client.add(*(f"Invoice {number}" for number in range(30)))
    first, last = client.query_task(query="invoice"), client.query_task(query="invoice", page=6)
    assert (first["total"], first["pages"], first["total_is_lower_bound"]) == (20, 4, True)
    assert (last["total"], last["pages"], len(last["results"])) == (30, 6, 5)
    assert "total_is_lower_bound" not in last
