"""What git does not carry out of a worktree is hidden from a merge's checks, named and kept."""

import os

import pytest

from flybridge.model.errors import ConflictError, GitError, SentBackError
from flybridge.repo.branches import leftovers
from flybridge.review.merge import merges
from tests.support.crews import Member
from tests.support.projects import commit_all, git, make_repository, write
from tests.support.servers import flybridge
from tests.support.work import finish, start, trust_settings, worktree_of

IGNORED = "lib/\nbuild/\ndist/\ntarget/\nnode_modules\n.venv/\n__pycache__/\n.env\n*.gen\n"


@pytest.fixture
def kept(project):
    return project / ".flybridge/worktrees/task_1.kept"


def isolate(client):
    worktree = worktree_of(client, start(client, isolate=True))
    write(worktree, "app.py", "new\n")
    return worktree


def require(client, command):
    trust_settings(client, f"[checks.tests]\nrun = '''{command}'''\nrequired = true\n")


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_text(encoding="utf-8") for file in files}


class TestIgnoredFiles:
    @pytest.fixture
    def worktree(self, project, client):
        write(project, ".gitignore", IGNORED)
        commit_all(project)
        return isolate(client)

    @pytest.mark.parametrize("words", [["merge", 1], ["merge", "--all"], ["discard", 1]], ids=str)
    def test_source_is_named_and_kept_and_so_is_a_file_in_a_build_folder(self, project, client, worktree, kept, words):
        written = {"src/lib/util.py": "precious\n", "dist/by-hand.js": "dear\n", "target/notes.md": "rare\n"}
        for path, text in written.items():
            write(worktree, path, text)
        finish(client, 1)
        assert f"kept in {kept}: src/lib/util.py and target/notes.md," in flybridge(project, *words).stdout
        assert (contents(kept), worktree.exists()) == (written, False)

    @pytest.mark.parametrize("path", ["src/lib/util.py", "build/steps.py", "src/build/steps.js"])
    def test_a_check_that_needs_it_sends_the_task_back_until_git_takes_it(self, project, client, worktree, path):
        require(client, f"test -e {path}")
        write(worktree, path, "precious\n")
        finish(client, 1)
        assert path in merges.preview(client.store, 1)
        told = []
        with pytest.raises(SentBackError, match=f"ran without {path}"):
            merges.merge(client.person, 1, progress=told.append)
        assert told[0] == f"leaving out {path}, which git ignores"
        write(worktree, ".gitignore", "")
        finish(client, 1)
        assert merges.merge(client.person, 1).report() == "Merged #1."
        assert git(project, "show", f"main:{path}") == "precious"

    @pytest.mark.parametrize("path", ["dist/app.js", "node_modules/a/index.js"])
    def test_what_an_agent_wrote_out_is_work_in_any_folder(self, client, worktree, path):
        require(client, f"test -e {path}")
        Member(client, "bob").write(None, worktree / path, "precious\n")
        write(worktree, "node_modules/.package-lock.json", "{}")
        finish(client, 1)
        with pytest.raises(SentBackError, match=f"ran without {path}"):
            merges.merge(client.person, 1)

    def test_what_can_be_had_again_serves_the_checks_and_goes_in_silence(self, project, client, worktree, kept):
        with leftovers.noting_what_is_made(worktree):
            write(worktree, "client.gen", "by the set-up\n")
        write(project, ".env", "KEY=1\n")
        paths = [".env", "__pycache__/a.pyc", "node_modules/a/index.js", "node_modules/.package-lock.json"]
        paths += [".venv/pyvenv.cfg", ".venv/lib/python3/site-packages/a.py"]
        paths += [".venv/lib/python3/site-packages/a.dist-info/RECORD"]
        for path in paths:
            os.utime(write(worktree, path, "KEY=1\n"), (1000, 1000))
        require(client, f"ls client.gen {' '.join(paths)}")
        finish(client, 1)
        assert merges.merge(client.person, 1).report() == "Merged #1."
        assert [path.name for path in kept.parent.glob("task_1*")] == []

    def test_output_serves_the_checks_and_later_edits_to_it_are_kept(self, client, worktree, kept):
        with leftovers.noting_what_is_made(worktree):
            write(worktree, "client.gen", "by the set-up\n")
        os.utime(write(worktree, "node_modules/.package-lock.json", ""), (1000, 1000))
        written = {"client.gen": "edited\n", "node_modules/a/index.js": "patched\n", "dist/app.js": "built\n"}
        for path, text in written.items():
            write(worktree, path, text)
        require(client, f"ls {' '.join(written)}")
        finish(client, 1)
        assert merges.preview(client.store, 1) == ""
        report = merges.merge(client.person, 1).report()
        assert report == f"Merged #1. Its build output and other ignored files are kept in {kept}."
        assert contents(kept) == written

    def test_a_check_that_writes_the_same_paths_destroys_nothing(self, client, worktree, kept):
        write(worktree, "same.gen", "made\n")
        write(worktree, "other.gen", "by hand\n")
        finish(client, 1)
        require(client, "echo made > same.gen; echo made > other.gen")
        merges.merge(client.person, 1)
        assert contents(kept) == {"other.gen": "by hand\n", "other.gen-2": "made\n"}

    def test_a_file_that_main_has_begun_to_track_is_not_overwritten(self, project, client, worktree, kept):
        write(worktree, "dist/app.js", "the agent's\n")
        finish(client, 1)
        git(project, "add", "--force", str(write(project, "dist/app.js", "the person's\n")))
        commit_all(project)
        merges.merge(client.person, 1)
        assert contents(kept) == {"dist/app.js": "the agent's\n"}

    def test_a_link_from_the_main_checkout_is_no_copy(self, project, client, worktree, kept):
        (project / ".env").symlink_to(write(worktree, ".env", "KEY=1\n"))
        merges.discard(client.person, 1)
        assert contents(kept) == {".env": "KEY=1\n"}

    def test_an_ignored_repository_is_kept_whole(self, client, worktree, kept):
        make_repository(worktree / "lib/inner")
        finish(client, 1)
        assert "lib/inner/" in merges.merge(client.person, 1).report()
        assert git(kept / "lib/inner", "log", "--format=%s") == "start"

    def test_a_locked_worktree_is_not_discarded(self, project, client, worktree):
        git(project, "worktree", "lock", str(worktree))
        with pytest.raises(GitError, match="git worktree unlock"):
            merges.discard(client.person, 1)
        assert client.board.task(1).status == "in_progress"


def test_an_inner_repository_is_not_merged_as_an_empty_folder_and_a_discard_keeps_it(client, kept):
    make_repository(isolate(client) / "inner")
    finish(client, 1)
    with pytest.raises(ConflictError, match="repository of its own in inner"):
        merges.merge(client.person, 1)
    assert str(kept) in merges.discard(client.person, 1).reason
    assert git(kept / "inner", "log", "--format=%s") == "start"
    assert git(kept / "inner", "status", "--porcelain") == ""


class TestSubmodules:
    @pytest.fixture
    def worktree(self, project, client, tmp_path):
        for setting in (("protocol.file.allow", "always"), ("user.name", "Test"), ("user.email", "t@example.com")):
            git(project, "config", "--global", *setting)
        git(project, "submodule", "add", "-q", str(make_repository(tmp_path / "library")), "vendor/lib")
        commit_all(project)
        return isolate(client)

    @pytest.fixture
    def library(self, worktree):
        git(worktree, "submodule", "update", "--init", "-q")
        return worktree / "vendor/lib"

    @pytest.mark.parametrize("action", [merges.merge, merges.discard])
    def test_an_unchanged_one_goes_with_the_worktree(self, project, client, library, kept, action):
        finish(client, 1)
        action(client.person, 1)
        assert list(kept.parent.glob("task_1*")) == []
        assert "task_1" not in git(project, "worktree", "list")

    def test_a_commit_that_the_branch_needs_is_pushed_first(self, project, client, library, kept):
        write(library, "README.md", "bumped\n")
        commit_all(library)
        finish(client, 1)
        with pytest.raises(ConflictError, match="submodule vendor/lib that only"):
            merges.merge(client.person, 1)
        git(library, "push", "-q", "origin", "HEAD:refs/heads/bump")
        assert merges.merge(client.person, 1).report() == "Merged #1."
        git(project, "submodule", "update")
        assert git(project / "vendor/lib", "show", "HEAD:README.md") == "bumped"

    def test_a_discard_keeps_that_commit(self, client, library, kept):
        write(library, "README.md", "bumped\n")
        commit_all(library)
        assert "submodule vendor/lib" in merges.discard(client.person, 1).reason
        assert git(kept / "vendor/lib", "show", "HEAD:README.md") == "bumped"

    def test_a_stash_is_kept_although_the_submodule_was_deinitialised(self, client, worktree, library, kept):
        write(library, "README.md", "stashed\n")
        git(library, "stash", "-q")
        git(worktree, "submodule", "deinit", "-q", "--all")
        finish(client, 1)
        assert "stashes in the submodule vendor/lib" in merges.merge(client.person, 1).report()
        assert git(kept / "vendor/lib", "show", "stash:README.md") == "stashed"

    def test_a_file_in_one_that_is_not_initialised_is_kept(self, client, worktree, kept):
        write(worktree, "vendor/lib/new.py", "unseen\n")
        finish(client, 1)
        assert "vendor/lib/new.py" in merges.merge(client.person, 1).report()
        assert contents(kept) == {"vendor/lib/new.py": "unseen\n"}

    def test_the_checks_see_the_commit_that_main_has_moved_it_to(self, project, client, library):
        finish(client, 1)
        write(project, "vendor/lib/later.py", "later\n")
        commit_all(project / "vendor/lib")
        git(project / "vendor/lib", "push", "-q", "origin", "HEAD:refs/heads/later")
        commit_all(project)
        require(client, "test -e vendor/lib/later.py")
        assert merges.merge(client.person, 1).report() == "Merged #1."
