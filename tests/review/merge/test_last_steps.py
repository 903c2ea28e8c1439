"""The next process finishes or takes back a merge or a discard that was killed."""

import os
import signal
import subprocess

import pytest

from flybridge.board.queue import queue_items
from flybridge.model.errors import ConflictError, GitError
from flybridge.review.merge import last_steps, merges
from tests.support.boards import run_python
from tests.support.projects import commit_all, git, write
from tests.support.servers import FLYBRIDGE, eventually
from tests.support.work import finish, start, trust_settings, worktree_of

# Runs a command, and dies just after a step of it.
DIES_AFTER = """
import os, sys
from flybridge.repo.branches import kept_files, worktrees
from flybridge_tui.cli import main
module, name = {"keep": (kept_files, "keep"), "trash": (worktrees, "_move_to_trash")}[sys.argv.pop(1)]
step = getattr(module, name)
setattr(module, name, lambda *arguments: (step(*arguments), os._exit(0)))
main()
"""


@pytest.fixture
def worktree(project, client):
    """Of a completed task with ignored work, behind a main branch that has moved on."""
    write(project, ".git/info/exclude", "*.ignored\n")
    worktree = worktree_of(client, start(client, isolate=True))
    for name in ("a.py", "1.ignored", "2.ignored"):
        write(worktree, name, "new\n")
    commit_all(worktree)
    finish(client, 1)
    write(project, "b.py", "the person's\n")
    commit_all(project)
    return worktree


@pytest.fixture
def merge_held_in(project, client, worktree, tmp_path):
    """Begins a merge, and returns its process once that waits in a check or a hook for the file `go`."""
    gate = f"touch {tmp_path}/begun; until test -e {tmp_path}/go; do sleep 0.05; done"
    started = []

    def begin(step):
        if step == "check":
            trust_settings(client, f'[checks.tests]\nrun = "{gate}"\nrequired = true\n')
        else:
            write(project, f".git/hooks/{step}", f"#!/bin/sh\n{gate}\n").chmod(0o755)
        started.append(subprocess.Popen([FLYBRIDGE, "merge", "1"], cwd=project, start_new_session=True))
        eventually((tmp_path / "begun").exists, 60)
        return started[0]

    yield begin
    write(tmp_path, "go", "")
    for process in started:
        process.wait(60)


def is_pending(client):
    return (client.store.folder.path / "activity/interrupted/merge-1").exists()


def tidy_up(client):
    """Git may take a moment longer to die than the process that started it."""
    assert is_pending(client)
    eventually(lambda: last_steps.finish_interrupted(client.store) or not is_pending(client), 60)


def kill(process, how=signal.SIGKILL):
    os.killpg(process.pid, how)
    process.wait(60)


def left_of(worktree):
    return sorted(path.relative_to(worktree.parent).as_posix() for path in worktree.parent.glob("task_1*/*"))


@pytest.mark.parametrize(
    ("step", "how"),
    [
        ("check", "SIGKILL"),
        ("pre-merge-commit", "SIGKILL"),
        ("commit-msg", "SIGKILL"),
        ("commit-msg", "SIGINT"),
        ("commit-msg", "SIGHUP"),
    ],
)
def test_before_the_commit_it_is_taken_back(project, client, worktree, merge_held_in, step, how):
    write(project, "README.md", "# Unsaved\n")
    kill(merge_held_in(step), signal.Signals[how])
    tidy_up(client)
    assert client.board.task(1).awaits_merge
    assert not (project / ".git/MERGE_HEAD").exists()
    assert git(project, "status", "--porcelain", "--untracked-files=no") == "M README.md"
    assert left_of(worktree) == [f"task_1/{name}" for name in (".git", "1.ignored", "2.ignored", "README.md", "a.py")]


@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT", "SIGHUP"])
def test_after_the_commit_it_is_finished(project, client, worktree, merge_held_in, how):
    kill(merge_held_in("post-merge"), signal.Signals[how])
    tidy_up(client)
    assert not client.board.task(1).open
    assert not (project / ".git/MERGE_HEAD").exists()
    assert left_of(worktree) == ["task_1.kept/1.ignored", "task_1.kept/2.ignored"]
    [need] = queue_items.needs(client.board)
    assert "1.ignored and 2.ignored" in need.text


@pytest.mark.parametrize(("path", "status"), [("a.py", "A  a.py"), ("b.py", "M  b.py")])
def test_what_the_person_has_staged_since_stays(project, client, merge_held_in, path, status):
    kill(merge_held_in("commit-msg"))
    git(project, "add", str(write(project, path, "edited\n")))
    tidy_up(client)
    assert not (project / ".git/MERGE_HEAD").exists()
    assert (git(project, "status", "--porcelain"), git(project, "show", f":{path}")) == (status, "edited")


def test_nothing_is_touched_while_the_merge_or_its_git_lives(project, client, merge_held_in, tmp_path):
    process = merge_held_in("commit-msg")
    last_steps.finish_interrupted(client.store)
    process.kill()
    process.wait(60)
    with pytest.raises(GitError, match="Git is still merging"):
        merges.merge(client.person, 1)
    last_steps.finish_interrupted(client.store)
    assert (project / ".git/MERGE_HEAD").exists()
    write(tmp_path, "go", "")
    tidy_up(client)
    assert not (project / ".git/MERGE_HEAD").exists()
    assert git(project, "status", "--porcelain") == ""
    assert client.board.task(1).awaits_merge != (project / "a.py").exists()


@pytest.mark.parametrize("step", ["keep", "trash"])
@pytest.mark.parametrize(("command", "branches"), [("merge", ""), ("discard", "flybridge/task-1-discarded")])
def test_a_removal_that_was_begun_is_finished(project, client, worktree, command, branches, step):
    run_python(project, DIES_AFTER, step, command, 1)
    tidy_up(client)
    assert left_of(worktree) == ["task_1.kept/1.ignored", "task_1.kept/2.ignored"]
    assert git(project, "branch", "--list", "flybridge/*") == branches


def test_a_refusal_leaves_nothing_pending(project, client, worktree):
    write(project, ".git/hooks/commit-msg", "#!/bin/sh\nexit 1\n").chmod(0o755)
    with pytest.raises(ConflictError, match="the commit was refused"):
        merges.merge(client.person, 1)
    assert not is_pending(client)
