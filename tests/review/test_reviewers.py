"""Who is asked for a verdict, and who hears of it."""

import pytest

from flybridge.board.agents import agent_controls, presence
from flybridge.board.agents.registration import HostIdentity, arrive_from_host
from flybridge.board.queue.queue_items import needs
from flybridge.model.run import Run
from flybridge.model.waits import Process
from tests.support.clients import Client, Clock
from tests.support.projects import write
from tests.support.servers import flybridge
from tests.support.work import finish, start, watch


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def client(project, clock):
    """The coordinator works on task 1 itself."""
    with Client(project, clock=clock) as client:
        client.register_agent(name="lead")
        client.start_workflow(name="Jobs", mode="collaboration")
        start(client, "lead")
        write(project, "a.py", "first\n")
        yield client


def join(client, *names):
    for name in names:
        client.list_tasks(agent=name)


def queue(client):
    return [(need.kind, need.task_id) for need in needs(client.board)]


def test_a_free_teammate_comes_before_a_busy_one_and_before_the_person(project, client):
    start(client, "busy")
    join(client, "bob")
    assert finish(client, 1)["reviewer"] == "bob"
    assert "verify_task" in client.list_tasks(agent="bob").mail
    assert ("review", 1) not in queue(client)
    for command in (["list"], ["show", 1]):
        assert "(reviewer @bob)" in flybridge(project, *command).stdout


@pytest.mark.parametrize(
    ("hinder", "why"),
    [
        (lambda client: (join(client, "bob"), agent_controls.pause(client.person, "bob")), "is paused"),
        (lambda client: client.register_agent(name="bob", permission="read"), "may only read"),
        (lambda client: (join(client, "bob"), watch(client, "bob")), "has ended its turn"),
        (lambda client: client.register_agent(name="bob"), "has never called a Flybridge tool"),
        (
            lambda client: arrive_from_host(client.person, HostIdentity("claude", "s1", None, "bob"), hooks=True),
            "has never called a Flybridge tool",
        ),
        (lambda client: None, "is not on the board"),
    ],
)
def test_an_agent_that_would_give_no_verdict_is_passed_over(client, hinder, why):
    hinder(client)
    reply = finish(client, 1, reviewer="bob")
    assert (reply["reviewer"], queue(client)) == ("human", [("review", 1)])
    assert f"bob was not asked: it {why}." in reply["verification"]["warnings"]


def test_a_request_moves_on_when_its_agent_is_paused(client):
    join(client, "bob", "cy")
    assert finish(client, 1)["reviewer"] == "bob"
    agent_controls.pause(client.person, "bob")
    presence.refresh(client.store)
    assert client.board.task(1).reviewer == "cy"


def test_an_ignored_request_comes_to_the_person(client, clock):
    join(client, "bob")
    finish(client, 1)
    for minutes, reviewer in ((5, "bob"), (4, "bob"), (2, "human")):
        clock.advance(minutes=minutes)
        join(client, "bob", "lead")
        presence.refresh(client.store)
        assert client.board.task(1).reviewer == reviewer
    assert queue(client) == [("review", 1)]
    assert "bob gave no verdict in 10 minutes" in client.events("review.requested")[-1].summary


@pytest.mark.parametrize(("score", "words"), [(90, "bob approved it"), (10, "bob sent it back")])
def test_the_person_is_told_when_a_teammate_decides_in_their_stead(client, score, words):
    assert finish(client, 1)["reviewer"] == "human"
    client.verify_task(task_id=1, score=score, summary="Read it all", agent="bob")
    [need] = needs(client.board)
    assert (need.kind, need.agent) == ("message", "bob")
    assert f'{words} with a score of {score}: "Read it all"' in need.text


@pytest.mark.parametrize("owner", ["lead", "ann"])
def test_the_owner_hears_once_who_approved_and_what_they_wrote(client, owner):
    client.update_task(task_id=1, owner=owner)
    client.execute_task(task_id=1, agent=owner)
    finish(client, 1, summary="My own words")
    client.verify_task(task_id=1, score=90, summary="The lock is right", agent="bob")
    [line] = client.list_tasks(agent=owner).mail.splitlines()
    assert "bob approved it" in line
    assert "The lock is right" in line
    assert "My own words" not in line


def test_the_owner_proposes_and_the_person_overrules(project, client):
    client.register_agent(name="vera", role="verifier")
    join(client, "bob", "cy")
    assert finish(client, 1, reviewer="Bob")["reviewer"] == "bob"
    assert flybridge(project, "edit", 1, "--reviewer", "cy").stdout == "Changed the reviewer of #1.\n"
    assert not client.list_tasks(agent="bob").mail
    client.verify_task(task_id=1, score=10, summary="Again", agent="cy")
    client.refused("FORBIDDEN", "update_task", task_id=1, reviewer="bob", agent="lead")
    reply = finish(client, 1, reviewer="bob")
    assert "bob was not asked: this task is for cy to review." in reply["verification"]["warnings"]


def test_only_an_overseer_names_a_reviewer_and_never_an_owner(client):
    client.refused("FORBIDDEN", "update_task", task_id=1, reviewer="bob", agent="bob")
    client.refused("VALIDATION_ERROR", "update_task", task_id=1, reviewer="lead", agent="lead")
    assert client.update_task(task_id=1, reviewer="bob", agent="lead")["task"]["named_reviewer"] == "bob"


def test_naming_the_person_requires_their_review_where_none_was_needed(project):
    flybridge(project, "add", "Work", "--reviewer", "human")
    with Client(project) as client:
        client.execute_task(agent="ann")
        assert finish(client, 1)["reviewer"] == "human"
        client.refused("FORBIDDEN", "verify_task", task_id=1, score=100, agent="bob")
        client.refused("FORBIDDEN", "update_task", task_id=1, reviewer="", agent="ann")


def test_an_agent_that_was_started_for_another_task_is_passed_over(client):
    join(client, "bob")
    run = Run(task_id=2, token="t", supervisor=Process(pid=1, name="flybridge", started=0, space="elsewhere"))
    client.person.commit(lambda tx: tx.update(tx.agent("bob"), run=run))
    assert finish(client, 1)["reviewer"] == "human"
