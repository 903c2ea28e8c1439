"""What happened after a place in history, and what it cost."""

import shutil

import pytest

from flybridge.board.agents import agent_names, presence, turns
from flybridge.digest import costs, last_viewed, outcomes, summary
from flybridge.digest.outcomes import Counts, counts_since_last_look
from flybridge.model.look import Looks
from tests.dashboard.night_scene import session, spend
from tests.support.clients import Client


@pytest.fixture
def look(client, clock):
    def look():
        board = client.store.read()
        now = last_viewed.at_commit(board, board.head().number, clock())
        last_viewed.keep(client.store, Looks(last=now))
        clock.advance(seconds=30)
        return now

    return look


def finish(client, subject, **report):
    client.add(subject)
    task_id = client.store.read().named(subject)[0].id
    client.execute_task(task_id=task_id)
    client.complete_task(task_id=task_id, summary="So it went.", **report)
    return task_id


def test_declared_and_observed_work_after_the_look_is_told_with_its_changes(client, project, look):
    finish(client, "Seen")
    since = look()
    finish(client, "Declared")
    finish(client, "Broken", status="failed")
    session(client, project, "Write the notes", "notes.py")
    session(client, project, "Only a question")
    told = summary.since(client.store, since)
    assert [(item.task.subject, item.changes) for item in told.finished] == [
        ("Declared", "no files"),
        ("Write the notes", "1 file +2 −0"),
    ]
    assert [item.task.subject for item in told.failed] == ["Broken"]
    assert counts_since_last_look(client.store) == counts_since_last_look(client.store) == Counts(2, 1, 0)


def test_a_board_that_was_never_looked_at_has_no_counts(client):
    finish(client, "Unseen")
    assert counts_since_last_look(client.store) is None


def test_what_was_reopened_has_not_finished_and_a_check_that_passed_later_has_not_failed(client, look):
    look()
    task_id = finish(client, "Twice")

    def go_on(tx):
        for name, event in (("unit", "check.failed"), ("unit", "check.passed")):
            tx.emit(event, name, tx.task(task_id), name=name)
        tx.write_status(tx.task(task_id), "pending")

    client.person.commit(go_on)
    assert counts_since_last_look(client.store) == Counts()


def test_a_failed_turn_is_told_once(client, project, look):
    since, name = look(), session(client, project, "Port the parser", words="")
    for cause in ("overloaded", "rate limit"):
        client.person.commit(lambda tx, cause=cause: turns.failed(tx, name, cause))
    assert [item.agent for item in summary.since(client.store, since).failed] == [name]


def test_counts_say_when_there_was_more_than_is_read(client, look, monkeypatch):
    monkeypatch.setattr(outcomes, "MOST_READ", 2)
    look()
    for subject in "abc":
        finish(client, subject)
    assert counts_since_last_look(client.store) == Counts(2, 0, 0, at_least=True)


def test_cost_is_that_of_the_period_also_after_a_rename_and_an_end(client, project, look):
    old, resting = (session(client, project, prompt) for prompt in ("Old work", "Resting one"))
    spend(client, old, 10_000, 4.0)
    spend(client, resting, 5_000, 9.0)
    since = look()
    assert summary.since(client.store, since).cost == "no agent seen at work"
    client.person.commit(lambda tx: agent_names.rename(tx, tx.agent(old), "elder", named=True))
    spend(client, "elder", 12_000, 4.2)
    spend(client, "elder", 15_000, 4.5)
    spend(client, new := session(client, project, "New work"), 20_000, 1.0)
    presence.end(client.person, new)
    told = summary.since(client.store, since)
    assert told.cost == "25k tokens · $1.50"
    assert [share.agent for share in told.spent.shares] == [new, "elder"]


def test_what_was_not_measured_or_priced_or_read_is_never_nothing(client, project, look, monkeypatch):
    name = session(client, project, "Old work")
    spend(client, name, 10_000, 1.0)
    since = look()
    unpriced = session(client, project, "New model")
    assert summary.since(client.store, since).cost == "cost unknown"
    spend(client, unpriced, 20_000, None)
    assert summary.since(client.store, since).cost == "20k tokens · cost unknown"
    session(client, project, "Old work")
    spend(client, name, 20_000, 3.0)
    assert summary.since(client.store, since).cost == "30k tokens · ≥ $2.00"
    monkeypatch.setattr(costs, "MOST_COMMITS", 1)
    assert summary.since(client.store, since).cost == "≥ 20k tokens · cost unknown"


@pytest.mark.parametrize("since_then", [1, 4], ids=["shorter", "longer"])
def test_in_a_restored_board_the_look_goes_by_its_time(project, clock, tmp_path, since_then):
    with Client(project, clock=clock) as client:
        finish(client, "Kept")
        folder = client.store.folder.path
    shutil.copytree(folder, tmp_path / "copy")
    with Client(project, clock=clock) as client:
        for subject in "ab":
            finish(client, subject)
        clock.advance(seconds=1)
        board = client.store.read()
        last_viewed.keep(client.store, Looks(last=last_viewed.at_commit(board, board.head().number, clock())))
    shutil.rmtree(folder)
    shutil.copytree(tmp_path / "copy", folder)
    clock.advance(seconds=30)
    with Client(project, clock=clock) as client:
        for number in range(since_then):
            finish(client, f"New {number}")
        assert counts_since_last_look(client.store).finished == since_then


def test_every_commit_has_its_last_event_however_far_back(client):
    for number in range(12):
        finish(client, f"Task {number}")
    board = client.store.read()
    commits = [board.history.commit_of(event.seq) for event in client.events()]
    for commit in range(board.head().number + 1):
        assert last_viewed.at_commit(board, commit, 0).seq == sum(own <= commit for own in commits)
