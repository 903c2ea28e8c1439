import pytest

from flybridge.changes.undo import undo_plan
from flybridge.changes.work import UncertainError
from flybridge.model.errors import ConflictError, NotFoundError
from tests.support.crews import changed_lines, replace
from tests.support.projects import git, write
from tests.support.work import diff_of, finish, start


def text(file):
    return file.read_text(encoding="utf-8")


def undo(client, subject, uncertain=None):
    return undo_plan.carry_out(client.person, undo_plan.plan_undo(client.store, subject, uncertain))


def test_one_tasks_lines_go_and_come_back(client, shop, ann, bob):
    task = start(client, "ann")
    [waiting] = client.add({"name": "Later", "dependencies": [task]})
    ann.edit("shop.py", "one", "ann")
    bob.edit("shop.py", "two", "bob")
    replace(shop, "three", "mine")
    finish(client, task)
    assert ann.undo() == "Undid #1: 1 file, +1 −1. The work of #1 counts as not done."
    assert (text(shop), ann.task.status, client.board.task(waiting).ready) == ("one\nbob\nmine\n", "failed", False)
    assert "undid the changes of #1" in client.board.inbox("ann")[-1].text
    assert changed_lines(bob.diff.patch) == ["-two", "+bob"]
    with pytest.raises(NotFoundError, match="already undone"):
        ann.undo()
    bob.edit("shop.py", "bob", "bob again")
    ann.redo()
    assert (text(shop), ann.task.status) == ("ann\nbob again\nmine\n", "completed")
    assert client.board.task(waiting).ready
    ann.undo()
    assert text(shop) == "one\nbob again\nmine\n"


def test_later_work_on_the_same_lines_is_named_and_nothing_changes(project, shop, ann, bob):
    ann.run("sed -i s/one/ann/ shop.py && echo a > a.py")
    bob.edit("shop.py", "ann", "bob")
    with pytest.raises(ConflictError, match=r"later work by bob #1002 builds on its lines in shop\.py"):
        ann.undo()
    assert (text(shop), (project / "a.py").exists(), ann.task.status) == ("bob\ntwo\nthree\n", True, "in_progress")
    bob.undo()
    ann.undo()
    assert git(project, "status", "--porcelain") == ""
    with pytest.raises(ConflictError, match="ann #1001"):
        bob.redo()


@pytest.mark.parametrize(
    ("first", "then"), [("echo a > new.py", "echo b >> new.py"), ("sed -i 1d shop.py", "rm shop.py")]
)
def test_lines_are_never_left_without_their_file(ann, bob, first, then):
    ann.run(first)
    bob.run(then)
    with pytest.raises(ConflictError, match="bob #1002"):
        ann.undo()


def test_an_edit_after_the_preview_is_not_overwritten(project, client, shop, ann):
    ann.run("sed -i s/one/ann/ shop.py && echo a > a.py")
    plan = undo_plan.plan_undo(client.store, ann.task)
    replace(shop, "three", "mine")
    with pytest.raises(ConflictError, match=r"shop\.py changed after the preview"):
        undo_plan.carry_out(client.person, plan)
    assert (text(shop), (project / "a.py").exists()) == ("ann\ntwo\nmine\n", True)


def test_every_kind_of_file(project, ann):
    command = "mkdir -p d/e && mv shop.py d/e/ && printf 'a\\0' > logo.png && ln -s logo.png link && chmod +x README.md"
    ann.run(f"{command} && printf end >> README.md")
    after = git(project, "status", "--porcelain", "-uall")
    ann.undo()
    assert (git(project, "status", "--porcelain"), (project / "d").exists()) == ("", False)
    ann.redo()
    assert (git(project, "status", "--porcelain", "-uall"), (project / "link").read_bytes()) == (after, b"a\0")


def test_two_appends_to_a_file_with_no_last_newline(shop, ann, bob):
    shop.write_bytes(b"one")
    ann.edit("shop.py", "one", "one\nann\n")
    bob.edit("shop.py", "ann\n", "ann\nbob\n")
    ann.undo()
    assert text(shop).split() == ["one", "bob"]


def test_functions_that_begin_alike_stay_whole(shop, ann, bob):
    first, second = (f"@route\ndef {name}():\n    pass\n\n" for name in "ab")
    ann.edit("shop.py", "two", f"\n{first}two")
    bob.edit("shop.py", "@route", f"{second}@route")
    ann.undo()
    assert text(shop) == "one\n\n@route\ndef b():\n    pass\ntwo\nthree\n"


@pytest.mark.parametrize(("way", "stays"), [("leave", True), ("take", False)])
def test_uncertain_lines_are_the_persons_to_settle(project, shop, ann, bob, way, stays):
    ann.edit("shop.py", "one", "ann")
    with ann.calling("Bash", command="make"), bob.calling("Bash", command="make"):
        replace(shop, "three", "either")
    with pytest.raises(UncertainError, match="ann #1001 or bob #1002"):
        ann.undo()
    ann.undo(way)
    assert text(shop) == f"one\ntwo\n{'either' if stays else 'three'}\n"


def test_an_agent_over_all_its_tasks(client, shop, ann, bob):
    for old in ("one", "three"):
        ann.prompt()
        ann.edit("shop.py", old, f"ann's {old}")
        ann.finish()
    bob.edit("shop.py", "two", "bob")
    undo(client, ann.agent)
    statuses = [task.status for task in client.board.tasks(observed_too=True)]
    assert (text(shop), statuses) == ("one\nbob\nthree\n", ["cancelled", "cancelled", "in_progress"])
    undo_plan.carry_out(client.person, undo_plan.plan_redo(client.store, ann.agent))
    assert text(shop) == "ann's one\nbob\nann's three\n"


def test_without_hooks_the_saved_patch_is_taken_out(project, client, shop):
    task = start(client, "cy")
    replace(shop, "one", "cy")
    write(project, "c.py", "c\n")
    with pytest.raises(UncertainError, match=r"c\.py and shop\.py .* no record tells its lines from yours"):
        undo(client, client.board.task(task))
    undo(client, client.board.task(task), "take")
    assert git(project, "status", "--porcelain") == ""
    assert changed_lines(diff_of(client, task).patch) == ["+c", "-one", "+cy"]
    undo_plan.carry_out(client.person, undo_plan.plan_redo(client.store, client.board.task(task)))
    assert (text(shop), client.board.task(task).status) == ("cy\ntwo\nthree\n", "pending")


def test_an_isolated_task_is_discarded_instead(client):
    with pytest.raises(ConflictError, match="flybridge discard"):
        undo(client, client.board.task(start(client, "cy", isolate=True)))
