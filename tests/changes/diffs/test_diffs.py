"""A task's diff, on real repositories."""

import os
import shutil
import subprocess

import pytest

from tests.support.clients import Client
from tests.support.projects import commit_all, git, make_repository, write
from tests.support.work import diff_of, files, finish, start

POEM = "".join(f"line {number}\n" for number in range(30))


@pytest.fixture
def client(project):
    with Client(project) as client:
        yield client


def changed(client, task_id):
    return finish(client, task_id)["files_changed"]


def test_holds_committed_staged_unstaged_and_untracked_work(project, client):
    write(project, "old.py", "old\n")
    commit_all(project)
    task = start(client)
    write(project, "committed.py", "1\n")
    commit_all(project)
    write(project, "staged.py", "2\n")
    git(project, "add", "staged.py")
    write(project, "deep/untracked.py", "3\n")
    write(project, "README.md", "# Shop\nmore\n")
    (project / "old.py").unlink()
    assert changed(client, task) == files(["committed.py", "deep/untracked.py", "staged.py"], ["README.md"], ["old.py"])


def test_leaves_out_what_was_dirty_before(project, client):
    write(project, "README.md", "# Shop\nthe person's line\n")
    write(project, "notes.txt", "the person's\n")
    task = start(client)
    write(project, "README.md", "# Shop\nthe person's line\nthe task's line\n")
    commit_all(project)
    assert changed(client, task) == files(modified=["README.md"])
    assert "+the task's line" in diff_of(client, task).patch
    assert "+the person's line" not in diff_of(client, task).patch


def test_sees_an_edit_of_the_same_size_in_the_same_instant(project, client):
    task = start(client)
    write(project, "README.md", "# Ship\n")
    assert changed(client, task) == files(modified=["README.md"])


def test_follows_an_amend_of_the_starting_commit(project, client):
    task = start(client)
    write(project, "a.py", "a\n")
    git(project, "add", "a.py")
    git(project, "commit", "-q", "--amend", "-m", "amended")
    git(project, "gc", "-q")
    assert changed(client, task) == files(["a.py"])


def test_follows_a_branch_switch(project, client):
    task = start(client)
    git(project, "switch", "-q", "-c", "attempt")
    write(project, "abandoned.py", "no\n")
    commit_all(project)
    git(project, "switch", "-q", "-c", "feature", "main")
    write(project, "kept.py", "yes\n")
    commit_all(project)
    assert changed(client, task) == files(["kept.py"])


def test_a_rename_is_a_delete_and_an_add_in_the_reply_and_a_rename_in_the_patch(project, client):
    write(project, "old name.txt", POEM)
    commit_all(project)
    task = start(client)
    (project / "old name.txt").rename(project / "新 name.txt")
    assert changed(client, task) == files(["新 name.txt"], deleted=["old name.txt"])
    [file] = diff_of(client, task).files
    assert (file.kind, file.old_path, file.path) == ("renamed", "old name.txt", "新 name.txt")


def test_a_binary_file_is_listed_only(project, client):
    task = start(client)
    (project / "logo.png").write_bytes(b"\x89PNG\0\1\2")
    assert changed(client, task) == files(["logo.png"])
    assert diff_of(client, task).files[0].listed_only


def test_odd_names_come_back_as_they_are(project, client):
    names = [
        "登录/页面 🦐.py",
        "a b/c d.txt",
        "x b/x",
        'quo"te',
        "tab\there",
        "new\nline",
        "-rf",
        ":(top)",
        "back\\slash",
    ]
    task = start(client)
    for name in names:
        write(project, name, f"{name!r}\n")
    assert sorted(changed(client, task)["added"]) == sorted(names)
    assert sorted(file.path for file in diff_of(client, task).files) == sorted(names)


def test_a_change_of_mode_or_type_is_one_modified_file(project, client):
    write(project, "run.sh", "true\n")
    write(project, "link", "a file\n")
    task = start(client)
    (project / "run.sh").chmod(0o755)
    (project / "link").unlink()
    (project / "link").symlink_to("README.md")
    write(project, "empty", "")
    assert changed(client, task) == files(["empty"], ["link", "run.sh"])
    assert len(diff_of(client, task).files) == 3


def test_a_patch_of_files_that_are_not_utf8_applies_byte_for_byte(project, client, tmp_path):
    (project / "latin.txt").write_bytes(b"caf\xe9\r\n")
    commit_all(project)
    git(tmp_path, "clone", "-q", str(project), "clone")
    task = start(client)
    (project / "latin.txt").write_bytes(b"caf\xe9\r\nth\xe9")
    (project / os.fsdecode(b"na\xefve.txt")).write_bytes(b"\xff\n")
    assert "+th\ufffd" in client.verify_task(task_id=task, agent="ann")["diff"]
    assert changed(client, task) == files(["na\ufffdve.txt"], ["latin.txt"])
    git(tmp_path / "clone", "apply", str(client.store.folder.patch_file(task)))
    assert (tmp_path / "clone" / "latin.txt").read_bytes() == b"caf\xe9\r\nth\xe9"
    assert diff_of(client, task).as_bytes() == client.store.folder.patch_file(task).read_bytes()


def test_a_patch_over_20_mb_lists_its_largest_files_only(project, client):
    task = start(client)
    for name, lines in (("huge", 21_500), ("large", 12_000), ("medium", 10_000), ("small", 1)):
        write(project, name, f"{name:999}\n" * lines)
    assert changed(client, task) == files(["huge", "large", "medium", "small"])
    diff = diff_of(client, task)
    assert [file.path for file in diff.files if file.listed_only] == ["huge", "large"]
    assert diff.files[1].added == 12_000
    assert client.store.folder.patch_file(task).stat().st_size <= 20 * 1024 * 1024


def test_ignored_files_are_no_work_and_neither_is_becoming_ignored(project, client):
    write(project, "build/old.o", "old\n")
    task = start(client)
    write(project, ".gitignore", "build/\n.flybridge/\n")
    write(project, "build/new.o", "new\n")
    assert changed(client, task) == files([".gitignore"])


def test_a_board_that_git_tracks_is_no_work(project):
    with Client(project, board="my [tasks]") as client:
        task = start(client)
        write(project, "a.py", "a\n")
        git(project, "add", "--force", "a.py", ":(glob)my*/task_1.json")
        git(project, "commit", "-q", "-m", "with the board")
        (project / "my [tasks]" / ".gitignore").unlink()
        assert changed(client, task) == files(["a.py"])


def test_a_merge_in_progress_stays_in_progress(project, client):
    git(project, "switch", "-q", "-c", "other")
    write(project, "README.md", "# Theirs\n")
    commit_all(project)
    git(project, "switch", "-q", "main")
    write(project, "README.md", "# Ours\n")
    commit_all(project)
    subprocess.run(["git", "merge", "other"], cwd=project, capture_output=True, check=False)
    task = start(client)
    write(project, "README.md", "# Both\n")
    assert changed(client, task) == files(modified=["README.md"])
    assert "-<<<<<<< HEAD" in diff_of(client, task).patch
    assert git(project, "status", "--porcelain") == "UU README.md"


def test_the_persons_git_settings_do_not_change_the_patch(project, client):
    settings = {"diff.noprefix": "true", "color.ui": "always", "diff.external": "false", "diff.renames": "false"}
    for name, value in (settings | {"core.autocrlf": "true", "core.safecrlf": "true"}).items():
        git(project, "config", name, value)
    task = start(client)
    write(project, "a.py", "a\n")
    assert changed(client, task) == files(["a.py"])
    assert diff_of(client, task).patch.startswith("diff --git a/a.py b/a.py\n")


def test_a_sparse_checkout_deletes_nothing(project, client):
    write(project, "in/a.py", "a\n")
    write(project, "out/b.py", "b\n")
    commit_all(project)
    git(project, "sparse-checkout", "set", "--sparse-index", "in")
    task = start(client)
    write(project, "in/a.py", "changed\n")
    write(project, "elsewhere/c.py", "c\n")
    assert changed(client, task) == files(["elsewhere/c.py"], ["in/a.py"])


class TestInnerRepositories:
    @pytest.fixture
    def library(self, project, tmp_path):
        origin = make_repository(tmp_path / "library")
        write(origin, "poem.txt", POEM)
        commit_all(origin)
        git(project, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(origin), "vendor/lib")
        commit_all(project)
        git(project / "vendor/lib", "config", "user.name", "Test")
        git(project / "vendor/lib", "config", "user.email", "test@example.com")
        return project / "vendor/lib"

    def test_a_submodule_that_moved_is_listed_as_git_lists_it(self, library, client):
        task = start(client)
        write(library, "new.py", "new\n")
        commit_all(library)
        assert changed(client, task) == files(modified=["vendor/lib"])
        assert f"+Subproject commit {git(library, 'rev-parse', 'HEAD')}" in diff_of(client, task).patch

    def test_uncommitted_work_in_a_submodule_is_listed_by_file(self, library, client):
        write(library, "dirty before.txt", "old\n")
        task = start(client)
        write(library, "README.md", "# Library\n")
        (library / "poem.txt").rename(library / "verse.txt")
        assert changed(client, task) == files(
            ["vendor/lib/verse.txt"], ["vendor/lib/README.md"], ["vendor/lib/poem.txt"]
        )

    def test_a_submodule_that_was_dirty_before_is_left_out(self, library, client):
        write(library, "README.md", "dirty\n")
        assert changed(client, start(client)) == files()

    def test_a_submodule_that_was_never_fetched_is_no_obstacle(self, project, library, client):
        git(project, "submodule", "deinit", "-q", "--all")
        task = start(client)
        write(project, "a.py", "a\n")
        assert changed(client, task) == files(["a.py"])

    def test_a_new_repository_with_no_commit_is_listed_by_file(self, project, client):
        task = start(client)
        write(project, "app/main.py", "main\n")
        git(project / "app", "init", "-q")
        write(project, "a.py", "a\n")
        assert changed(client, task) == files(["a.py", "app/main.py"])

    def test_a_worktree_inside_the_checkout_is_not_its_work(self, project, client):
        task = start(client)
        git(project, "worktree", "add", "-q", "trees/other")
        write(project, "trees/other/theirs.py", "theirs\n")
        assert changed(client, task) == files()


class TestOtherProjects:
    def test_a_repository_with_no_commit(self, tmp_path):
        git(tmp_path, "init", "-q")
        write(tmp_path, "before.py", "before\n")
        with Client(tmp_path) as client:
            reply = client.start_task(name="First", goal="Begin")
            write(tmp_path, "a.py", "a\n")
            assert reply["snapshot_type"] == "git"
            assert changed(client, reply["task_id"]) == files(["a.py"])

    def test_a_folder_with_no_repository(self, tmp_path):
        for name in ("kept.py", "edited.py", "gone.py"):
            write(tmp_path, name, f"{name}\n")
        write(tmp_path, ".gitignore", "*.log\n")
        with Client(tmp_path) as client:
            reply = client.start_task(name="First", goal="Begin")
            write(tmp_path, "edited.py", "edited again\n")
            write(tmp_path, "new.py", "new\n")
            write(tmp_path, "run.log", "noise\n")
            (tmp_path / "gone.py").unlink()
            assert reply["snapshot_type"] == "checksum"
            assert changed(client, reply["task_id"]) == files(["new.py"], ["edited.py"], ["gone.py"])
        assert not (tmp_path / ".git").exists()

    def test_an_empty_folder_that_becomes_a_repository(self, tmp_path):
        with Client(tmp_path) as client:
            task = start(client)
            git(tmp_path, "init", "-q")
            write(tmp_path, "a.py", "a\n")
            assert changed(client, task) == files(["a.py"])

    def test_a_folder_of_repositories(self, tmp_path):
        api = make_repository(tmp_path / "api")
        with Client(tmp_path) as client:
            task = start(client)
            write(api, "a.py", "a\n")
            assert changed(client, task) == files(["api/a.py"])

    def test_an_odd_project_path_reached_by_a_symlink(self, tmp_path):
        project = make_repository(tmp_path / '商店: my "shop"')
        (tmp_path / "link").symlink_to(project)
        with Client(tmp_path / "link") as client:
            task = start(client)
            write(project, "a.py", "a\n")
            assert changed(client, task) == files(["a.py"])


def test_the_saved_diff_survives_a_rebase_and_gc(project, client):
    git(project, "switch", "-q", "-c", "feature")
    task = start(client)
    write(project, "a.py", "a\n")
    commit_all(project)
    finish(client, task)
    patch = diff_of(client, task).patch
    git(project, "switch", "-q", "main")
    write(project, "b.py", "b\n")
    commit_all(project)
    git(project, "rebase", "-q", "main", "feature")
    git(project, "reflog", "expire", "--expire=now", "--all")
    git(project, "gc", "-q", "--prune=now")
    shutil.rmtree(project / ".flybridge" / "snapshots")
    assert "+a\n" in patch
    assert diff_of(client, task).patch == patch


@pytest.mark.parametrize("setting", ["core.splitIndex", "core.untrackedCache", "core.fsmonitor"])
def test_nothing_under_dot_git_changes(project, client, setting):
    def contents():
        return {file: file.read_bytes() for file in (project / ".git").rglob("*") if file.is_file()}

    write(project, "staged.py", "staged\n")
    git(project, "-c", f"{setting}=true", "add", "staged.py")
    git(project, "config", setting, "true")
    write(project, ".git/hooks/post-index-change", "#!/bin/sh\ntouch .git/hook-ran\n").chmod(0o755)
    before = contents()
    task = start(client)
    write(project, "a.py", "a\n")
    write(project, "README.md", "changed\n")
    assert changed(client, task) == files(["a.py"], ["README.md"])
    assert contents() == before


class TestWhenGitFails:
    def assert_unavailable(self, reply):
        assert reply["status"] == "completed"
        assert reply["files_changed"] is None
        assert reply["verification"]["scope_match"] is None
        assert "unavailable" in reply["verification"]["warnings"][0]

    def test_git_is_not_installed(self, project, client, monkeypatch):
        monkeypatch.setenv("PATH", "")
        reply = client.start_task(name="Work", goal="Go on")
        assert reply["snapshot_id"] is None
        assert "diff will be unavailable" in reply["guidance"]
        self.assert_unavailable(finish(client, reply["task_id"]))
        assert "git could not run" in diff_of(client, reply["task_id"]).changes.unavailable

    def test_the_index_is_damaged_at_the_finish(self, project, client):
        task = start(client)
        write(project, ".git/index", "damaged")
        self.assert_unavailable(finish(client, task))

    def test_a_failed_first_snapshot_is_not_made_up_for_later(self, project, client):
        index = (project / ".git/index").read_bytes()
        write(project, ".git/index", "damaged")
        task = start(client)
        write(project, "a.py", "a\n")
        (project / ".git/index").write_bytes(index)
        client.execute_task(task_id=task, agent="ann")
        self.assert_unavailable(finish(client, task))

    def test_the_snapshots_were_lost(self, project, client):
        write(project, "dirty.py", "dirty\n")
        task = start(client)
        shutil.rmtree(project / ".flybridge" / "snapshots")
        write(project, "dirty.py", "changed\n")
        self.assert_unavailable(finish(client, task))

    @pytest.mark.parametrize("damage", [lambda file: file.unlink(), lambda file: file.write_bytes(b"")])
    def test_the_saved_patch_was_lost(self, project, client, damage):
        task = start(client)
        write(project, "a.py", "a\n")
        finish(client, task)
        damage(client.store.folder.patch_file(task))
        assert "task_1.patch" in diff_of(client, task).changes.unavailable
