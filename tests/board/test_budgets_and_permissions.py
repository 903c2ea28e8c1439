"""Each budget and each permission, hit."""

import pytest

from flybridge.board import budgets, messages
from flybridge.board.agents import agent_names
from flybridge.board.queue import queue_items
from flybridge.runner.records import ready_tasks
from flybridge.tools.catalog import TOOL_SETS
from tests.support.projects import write


@pytest.fixture
def limit(project):
    return lambda line: write(project, "flybridge.toml", f"# ours\n[budgets]\n{line}\n")


def hit(client, budget, tool, **arguments):
    """Expect the refusal, and that it is logged and shown to the person."""
    assert f"The {budget} budget" in client.refused("BUDGET_EXCEEDED", tool, **arguments)
    assert client.events("budget.exceeded")[-1].data["budget"] == budget
    assert [need.kind for need in queue_items.needs(client.board)].count("budget") == 1


def raise_it(client):
    [alert] = client.board.alerts()
    budgets.raise_budget(client.person, alert, budgets.suggested_limit(alert))
    assert client.board.alerts() == []


def test_depth_is_3_by_default_in_a_collaboration(client, project):
    client.register_agent(name="level0")
    client.start_workflow(name="Team", mode="collaboration")
    for level in (1, 2, 3):
        client.register_agent(name=f"level{level}", parent=f"level{level - 1}")
    hit(client, "depth", "register_agent", name="level4", parent="level3")
    hit(client, "depth", "register_agent", name="level4", agent="level3")
    raise_it(client)
    assert "raised the depth budget to 4" in client.register_agent(name="level4", agent="level3").mail
    assert not (project / "flybridge.toml").exists()  # where it would hold for everyone


@pytest.mark.parametrize("mode", [None, "direct"])
def test_outside_a_collaboration_no_default_refuses_a_spawn_a_claim_or_a_run(client, connect, mode):
    client.register_agent(name="level0")
    if mode:
        client.start_workflow(name="Alone", mode=mode)
    client.add("A", "B")
    for level in range(1, 6):
        client.register_agent(name=f"level{level}", parent=f"level{level - 1}")
    for number in range(21):
        client.register_agent(name=f"w{number}")
    assert connect().execute_task(agent="newcomer")["task_id"] == 1
    assert not ready_tasks.next_task(client.person, None, ()).over_budget
    assert client.events("budget.exceeded") == []


def test_live_agents_are_20_by_default_in_a_collaboration_and_only_there(client, connect):
    client.start_workflow(name="Team", mode="collaboration", agent="lead")
    client.add("A")
    for number in range(19):
        client.register_agent(name=f"w{number}")
    hit(client, "agents", "register_agent", name="one-more")
    assert ready_tasks.next_task(client.person, None, ()).over_budget
    assert connect().register_agent(name="outsider")["parent"] is None
    raise_it(client)
    assert not ready_tasks.next_task(client.person, None, ()).over_budget


def test_a_budget_that_is_set_holds_however_agents_arrive(client, connect, limit):
    limit("agents = 20")
    for number in range(20):
        client.read_inbox(agent=f"w{number}")
    hit(client, "agents", "register_agent", name="one-more")
    hit(client, "agents", "read_inbox", agent="one-more")
    hit(connect(), "agents", "read_inbox", agent="one-more")
    client.register_agent(name="w1", state="ended")
    client.read_inbox(agent="one-more")
    hit(client, "agents", "register_agent", name="w1")


def test_stale_agents_do_not_count(client, clock, limit):
    limit("agents = 2")
    client.read_inbox(agent="lead")
    client.read_inbox(agent="api")
    clock.advance(minutes=16)
    assert client.register_agent(name="web")["parent"] == "lead"


def test_children(client, project, limit):
    limit("children = 1")
    client.register_agent(name="lead")
    client.register_agent(name="api")
    client.register_agent(name="tests", parent="api")
    hit(client, "children", "register_agent", name="web")
    raise_it(client)
    client.register_agent(name="web")
    assert (project / "flybridge.toml").read_bytes() == b"# ours\n[budgets]\nchildren = 2\n"


def test_roles(client, limit):
    limit('roles = ["worker"]')
    client.register_agent(name="lead")
    hit(client, "roles", "register_agent", name="judge", role="verifier")
    assert client.board.find_agent("judge") is None
    raise_it(client)
    assert client.register_agent(name="judge", role="verifier")["role"] == "verifier"


def test_messages_per_agent_and_workflow_but_never_with_the_person(client, limit):
    limit("messages = 1")
    client.start_workflow(name="One", agent="lead")
    client.send_message(to="lead", text="1", agent="api")
    client.send_message(to="api", text="1")
    hit(client, "messages", "send_message", to="api", text="2")
    for _ in range(2):
        client.send_message(to="human", text="help")
        client.ask_human(question="more?")
        messages.send(client.person, "api", "from the person")
    raise_it(client)
    client.send_message(to="api", text="2")
    client.start_workflow(name="Two")
    client.send_message(to="api", text="1")
    hit(client, "messages", "send_message", to="api", text="2")


def test_tokens_stop_new_work_and_never_a_finish(client, limit):
    limit("tokens = 100")
    client.start_workflow(name="One", agent="lead")
    client.add("A", "B", "C")
    for task_id in (1, 2):
        client.execute_task(task_id=task_id)
    client.complete_task(task_id=1, metadata={"tokens_input": 90, "tokens_output": 20})
    client.complete_task(task_id=2)
    hit(client, "tokens", "execute_task")
    hit(client, "tokens", "start_task", name="D", goal="")
    hit(client, "tokens", "register_agent", name="api")
    assert client.board.count() == 3
    raise_it(client)
    assert client.execute_task()["task_id"] == 3


VALID = {"task_id": 1, "workflow_id": 1, "confirm": True, "to": "human", "category": "other", "type": "other"}
VALID |= {"tasks": [{"name": "New"}], "related_files": []}
DESTRUCTIVE = {"delete_task", "clear_all_tasks", "clear_conversation_log"}
WRITE = {"split_tasks", "start_workflow", "start_task", "execute_task", "update_task", "update_task_files"}
WRITE |= {"verify_task", "complete_task", "complete_workflow", "register_agent", "task_create", "task_update"}


@pytest.mark.parametrize(
    ("permission", "denied"), [("read", WRITE | DESTRUCTIVE), ("write", DESTRUCTIVE), ("destructive", set())]
)
def test_each_permission_against_every_tool(client, permission, denied):
    client.add("A", agent="lead")
    client.register_agent(name="api", permission=permission)
    refused = set()
    for tool in TOOL_SETS["all"]:
        fields = tool.arguments.model_fields
        arguments = {name: VALID.get(name, "x") for name, field in fields.items() if field.is_required()}
        if client.call(tool.name, agent="api", **arguments).get("code") == "FORBIDDEN":
            refused.add(tool.name)
    assert refused == denied
    assert {(event.actor, event.data["tool"]) for event in client.events("permission.refused")} == {
        ("api", name) for name in denied
    }


@pytest.mark.parametrize("mode", ["overwrite", "clear_all_tasks"])
def test_the_split_modes_that_remove_are_destructive(client, mode):
    client.add("A", agent="lead")
    message = client.refused("FORBIDDEN", "split_tasks", tasks=[{"name": "B"}], update_mode=mode, agent="api")
    assert "Ask lead" in message
    assert [event.actor for event in client.events("permission.refused")] == ["api"]
    assert client.add("B", update_mode=mode) == [2]


def test_nobody_raises_its_own_permission_or_a_child_above_itself(client):
    assert client.register_agent(name="lead")["permission"] == "destructive"
    assert client.register_agent(name="api")["permission"] == "write"
    client.refused("FORBIDDEN", "register_agent", name="api", permission="destructive", agent="api")
    client.refused("FORBIDDEN", "register_agent", name="tests", permission="destructive", agent="api")
    client.refused("FORBIDDEN", "register_agent", name="tests", parent="api", permission="destructive")
    assert len(client.events("permission.refused")) == 3
    assert client.register_agent(name="api", permission="destructive")["permission"] == "destructive"


def test_lowering_a_permission_lowers_all_descendants_and_outlasts_a_restart(client, connect):
    client.register_agent(name="lead")
    client.register_agent(name="tests", agent="api")
    client.register_agent(name="lead", permission="read")
    client.read_inbox(agent="newcomer")
    assert {agent.permission for agent in client.board.agents()} == {"read"}
    client.kill()
    connect().refused("FORBIDDEN", "register_agent", name="lead", permission="write")


@pytest.mark.parametrize(
    "lower",
    [
        lambda tx: agent_names.move(tx, tx.agent("api"), tx.agent("reader")),
        lambda tx: agent_names.rename(tx, tx.agent("api"), "reader", named=True),
    ],
    ids=["moved under a reader", "succeeding a reader"],
)
def test_descendants_share_a_permission_that_is_lowered_by_a_new_parent_or_name(client, lower):
    client.register_agent(name="lead")
    client.register_agent(name="reader", permission="read")
    client.register_agent(name="tests", agent="api")
    client.person.commit(lower)
    assert client.board.agent("tests").permission == "read"
