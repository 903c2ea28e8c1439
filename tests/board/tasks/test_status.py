"""What follows from a change of status, in the cases that the state machine need not reach."""

import pytest

from flybridge.board.task_state import hand_edits
from flybridge.board.tasks import removal
from flybridge.review.merge import merges
from tests.support.boards import edit
from tests.support.projects import git, write
from tests.support.work import worktree_of

ROUTES = {
    "cancelled": lambda client: client.update_task(task_id=1, status="cancelled"),
    "completed by hand": lambda client: edit(client.store, 1, status="done"),
    "edge removed": lambda client: client.update_task(task_id=2, dependencies=[]),
    "edge removed by hand": lambda client: edit(client.store, 2, dependencies=[]),
}


@pytest.mark.parametrize("route", ROUTES)
def test_the_assignee_is_told_once_that_its_task_is_ready(client, route):
    client.add("Blocker", {"name": "Waiter", "dependencies": ["Blocker"]})
    client.register_agent(name="bob", parent="agent")
    client.update_task(task_id=2, owner="bob")
    client.read_inbox(agent="bob")
    ROUTES[route](client)
    hand_edits.adopt_all(client.store)
    texts = [message["text"] for message in client.read_inbox(agent="bob")["messages"]]
    assert texts.count("Task #2, assigned to you, is ready.") == 1


def test_a_discard_withdraws_the_request_to_review(project, client):
    write(project, "flybridge.toml", 'review = "agent"')
    client.register_agent(name="vic", role="verifier")
    client.start_task(name="Work", goal="Work", isolate=True, agent="ann")
    client.complete_task(task_id=1, agent="ann")
    assert client.board.unread("vic") == 1
    merges.discard(client.person, 1)
    assert client.board.unread("vic") == 0


def test_deleting_a_parent_keeps_its_completed_subtasks_and_their_worktrees(project, client):
    client.add("Parent", {"name": "Done", "parent_task_id": "Parent"}, {"name": "Open", "parent_task_id": "Parent"})
    client.execute_task(task_id=2, isolate=True)
    write(worktree_of(client, 2), "done.py", "done\n")
    client.complete_task(task_id=2)

    assert client.delete_task(task_id=1)["deleted"] == [1, 3]
    merges.merge(client.person, 2)
    assert git(project, "show", "main:done.py") == "done"
    removal.restore(client.person)
    assert [task.id for task in client.board.subtasks(1)] == [2, 3]


def test_the_worktree_of_a_removed_task_stays_in_the_queue_until_it_is_restored(client):
    client.start_task(name="Work", goal="Work", isolate=True)
    backup = client.delete_task(task_id=1)["backup"]
    [alert] = client.board.alerts()
    assert "flybridge/task-1" in alert.text
    assert f"`flybridge restore {backup}`" in alert.text
    removal.restore(client.person)
    assert client.board.alerts() == []
