"""`approve`, `reject`, `reopen`, `merge`, `discard`, `diff` and `trust`, as real processes."""

import json
import os
import shutil
import subprocess

import pytest

from flybridge.store.user.trust import read_approval
from tests.support.clients import Client
from tests.support.projects import git, write
from tests.support.servers import FLYBRIDGE, flybridge
from tests.support.work import finish, start, trust_settings, worktree_of


@pytest.fixture
def client(project):
    """With task 1 isolated and waiting for the person's review."""
    write(project, "flybridge.toml", 'review = "human"')
    with Client(project) as client:
        client.add("Work", {"name": "Dependent", "dependencies": ["Work"]})
        client.execute_task(task_id=1, isolate=True, agent="ann")
        write(worktree_of(client, 1), "a.py", "first\n")
        finish(client, 1)
        yield client


def test_reject_approve_and_merge(project, client):
    assert "flybridge approve 1" in flybridge(project, "merge", 1, exit_code=1).stderr
    assert flybridge(project, "reject", 1, "Add a test").stdout == "Sent #1 back to ann.\n"
    assert "Add a test" in finish(client, 1).mail

    write(worktree_of(client, 1), "a.py", "second\n")
    approved = flybridge(project, "approve", "#1").stdout
    assert "`flybridge merge 1`" in approved
    assert "Changed since its patch was saved: a.py." in approved

    write(worktree_of(client, 1), "a.py", "first\n")
    assert flybridge(project, "merge", 1).stdout == "Merged #1. Now ready: #2.\n"
    assert git(project, "show", "main:a.py") == "first"


def test_reopen(project, client):
    assert flybridge(project, "reopen", 1, "Add a test").stdout == "Reopened #1 for ann.\n"
    assert "Add a test" in finish(client, 1).mail
    flybridge(project, "approve", 1)
    flybridge(project, "merge", 1)
    assert flybridge(project, "reopen", 1).stdout == "Reopened #1 for ann. Waiting again: #2.\n"
    assert "+first" in flybridge(project, "diff", 1).stdout
    assert "is in_progress" in flybridge(project, "reopen", 1, exit_code=1).stderr


def test_discard(project, client):
    assert "flybridge/task-1-discarded" in flybridge(project, "discard", 1).stdout
    assert client.board.task(1).status == "failed"


def test_discarding_a_deleted_worktree_does_not_say_that_its_work_is_kept(project, client):
    shutil.rmtree(worktree_of(client, 1))
    assert "already gone. Branch flybridge/task-1-discarded has only" in flybridge(project, "discard", 1).stdout
    assert "+first" in flybridge(project, "diff", 1).stdout


def test_a_check_that_refuses_an_approval_shows_its_output_in_lines(project, client):
    trust_settings(client, '[checks.tests]\nrun = "echo one; echo two; false"\nrequired = true')
    task = start(client, isolate=True)
    refused = flybridge(project, "approve", task, exit_code=1)
    assert refused.stdout == "The output of tests ends:\none\ntwo\n"
    assert refused.stderr.endswith("failed with exit 1. Mend that, then call again.\n")

    shutil.rmtree(worktree := worktree_of(client, task))
    assert f"the folder {worktree} is gone" in flybridge(project, "approve", task, exit_code=1).stderr
    finish(client, task, status="failed")
    assert f"Unknown: The folder {worktree} is gone" in flybridge(project, "show", task).stdout


def test_a_file_that_may_be_anothers_work_is_marked(project, client):
    write(project, "docs/index.md", "")
    task = start(client, "bob", areas=["docs/"])
    start(client, "cy")
    write(project, "b.py", "whose\n")
    finish(client, task)
    why = "other work may have changed it too, and no hook saw whose"
    assert flybridge(project, "diff", task).stderr == f"May also hold others' work: b.py ({why}).\n"
    assert "b.py +1 -0, shared, out of scope" in flybridge(project, "show", task).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["approve", 9], "no task 9"), (["reject", 1, " "], "what must change"), (["discard", 2], "no worktree")],
)
def test_a_refusal_is_one_line(project, client, arguments, cause):
    [line] = flybridge(project, *arguments, exit_code=1).stderr.splitlines()
    assert cause in line


def test_diff_prints_a_patch_that_git_applies(project, client):
    client.verify_task(task_id=1, score=0, summary="Again", agent="ann")
    (worktree_of(client, 1) / "latin.txt").write_bytes(b"caf\xe9\r\n")
    patch = subprocess.run([FLYBRIDGE, "diff", "1"], cwd=project, capture_output=True, check=True).stdout
    subprocess.run(["git", "apply"], cwd=project, input=patch, capture_output=True, check=True)
    assert (project / "latin.txt").read_bytes() == b"caf\xe9\r\n"
    listed = json.loads(flybridge(project, "diff", 1, "--json").stdout)["files"]
    assert [file["path"] for file in listed] == ["a.py", "latin.txt"]
    assert "unavailable" in flybridge(project, "diff", 2, exit_code=1).stderr


def test_trust_shows_every_character_and_needs_a_yes(project):
    write(project, "flybridge.toml", '[checks.tests]\nrun = "true\\rpytest"\n[on]\n"task.completed" = "./notify.sh"')
    refused = flybridge(project, "trust", exit_code=1, input="y\n")
    assert 'checks.tests: "true\\rpytest"' in refused.stdout
    assert "--yes" in refused.stderr
    assert read_approval(project).commands == {}
    flybridge(project, "trust", "--yes")
    assert read_approval(project).commands == {"checks.tests": "true\rpytest", "on.task.completed": "./notify.sh"}
    assert git(project, "status", "--porcelain", "--ignored") == "?? flybridge.toml"


@pytest.mark.parametrize(("answer", "exit_code", "approved"), [("y", 0, {"checks.tests": "true"}), ("n", 1, {})])
def test_trust_asks_on_a_terminal(project, answer, exit_code, approved):
    write(project, "flybridge.toml", '[checks.tests]\nrun = "true"')
    keyboard, terminal = os.openpty()
    with open(keyboard, "wb", buffering=0) as typing, open(terminal, "rb") as stdin:
        typing.write(f"{answer}\n".encode())
        flybridge(project, "trust", exit_code=exit_code, stdin=stdin)
    assert read_approval(project).commands == approved
