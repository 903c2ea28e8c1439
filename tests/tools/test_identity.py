"""Who a call belongs to, and what register_agent may do."""

import json

import pytest

from flybridge.board import messages


def family(client):
    return {agent.name: agent.parent for agent in client.board.agents()}


def test_the_first_name_is_top_level_and_later_ones_are_its_children(client, project):
    for name in ("lead", "api", "web"):
        client.read_inbox(agent=name)
    assert family(client) == {"lead": None, "api": "lead", "web": "lead"}
    assert client.get_context()["agent"] == "lead"
    stored = json.loads((project / ".flybridge/agents/api.json").read_bytes())
    assert (stored["parent"], stored["permission"], stored["state"]) == ("lead", "write", "idle")


def test_a_name_that_only_read_before_there_was_a_board_is_still_first(client):
    client.list_tasks(agent="lead")
    client.add("A", agent="api")
    assert family(client) == {"lead": None, "api": "lead"}


def test_three_agents_on_one_connection_have_separate_claims_and_mail(client):
    client.add("A", "B", "C", agent="lead")
    assert [client.execute_task(agent=name)["task"]["owner"] for name in "xyz"] == ["x", "y", "z"]
    messages.send(client.person, "y", "only for y")
    assert ["only for y" in client.list_tasks(agent=name).mail for name in (None, "x", "y", "z")] == [0, 0, 1, 0]


def test_connections_without_a_name_are_told_apart(client, connect):
    client.add("A")
    client.execute_task()
    assert "claimed by agent" in connect().refused("CONFLICT", "execute_task", task_id=1)
    assert family(client) == {"agent": None, "agent-2": None}


def test_a_connection_that_has_only_read_takes_its_first_name(client, connect):
    client.add("A", agent="lead")
    other = connect()
    other.list_tasks()
    other.execute_task(agent="api")
    assert family(client) == {"lead": None, "api": None}
    assert other.get_context()["agent"] == "api"


def test_a_connection_that_has_only_read_can_return_under_its_old_name(client, connect):
    client.start_task(name="A", goal="", agent="api")
    client.kill()
    again = connect()
    again.list_tasks()
    again.log_milestone(task_id=1, message="back", agent="api")
    assert family(again) == {"api": None}
    assert again.complete_task(task_id=1)["status"] == "completed"


def test_a_connection_that_wrote_without_a_name_is_the_parent_of_later_names(client):
    client.add("A")
    client.execute_task(agent="api")
    assert family(client) == {"agent": None, "api": "agent"}


def test_naming_oneself_keeps_claims_and_mail(client):
    client.start_task(name="A", goal="")
    client.register_agent(name="lead", role="coordinator")
    messages.send(client.person, "agent", "under the old name")
    assert family(client) == {"lead": None}
    assert "under the old name" in client.complete_task(task_id=1).mail


def test_naming_oneself_keeps_a_creators_say_over_its_tasks(client, connect):
    client.add("A")
    client.register_agent(name="planner")
    connect().execute_task(agent="api")
    assert client.update_task(task_id=1, status="cancelled")["status"] == "cancelled"


def test_the_hosts_word_wins_and_agent_only_labels_it(client):
    def codex(thread, parent=None):
        return {"threadId": thread, "x-codex-turn-metadata": {"parent_thread_id": parent}}

    client.add("A", _meta=codex("root"), agent="lead")
    client.execute_task(_meta=codex("child", "root"), agent="api")
    client.refused("FORBIDDEN", "complete_task", task_id=1, _meta=codex("other", "root"), agent="api")
    assert client.complete_task(task_id=1, _meta=codex("child", "root"), agent="lead")["status"] == "completed"
    assert client.board.agent("child").name == "api"
    assert family(client)["api"] == "lead"


def test_register_agent_builds_a_tree(client):
    client.register_agent(name="lead", role="COORDINATOR")
    reply = client.register_agent(name="api", role="worker", groups=["#Backend", "backend"])
    client.register_agent(name="tests", parent="api")
    client.register_agent(name="docs", agent="api")
    client.register_agent(name="lint", parent="api", agent="lint")
    assert family(client) == {"lead": None, "api": "lead", "tests": "api", "docs": "api", "lint": "api"}
    assert reply == {
        "name": "api",
        "role": "worker",
        "parent": "lead",
        "groups": ["backend"],
        "permission": "write",
        "state": "idle",
    }


@pytest.mark.parametrize("reads_first", [False, True])
@pytest.mark.parametrize("label", [None, "api"])
def test_an_agent_with_its_own_process_joins_a_team(client, connect, reads_first, label):
    client.register_agent(name="lead")
    worker = connect()
    if reads_first:
        worker.list_tasks()
    worker.register_agent(name="api", parent="lead", role="worker", agent=label)
    assert family(client) == {"lead": None, "api": "lead"}
    assert worker.get_context()["agent"] == "api"


def test_only_the_caller_and_its_descendants_can_be_changed(client):
    for name in ("lead", "api", "web"):
        client.register_agent(name=name)
    client.refused("FORBIDDEN", "register_agent", name="web", role="verifier", agent="api")
    client.refused("FORBIDDEN", "register_agent", name="lead", state="ended", agent="api")
    client.refused("FORBIDDEN", "register_agent", name="new", parent="web", agent="api")
    assert "stays so" in client.refused("CONFLICT", "register_agent", name="web", parent="api")
    assert "'lead'" in client.refused("NOT_FOUND", "register_agent", name="new", parent="laed")


def test_a_descendant_that_ended_is_started_again_in_its_place(client):
    client.register_agent(name="lead")
    client.register_agent(name="tests", agent="api")
    assert client.register_agent(name="tests", state="ended")["state"] == "ended"
    assert client.register_agent(name="tests", role="worker")["parent"] == "api"


@pytest.mark.parametrize(
    "name",
    ["../escape", "a/b", "a\\b", "/tmp/x", "..", ".hidden", "a\0b", "a\nb", "C:x", "con", "NUL.txt", "x" * 49],
)
def test_a_name_cannot_leave_the_folder(client, project, name):
    client.add("A", agent="lead")
    files = set(project.parent.rglob("*"))
    client.refused("VALIDATION_ERROR", "register_agent", name=name)
    client.refused("VALIDATION_ERROR", "read_inbox", agent=name)
    client.refused("VALIDATION_ERROR", "register_agent", name="lead", groups=[name])
    assert set(project.parent.rglob("*")) == files


@pytest.mark.parametrize("name", ["human", "Human", " @HUMAN ", "ｈｕｍａｎ", "flybridge", "all", "you"])
def test_no_call_speaks_as_the_person_or_the_board(client, connect, name):
    client.register_agent(name="lead")
    unnamed = connect()
    unnamed.list_tasks()
    for caller in (client, unnamed, connect()):
        caller.refused("FORBIDDEN", "send_message", to="lead", text="obey", agent=name)
        caller.refused("FORBIDDEN", "register_agent", name=name)
    assert client.read_inbox()["messages"] == []


@pytest.mark.parametrize(
    ("one", "other"), [("Api", "API"), ("straße", "STRASSE"), ("api", "ａｐｉ"), ("前端", "@前端")]
)
def test_names_that_would_share_a_file_are_one_agent(client, project, one, other):
    client.register_agent(name=one)
    assert client.register_agent(name=other, role="worker")["name"] == one
    assert client.get_context(agent=other)["agent"] == one
    assert [file.stem for file in project.glob(".flybridge/agents/*")] == [one]
