"""What an agent without hooks is told when it claims a task in a checkout that others work in."""

import pytest

from tests.support.clients import Client
from tests.support.projects import write
from tests.support.work import files, finish, start, watch, worktree_of


def claim(client, agent="bob", **arguments):
    return client.start_task(name="More", goal="Change files", agent=agent, **arguments)["guidance"]


@pytest.mark.parametrize("other_edits_meanwhile", [False, True])
def test_it_is_warned_and_the_advice_keeps_the_diffs_apart(project, client, other_edits_meanwhile):
    start(client)
    advice = claim(client)
    assert "with #1 (ann), and without hooks your diffs will mix" in advice
    assert "execute_task with task_id 2 and isolate true" in advice
    if other_edits_meanwhile:
        write(project, "a.py", "a\n")
    advice = client.execute_task(task_id=2, isolate=True, agent="bob")["guidance"]
    assert "will mix" not in advice
    assert ("Changes to a.py stay in the checkout that you left" in advice) == other_edits_meanwhile
    write(project, "a.py", "a\n")
    write(worktree_of(client, 2), "b.py", "b\n")
    assert [finish(client, task)["files_changed"] for task in (1, 2)] == [files(["a.py"]), files(["b.py"])]


def test_work_that_is_known_to_be_its_own_keeps_it_in_place(project, client):
    start(client)
    claim(client, areas=["b"])
    write(project, "b.py", "b\n")
    advice = client.execute_task(task_id=2, isolate=True, agent="bob")["guidance"]
    assert "cannot move" in advice
    assert "isolate true" not in advice


def test_nobody_is_warned_without_cause(client):
    assert "mix" not in claim(client, "ann")
    assert "mix" not in claim(client, "ann")
    assert "mix" not in claim(client, isolate=True)
    watch(client, "bob")
    assert "mix" not in claim(client)


def test_a_subtask_is_not_warned_of_its_parent_nor_led_out_of_its_worktree(client):
    parent = start(client, isolate=True)
    assert "mix" not in claim(client, parent_task_id=parent)
    advice = claim(client, "cy", parent_task_id=parent)
    assert "with #2 (bob), and" in advice
    assert "isolate true" not in advice


def test_isolation_is_not_offered_without_a_repository(tmp_path):
    with Client(tmp_path) as client:
        start(client)
        advice = claim(client)
    assert "will mix" in advice
    assert "isolate true" not in advice
