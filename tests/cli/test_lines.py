"""`commit`, `undo` and `redo`, as real processes."""

import subprocess

import pytest

from tests.support.crews import Member, changed_lines
from tests.support.projects import commit_all, git, write
from tests.support.servers import flybridge
from tests.support.terminals import in_terminal


@pytest.fixture
def ann(project, client):
    """She has changed the first line, and bob the second."""
    write(project, "shop.py", "one\ntwo\n")
    commit_all(project)
    client.register_agent(name="lead")
    ann = Member(client, "ann")
    ann.edit("shop.py", "one", "ONE")
    Member(client, "bob").edit("shop.py", "two", "TWO")
    return ann


def shop(project):
    return (project / "shop.py").read_text(encoding="utf-8")


def test_commit_takes_one_tasks_lines(project, ann):
    told = flybridge(project, "commit", ann.task.id, "-m", "Shout").stdout
    assert told == f"Committed #{ann.task.id} as {git(project, 'rev-parse', '--short=7', 'HEAD')}: 1 file.\n"
    assert changed_lines(git(project, "show")) == ["-one", "+ONE"]
    assert "not committed yet" in flybridge(project, "commit", "--agent", ann.agent.name, exit_code=1).stderr


def test_undo_with_nobody_to_ask_only_shows_the_preview(project, ann):
    shown = flybridge(project, "undo", ann.task.id, exit_code=1, stdin=subprocess.DEVNULL)
    assert changed_lines(shown.stdout) == ["-ONE", "+one"]
    assert "Give --yes" in shown.stderr
    assert shop(project) == "ONE\nTWO\n"


def test_lines_in_doubt_are_shown_and_yes_alone_does_not_take_them(project, ann):
    with ann.calling("Bash", command="make"):
        write(project, "made.py", "perhaps mine\n")
    assert "Only likely its own: made.py" in flybridge(project, "diff", ann.task.id).stderr
    assert "+perhaps mine" in flybridge(project, "undo", ann.task.id, exit_code=1, stdin=subprocess.DEVNULL).stdout
    assert "Some lines in made.py" in flybridge(project, "undo", ann.task.id, "--yes", exit_code=1).stderr
    flybridge(project, "undo", ann.task.id, "--yes", "--uncertain", "leave")
    assert (shop(project), (project / "made.py").exists()) == ("one\nTWO\n", True)


def test_undo_names_the_command_that_takes_it_back(project, ann):
    told = flybridge(project, "undo", "--agent", ann.agent.name, "--yes").stdout
    assert shop(project) == "one\nTWO\n"
    flybridge(project, *told.split("`")[1].split()[1:], "--yes")
    assert shop(project) == "ONE\nTWO\n"


@pytest.mark.parametrize("arguments", [[], ["1", "--agent", "ann"]])
def test_it_takes_a_task_or_an_agent(project, ann, arguments):
    assert "either a task's ID or --agent" in flybridge(project, "commit", *arguments, exit_code=2).stderr


@pytest.mark.parametrize(("answer", "subject"), [("y", "Update shop.py"), ("e", "Improve shop.py"), ("n", None)])
def test_on_a_terminal_commit_shows_its_message_first(project, ann, monkeypatch, answer, subject):
    monkeypatch.setenv("VISUAL", "perl -pi -e s/Update/Improve/")
    before = git(project, "log", "-1", "--format=%s")
    with in_terminal(project, "commit", str(ann.task.id), sign="Commit with this message?") as terminal:
        assert "    Update shop.py" in terminal.text
        terminal.press(answer, "Enter")
        if answer == "e":
            terminal.see("    Improve shop.py")
            terminal.press("Enter")
        terminal.see(f"ended with {0 if subject else 1}")
    assert git(project, "log", "-1", "--format=%s") == (subject or before)
