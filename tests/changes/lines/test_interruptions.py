"""An undo, a redo and a commit are all or nothing, at whichever step their process dies or the disk is full."""

import os
import signal
import subprocess

import pytest

from flybridge.model.task import UNDONE
from flybridge.upkeep import interrupted
from tests.support.crews import changed_lines
from tests.support.killing import needs_fork, run_until
from tests.support.projects import git, write
from tests.support.servers import FLYBRIDGE, eventually, flybridge

pytestmark = needs_fork


def steps():
    yield from range(100)
    pytest.fail("No step was the last.")


def tree(project):
    paths = (path for path in project.rglob("*") if path.relative_to(project).parts[0] not in (".git", ".flybridge"))
    return {path: (path.is_file() and path.read_bytes(), path.stat().st_mode) for path in paths}


def litter(project):
    return [*project.glob(".git/index.lock"), *project.glob(".git/flybridge-*"), *project.glob(".flybridge-*")]


@pytest.fixture
def done(project, ann):
    """The tree before ann's work and after it."""
    before = tree(project)
    ann.run("sed -i s/one/ann/ shop.py && rm README.md && mkdir lib && echo a > lib/a.py")
    ann.finish()
    return before, tree(project)


@pytest.mark.parametrize("mishap", ["kill", "full disk"])
@pytest.mark.parametrize("verb", ["undo", "redo"])
def test_an_undo_or_a_redo_at_every_step(project, client, ann, done, verb, mishap):
    undone, standing = done
    outcomes = set()
    for step in steps():
        if (ann.task.reason == UNDONE) != (verb == "redo"):
            ann.undo() if verb == "redo" else ann.redo()
        exit_code = run_until(step, project, verb, ann.task.id, "--yes", counting_from="interrupted", mishap=mishap)
        interrupted.finish(client.store)
        outcomes.add(ann.task.reason)
        assert tree(project) == (undone if ann.task.reason == UNDONE else standing)
        if exit_code == 0:
            break
    assert outcomes == {"", UNDONE}


def test_a_hook_puts_the_files_right_before_it_looks(project, ann, bob, done):
    for step in steps():
        run_until(step, project, "undo", ann.task.id, "--yes", counting_from="old-0")
        if not (project / "lib/a.py").exists():
            break
    bob.run("echo b > b.py")
    (project / "b.py").unlink()
    assert tree(project) == done[1]
    ann.undo()
    assert tree(project) == done[0]


def test_a_file_that_the_person_saves_after_a_kill_stays_theirs(project, client, shop, ann, done):
    for step in steps():
        run_until(step, project, "undo", ann.task.id, "--yes", counting_from="old-0")
        if shop.exists() and b"ann" not in shop.read_bytes():
            break
    write(project, "shop.py", "mine\n")
    flybridge(project, "status")
    assert (shop.read_bytes(), (project / "lib/a.py").exists(), litter(project)) == (b"mine\n", True, [])


def test_a_commit_at_every_step(project, client, ann, done):
    write(project, "mine.md", "staged\n")
    git(project, "add", "mine.md")
    start = git(project, "rev-parse", "HEAD")
    for step in steps():
        exit_code = run_until(step, project, "commit", ann.task.id, counting_from="interrupted")
        assert not {"+one", "-ann"} & set(changed_lines(git(project, "diff", "--cached")))
        interrupted.finish(client.store)
        assert (changed_lines(git(project, "diff", "--cached")), litter(project)) == (["+staged"], [])
        if exit_code == 0:
            break
        git(project, "reset", "-q", start)
        git(project, "add", "mine.md")
    assert changed_lines(git(project, "show")) == ["-# Shop", "+a", "-one", "+ann"]


@pytest.mark.parametrize("hook", ["pre-commit", "post-commit"])
@pytest.mark.parametrize("ending", ["SIGINT", "SIGHUP", "SIGTERM alone", "SIGKILL", "SIGKILL alone"])
def test_a_commit_that_is_ended_inside_a_git_hook(project, client, ann, done, hook, ending):
    """`alone` is for a signal that reaches Flybridge and not its git, which then goes on."""
    script = "#!/bin/sh\ntouch .git/in-hook\nwhile [ ! -e .git/go-on ]; do sleep 0.02; done\n"
    write(project, f".git/hooks/{hook}", script).chmod(0o755)
    command = [FLYBRIDGE, "commit", str(ann.task.id)]
    with subprocess.Popen(command, cwd=project, start_new_session=True, stderr=subprocess.DEVNULL) as process:
        eventually((project / ".git/in-hook").exists, 60)
        (os.kill if ending.endswith("alone") else os.killpg)(process.pid, getattr(signal, ending.split()[0]))
        if ending == "SIGKILL alone":
            process.wait()
            interrupted.finish(client.store)
            assert (project / ".git/index.lock").exists()
        write(project, ".git/go-on", "")
    if "SIGKILL" in ending:
        eventually(lambda: interrupted.finish(client.store) or not litter(project), 60)
    is_committed = hook == "post-commit" or ending.endswith("alone")
    assert (git(project, "diff", "--cached"), litter(project)) == ("", [])
    assert (git(project, "status", "--porcelain") == "") == is_committed
