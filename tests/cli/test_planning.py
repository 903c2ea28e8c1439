"""`add` and `edit`, as real processes."""

import json
import os
import re
import shlex
import subprocess

import pytest

from flybridge.board.tasks.form import Form
from tests.support.boards import assert_whole
from tests.support.clients import Client
from tests.support.projects import write
from tests.support.servers import FLYBRIDGE, flybridge


@pytest.fixture
def client(project):
    write(project, "flybridge.toml", '[checks.lint]\nrun = "true"\n')
    with Client(project) as client:
        client.add("Schema", {"name": "Routes", "description": "Old\r\n", "dependencies": [1]}, "Release")
        yield client


@pytest.fixture
def in_editor(project, tmp_path, monkeypatch):
    """Runs a command on a terminal, with a shell script as the editor. Returns its exit code and its errors."""
    pty = pytest.importorskip("pty")
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("TMPDIR", str(tmp_path))

    def run(script, *arguments, editor=None):
        file = write(tmp_path, "editor.sh", script)
        monkeypatch.setenv("EDITOR", shlex.join(["sh", str(file)]) if editor is None else editor)
        ends = pty.openpty()
        streams = {"stdin": ends[1], "stdout": ends[1], "stderr": subprocess.PIPE, "encoding": "utf-8"}
        done = subprocess.run([FLYBRIDGE, *arguments], cwd=project, timeout=120, check=False, **streams)
        for end in ends:
            os.close(end)
        return done.returncode, done.stderr

    return run


def test_add_takes_every_field_and_is_logged_as_the_person(project, client):
    flags = "--description D --after 1 --after #2 --parent 3 --priority 0 --check lint --area a,b --criteria C"
    added = flybridge(project, "add", "Docs", *flags.split(), "--guide", "G", "--notes", "N", "--json")
    assert json.loads(added.stdout)["id"] == 4
    assert Form.of(client.board.task(4)) == Form("Docs", "D", (1, 2), 3, 0, ("lint",), ("a,b",), "C", "G", "N")
    assert [event.actor for event in client.board.history.events(task_id=4)] == ["human"]


def test_edit_adds_to_lists_and_clears_them(project, client):
    flybridge(project, "edit", 2, "--after", 3, "--area", "api", "--check", "lint")
    assert client.board.task(2).dependencies == (1, 3)
    flybridge(project, "edit", 2, "--not-after", 1, "--clear", "areas", "--area", "web", "--clear", "checks")
    assert Form.of(client.board.task(2)) == Form("Routes", "Old\r\n", (3,), areas=("web",))
    assert flybridge(project, "edit", 2, "--after", 3).stdout.startswith("#2 is unchanged.")


def test_a_dependency_becomes_the_parent_and_back_in_one_step(project, client):
    flybridge(project, "edit", 2, "--clear", "after", "--parent", 1)
    assert (client.board.task(1).ready, client.board.task(2).ready) == (False, True)
    flybridge(project, "edit", 2, "--after", 1, "--clear", "parent")
    assert (client.board.task(1).ready, client.board.task(2).ready) == (True, False)
    assert_whole(client.store)


def test_a_task_joins_the_only_open_workflow_or_its_parents(project, client):
    client.start_workflow(name="Launch")
    assert flybridge(project, "add", "Announce").stdout == "Added #4 to workflow 1.\n"
    flybridge(project, "add", "Tag", "--parent", 3)
    assert client.board.task(5).workflow_id is None
    flybridge(project, "edit", 3, "--parent", 4)
    assert [client.board.task(number).workflow_id for number in (3, 5)] == [1, 1]


def test_the_owner_is_told_and_a_completed_task_is_refused(project, client):
    client.execute_task(task_id=1, agent="ann")
    flybridge(project, "edit", 1, "--file", "-", input="Tables\n\nTwo of them\n")
    assert "human changed description and subject of your task" in client.list_tasks(agent="ann").mail
    client.complete_task(task_id=1, summary="Done as planned.", agent="ann")
    assert "#1 is completed" in flybridge(project, "edit", 1, "--priority", 0, exit_code=1).stderr


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ("edit 1 --after 2 --subject New", 1, "would make a cycle"),
        ("edit 1 --parent 1", 1, "would make a cycle"),
        ("edit 2 --not-after 3", 1, "It comes after #1"),
        ("edit 1", 2, "only on a terminal"),
        ("add", 2, "Give the task's SUBJECT"),
        ("add ' '", 1, "needs a subject"),
        ("add X --after 9", 1, "There is no task 9"),
        ("add X --check nope", 1, "which has lint"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(project, client, arguments, code, cause):
    before = client.board.tasks()
    assert cause in flybridge(project, *shlex.split(arguments), exit_code=code).stderr
    assert client.board.tasks() == before


def test_the_editor_changes_only_what_was_rewritten(client, in_editor, tmp_path):
    assert in_editor('echo "Is fast" >> "$1"', "edit", "2") == (0, "")
    assert Form.of(client.board.task(2)) == Form("Routes", "Old\r\n", (1,), verification_criteria="Is fast")
    assert in_editor('printf "Docs\\n\\nAll" > "$1"', "add", "--after", "2") == (0, "")
    assert Form.of(client.board.task(4)) == Form("Docs", "All", (2,))
    assert not list(tmp_path.glob("flybridge-task-*"))


def test_a_refused_text_is_kept_and_can_be_saved(project, client, in_editor):
    theirs = shlex.join([FLYBRIDGE, "call", "update_task", '{"task_id": 2, "description": "Theirs"}'])
    code, errors = in_editor(f'{theirs} > /dev/null; printf "Routes\\nMine" > "$1"', "edit", "2")
    assert (code, client.board.task(2).description) == (1, "Theirs")
    assert "changed the description of #2 meanwhile" in errors
    flybridge(project, *shlex.split(re.search(r"`flybridge (edit .+?)`", errors)[1]))
    assert client.board.task(2).description == "Mine"


@pytest.mark.parametrize(
    ("editor", "cause"), [("", "Set $EDITOR"), ("no-such-editor", "could not be started"), (None, "ended with code 3")]
)
def test_an_editor_that_fails_changes_nothing(client, in_editor, tmp_path, editor, cause):
    code, errors = in_editor('echo Typed > "$1"; exit 3', "edit", "2", editor=editor)
    assert (code, client.board.task(2).subject) == (1, "Routes")
    assert cause in errors
    kept = [file.read_text(encoding="utf-8") for file in tmp_path.glob("flybridge-task-*") if str(file) in errors]
    assert kept == (["Typed\n"] if editor is None else [])
