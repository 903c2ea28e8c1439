"""Looser settings wait for the person, and the earlier ones hold meanwhile."""

import json

import pytest

from flybridge.board.queue import queue_items
from flybridge.review import confirmations, settings_trust
from tests.support.projects import write
from tests.support.servers import flybridge
from tests.support.work import alerts_of, finish, start, trust_settings

STRICT = 'review = "human"\n[checks.tests]\nrun = "false"\nrequired = true\n'


@pytest.mark.parametrize("looser", ['[checks.tests]\nrun = "false"\n', "", None])
def test_a_check_that_was_dropped_still_holds_in_a_new_process(client, connect, project, looser):
    trust_settings(client, STRICT)
    task_id = start(client)
    file = write(project, "flybridge.toml", looser or "")
    if looser is None:
        file.unlink()
    connect().refused("CHECK_FAILED", "complete_task", task_id=task_id, agent="ann")


def test_a_stricter_setting_holds_at_once_and_then_against_its_removal(client, project):
    task_id = start(client)
    write(project, "flybridge.toml", 'review = "human"\n')
    client.log_milestone(task_id=task_id, message="Half", agent="ann")
    write(project, "flybridge.toml", "")
    finish(client, task_id)
    assert client.board.task(task_id).status == "in_review"


def test_a_file_that_is_broken_lifts_no_budget(client, connect, project):
    write(project, "flybridge.toml", "[budgets]\ndepth = 0\n")
    client.register_agent(name="lead")
    write(project, "flybridge.toml", "[budgets")
    connect().refused("BUDGET_EXCEEDED", "register_agent", name="api", parent="lead")


def test_the_command_line_shows_the_difference_and_trust_lets_it_through(client, project):
    trust_settings(client, STRICT)
    task_id = start(client)
    write(project, "flybridge.toml", "")
    assert "the required check tests is dropped" in flybridge(project, "doctor", exit_code=1).stdout
    [need] = json.loads(flybridge(project, "status", "--json").stdout)["needs_you"]
    assert 'review goes from "human" to "auto"; the required check tests is dropped' in need["text"]
    assert "the required check tests is dropped" in flybridge(project, "trust", "--yes").stdout
    finish(client, task_id)
    assert client.board.task(task_id).status == "completed"
    assert [event.actor for event in client.events("settings.loosened")] == ["human"]
    assert not alerts_of(client, "gate")


def test_the_key_confirms_only_what_was_shown_and_no_command(client, project):
    trust_settings(client, STRICT)
    client.add("Jam")
    write(project, "flybridge.toml", '[checks.tests]\nrun = "true"\nrequired = true\n')
    settings_trust.report(client.store)
    [shown] = alerts_of(client, "gate")
    write(project, "flybridge.toml", '[checks.tests]\nrun = "true"\n')
    confirmations.confirm(client.person, shown)
    assert [alert.text.count("no longer required") for alert in alerts_of(client, "gate")] == [1]
    assert client.store.settings().review == "auto"
    assert "not approved" in client.refused("CHECK_FAILED", "complete_task", task_id=start(client), agent="ann")


def test_the_item_goes_when_the_file_is_put_back_and_stays_away_once_dismissed(client, project):
    trust_settings(client, STRICT)
    client.add("Jam")
    for text, count in (("", 1), (STRICT, 0), ("", 1)):
        write(project, "flybridge.toml", text)
        settings_trust.report(client.store)
        assert len(queue_items.needs(client.board)) == count
    queue_items.dismiss(client.person, *queue_items.needs(client.board))
    settings_trust.report(client.store)
    assert (queue_items.needs(client.board), client.store.settings().review) == ([], "human")
