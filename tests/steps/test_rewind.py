"""Taking back one step of an agent, or that step and all after it."""

import time

import pytest

from flybridge.changes.diffs import version_sync
from flybridge.changes.undo import undo_plan
from flybridge.model.errors import ConflictError, NotFoundError
from flybridge.steps import origin_keeping, rewind, step_effects
from flybridge.steps.rewind import Rewind
from tests.support.crews import Member, changed_lines, replace
from tests.support.projects import commit_all, git, write
from tests.support.servers import flybridge


def prices(shop):
    return [int(line.split()[-1]) for line in shop.read_text(encoding="utf-8").splitlines()]


def take_back(member, step, *, and_later=False, choice=None):
    plan = rewind.plan_rewind(member.client.store, Rewind(member.agent, step, and_later), choice)
    return undo_plan.carry_out(member.client.person, plan)


def redo(member):
    undo_plan.carry_out(member.client.person, undo_plan.plan_redo(member.client.store, member.agent))


@pytest.fixture
def busy(ann, bob, shop):
    """ann's steps 2 to 4 change files, between a sibling's and the person's changes to the lines beside hers."""
    ann.read("shop.py")
    ann.edit("shop.py", "apple = 1", "apple = 10")
    bob.edit("shop.py", "pear = 2", "pear = 20")
    ann.run("sed -i 's/plum = 3/plum = 30/' shop.py")
    replace(shop, "fig = 4", "fig = 40")
    ann.run("sed -i 's/lime = 5/lime = 50/' shop.py && echo kiwi > new.py")


def test_one_step_goes_and_the_agent_is_told(project, shop, ann, bob, busy):
    preview = flybridge(project, "undo", "--agent", "ann", "--step", 3, exit_code=1).stdout
    assert changed_lines(preview) == ["-plum = 30", "+plum = 3"]
    assert "ann is still at work" in preview
    assert "step 3 of ann" in flybridge(project, "undo", "--agent", "ann", "--step", 3, "--yes").stdout
    assert prices(shop) == [10, 20, 3, 40, 50]
    assert ann.task.status == "in_progress"
    assert "+plum = 30" not in changed_lines(ann.own_diff.patch)
    assert "took back the changes of your step 3 (Bash: shop.py)" in ann.read("shop.py")
    assert "took back" not in bob.read("shop.py")
    assert "No changes of step 3" in flybridge(project, "undo", "--agent", "ann", "--step", 3, exit_code=1).stderr
    flybridge(project, "redo", "--agent", "ann", "--yes")
    assert prices(shop) == [10, 20, 30, 40, 50]
    assert "put back" in ann.read("shop.py")


def test_a_step_and_all_after_it_go_over_several_turns(project, shop, ann, busy):
    first = ann.task
    ann.ask("More")
    ann.edit("shop.py", "lime = 50", "lime = 500")
    ann.finish()
    flybridge(project, "undo", "--agent", "ann", "--from", 3, "--yes")
    assert (prices(shop), (project / "new.py").exists()) == ([10, 20, 3, 40, 5], False)
    assert changed_lines(flybridge(project, "diff", first.id).stdout) == ["-apple = 1", "+apple = 10"]
    [notice] = (message for message in ann.client.board.inbox("ann") if "took back" in message.text)
    assert all(words in notice.text for words in ("step 3", "step 4", "step 5 (Edit", "Now gone: new.py"))
    redo(ann)
    assert (prices(shop), (project / "new.py").exists()) == ([10, 20, 30, 40, 500], True)


def test_rewinds_stack_and_the_rest_can_still_be_undone(shop, ann, busy):
    take_back(ann, 4)
    take_back(ann, 2, and_later=True)
    assert prices(shop) == [1, 20, 3, 40, 5]
    redo(ann)
    assert prices(shop) == [10, 20, 30, 40, 5]
    ann.undo()
    assert prices(shop) == [1, 20, 3, 40, 5]


@pytest.mark.parametrize("back", ["apple = 1", "apple = 1\nkiwi = 6"])
def test_a_step_that_put_earlier_lines_back_is_a_step_too(shop, ann, back):
    ann.edit("shop.py", "apple = 1", "apple = 10")
    ann.edit("shop.py", "apple = 10", back)
    ann.finish()
    before = shop.read_bytes()
    assert "-apple = 10" in changed_lines(step_effects.changes_of(ann.client.store, ann.agent, 2).files[0].patch)
    take_back(ann, 2)
    assert prices(shop) == [10, 2, 3, 4, 5]
    assert changed_lines(ann.own_diff.patch) == ["-apple = 1", "+apple = 10"]
    redo(ann)
    assert shop.read_bytes() == before


def test_later_work_on_its_lines_is_named_and_nothing_changes(shop, ann, bob):
    ann.edit("shop.py", "apple = 1", "apple = 10")
    ann.edit("shop.py", "apple = 10", "apple = 100")
    with pytest.raises(ConflictError, match="its own step 2, so try step 1 with all after it"):
        take_back(ann, 1)
    bob.edit("shop.py", "apple = 100", "apple = 7")
    with pytest.raises(ConflictError, match="later work by bob"):
        take_back(ann, 1, and_later=True)
    assert prices(shop) == [7, 2, 3, 4, 5]


def test_committed_lines_leave_only_the_working_tree(project, shop, ann, busy):
    commit_all(project)
    assert "Changes to shop.py are committed" in take_back(ann, 2)
    assert prices(shop) == [1, 20, 30, 40, 50]
    assert "apple = 10" in git(project, "show", "HEAD:shop.py")


def test_lines_that_are_not_sure_are_asked_about(project, shop, ann):
    write(project, "fix.sh", "sed -i 's/fig = 4/fig = 40/' shop.py")
    ann.run("sh fix.sh")
    ann.run("echo kiwi > new.py")
    arguments = ("undo", "--agent", "ann", "--from", 1)
    assert "--uncertain take" in flybridge(project, *arguments, "--yes", exit_code=1).stderr
    assert "+fig = 40" in flybridge(project, *arguments, exit_code=1).stdout
    flybridge(project, *arguments, "--yes", "--uncertain", "leave")
    assert (prices(shop)[3], (project / "new.py").exists()) == (40, False)
    flybridge(project, *arguments, "--yes", "--uncertain", "take")
    assert prices(shop)[3] == 4


def test_a_change_that_either_of_two_calls_made_is_sure_only_for_both(project, shop, client):
    ann = Member(client, "ann")
    batch = [{"tool_name": "Bash", "tool_input": {"command": f"sed -i -f {name}.sed shop.py"}} for name in "ab"]
    for call in batch:
        ann.before(None, "Bash", **call["tool_input"])
    replace(shop, "fig = 4", "fig = 40")
    ann.fire("PostToolBatch", tool_calls=batch)
    refused = flybridge(project, "undo", "--agent", "ann", "--step", 2, "--yes", exit_code=1)
    assert "several calls ran at once" in refused.stderr
    take_back(ann, 1, and_later=True)
    assert prices(shop)[3] == 4


def test_a_call_that_the_transcript_lacks_still_counts_as_later(shop, ann):
    ann.edit("shop.py", "apple = 1", "apple = 10")
    Member.edit(ann, "shop.py", "pear = 2", "pear = 20")
    take_back(ann, 1, and_later=True)
    assert prices(shop) == [1, 2, 3, 4, 5]


def test_steps_whose_versions_are_gone_are_refused_whole(shop, client, ann, monkeypatch):
    ann.edit("shop.py", "apple = 1", "apple = 10")
    ann.finish()
    ann.commit("Apples")
    ann.ask("More")
    ann.edit("shop.py", "pear = 2", "pear = 20")
    monkeypatch.setattr(version_sync, "KEPT_DAYS", 0)
    time.sleep(0.01)
    origin_keeping.keep_and_prune(client.store)
    with pytest.raises(NotFoundError, match="no longer all stored"):
        take_back(ann, 1, and_later=True)
    take_back(ann, 2, and_later=True)
    assert prices(shop) == [10, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("arguments", "exit_code", "words"),
    [
        (("--agent", "ann", "--step", 1), 1, "No hook saw step 1 of ann change a file"),
        (("--agent", "ann", "--from", 9), 1, "ann has taken 4 steps, and has no step 9"),
        (("--agent", "lead", "--step", 1), 1, "lead has no hooks"),
        (("--agent", "ann", "--step", 0), 2, "--step"),
        (("--agent", "ann", "--step", 2, "--from", 2), 2, "either --step or --from"),
        ((5001, "--step", 2), 2, "--agent NAME"),
    ],
)
def test_what_cannot_be_taken_back_says_why(project, shop, busy, arguments, exit_code, words):
    assert words in flybridge(project, "undo", "--yes", *arguments, exit_code=exit_code).stderr
    assert prices(shop) == [10, 20, 30, 40, 50]


def test_steps_are_taken_back_in_the_worktree_where_they_were_made(project, shop, ann):
    tree = project.parent / "side"
    git(project, "worktree", "add", "-q", "-b", "side", str(tree))
    ann.project = tree
    ann.edit("shop.py", "apple = 1", "apple = 10")
    ann.edit("shop.py", "plum = 3", "plum = 30")
    flybridge(project, "undo", "--agent", "ann", "--from", 2, "--yes")
    assert (prices(tree / "shop.py"), prices(shop)) == ([10, 2, 3, 4, 5], [1, 2, 3, 4, 5])
    redo(ann)
    assert prices(tree / "shop.py") == [10, 2, 30, 4, 5]
    git(project, "worktree", "remove", "--force", str(tree))
    with pytest.raises(ConflictError, match="a worktree that is gone"):
        take_back(ann, 2)


def test_a_finished_sub_agents_parent_is_told_in_its_place(project, ann):
    ann.start("id-cook")
    ann.write("id-cook", "soup.py", "salt = 1\n")
    ann.fire("SubagentStop", "id-cook", last_assistant_message="Done.")
    flybridge(project, "undo", "--agent", "cook", "--step", 1, "--yes")
    assert not (project / "soup.py").exists()
    assert "meant for your sub-agent cook, which has finished: The person took back" in ann.read("README.md")
