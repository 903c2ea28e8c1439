"""A drop takes out of the index exactly what it takes out of the working tree, and nothing that is only staged."""

import pytest

from flybridge.changes.undo import undo_plan
from flybridge.model.errors import ConflictError, StorageError
from flybridge.upkeep import interrupted
from tests.changes.lines.test_picked_lines import drop, pick, put_back
from tests.support.crews import changed_lines, replace
from tests.support.killing import needs_fork, run_until
from tests.support.projects import commit_all, git

RENAMED = ["R  shop.py -> sale.py"]


def status(project):
    return git(project, "status", "--porcelain", "--", "*.py").splitlines()


@pytest.fixture
def rename(client, ann):
    ann.run("git mv shop.py sale.py")
    return pick(client, None, "sale.py")


def test_a_staged_rename_leaves_the_index_and_comes_back(project, client, rename):
    assert "leave the index too" in drop(client, rename)
    assert status(project) == []
    put_back(client)
    assert status(project) == RENAMED


def test_a_whole_undo_leaves_the_index_and_says_so(project, ann, rename):
    assert "What is staged of sale.py, shop.py stays staged" in ann.undo().replace(" and ", ", ")
    assert git(project, "diff", "--cached", "--name-status").split() == ["R100", "shop.py", "sale.py"]


def test_the_other_lines_of_a_staged_file_stay_staged(project, client, ann, shop):
    replace(shop, "three", "mine")
    ann.run("sed -i s/one/ann/ shop.py && git add shop.py")
    drop(client, pick(client, None, "-one", "+ann"))
    assert changed_lines(git(project, "diff", "--cached")) == ["-three", "+mine"]


def test_another_staged_version_stays_and_is_named(project, client, ann, shop):
    replace(shop, "one", "only staged")
    git(project, "add", "shop.py")
    ann.edit("shop.py", "only staged", "ann")
    assert "What is staged of shop.py stays staged" in drop(client, pick(client, None, "shop.py"))
    assert changed_lines(git(project, "diff", "--cached")) == ["-one", "+only staged"]


def test_dropping_committed_lines_stages_nothing(project, client, ann):
    ann.edit("shop.py", "one", "ann")
    commit_all(project)
    drop(client, pick(client, ann.task, "shop.py"))
    assert git(project, "diff", "--cached") == ""


def test_what_is_staged_after_the_drop_outlasts_its_redo(project, client, ann, shop):
    ann.run("sed -i s/one/ann/ shop.py && git add shop.py")
    drop(client, pick(client, None, "shop.py"))
    replace(shop, "three", "only staged")
    git(project, "add", "shop.py")
    replace(shop, "only staged", "three")
    put_back(client)
    assert changed_lines(git(project, "diff", "--cached")) == ["-three", "+only staged"]


def test_a_locked_index_refuses_the_drop(project, client, rename):
    plan = undo_plan.plan_drop(client.store, rename)
    (project / ".git/index.lock").touch()
    with pytest.raises(ConflictError, match=r"index\.lock"):
        undo_plan.carry_out(client.person, plan)
    assert status(project) == RENAMED


def test_an_index_that_is_locked_meanwhile_follows_with_the_next_command(project, client, rename, monkeypatch):
    lock, change_in = project / ".git/index.lock", undo_plan.working_tree.change_in
    monkeypatch.setattr(undo_plan.working_tree, "change_in", lambda *given: (change_in(*given), lock.touch()))
    with pytest.raises(StorageError, match="next command"):
        drop(client, rename)
    lock.unlink()
    interrupted.finish(client.store)
    assert status(project) == []


@needs_fork
def test_the_index_agrees_with_the_files_after_a_kill_at_any_step(project, client, ann, rename):
    command = "undo", ann.task.id, "--yes", "--", "shop.py", "sale.py"
    for step in range(100):
        exit_code = run_until(step, project, *command, counting_from="interrupted", mishap="kill")
        interrupted.finish(client.store)
        if exit_code == 0:
            break
        if not status(project):
            put_back(client)
        assert status(project) == RENAMED
    assert (exit_code, status(project)) == (0, [])
