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


def test_several_tasks_are_shown_undone_and_committed_together(project, client, ann):
    both = [task.id for task in client.board.tasks(observed_too=True)]
    write(project, "mine.py", "mine\n")
    shown = flybridge(project, "diff", *both).stdout
    assert (changed_lines(shown), shown.count("diff --git")) == (["-one", "-two", "+ONE", "+TWO"], 1)
    told = flybridge(project, "undo", *both, "--yes").stdout
    assert told.startswith(f"Undid #{both[0]} and #{both[1]}: 1 file")
    assert (shop(project), [client.board.task(one).status for one in both]) == ("one\ntwo\n", ["cancelled"] * 2)
    flybridge(project, "redo", both[1], "--yes")
    flybridge(project, "commit", *both)
    assert git(project, "status", "--porcelain") == "?? mine.py"


def test_paths_are_taken_from_the_current_folder_and_limit_each_command(project, client, ann):
    ann.run("mkdir lib && echo a > lib/a.py && echo b > lib/b.py")
    ann.finish()
    task, lib = ann.task.id, project / "lib"
    write(project, "lib/mine.py", "mine\n")
    assert changed_lines(flybridge(lib, "diff", task, "--", ".").stdout) == ["+a", "+b"]
    assert changed_lines(flybridge(project, "diff", "--", "lib/").stdout) == ["+a", "+b", "+mine"]

    told = flybridge(lib, "undo", task, "--yes", "--", "a.py", "../shop.py").stdout
    assert told.endswith("`flybridge redo` takes that back.\n")
    assert (shop(project), (lib / "a.py").exists(), ann.task.status) == ("one\nTWO\n", False, "completed")
    assert changed_lines(flybridge(project, "diff", task).stdout) == ["+b"]
    assert f"dropped changes of #{task} in lib/a.py and shop.py" in flybridge(project, "log").stdout
    flybridge(project, "redo", "--yes")
    assert changed_lines(flybridge(project, "diff", task).stdout) == ["+a", "+b", "-one", "+ONE"]
    assert "No dropped lines" in flybridge(project, "redo", "--yes", exit_code=1).stderr

    flybridge(lib, "commit", task, "--", "b.py")
    assert changed_lines(git(project, "show")) == ["+b"]
    flybridge(project, "commit", "-m", "Add lib", "--", "lib")
    assert changed_lines(git(project, "show")) == ["+a", "+mine"]


@pytest.mark.parametrize(
    ("path", "cause"), [("nowhere.py", "nowhere.py"), ("../outside", "is outside of"), ("", "is empty")]
)
def test_a_path_with_no_changes_stops_a_commit_and_an_undo(project, ann, path, cause):
    for arguments in (["commit"], ["commit", ann.task.id], ["undo", ann.task.id, "--yes"]):
        assert cause in flybridge(project, *arguments, "--", "shop.py", path, exit_code=1).stderr
    assert (shop(project), git(project, "status", "--porcelain").split()) == ("ONE\nTWO\n", ["M", "shop.py"])
