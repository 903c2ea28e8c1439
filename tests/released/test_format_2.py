"""A board that a65e06e made in format 2 opens whole, and its work goes on."""

import json
import os
import sys
from pathlib import Path

from flybridge.board import daily_spending
from flybridge.changes.diffs import whole_tree
from flybridge.model.effort import Effort
from tests.released.test_upgrade import assert_has, format_of
from tests.support.boards import assert_whole
from tests.support.clients import Client
from tests.support.crews import changed_lines, replace
from tests.support.projects import commit_all, git, write
from tests.support.servers import flybridge
from tests.support.sessions import Session, context

STARTED, KEPT, UNDONE, RUNNING = 1, 1001, 1002, 1003


def call(release, session, tool, effect, **arguments):
    release.hook(session, "PreToolUse", tool_name=tool, tool_input=arguments, tool_use_id="call")
    effect()
    release.hook(session, "PostToolBatch")


def turn(release, session, shop, old, *, ends=True):
    release.hook(session, "UserPromptSubmit", prompt=f"Shout {old}")
    edit = {"file_path": str(shop), "old_string": old, "new_string": old.upper()}
    call(release, session, "Edit", lambda: replace(shop, old, old.upper()), **edit)
    call(release, session, "Bash", lambda: write(shop.parent, f"{old}.txt", "made\n"), command="make")
    if ends:
        release.hook(session, "Stop", last_assistant_message="Done.")


def make_board(release, project, home, monkeypatch):
    """Return the session that is still at work. All processes that this starts run the release's code."""
    shop = write(project, "shop.py", "one\ntwo\nthree\nfour\n")
    host = (Path(__file__).parents[1] / "runner/scripted_host.py").read_text(encoding="utf-8")
    # The installed `flybridge-hook` starts a module that the release does not have.
    releases_hook = 'sys.executable, "-P", "-c", "from flybridge.hosts.hook import main; main()"'
    host = host.replace('Path(sys.executable).with_name("flybridge-hook")', releases_hook)
    write(home, "bin/claude", f"#!{sys.executable}\n{host}").chmod(0o755)
    write(home, "turns.json", "{}")
    with monkeypatch.context() as patch:
        patch.setenv("PATH", os.pathsep.join([str(home / "bin"), os.defpath]))
        patch.setenv("XDG_RUNTIME_DIR", str(home))
        patch.setenv("PYTHONPATH", os.pathsep.join(map(str, release.paths)))
        release.run(project, "init", "--host", "claude")
        commit_all(project)
        release.run(project, "add", "Apart")
        release.run(project, "run", "--ready", "--headless")
        release.run(project, "stop", "all")
    release.run(project, "rule", "add", "Keep functions short")
    ann, bob = Session("claude", project, "session-ann"), Session("claude", project, "session-bob")
    turn(release, ann, shop, "one")
    turn(release, ann, shop, "two")
    replace(shop, "four", "mine")
    release.run(project, "undo", UNDONE, "--yes")
    turn(release, bob, shop, "three", ends=False)
    release.run(project, "send", bob.id, "Keep the TTL")
    return bob


def test_it_opens_whole_and_its_undo_is_redone(released_2, project, scratch_home, monkeypatch):
    bob, shop = make_board(released_2, project, scratch_home, monkeypatch), project / "shop.py"
    export = json.loads(released_2.run(project, "export", "--format", "json").stdout)
    diffs = {number: released_2.run(project, "diff", number).stdout for number in (STARTED, KEPT, UNDONE, RUNNING)}
    with Client(project) as client:
        assert_has(client.board, export)
        assert format_of(project) == 2
        assert {number: flybridge(project, "diff", number).stdout for number in diffs} == diffs
        spans = next(
            one for one in whole_tree.diff_of(client.store, project).changes.files if one.path == "shop.py"
        ).spans
        assert [(span.first, span.tasks) for span in spans if not span.removed] == [
            (1, (KEPT,)),
            (3, (RUNNING,)),
            (4, ()),
        ]

        flybridge(project, "redo", UNDONE, "--yes")
        assert (shop.read_bytes(), (project / "two.txt").exists()) == (b"ONE\nTWO\nTHREE\nmine\n", True)
        assert (client.board.task(UNDONE).status, format_of(project)) == ("completed", 3)
        assert "has format 3" in released_2.run(project, "list", exit_code=1).stderr

        assert "Keep the TTL" in context(bob.after())
        assert "Keep functions short" in flybridge(project, "rule", "list").stdout
        assert "without evidence" in flybridge(project, "undo", KEPT, "--yes", exit_code=1).stderr
        flybridge(project, "undo", KEPT, "--yes", "--uncertain", "take")
        flybridge(project, "commit", RUNNING)
        assert changed_lines(git(project, "show")) == ["-three", "+THREE", "+made"]
        flybridge(project, "merge", STARTED)
        assert (shop.read_bytes(), (project / f"{STARTED}.txt").exists()) == (b"one\nTWO\nTHREE\nmine\n", True)
        assert_whole(client.store)


def test_its_turns_stay_rows_of_their_own_and_new_turns_make_a_piece(released_2, project, scratch_home, monkeypatch):
    bob, shop = make_board(released_2, project, scratch_home, monkeypatch), project / "shop.py"
    bob.after()  # it gets its mail
    bob.fire("Stop", last_assistant_message="Done.")
    for name in ("five", "six"):
        bob.fire("UserPromptSubmit", prompt=f"Write down number {name}")
        bob.write(None, f"{name}.txt", f"{name}\n")
        bob.fire("Stop", last_assistant_message="Done.")
    tasks = json.loads(flybridge(project, "list", "--json", "--observed").stdout)
    parents = {task["id"]: task["parent_task_id"] for task in tasks if task.get("observed")}
    assert parents == {KEPT: None, UNDONE: None, RUNNING: None, 1004: 5001, 1005: 5001, 5001: None}
    assert changed_lines(flybridge(project, "diff", RUNNING).stdout) == ["-three", "+THREE", "+made"]

    flybridge(project, "undo", 5001, "--yes")
    assert [(project / f"{name}.txt").exists() for name in ("three", "five", "six")] == [True, False, False]
    assert shop.read_bytes() == b"ONE\ntwo\nTHREE\nmine\n"


def test_the_spending_of_the_upgrades_day_is_a_lower_bound(released_2, project):
    released_2.run(project, "add", "Make jam")
    with Client(project) as client:
        today = daily_spending.day_of(client.store.now())
        for day in (today, "2099-01-01"):
            client.person.commit(lambda tx, day=day: daily_spending.add(tx, day, Effort(cost=1.0)))
        assert daily_spending.on_day(client.board, today).partial
        assert not daily_spending.on_day(client.board, "2099-01-01").partial
