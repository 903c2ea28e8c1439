"""Files that a snapshot cannot read or should not store."""

import os
import random
import shutil
import subprocess
import sys

import pytest

from flybridge.changes.diffs import task_diffs
from flybridge.model.errors import GitError
from flybridge.model.patch import PATCH_BYTES
from flybridge.repo.snapshots.snapshots import Snapshots
from tests.support.clients import Client
from tests.support.projects import commit_all, git, write
from tests.support.work import diff_of, files, finish, start

NOISE = b"\0" + random.Random(1).randbytes(200_000)


@pytest.fixture
def client(project):
    with Client(project) as client:
        yield client


def stored(project):
    return sum(file.stat().st_size for file in (project / ".flybridge" / "snapshots").rglob("*") if file.is_file())


def grow(file, size):
    with file.open("ab") as stream:
        stream.truncate(size)


def causes(client, task):
    return {file.path: file.cause for file in diff_of(client, task).files}


@pytest.mark.parametrize("flags", [["assume-unchanged"], ["skip-worktree"], ["assume-unchanged", "skip-worktree"]])
def test_files_that_git_is_told_to_pass_over(project, client, flags):
    for name in ("edited", "gone", "same"):
        write(project, name, f"{name}\n")
    commit_all(project)
    for flag in flags:
        git(project, "update-index", f"--{flag}", "edited", "gone", "same")
    write(project, "same", "the person's own setting\n")
    task = start(client)
    write(project, "edited", "changed\n")
    (project / "gone").unlink()
    assert finish(client, task)["files_changed"] == files([], ["edited"], ["gone"])


@pytest.mark.skipif(sys.platform != "linux", reason="root gives up reading everything through setpriv")
def test_an_unreadable_file_is_listed_with_the_cause(project):
    write(project, ".gitignore", "cache/\n")
    write(project, "before.log", "old\n").chmod(0)
    look = (
        "import pathlib; from flybridge.repo.snapshots.snapshots import Snapshots\n"
        "top = pathlib.Path.cwd(); snapshots = Snapshots(top / '.flybridge'); first = snapshots.take(top)\n"
        "(top / 'a.py').write_text('a'); (top / 'db.log').touch(0)\n"
        "(top / 'new/cache').mkdir(0, parents=True); (top / 'new/data').mkdir(0); (top / 'db').mkdir(0)\n"
        "print({file.path: file.cause for file in snapshots.look(top, first)})"
    )
    humble = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"] if not os.getuid() else []
    said = subprocess.check_output([*humble, sys.executable, "-c", look], cwd=project, text=True)
    file, folder = "it cannot be read (Permission denied)", "it is a folder that cannot be opened (Permission denied)"
    assert said.strip() == str({"a.py": "", "db": folder, "db.log": file, "new/data": folder})


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_file_that_became_a_pipe(project, client):
    task = start(client)
    (project / "README.md").unlink()
    os.mkfifo(project / "README.md")
    os.mkfifo(project / "new pipe")
    write(project, "a.py", "a\n")
    reply = finish(client, task)
    assert reply["files_changed"] == files(["a.py"], ["README.md"])
    assert reply["verification"]["warnings"] == ["README.md is listed only: it is a pipe, a socket or a device."]


def test_a_failing_filter_costs_only_its_own_files(project, client):
    for name in ("edited.enc", "same.enc"):
        write(project, name, "old\n")
    write(project, ".gitattributes", "*.enc filter=broken\n*.up filter=upper\n")
    commit_all(project)
    for name, value in {"broken.clean": "false", "broken.required": "true", "upper.clean": "tr a-z A-Z"}.items():
        git(project, "config", f"filter.{name}", value)
    task = start(client)
    for name in ("edited.enc", "a.py", "b.up"):
        write(project, name, "new\n" if name == "edited.enc" else f"{name}\n")
    finish(client, task)
    assert causes(client, task) == {"a.py": "", "b.up": "", "edited.enc": "git's filter or encoding for it fails"}
    assert "+B.UP" in diff_of(client, task).patch


def test_a_file_that_is_only_listed_is_never_stored(project, client):
    for name in ("grows.db", "same.db", "gone.db"):
        grow(project / name, 25 * PATCH_BYTES)
    (project / "committed.png").write_bytes(NOISE + b"1")
    task = start(client)
    git(project, "add", "committed.png")
    (project / "gone.db").unlink()
    grow(project / "grows.db", 26 * PATCH_BYTES)
    (project / 'new "logo".png').write_bytes(NOISE)
    assert finish(client, task)["files_changed"] == files(['new "logo".png'], ["grows.db"], ["gone.db"])
    assert "over 20 MB" in causes(client, task)["grows.db"]
    assert stored(project) < 10_000


def test_git_apply_refuses_a_file_that_is_only_listed(project, client):
    task = start(client)
    (project / "logo.png").write_bytes(NOISE)
    finish(client, task)
    (project / "logo.png").unlink()
    subprocess.run(
        ["git", "apply", client.store.folder.patch_file(task)], cwd=project, capture_output=True, check=False
    )
    assert not (project / "logo.png").exists()


def test_a_tracked_binary_file_that_is_edited_or_moved(project, client):
    (project / "a.png").write_bytes(NOISE)
    (project / "b.png").write_bytes(b"\0b")
    commit_all(project)
    task = start(client)
    (project / "a.png").rename(project / "c.png")
    (project / "b.png").write_bytes(b"\0c")
    assert {file.path: file.kind for file in diff_of(client, task).files} == {"b.png": "modified", "c.png": "renamed"}


def test_files_folders_and_symlinks_take_each_others_places(project, client):
    for name in ("file", "folder/a", "linked/b"):
        write(project, name, f"{name}\n")
    commit_all(project)
    task = start(client)
    (project / "file").unlink()
    write(project, "file/inside", "1\n")
    for folder in ("folder", "linked"):
        shutil.rmtree(project / folder)
    write(project, "folder", "2\n")
    write(project, "other/b", "3\n")
    (project / "linked").symlink_to("other")
    added, deleted = ["file/inside", "folder", "linked", "other/b"], ["file", "folder/a", "linked/b"]
    assert finish(client, task)["files_changed"] == files(added, [], deleted)


def test_looking_at_a_running_task_stores_nothing(project, client):
    task = start(client)
    before = stored(project)
    for number in range(3):
        write(project, "run.log", f"line {number}\n")
        assert f"+line {number}" in diff_of(client, task).patch
    assert stored(project) == before


def test_a_failed_snapshot_gives_its_space_back(project):
    write(project, "notes.txt", NOISE.hex())
    git(project, "init", "-q", "inner")
    write(project, "inner/.git/index", "damaged")
    with pytest.raises(GitError):
        Snapshots(project / ".flybridge").take(project)
    assert stored(project) == 0


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs Git LFS")
def test_git_lfs_keeps_no_copy(project, client):
    git(project, "lfs", "install", "--local")
    git(project, "lfs", "track", "*.bin")
    task = start(client)
    (project / "model.bin").write_bytes(NOISE)
    assert finish(client, task)["files_changed"] == files(["model.bin"])
    assert "+oid sha256:" in diff_of(client, task).patch
    assert not [file for file in (project / ".git" / "lfs").rglob("*") if file.is_file()]
    assert stored(project) < 10_000


def test_a_lost_snapshot_does_not_pass_for_no_later_change(project, client):
    task = start(client)
    write(project, "a.py", "a\n")
    finish(client, task)
    shutil.rmtree(project / ".flybridge" / "snapshots")
    write(project, "a.py", "changed later\n")
    assert "is unknown" in task_diffs.changed_since_finish(client.store, client.board.task(task)).warning()
