"""What the queue calls a wipe, and what it does not."""

import subprocess

import pytest

from flybridge.authorship import calls
from flybridge.wipes import examination, restores
from tests.support.crews import Member, replace
from tests.support.projects import commit_all, git, write
from tests.support.wipes import DISCOUNT, SHOP, add_discount, all_wipes, by_script, restore, script_for, text_of, wipes

SHIPPING = "\n\ndef shipping(weight):\n    return 4 + weight\n"


def has_run_for(client, member, seconds):
    board = str(client.store.folder.path)
    for call in calls.of_agent(board, member.id):
        call.since -= seconds
        calls.save(board, call)


@pytest.mark.parametrize(
    "commands",
    [
        "git checkout -- .",
        "git reset -q --hard",
        "git show HEAD:shop.py > shop.py",
        "rm shop.py",
        "git checkout -qf -b other",
        "git stash -q && git stash drop -q",
        "git commit -q --allow-empty -m nothing && git reset -q --hard HEAD~1",
        "cp shop.py shop.bak && git checkout -- shop.py",
        "echo 'generated = True' > shop.py",
    ],
)
def test_a_script_that_discards_anothers_change_is_caught(client, ann, bob, shop, commands):
    add_discount(ann)
    by_script(bob, commands)
    [need] = wipes(client)
    assert (need.agent, need.text) == ("bob", "bob wiped 4 lines by ann, in shop.py, with step 1 (Bash: sh reset.sh).")
    restore(client)
    assert DISCOUNT in text_of(shop)
    assert wipes(client) == []


def test_the_item_names_everyone_and_what_cannot_come_back(project, client):
    write(project, "notes.txt", "Call the bank\n")
    write(project, ".env", "KEY=1\n")
    write(project, "dump.sql", "x" * (6 * 1024 * 1024))
    ann, bob = Member(client, "ann"), Member(client, "bob")
    add_discount(ann)
    replace(project / "cart.py", "[]", "[]\ncoupons = []")
    bob.write(None, "own.py", "mine = 1\n")
    by_script(bob, "git checkout -- . && git clean -qfdx -e .flybridge")
    [need] = wipes(client)
    assert need.text == (
        "bob wiped 4 lines by ann, 1 line of yours and 1 line of earlier work, in 3 files, "
        "with step 2 (Bash: sh reset.sh). They are cart.py, notes.txt and shop.py. "
        "Lost, as too large to be stored: dump.sql. "
        "Lost, as git ignores them and they are never stored: .env."
    )
    assert "dump.sql" in restore(client)
    assert text_of(project / "notes.txt") == "Call the bank\n"
    assert text_of(project / "cart.py") == "items = []\ncoupons = []\n"
    assert not (project / "own.py").exists()


@pytest.mark.parametrize("has_read", [True, False])
@pytest.mark.parametrize("stale", [SHOP + SHIPPING, "import math\n" + SHOP])
def test_an_overwrite_from_a_stale_read_is_caught(client, ann, bob, shop, has_read, stale):
    if has_read:
        bob.call(None, "Read", file_path=str(shop))
    add_discount(ann)
    bob.write(None, "shop.py", stale)
    assert "(Write: shop.py)" in wipes(client)[0].text
    restore(client)
    assert text_of(shop) == stale.replace(SHOP, SHOP + DISCOUNT)


def test_a_stale_overwrite_loses_only_what_came_after_the_read(client, ann, bob, shop):
    add_discount(ann)
    read = text_of(shop)
    ann.edit("shop.py", "percent / 100", "min(percent, 90) / 100")
    bob.write(None, "shop.py", "import math\n" + read)
    assert "2 lines by ann" in wipes(client)[0].text
    restore(client)
    assert text_of(shop) == "import math\n" + read.replace("percent / 100", "min(percent, 90) / 100")


def test_a_sub_agent_can_wipe_its_parent_and_its_sibling(client, ann, shop):
    add_discount(ann)
    for child in ("id-api", "id-web"):
        ann.start(child)
    ann.write("id-api", "api.py", "routes = []\n")
    command = script_for(ann.project, "git checkout -- . && git clean -qf")
    ann.call(
        "id-web", "Bash", command=command, does=lambda: subprocess.run(command.split(), cwd=ann.project, check=True)
    )
    assert wipes(client)[0].text.startswith("web wiped 4 lines by ann and 1 line by api, in 2 files")


NO_WIPES = {
    "an edit tool deletes it": lambda bob: bob.edit("shop.py", DISCOUNT, ""),
    "sed deletes it": lambda bob: bob.run("sed -i '7,10d' shop.py"),
    "a script changes a word": lambda bob: by_script(bob, "sed -i s/percent/rate/g shop.py"),
    "a rewrite changes a line": lambda bob: bob.write(None, "shop.py", SHOP + DISCOUNT.replace("100", "100.0")),
    "a rewrite after a fresh read": lambda bob: (
        bob.call(None, "Read", file_path=str(bob.project / "shop.py")),
        bob.write(None, "shop.py", SHOP + SHIPPING),
    ),
    "a commit": lambda bob: by_script(bob, "git commit -qam all"),
    "a commit and a switch": lambda bob: by_script(
        bob, "git switch -qc x && git commit -qam all && git switch -q main"
    ),
    "a switch": lambda bob: bob.run("git switch -qc x && git switch -q main"),
    "a commit, and later a reset": lambda bob: (
        bob.run("git commit -qam a"),
        by_script(bob, "git reset --hard HEAD~1"),
    ),
    "a stash in one call": lambda bob: by_script(bob, "git stash -q && git stash pop -q"),
    "a stash over three calls": lambda bob: [
        (by_script(bob, command), wipes(bob.client)) for command in ("git stash -q", "true", "git stash pop -q")
    ],
    "a formatter": lambda bob: by_script(
        bob, "sed -i 's/    /\\t/; s/price, percent/\\n  price,\\n  percent,\\n/' shop.py"
    ),
    "a rename": lambda bob: by_script(bob, "mv shop.py store.py"),
    "a rename by git": lambda bob: bob.run("git mv shop.py store.py"),
    "a rename in two calls": lambda bob: (bob.write(None, "store.py", SHOP + DISCOUNT), by_script(bob, "rm shop.py")),
    "a move to another file": lambda bob: by_script(bob, "tail -4 shop.py >> cart.py && git checkout -- shop.py"),
    "the person discards it": lambda bob: (git(bob.project, "checkout", "--", "."), by_script(bob, "touch new")),
    "ignored files go": lambda bob: (by_script(bob, "mkdir build; touch build/a"), by_script(bob, "rm -r build")),
}


@pytest.mark.parametrize("deed", NO_WIPES)
def test_this_is_no_wipe(client, ann, bob, deed):
    add_discount(ann)
    NO_WIPES[deed](bob)
    bob.finish()
    assert all_wipes(client) == []


def test_a_formatter_may_remove_a_whole_change(client, ann, bob, shop):
    ann.edit("shop.py", "def total", "import os\ndef total")
    with bob.calling("Bash", command="ruff check --fix . && make"):
        write(bob.project, "shop.py", SHOP)
    assert all_wipes(client) == []


def test_a_deletion_that_was_taken_back_long_ago_is_not_wiped_again(client, ann, bob, project):
    ann.edit("shop.py", "    return sum(items)\n", "")
    git(project, "checkout", "--", ".")
    add_discount(bob)
    by_script(bob, "git checkout -- .")
    assert all_wipes(client) == []


def test_giving_up_a_conflict_is_no_wipe(client, bob, project):
    git(project, "branch", "side")
    for branch in ("side", "main"):
        git(project, "switch", "-q", branch)
        write(project, "cart.py", f"items = ['{branch}']\n")
        commit_all(project)
    bob.run("git rebase side || true")
    by_script(bob, "git rebase --skip")
    assert all_wipes(client) == []


def test_a_checkout_that_changes_the_line_endings_is_restored_exactly(client, ann, bob, project, shop):
    git(project, "config", "core.autocrlf", "true")
    add_discount(ann)
    by_script(bob, "git checkout -- .")
    assert b"\r\n" in shop.read_bytes()
    assert restore(client).startswith("Restored 4 lines by ann, in shop.py.")
    assert shop.read_bytes() == (SHOP + DISCOUNT).encode()


def test_one_programs_output_may_replace_anothers(client, ann, bob):
    by_script(ann, "echo 'built at noon' > stamp.txt")
    by_script(bob, "echo 'version 7' > stamp.txt")
    assert all_wipes(client) == []


def test_an_agent_may_discard_its_own_lines_its_sub_agents_and_those_from_before_a_clear(client, ann, monkeypatch):
    monkeypatch.setenv("CLAUDE_PID", "1")
    add_discount(ann)
    ann.start("id-api")
    ann.write("id-api", "api.py", "routes = []\n")
    ann.fire("SessionEnd", reason="clear")
    ann.id = "session-cleared"
    ann.fire("SessionStart", source="clear")
    ann.prompt()
    by_script(ann, "git checkout -- . && git clean -qf")
    assert all_wipes(client) == []


@pytest.mark.parametrize(
    ("arguments", "seconds"),
    [({"command": "pytest"}, 0), ({"command": "make"}, 60), ({"command": "./serve", "run_in_background": True}, 0)],
)
def test_what_the_person_discards_beside_a_call_stays_out_of_the_queue(client, ann, bob, shop, arguments, seconds):
    add_discount(ann)
    with bob.calling("Bash", **arguments):
        has_run_for(client, bob, seconds)
        git(bob.project, "checkout", "--", ".")
    bob.finish()
    assert wipes(client) == []
    [doubtful] = all_wipes(client)
    restores.restore(client.person, doubtful.id)
    assert text_of(shop) == SHOP + DISCOUNT


def test_a_long_script_that_sweeps_the_tree_is_caught_with_its_doubt(client, ann, bob):
    add_discount(ann)
    ann.edit("cart.py", "[]", "[1]")
    with bob.calling("Bash", command="./release.sh"):
        has_run_for(client, bob, 60)
        git(bob.project, "checkout", "--", ".")
    assert wipes(client)[0].text.endswith("Or you did that yourself while the call was open.")


@pytest.mark.parametrize(
    ("response", "is_queued"), [("", True), ("The user doesn't want to proceed with this tool use.", False)]
)
def test_a_script_that_asked_for_permission_is_blamed_only_if_it_ran(client, ann, bob, response, is_queued):
    add_discount(ann)
    call = {"tool_name": "Bash", "tool_input": {"command": "./reset.sh"}}
    bob.fire("PreToolUse", **call, tool_use_id="1")
    bob.fire("PermissionRequest", **call)
    git(bob.project, "checkout", "--", ".")
    bob.fire("PostToolBatch", tool_calls=[call | {"tool_use_id": "1", "tool_response": response}])
    assert bool(wipes(client)) == is_queued


def test_the_item_stays_until_the_last_file_is_back(client, ann, bob, project):
    add_discount(ann)
    ann.edit("cart.py", "[]", "[1]")
    by_script(bob, "git checkout -- .")
    assert len(wipes(client)) == 1
    write(project, "cart.py", "items = [1]\n")
    assert len(wipes(client)) == 1
    write(project, "shop.py", SHOP + DISCOUNT)
    assert wipes(client) == []


def test_a_siblings_test_run_is_not_blamed_and_two_scripts_raise_one_item(client, ann, bob):
    cy, dee = Member(client, "cy"), Member(client, "dee")
    add_discount(ann)
    with ann.calling("Bash", command="pytest"), cy.calling("Bash", command="./build"):
        by_script(bob, "git checkout -- .")
        assert len(wipes(client)) == 1
    dee.finish()
    [need] = wipes(client)
    assert need.agent == "bob"
    assert "A call of cy ran at the same time" in need.text


def test_a_stash_that_stays_is_a_wipe_until_it_comes_back(client, ann, bob, project):
    add_discount(ann)
    by_script(bob, "git stash -q")
    assert wipes(client) == []
    bob.finish()
    assert len(wipes(client)) == 1
    git(project, "stash", "pop")
    assert wipes(client) == []


@pytest.mark.parametrize("stasher", ["ann", "bob", "person"])
def test_dropping_a_stash_that_has_anothers_lines_is_one_wipe(client, ann, bob, project, shop, stasher):
    add_discount(ann)
    if stasher == "person":
        git(project, "stash")
    else:
        by_script({"ann": ann, "bob": bob}[stasher], "git stash -q")
    by_script(bob, "git stash drop -q")
    assert restore(client).startswith("Restored 4 lines by ann")
    assert text_of(shop) == SHOP + DISCOUNT


@pytest.mark.parametrize("command", ["git stash pop -q", "git stash apply -q"])
def test_a_stash_that_was_applied_may_be_dropped(client, ann, bob, project, command):
    add_discount(ann)
    git(project, "stash")
    bob.run(command)
    bob.edit("shop.py", "percent / 100", "percent")
    by_script(bob, "git stash clear")
    assert all_wipes(client) == []


def test_a_stash_in_a_long_turn_is_not_waited_for_for_ever(client, ann, bob, monkeypatch):
    add_discount(ann)
    by_script(bob, "git stash -q")
    monkeypatch.setattr(examination, "STASH_SECONDS", 0)
    assert len(wipes(client)) == 1


def test_the_item_closes_when_the_author_writes_the_lines_again(client, ann, bob):
    add_discount(ann)
    by_script(bob, "git checkout -- .")
    ann.edit("shop.py", "def tax", "# Rates\ndef tax")
    assert len(wipes(client)) == 1
    add_discount(ann)
    assert wipes(client) == []


def test_lines_that_a_soft_reset_made_uncommitted_are_earlier_work(client, project, ann, bob):
    write(project, "cart.py", "items = []\ncoupons = []\n")
    commit_all(project)
    add_discount(bob)
    git(project, "reset", "-q", "HEAD~1")
    bob.edit("cart.py", "items", "goods")
    by_script(bob, "git checkout -- .")
    assert "1 line of" in wipes(client)[0].text
    restore(client)
    assert text_of(project / "cart.py") == "items = []\ncoupons = []\n"
