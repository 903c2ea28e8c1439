"""Deleting, clearing, and getting it all back."""

import pytest

from flybridge.board.tasks import removal
from flybridge.model.errors import NotFoundError


def graph(client):
    return {
        task.id: (task.dependencies, task.blocks, task.blockedBy, task.parent_task_id) for task in client.board.tasks()
    }


def test_delete_takes_subtasks_along_and_never_frees_an_id(client, project):
    client.add("Base", {"name": "Parent", "dependencies": [1]}, {"name": "Child", "parent_task_id": "Parent"})
    reply = client.delete_task(taskId=2)
    assert reply["deleted"] == [2, 3]
    assert graph(client) == {1: ((), (), (), None)}
    assert [file.name for file in project.glob(".flybridge/task_*.json")] == ["task_1.json"]
    assert f"flybridge restore {reply['backup']}" in client.refused("NOT_FOUND", "get_task_detail", task_id=3)
    assert client.add("Next") == [4]


def test_a_deleted_task_leaves_search_and_context_with_its_records(client):
    client.add("Cache layer")
    client.log_decision(task_id=1, category="other", question="Which cache?", chosen="None", reasoning="")
    client.delete_task(task_id=1)
    assert client.get_context()["decisions"] == []
    assert client.query_task(query="cache")["total"] == 0
    removal.restore(client.person)
    assert client.query_task(query="cache")["total"] == 2


def test_delete_refusals(client):
    client.add("Done", "Needed", {"name": "Waiter", "dependencies": ["Needed"]}, "Held", agent="lead")
    client.task_update(task_id=1, status="completed")
    client.execute_task(task_id=4, agent="api")
    assert "is completed" in client.refused("CONFLICT", "delete_task", task_id=1)
    assert "dependency of #3" in client.refused("CONFLICT", "delete_task", task_id=2)
    assert "held by api" in client.refused("CONFLICT", "delete_task", task_id=4)
    assert "held by api" in client.refused("CONFLICT", "clear_all_tasks", confirm=True)
    assert client.board.count() == 4


def test_clear_needs_confirmation_backs_up_and_keeps_completed_tasks(client, scratch_home):
    client.add("Done", "Precious plan")
    client.task_update(task_id=1, status="completed")
    client.refused("VALIDATION_ERROR", "clear_all_tasks", confirm=False)
    client.refused("VALIDATION_ERROR", "clear_all_tasks")
    assert client.clear_all_tasks(confirm=True)["removed"] == 1
    assert list(graph(client)) == [1]
    assert any(b"Precious plan" in file.read_bytes() for file in scratch_home.rglob("*.jsonl"))
    assert client.clear_all_tasks(confirm=True) == {"removed": 0, "backup": None}


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("clear_all_tasks", {"confirm": True}),
        ("split_tasks", {"tasks": [{"name": "New"}], "update_mode": "overwrite"}),
        ("split_tasks", {"tasks": [{"name": "New"}], "update_mode": "clear_all_tasks"}),
    ],
)
def test_any_clear_comes_back_with_its_edges(client, tool, arguments):
    client.add("Before")
    client.start_workflow(name="OAuth")
    client.add({"name": "Parent", "dependencies": [1]}, {"name": "Child", "parent_task_id": "Parent"})
    client.add({"name": "Last", "dependencies": ["Parent"]})
    client.update_task(task_id=1, status="cancelled")
    client.task_update(task_id=3, status="completed")
    client.complete_workflow(workflow_id=client.start_workflow(name="Other")["workflow_id"])
    before = graph(client)
    removal.restore(client.person, client.call(tool, **arguments)["backup"])
    assert before.items() <= graph(client).items()
    with pytest.raises(NotFoundError):
        removal.restore(client.person)


def test_edges_come_back_whichever_end_is_restored_first(client):
    client.add("A", {"name": "B", "dependencies": ["A"]}, "P", {"name": "C", "parent_task_id": "P"})
    before = graph(client)
    backups = [client.delete_task(task_id=task_id)["backup"] for task_id in (2, 1, 4, 3)]
    for backup in backups:
        removal.restore(client.person, backup)
    assert graph(client) == before


def test_an_open_task_does_not_come_back_under_a_completed_parent(client):
    client.add("Parent", {"name": "Child", "parent_task_id": "Parent"})
    client.delete_task(task_id=2)
    client.task_update(task_id=1, status="completed")
    removal.restore(client.person)
    assert client.board.task(2).parent_task_id is None


def test_clearing_the_log_hides_it_from_agents_only(client):
    client.add("A")
    client.log_milestone(task_id=1, message="before")
    client.refused("VALIDATION_ERROR", "clear_conversation_log", confirm=False)
    client.clear_conversation_log(confirm=True)
    assert client.list_conversation_log()["total"] == 0
    client.log_milestone(task_id=1, message="after")
    assert client.list_conversation_log()["total"] == 1
    assert [event.summary for event in client.events("milestone.logged")] == ["before", "after"]
