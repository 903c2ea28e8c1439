"""GitPython in the surroundings that people have."""

import os
import shutil
import subprocess
import sys

import pytest

from flybridge.model.errors import GitError
from flybridge.repo import gitpython
from flybridge.repo.branches import main_merge, trial_merge, worktrees
from flybridge.repo.git_process import INHERITED
from flybridge.repo.repository import first_commit, opened
from tests.support.projects import commit_all, git, make_repository, write


def isolate(root, file="new.py"):
    worktree = worktrees.create(root, root / ".git" / "task", "flybridge/task-1")
    write(worktree.path, file, "new\n")
    return worktree


def merge(worktree):
    worktrees.commit(worktree, "Work")
    main_merge.refuse_edits_in_the_way(worktree)
    assert trial_merge.take_back(worktree, trial_merge.begin(worktree, "first")) is None
    main_merge.land(worktree, "Merge work")
    worktrees.remove(worktree)


def merge_and_discard(root, file="new.py"):
    worktree = isolate(root, file)
    assert worktrees.uncommitted(worktree) == [file]
    merge(worktree)
    assert (root / file).exists()
    assert not worktree.path.exists()
    assert worktrees.discard(isolate(root, "other.py")) == "flybridge/task-1-discarded"


def hook(root, name, script):
    write(root, f".git/hooks/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)


def python(folder, script, **environment):
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, cwd=folder, env=os.environ | environment, input=b"protocol\n", capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def test_what_a_git_hook_hands_down_does_not_matter(project, tmp_path, monkeypatch):
    other = make_repository(tmp_path / "other")
    first = git(project, "rev-parse", "HEAD")
    before = {file: file.read_bytes() for file in other.rglob("*") if file.is_file()}
    places = [other / ".git", other, other / ".git/index", other / ".git/objects", other / ".git", "sub/", 1]
    for name, value in zip(INHERITED, places, strict=True):
        monkeypatch.setenv(name, str(value))
    merge_and_discard(project)
    assert first_commit(project) == first
    assert {file: file.read_bytes() for file in other.rglob("*") if file.is_file()} == before
    assert os.environ["GIT_WORK_TREE"] == str(other)


@pytest.mark.parametrize("name", ["$HOME ${HOME} %HOME%", "~", "caf\udce9"])
def test_names_are_taken_as_they_are(tmp_path, name):
    root = make_repository(tmp_path / name)
    git(root, "switch", "-q", "-c", "caf\udce9")
    git(root, "pack-refs", "--all")
    merge_and_discard(root, name)


def test_sha256(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    root = make_repository(tmp_path / "new")
    first = git(root, "rev-parse", "HEAD")
    merge_and_discard(root)
    assert (first_commit(root), len(first)) == (first, 64)


def test_the_first_commit(project, tmp_path):
    first = git(project, "rev-parse", "HEAD")
    write(project, "sub/HEAD", "")
    commit_all(project)
    git(project, "worktree", "add", "-q", str(tmp_path / "linked"))
    git(tmp_path, "clone", "-q", "--bare", str(project), "bare")
    git(tmp_path, "clone", "-q", "--depth=1", project.as_uri(), "shallow")
    git(tmp_path, "init", "-q", "empty")
    assert {first_commit(folder) for folder in (project / "sub", tmp_path / "linked", tmp_path / "bare")} == {first}
    assert {first_commit(tmp_path / name) for name in ("shallow", "empty", "missing")} == {None}


def test_the_persons_hooks_run_in_their_locale_and_commits_are_signed(project, tmp_path, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    worktree = isolate(project)
    write(project, "main.py", "")
    commit_all(project)
    hook(project, "commit-msg", 'printf "\\n\\nLocale: $LC_ALL" >> "$1"')
    signer = write(tmp_path, "sign", '#!/bin/sh\ncat >/dev/null\nprintf "\\n[GNUPG:] SIG_CREATED " >&2\necho signed\n')
    signer.chmod(0o755)
    git(project, "config", "gpg.program", str(signer))
    git(project, "config", "commit.gpgSign", "true")
    merge(worktree)
    for commit in ("HEAD", "HEAD^2"):
        assert {"gpgsig signed", "Locale: C.UTF-8"} <= set(git(project, "cat-file", "commit", commit).splitlines())


def test_a_hook_that_hangs_times_out(project, monkeypatch):
    worktree = isolate(project)
    hook(project, "pre-commit", "while kill -0 $PPID; do sleep 0.1; done")
    monkeypatch.setattr(gitpython, "TIMEOUT_SECONDS", 1)
    with pytest.raises(GitError, match="timed out"):
        merge(worktree)
    assert (worktree.path / "new.py").exists()


def test_git_does_not_move_on_to_our_own_folder(project, tmp_path, monkeypatch):
    monkeypatch.chdir(project)
    with opened(make_repository(tmp_path / "gone")) as repo:
        shutil.rmtree(tmp_path / "gone")
        with pytest.raises(GitError, match="gone"):
            repo.git.status()


def test_git_does_not_read_our_input(project):
    script = """
import pathlib
from flybridge.repo.repository import opened
with opened(pathlib.Path()) as repo:
    print(repr(repo.git.stripspace()), input())
"""
    assert python(project, script) == "'' protocol\n"


def test_without_git_the_error_says_so(project):
    script = """
import os, pathlib
from flybridge.model.errors import GitError
from flybridge.repo import repository
from flybridge.repo.branches import worktrees
here = worktrees.Worktree(pathlib.Path(), pathlib.Path(), "main")
print(repository.first_commit(pathlib.Path()))
try:
    worktrees.uncommitted(here)
except GitError as error:
    print(error)
os.environ["PATH"] = os.environ["LATER"]
print(worktrees.uncommitted(here))
"""
    nothing, error, once_installed = python(project, script, PATH="", LATER=os.environ["PATH"]).splitlines()
    assert (nothing, once_installed) == ("None", "[]")
    assert "git is installed" in error


def test_only_isolating_loads_gitpython(project):
    make_repository(project / "inner")
    script = """
import pathlib, pkgutil, sys
import flybridge.tools.server, flybridge_tui.cli as commands
from tests.support.clients import Client
from tests.support.work import finish
for module in pkgutil.iter_modules(commands.__path__, "flybridge_tui.cli."):
    __import__(module.name)
with Client(pathlib.Path.cwd()) as client:
    client.add("Plain", "Isolated")
    client.execute_task(task_id=1)
    finish(client, 1)
    print("git" in sys.modules)
    client.execute_task(task_id=2, isolate=True)
    print("git" in sys.modules)
"""
    assert python(project, script, PYTHONPATH=os.path.abspath(f"{__file__}/../../..")) == "False\nTrue\n"
