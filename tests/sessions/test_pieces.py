"""A session's turns are one piece of work until its lines are committed or undone, or the session is cleared."""

import json
import shutil
import time

import pytest

from flybridge import stored_paths
from flybridge.changes.commit import commit_plan
from flybridge.changes.diffs import task_diffs
from flybridge.changes.undo import undo_plan
from flybridge.sessions import pieces
from flybridge.store.store import Store
from tests.support.boards import assert_whole
from tests.support.crews import Member, changed_lines, replace
from tests.support.projects import commit_all, git, write
from tests.support.servers import flybridge

SHOP = "one\ntwo\nthree\nfour\nfive\n"
FIRST, SECOND = 5001, 5002


@pytest.fixture
def ann(client, project):
    write(project, "shop.py", SHOP)
    write(project, "tax.py", "rate\n")
    commit_all(project)
    return Member(client, "ann", first_prompt="hello")


def turn(member, prompt, old, new="", path="shop.py", words="Done."):
    member.fire("UserPromptSubmit", prompt=prompt)
    member.edit(path, old, new or old.upper())
    member.finish(words)


def listed(client):
    """Each piece's fate and turns, once the upkeep has come round."""
    pieces.settle_all(client.store)
    board = client.board
    found = [task for task in board.tasks(observed_too=True, pieces_too=True) if task.piece]
    return [(one.piece.fate, [turn.id for turn in board.subtasks(one.id, observed_too=True)]) for one in found]


def lines_of(client, task_id):
    return changed_lines(task_diffs.diff_of(client.store, client.board.task(task_id)).patch)


def undo(client, task_id, uncertain=None):
    undo_plan.carry_out(client.person, undo_plan.plan_undo(client.store, client.board.task(task_id), uncertain))


def redo(client, task_id):
    undo_plan.carry_out(client.person, undo_plan.plan_redo(client.store, client.board.task(task_id)))


def test_turns_and_sub_agents_make_one_piece_without_anybody_elses_lines(ann, client, project):
    bob = Member(client, "bob")
    turn(ann, "Round the cart totals", "one", "uno")
    turn(bob, "Shout the shipping fee", "five")
    replace(project / "shop.py", "three", "mine")
    turn(ann, "fix that", "uno", "ONE")
    ann.fire("UserPromptSubmit", prompt="yes do it")
    ann.call(None, "Agent")
    ann.start("id-api")
    ann.write("id-api", "api.py", "api\n")
    ann.fire("SubagentStop", "id-api", last_assistant_message="There.")
    assert client.board.task(FIRST).status == "in_progress"
    ann.finish("Added the API.")

    assert listed(client) == [("uncommitted", [1001, 1003, 1004]), ("uncommitted", [1002])]
    piece = client.board.task(FIRST)
    assert (piece.subject, piece.status, piece.piece.size) == ("Round the cart totals", "completed", (2, 2, 1))
    assert piece.piece.branch == git(project, "branch", "--show-current").strip()
    assert lines_of(client, FIRST) == ["+api", "-one", "+ONE"]
    assert lines_of(client, 1003) == ["-uno", "+ONE"]

    flybridge(project, "commit", FIRST)
    assert changed_lines(git(project, "show")) == ["+api", "-one", "+ONE"]
    assert "Add the API" in git(project, "log", "-1")
    assert [fate for fate, _ in listed(client)] == ["committed", "uncommitted"]
    assert len(client.board.history.events(types=["work.committed"])) == 1
    assert_whole(client.store)


@pytest.mark.parametrize("by", ["flybridge", "agent", "person", "person in mid-turn", "agent on another branch"])
@pytest.mark.parametrize("has_upkeep", [True, False])
def test_any_commit_of_all_its_lines_ends_it(ann, client, project, by, has_upkeep):
    turn(ann, "Round the cart totals", "one")
    turn(ann, "continue", "two")
    if by == "flybridge":
        commit_plan.commit(client.person, client.board.task(FIRST))
    elif by == "person":
        commit_all(project)
    else:
        ann.fire("UserPromptSubmit", prompt="commit it")
        if by == "agent":
            ann.run("git commit -am Round")
        elif by == "agent on another branch":
            ann.run("git checkout -b round && git commit -am Round && git checkout -")
        else:
            ann.run("sleep 0")
            commit_all(project)
        ann.finish()
    if has_upkeep:
        assert [fate for fate, _ in listed(client)] == ["committed"]
    turn(ann, "Shout the shipping fee", "five")
    assert [fate for fate, _ in listed(client)] == ["committed", "uncommitted"]
    assert client.board.task(SECOND).subject == "Shout the shipping fee"
    assert lines_of(client, SECOND) == ["-five", "+FIVE"]
    [event] = client.board.history.events(types=["work.committed"])
    assert event.data["commit"] == client.board.task(FIRST).piece.commit


def test_a_turn_that_goes_on_after_a_commit_of_everything_begins_the_next_piece(ann, client, project):
    turn(ann, "Round the cart totals", "one")
    ann.fire("UserPromptSubmit", prompt="Commit, then shout the shipping fee")
    ann.run("git commit -am Round")
    ann.edit("shop.py", "five", "FIVE")
    ann.finish()
    turn(ann, "continue", "four")
    assert listed(client) == [("committed", [1001]), ("uncommitted", [1002, 1003])]
    assert [client.board.task(one).piece.size for one in (FIRST, SECOND)] == [(1, 1, 1), (1, 2, 2)]


@pytest.mark.parametrize("part", ["a turn", "a file", "a hunk", "a file in mid-turn"])
def test_a_commit_of_a_part_does_not_end_it(ann, client, project, part):
    turn(ann, "Round the cart totals", "rate", path="tax.py")
    ann.fire("UserPromptSubmit", prompt="continue")
    ann.edit("shop.py", "one", "ONE")
    ann.edit("shop.py", "five", "FIVE")
    if part == "a file in mid-turn":
        ann.run("git commit -m Tax tax.py")
    ann.finish()
    if part == "a turn":
        flybridge(project, "commit", 1001)
    elif part == "a file":
        git(project, "commit", "-m", "Tax", "tax.py")
    elif part == "a hunk":
        replace(project / "shop.py", "FIVE", "five")
        commit_all(project)
        replace(project / "shop.py", "five", "FIVE")
    turn(ann, "continue", "three")
    assert listed(client) == [("partly_committed", [1001, 1002, 1003])]
    flybridge(project, "commit", FIRST)
    assert listed(client) == [("committed", [1001, 1002, 1003])]
    assert git(project, "status", "--porcelain", "--untracked-files=no") == ""


def test_anothers_commit_of_the_same_file_and_a_stash_leave_it_open(ann, client, project):
    bob = Member(client, "bob")
    turn(ann, "Round the cart totals", "one")
    turn(bob, "Shout the shipping fee", "two")
    flybridge(project, "commit", SECOND)
    assert listed(client) == [("uncommitted", [1001]), ("committed", [1002])]
    git(project, "stash")
    assert listed(client)[0] == ("uncommitted", [1001])
    git(project, "stash", "pop")
    turn(ann, "continue", "five")
    assert listed(client)[0] == ("uncommitted", [1001, 1003])


def test_lines_that_git_threw_away_are_not_called_committed(ann, client, project):
    turn(ann, "Round the cart totals", "one")
    git(project, "reset", "--hard")
    assert listed(client) == [("discarded", [1001])]


def test_a_turn_is_undone_alone_and_a_piece_as_a_whole(ann, client, project):
    shop = project / "shop.py"
    for word in ("one", "three", "five"):
        turn(ann, f"Shout the word {word} in shop.py", word)
    undo(client, 1002)
    assert listed(client) == [("uncommitted", [1001, 1002, 1003])]
    assert lines_of(client, FIRST) == ["-one", "+ONE", "-five", "+FIVE"]
    assert client.board.task(FIRST).piece.size == (1, 2, 2)

    undo(client, FIRST)
    assert (shop.read_text(encoding="utf-8"), listed(client)[0][0]) == (SHOP, "undone")
    turn(ann, "Raise the tax rate", "rate", path="tax.py")
    redo(client, FIRST)
    assert shop.read_text(encoding="utf-8") == "ONE\ntwo\nthree\nfour\nFIVE\n"
    assert listed(client) == [("uncommitted", [1001, 1002, 1003]), ("uncommitted", [1004])]
    assert client.board.task(FIRST).status == "completed"

    undo(client, 1004)
    assert listed(client)[1][0] == "undone"
    redo(client, SECOND)
    assert listed(client)[1][0] == "uncommitted"
    assert_whole(client.store)


def test_status_and_list_agree_on_a_piece_whose_last_turn_is_undone(ann, client, project):
    turn(ann, "Round the cart totals", "one")
    turn(ann, "And the shipping too", "five")
    undo(client, 1002)
    assert f"#{FIRST}:" in flybridge(project, "list", "--status", "completed").stdout
    assert "  completed · @" in flybridge(project, "status").stdout
    undo(client, FIRST)
    assert f"#{FIRST}:" in flybridge(project, "list", "--status", "cancelled").stdout
    assert "  cancelled · @" in flybridge(project, "status").stdout


def test_a_piece_is_undone_while_its_turn_runs(ann, client, project):
    turn(ann, "Round the cart totals", "one")
    ann.prompt()
    ann.edit("shop.py", "five", "FIVE")
    assert lines_of(client, FIRST) == ["-one", "+ONE", "-five", "+FIVE"]
    undo(client, FIRST)
    assert (project / "shop.py").read_text(encoding="utf-8") == SHOP
    ann.edit("shop.py", "two", "TWO")
    assert listed(client) == [("undone", [1001, 1002]), ("uncommitted", [1003])]


def test_without_its_versions_it_has_its_turns_patches(ann, client, project):
    turn(ann, "Round the cart totals", "one", "uno")
    turn(ann, "fix that", "uno", "ONE")
    shutil.rmtree(client.store.folder.path / stored_paths.LINES)
    assert lines_of(client, FIRST) == ["-one", "+uno", "-uno", "+ONE"]
    undo(client, FIRST, "take")
    assert (project / "shop.py").read_text(encoding="utf-8") == SHOP
    redo(client, FIRST)
    flybridge(project, "commit", FIRST)
    assert changed_lines(git(project, "show")) == ["-one", "+ONE"]
    assert listed(client)[0][0] == "committed"


def test_a_clear_ends_it(ann, client):
    turn(ann, "Round the cart totals", "one")
    ann.fire("SessionEnd", reason="clear")
    ann.id = "session-after"
    ann.fire("SessionStart", source="clear")
    turn(ann, "Shout the shipping fee", "five")
    assert listed(client) == [("uncommitted", [1001]), ("uncommitted", [1002])]
    assert client.board.task(FIRST).owner == client.board.task(SECOND).owner == ann.agent.name


def test_work_in_another_worktree_is_another_piece(ann, client, project, tmp_path):
    turn(ann, "Round the cart totals", "one")
    git(project, "worktree", "add", "-b", "fees", str(tmp_path / "fees"))
    ann.project = tmp_path / "fees"
    turn(ann, "Shout the shipping fee", "five")
    assert listed(client) == [("uncommitted", [1001]), ("uncommitted", [1002])]
    assert (client.board.task(SECOND).piece.branch, lines_of(client, SECOND)) == ("fees", ["-five", "+FIVE"])
    commit_all(ann.project)
    assert [fate for fate, _ in listed(client)] == ["uncommitted", "committed"]


def test_a_question_makes_no_piece_and_leaves_one_as_it_was(ann, client):
    for expected in ([], [("uncommitted", [1002])]):
        ann.fire("UserPromptSubmit", prompt="What does shop.py print?")
        ann.run("python -c 'print(1)'")
        ann.finish("One.")
        assert listed(client) == expected
        if not expected:
            turn(ann, "Round the cart totals", "one")
    assert client.board.latest_piece(ann.agent.name).status == "completed"


def test_its_title_tells_the_work_although_the_prompt_does_not(ann, client):
    turn(ann, "yes do it", "one")
    assert client.board.task(FIRST).subject == "Changes to shop.py"
    turn(ann, "Round the cart totals", "two")
    turn(ann, "Shout the shipping fee", "three", words="Done. Want me to raise the tax rate?")
    assert client.board.task(FIRST).subject == "Round the cart totals"
    commit_plan.commit(client.person, client.board.task(FIRST))
    turn(ann, "yes do it", "rate", path="tax.py")
    assert client.board.task(SECOND).subject == "Raise the tax rate"


def test_forgetting_a_turn_erases_the_title_that_it_gave(ann, client, project):
    turn(ann, "Bill the Zanzibar customer twice", "one")
    turn(ann, "Shout the shipping fee", "five")
    flybridge(project, "forget", 1001, "--yes")
    assert not any(b"Zanzibar" in file.read_bytes() for file in (project / ".flybridge").rglob("*") if file.is_file())
    assert client.board.task(1002).subject == "Shout the shipping fee"


def test_a_command_notices_a_commit_and_json_has_pieces_only_with_observed_work(ann, project):
    turn(ann, "Round the cart totals", "one")
    commit_all(project)
    assert json.loads(flybridge(project, "list", "--json").stdout) == []
    piece, first_turn = json.loads(flybridge(project, "list", "--json", "--observed").stdout)
    assert (first_turn["id"], first_turn["parent_task_id"], piece["piece"]["fate"]) == (1001, FIRST, "committed")


def test_a_turn_takes_no_more_room_in_a_long_piece(ann, client, project):
    def log_bytes():
        return sum(file.stat().st_size for file in (project / ".flybridge/log").iterdir())

    sizes = [log_bytes()]
    for number in range(12):
        ann.prompt()
        ann.write(None, f"module_{number:02}.py", "text\n")
        ann.finish()
        sizes.append(log_bytes())
    assert sizes[12] - sizes[11] < 1.05 * (sizes[3] - sizes[2])
    assert not client.store.folder.patch_file(FIRST).exists()


def test_a_long_turn_shows_its_size_and_its_commit_while_it_runs(ann, client, project):
    ann.edit("shop.py", "one", "ONE")
    with Store(client.store.folder, lambda: time.time() + 60) as later:
        pieces.settle_all(later)
    assert client.board.task(FIRST).piece.size == (1, 1, 1)
    commit_all(project)
    assert (listed(client), client.board.task(FIRST).status) == ([("committed", [1001])], "in_progress")
    ann.edit("shop.py", "five", "FIVE")
    ann.finish()
    turn(ann, "continue", "three")
    assert listed(client) == [("partly_committed", [1001, 1002])]
    assert client.board.task(FIRST).piece.size == (1, 3, 3)
