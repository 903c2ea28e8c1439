"""Snapshots over time: pruning, and sharing a repository with someone who commits."""

import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from flybridge.changes.diffs import task_diffs
from flybridge.repo.snapshots.snapshots import GRACE_SECONDS, Snapshots
from tests.support.clients import Client
from tests.support.projects import commit_all, git, make_repository, write
from tests.support.work import diff_of, files, finish, start


def private_objects(project):
    return set((project / ".flybridge" / "snapshots" / "objects").glob("??/*"))


def prune_later(client):
    long_ago = time.time() - GRACE_SECONDS - 1
    for path in (client.store.folder.path / "snapshots").rglob("*"):
        os.utime(path, (long_ago, long_ago))
    task_diffs.prune(client.store)


def test_pruning_keeps_only_what_running_tasks_need(project):
    inner = make_repository(project / "inner")
    with Client(project) as client:
        done = start(client)
        write(project, "a.py", "first\n")
        finish(client, done)
        write(project, "a.py", "second\n")
        write(inner, "README.md", "dirty before\n")
        running = start(client)
        everything = private_objects(project)

        task_diffs.prune(client.store)
        assert private_objects(project) == everything, "new objects may belong to a task that is just starting"
        prune_later(client)
        assert set() < private_objects(project) < everything

        write(project, "a.py", "third\n")
        write(inner, "README.md", "changed\n")
        assert finish(client, running)["files_changed"] == files(modified=["a.py", "inner/README.md"])
        assert "-second\n+third" in diff_of(client, running).patch
        prune_later(client)
        assert private_objects(project) == set()
        assert "+first" in diff_of(client, done).patch


def test_a_folder_with_no_repository_has_diffs_after_pruning(tmp_path):
    long_ago = time.time() - 100
    os.utime(write(tmp_path, "a.py", "first\n"), (long_ago, long_ago))
    with Client(tmp_path) as client:
        finish(client, start(client))
        prune_later(client)
        task = start(client)
        write(tmp_path, "a.py", "second\n")
        assert "-first\n+second" in diff_of(client, task).patch


def test_an_empty_dot_git_folder_counts_as_no_repository(tmp_path):
    (tmp_path / ".git").mkdir()
    with Client(tmp_path) as client:
        task = start(client)
        write(tmp_path, "a.py", "first\n")
        assert "+first" in diff_of(client, task).patch


def test_a_folder_with_no_repository_recovers_from_lost_objects(tmp_path):
    long_ago = time.time() - 100
    os.utime(write(tmp_path, "a.py", "first\n"), (long_ago, long_ago))
    snapshots = Snapshots(tmp_path / ".flybridge")
    first = snapshots.take(tmp_path)
    shutil.rmtree(tmp_path / ".flybridge" / "snapshots" / "objects")
    assert snapshots.take(tmp_path) == first


def test_first_snapshots_of_a_folder_may_be_taken_at_once(tmp_path):
    write(tmp_path, "a.py", "a\n")
    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(Snapshots(tmp_path / ".flybridge").take, [tmp_path] * 6))) == 1


def test_the_variables_of_a_git_hook_do_not_redirect_a_snapshot(project, tmp_path, monkeypatch):
    other = make_repository(tmp_path / "other")
    write(other, "other.py", "other\n")
    commit_all(other)
    tree = git(project, "rev-parse", "HEAD^{tree}")
    monkeypatch.setenv("GIT_DIR", str(other / ".git"))
    monkeypatch.setenv("GIT_WORK_TREE", str(other))
    assert Snapshots(project / ".flybridge").take(project) == tree


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="open handles are counted in /dev/fd")
def test_500_diffs_beside_commits_fail_no_commit_and_leak_no_handle(project):
    enough = threading.Event()

    def keep_committing():
        commits = 0
        while not enough.wait(0.03):
            commits += 1
            write(project, "counter.txt", f"{commits}\n")
            commit_all(project)
        return commits

    write(project, "counter.txt", "0\n")
    with Client(project) as client, ThreadPoolExecutor(1) as pool:
        task = start(client)
        write(project, "a.py", "a\n")
        diff_of(client, task)
        handles = len(os.listdir("/dev/fd"))
        committer = pool.submit(keep_committing)
        try:
            taken = [diff_of(client, task).changes for _ in range(500)]
        finally:
            enough.set()
        assert committer.result() > 10
        assert len(os.listdir("/dev/fd")) <= handles
    assert {changes.unavailable for changes in taken} == {""}
    assert all(changes.by_kind()["added"] == ["a.py"] for changes in taken)
    assert not list((project / ".flybridge" / "snapshots").glob("scratch-*"))


def test_comparing_two_snapshots_reads_no_working_file(project):
    """Git maps a file that its index calls unchanged in place of the object, and dies if it shrinks meanwhile."""
    git(project, "config", "core.trustctime", "false")
    snapshots = Snapshots(project / ".flybridge")
    before = snapshots.take(project)
    file = write(project, "a.txt", "then\n")
    os.utime(file, (1, 1))
    commit_all(project)
    after = snapshots.take(project)
    write(project, "a.txt", "late\n")
    os.utime(file, (1, 1))
    [changed] = snapshots.compare(project, before, after)
    assert changed.patch.endswith("+then\n")
