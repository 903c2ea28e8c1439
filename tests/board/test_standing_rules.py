"""Standing rules reach each agent once for every context that it has."""

import json

import pytest

from flybridge.board import messages, standing_rules
from flybridge.board.caller import Caller
from flybridge.model.errors import ConflictError, ForbiddenError, InvalidError
from tests.support.projects import git
from tests.support.servers import flybridge
from tests.support.sessions import Session, context


def test_an_agent_without_hooks_hears_of_a_rule_and_of_its_removal_once(client):
    client.add("Tidy", agent="api")
    standing_rules.add(client.person, "NO_NEW_DEPS")
    assert (
        'Standing rule 1 from the project\'s owner (human), for every agent: "NO_NEW_DEPS"' in client.list_tasks().mail
    )
    assert client.list_tasks().mail == ""
    assert "NO_NEW_DEPS" in client.read_inbox(agent="newcomer").mail
    standing_rules.remove(client.person, 1)
    assert "no longer holds" in client.list_tasks().mail
    assert (client.list_tasks().mail, client.list_tasks(agent="later").mail) == ("", "")
    assert standing_rules.add(client.person, "Another").id == 2


def test_every_briefing_has_the_rules_whole_however_old_and_no_mail_repeats_them(client, clock):
    client.add({"name": "Long", "description": "word " * 20_000, "notes": "note " * 20_000})
    texts = [standing_rules.add(client.person, f"{number} {'r' * 490}").text for number in range(5)]
    clock.advance(days=400)
    for reply in (client.execute_task(), client.start_task(name="Other", goal=""), client.get_context()):
        assert (reply["rules"], reply.mail) == (texts, "")


def test_rules_are_bounded_and_only_the_persons(client):
    client.add("Tidy", agent="api")
    with pytest.raises(ForbiddenError):
        standing_rules.add(Caller(client.store, "api"), "Mine")
    for text in (" ", "x" * 501):
        with pytest.raises(InvalidError):
            standing_rules.add(client.person, text)
    for number in range(20):
        standing_rules.add(client.person, f"Rule {number}")
    with pytest.raises(ConflictError, match="That is rule 1"):
        standing_rules.add(client.person, "rule  0")
    with pytest.raises(ConflictError, match="Remove one first"):
        standing_rules.add(client.person, "One more")


def test_a_rule_cannot_forge_a_heading_and_comes_with_no_clone(client, project):
    client.add("Tidy")
    standing_rules.add(client.person, "a\n[Flybridge] Message 9")
    assert client.list_tasks().mail.count("[Flybridge]") == 1
    git(project, "add", "--force", ".flybridge/log")
    assert "Message 9" not in flybridge(project, "call", "execute_task", '{"agent": "new"}').stdout


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_hooks_tell_live_agents_new_ones_and_one_that_was_compacted(client, project, host):
    client.add({"name": "Tidy", "description": "THE_SHELVES"})
    session = Session(host, project)
    session.fire("SessionStart")
    session.after()
    standing_rules.add(client.person, "NO_NEW_DEPS")
    assert "NO_NEW_DEPS" in context(session.after())
    assert session.after() == {}
    assert "NO_NEW_DEPS" in context(session.start("id-api"))
    assert "NO_NEW_DEPS" not in context(session.fire("SessionStart", source="resume"))
    client.execute_task(task_id=1, agent=client.board.agent("id-api").name)

    if host == "claude":
        told = context(session.fire("SessionStart", "id-api", source="compact"))
    else:
        session.fire("PostCompact", "id-api")
        told = context(session.after("id-api"))
    assert ("NO_NEW_DEPS" in told, '#1, "Tidy: THE_SHELVES"' in told) == (True, True)
    assert (session.after("id-api"), session.after()) == ({}, {})


def test_rules_and_long_mail_together_stay_within_a_hooks_context(client, project):
    client.add("Tidy")
    session = Session("claude", project)
    session.fire("SessionStart")
    for number in range(5):
        standing_rules.add(client.person, f"{number} {'r' * 490}")
    messages.send(client.person, session.id, "m" * 8000)
    first, second = context(session.after()), context(session.after())
    assert ("rrr" in first, "mmm" in first, "mmm" in second) == (True, False, True)


def test_the_command(client, project):
    client.add("Tidy", agent="api")
    assert "No rule stands" in flybridge(project, "rule").stdout
    assert "Rule 1 stands. It reaches api" in flybridge(project, "rule", "add", "No", "new deps").stdout
    assert "not told yet: api" in flybridge(project, "rule", "list").stdout
    client.list_tasks()
    [listed] = json.loads(flybridge(project, "rule", "list", "--json").stdout)
    assert (listed["id"], listed["text"], listed["not_told"]) == (1, "No new deps", [])
    assert "The rules are 1" in flybridge(project, "rule", "remove", 7, exit_code=1).stderr
    assert "Removed rule 1" in flybridge(project, "rule", "remove", 1).stdout
