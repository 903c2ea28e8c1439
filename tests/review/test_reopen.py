"""Returning completed or submitted work to its owner."""

import shutil

import pytest

from flybridge.board.agents import agent_controls
from flybridge.model.errors import ConflictError
from flybridge.review.merge import merges
from flybridge.review.reopen_task import reopen
from tests.support.clients import Client
from tests.support.projects import commit_all, git, write
from tests.support.work import diff_of, files, finish, start, worktree_of

LINES = "".join(f"line {number}\n" for number in range(1, 10))


def replace(file, old, new):
    file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))


def changed_lines(client, task):
    return [line for line in diff_of(client, task).patch.splitlines() if line[0] in "+-" and line[1] not in "+-"]


@pytest.fixture
def task(project, client):
    """It has changed line 5 of a.py and added b.py, and is still running."""
    write(project, "a.py", LINES)
    commit_all(project)
    task = start(client)
    replace(project / "a.py", "line 5", "by ann")
    write(project, "b.py", "b\n")
    return task


def test_the_owner_has_it_back_and_dependents_wait(project, client, task):
    [dependent] = client.add({"name": "Next", "dependencies": [task]})
    finish(client, task)
    assert reopen(client.person, task, "Add a test").report() == "Reopened #1 for ann. Waiting again: #2."
    assert "reopened your task. Findings: Add a test" in client.list_tasks(agent="ann").mail
    assert not client.board.task(dependent).ready
    assert [event.summary for event in client.events("task.reopened")] == ["reopened: Add a test"]
    write(project, "test_b.py", "test\n")
    reply = finish(client, task)
    assert (reply["files_changed"], reply["unblocked"]) == (files(["b.py", "test_b.py"], ["a.py"]), [dependent])


def test_without_its_owner_it_is_pending_with_the_findings(client, task):
    finish(client, task)
    agent_controls.stop(client.person, "ann")
    assert reopen(client.person, task, "Add a test").report() == "Reopened #1. It is pending."
    so_far = client.execute_task(agent="bob")["so_far"]
    assert (so_far["findings"], so_far["files_changed"]) == (["Add a test"], files(["b.py"], ["a.py"]))


def test_its_diff_needs_no_old_snapshot_and_leaves_out_later_work(project, client, task):
    finish(client, task)
    shutil.rmtree(client.store.folder.path / "snapshots")
    replace(project / "a.py", "line 7", "by the person")
    commit_all(project)
    write(project, "later.py", "later\n")
    status = git(project, "status", "--porcelain")
    assert reopen(client.person, task).gap == ""
    assert changed_lines(client, task) == ["-line 5", "+by ann", "+b"]
    assert git(project, "status", "--porcelain") == status


def test_a_file_that_cannot_be_rewound_is_named(project, client, task):
    finish(client, task)
    replace(project / "a.py", "by ann", "by the person")
    assert "changes to a.py could not be rewound" in reopen(client.person, task).report()
    assert "a.py could not be rewound" in client.list_tasks(agent="ann").mail
    assert diff_of(client, task).changes.by_kind() == files(["b.py"])


def test_submitted_work_never_drops_out_of_the_diff(project, client, task):
    finish(client, task, outcome={"manual_review_needed": True})
    replace(project / "a.py", "by ann", "by ann, later")
    assert reopen(client.person, task).report() == "Reopened #1 for ann."
    assert changed_lines(client, task) == ["-line 5", "+by ann, later", "+b"]
    assert not client.board.task(task).reviewer


def test_every_kind_of_change(project, client):
    for name, content in {"old.py": LINES.encode(), "crlf": b"a\r\nb", "gone": b"x\n", "edited.bin": b"\0a"}.items():
        (project / name).write_bytes(content)
    task = start(client)
    (project / "old.py").rename(project / "new name.py")
    (project / "gone").unlink()
    for name, content in {"crlf": b"a\r\ncaf\xe9", "added.bin": b"\0", "edited.bin": b"\0b"}.items():
        (project / name).write_bytes(content)
    finish(client, task)
    saved = [file for file in diff_of(client, task).files if file.path != "edited.bin"]
    assert "changes to edited.bin could not" in reopen(client.person, task).gap
    assert diff_of(client, task).files == saved


def test_a_folder_without_a_repository(tmp_path):
    with Client(tmp_path) as client:
        task = start(client)
        write(tmp_path, "a.py", "a\n")
        finish(client, task)
        reopen(client.person, task)
        assert finish(client, task)["files_changed"] == files(["a.py"])


def test_a_lost_patch_is_named(client, task):
    finish(client, task)
    client.store.folder.patch_file(task).unlink()
    assert "starts afresh. The saved patch task_1.patch cannot be read" in reopen(client.person, task).gap


class TestIsolated:
    @pytest.fixture
    def task(self, client):
        task = start(client, isolate=True)
        write(worktree_of(client, task), "a.py", "a\n")
        finish(client, task)
        return task

    def test_before_the_merge_it_keeps_its_worktree(self, client, task):
        worktree = worktree_of(client, task)
        reopen(client.person, task)
        assert worktree_of(client, task) == worktree
        assert diff_of(client, task).changes.by_kind() == files(["a.py"])

    def test_after_the_merge_it_gets_a_fresh_one(self, project, client, task):
        merges.merge(client.person, task)
        write(project, "later.py", "later\n")
        commit_all(project)
        reopen(client.person, task)
        worktree = worktree_of(client, task)
        assert f"Work in {worktree}." in client.list_tasks(agent="ann").mail
        assert (worktree / "later.py").exists()
        write(worktree, "b.py", "b\n")
        assert finish(client, task)["files_changed"] == files(["a.py", "b.py"])
        assert not (project / "b.py").exists()
        merges.merge(client.person, task)
        assert git(project, "show", "main:b.py") == "b"

    def test_a_deleted_worktree_comes_back_from_its_branch(self, client, task):
        commit_all(worktree_of(client, task))
        shutil.rmtree(worktree_of(client, task))
        reopen(client.person, task)
        assert diff_of(client, task).changes.by_kind() == files(["a.py"])

    def test_the_only_copy_of_deleted_work_is_not_put_at_risk(self, client, task):
        shutil.rmtree(worktree_of(client, task))
        with pytest.raises(ConflictError, match="git apply"):
            reopen(client.person, task)


class TestRefusals:
    def test_unfinished_work(self, client, task):
        with pytest.raises(ConflictError, match="is in_progress"):
            reopen(client.person, task)

    def test_observed_work(self, client, task):
        finish(client, task)
        client.person.commit(lambda tx: tx.update(tx.task(task), observed=True))
        with pytest.raises(ConflictError, match="only mirrors"):
            reopen(client.person, task)

    def test_a_subtask_until_its_parent_is_reopened(self, client, task):
        finish(client, subtask := start(client, parent_task_id=task))
        finish(client, task)
        with pytest.raises(ConflictError, match=r"part of #1, which is completed\. Reopen that first"):
            reopen(client.person, subtask)
        reopen(client.person, task)
        reopen(client.person, subtask)
        assert client.board.task(task).open_subtasks == 1
