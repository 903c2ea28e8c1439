"""A wipe that takes the board's folder with it, as `git clean -fdx` does."""

import os
import subprocess

import pytest

from tests.support.projects import commit_all, write
from tests.support.servers import FLYBRIDGE
from tests.support.sessions import Session
from tests.support.wipes import DISCOUNT, SHOP, script_for, text_of


def flybridge(project, *arguments, given=""):
    done = subprocess.run([FLYBRIDGE, *arguments], cwd=project, input=given, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


def session_of(project, name):
    session = Session("claude", project, f"session-{name}")
    session.fire("UserPromptSubmit", prompt=name)
    return session


def run(session, commands):
    command = script_for(session.project, commands)
    session.call(None, "Bash", command=command, does=lambda: subprocess.run(command.split(), cwd=session.project))


@pytest.fixture
def bob(project):
    """An agent in a project where ann and the person have uncommitted work. Every step is a process of its own."""
    write(project, "shop.py", SHOP)
    write(project, ".gitignore", ".env\n")
    flybridge(project, "init", "--host", "claude")
    commit_all(project)
    write(project, ".env", "KEY=1\n")
    write(project, "notes.txt", "Call the bank on Monday\n")
    session_of(project, "ann").write(None, "shop.py", SHOP + DISCOUNT)
    bob = session_of(project, "bob")
    flybridge(project, "add", "Makes a backup")
    return bob


def test_restore_brings_back_the_board_and_then_the_lines(project, bob):
    run(bob, "git reset -q --hard && git clean -qfdx")
    assert not (project / ".flybridge").exists()
    write(project, "later.txt", "Written while no hook worked\n")
    told = flybridge(project, "restore")
    assert "bob wiped 4 lines by ann and 1 line of earlier work, in 2 files, with step 1 (Bash: sh reset.sh)." in told
    assert "never stored: .claude/settings.local.json, .env and .mcp.json." in told
    assert "bob wiped" in flybridge(project, "status")
    assert flybridge(project, "restore").startswith("Restored 4 lines by ann")
    assert (text_of(project / "shop.py"), text_of(project / "notes.txt")) == (
        SHOP + DISCOUNT,
        "Call the bank on Monday\n",
    )
    assert "+def discount" in flybridge(project, "diff", "--agent", "ann")
    assert "Restored: bob wiped" in flybridge(project, "restore", "--list")
    flybridge(project, "restore", "--undo")
    assert (text_of(project / "shop.py"), (project / "notes.txt").exists()) == (SHOP, False)
    assert (project / "later.txt").exists()


def test_restore_sets_up_again_exactly_the_hosts_whose_entries_went_with_the_board(project, bob):
    for arguments in (["codex"], ["gemini"], ["gemini", "--remove"]):
        flybridge(project, "init", "--host", *arguments)
    settings = [project / path for path in (".claude/settings.local.json", ".mcp.json", ".codex/config.toml")]
    before = [*map(text_of, settings), text_of(project / "AGENTS.md")]
    run(bob, "git clean -qfdx")
    told = flybridge(project, "restore")
    assert [line.split(" up again")[0] for line in told.splitlines() if " up again" in line] == [
        "Set Claude Code",
        "Set Codex",
    ]
    assert "trust the hooks" in told and "with 2 tasks" in told  # one of them is ann's observed task
    flybridge(project, "restore")
    assert [*map(text_of, settings), text_of(project / "AGENTS.md")] == before
    assert not (project / ".gemini/settings.json").exists()


def test_a_new_board_finds_the_lines_too_and_gives_them_to_none_of_its_tasks(project, bob):
    run(bob, "git clean -qfdx")
    flybridge(project, "init", "--host", "claude")
    cy = session_of(project, "cy")
    cy.write(None, "cart.py", "items = []\n")
    cy.fire("Stop", last_assistant_message="Done.")
    [name] = [line.split()[0] for line in flybridge(project, "restore", "--list").splitlines() if "wiped" in line]
    flybridge(project, "restore", name)
    assert text_of(project / "notes.txt") == "Call the bank on Monday\n"
    flybridge(project, "undo", "1001", "--yes")
    assert (text_of(project / "shop.py"), (project / "cart.py").exists()) == (SHOP + DISCOUNT, False)


def test_the_persons_own_clean_is_no_wipe(project, bob):
    run(bob, "touch own.txt")
    subprocess.run(["git", "clean", "-qfdx"], cwd=project, check=True)
    assert "wiped" not in flybridge(project, "restore") + flybridge(project, "restore", "--list")


def holding(project, text):
    return [file for file in (project / ".git/flybridge").rglob("*") if file.is_file() and text in file.read_bytes()]


@pytest.mark.parametrize("is_cleaned", [False, True])
def test_forget_reaches_the_spare_copy(project, bob, is_cleaned):
    run(bob, "rm notes.txt")
    assert holding(project, b"the bank on Monday")
    if is_cleaned:
        run(bob, "git clean -qfdx")
        flybridge(project, "init", "--host", "claude")
    flybridge(project, "forget", "--text", "--yes", given="the bank on Monday")
    assert not holding(project, b"the bank on Monday")
    run(bob, "touch own.txt")
    assert holding(project, b"def discount") and not holding(project, b"the bank on Monday")


def test_the_spare_copy_takes_no_room_and_is_pruned_with_the_versions(project, bob):
    from flybridge.authorship import cleanup

    run(bob, "rm notes.txt")
    assert all(os.stat(file).st_nlink == 2 for file in holding(project, b""))
    cleanup.prune(project / ".flybridge", [project], lambda _: False, float("inf"))
    assert holding(project, b"def discount") and not holding(project, b"the bank on Monday")
