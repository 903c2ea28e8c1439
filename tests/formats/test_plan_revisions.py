"""Importing a plan again after its author revised it."""

import pytest

from flybridge.board.tasks import task_edits
from flybridge.board.tasks.drafts import TaskEdit
from flybridge.model.workflow import Workflow
from tests.formats.test_checklist_order import load, rounds

PLAN = "# Tips / Use cents. / ## Steps / ### 1. a / One. / ### 2. b / Two. / ### 3. c / Three."


def test_the_same_plan_changes_nothing(desk):
    load(desk, PLAN)
    before = desk.board.history.last_seq
    report = load(desk, PLAN)
    assert (report.already_here, report.revisions, report.warnings) == (3, [], [])
    assert desk.board.history.last_seq == before


def test_new_words_reach_the_workflow_and_the_open_tasks(desk):
    load(desk, PLAN)
    revised = PLAN.replace("cents", "mills").replace("Two.", "Twice.")
    assert desk.load(desk.save("plan.md", revised.replace(" / ", "\n")), dry_run=True).revised == 1
    assert desk.board.task(2).description == "Two."
    assert load(desk, revised).revisions == [
        "The text outside the steps has changed, and briefings carry the new one.",
        "Given the plan's new text: #2.",
    ]
    assert (desk.board.workflow(1).description, desk.board.task(2).description) == ("# Tips\nUse mills.", "Twice.")
    assert load(desk, revised.replace("Twice.", "Thrice.")).revised == 1


def test_what_was_edited_here_is_kept_and_named(desk):
    load(desk, PLAN)
    task_edits.update(desk.person, 2, TaskEdit(description="Mine."))
    assert load(desk, PLAN).warnings == []
    [warning] = load(desk, PLAN.replace("Two.", "Twice.")).warnings
    assert warning.startswith("Changed in the file, but left as they are") and warning.endswith("#2.")
    [warning] = load(desk, PLAN.replace("### 2. b / Two. / ", "")).warnings
    assert warning.startswith("No longer in the file, but left as they are") and warning.endswith("#2.")
    assert (desk.board.task(2).description, rounds(desk)) == ("Mine.", "a | b | c")


def test_a_step_that_was_taken_out_is_cancelled_and_the_order_holds(desk):
    load(desk, PLAN)
    report = load(desk, PLAN.replace("### 2. b / Two. / ", ""))
    assert (report.revisions, report.warnings) == (["Cancelled, since they are no longer in the plan: #2."], [])
    assert rounds(desk) == "a | c"


def test_a_step_that_comes_back_is_work_again(desk):
    load(desk, PLAN)
    load(desk, PLAN.replace("### 2. b / Two. / ", ""))
    assert load(desk, PLAN).tasks == 1
    assert rounds(desk) == "a | b | c"


def test_a_reworded_step_is_done_once(desk):
    load(desk, PLAN)
    load(desk, PLAN.replace("2. b", "2. d"))
    assert rounds(desk) == "a | d | c"


def test_a_parent_goes_with_its_subtasks(desk):
    load(desk, "1. _ p /    - _ x /      - _ y / 2. _ a")
    assert load(desk, "1. _ a").revised == 3
    assert rounds(desk) == "a"


def test_a_step_that_is_put_off_is_held_until_the_person_releases_it(desk):
    load(desk, PLAN)
    revised = PLAN.replace("2. b", "2. b (deferred)")
    load(desk, revised)
    assert (desk.board.task(2).status, rounds(desk)) == ("blocked", "a | c")
    task_edits.update(desk.person, 2, TaskEdit(status="pending"))
    load(desk, revised)
    assert desk.board.task(2).status == "pending"


@pytest.mark.parametrize(
    ("plan", "revised"),
    [
        ("1. a. / 2. b. / 3. c.", "1. a. / 2. b (deferred). / 3. c."),
        ("1. a / 2. **b** — x / 3. c", "1. a / 2. **b** (deferred) — x / 3. c"),
        ("1. _ a / 2. _ b / 3. _ c", "1. _ a / 2. _ c / 3. _ b [skipped]"),
    ],
)
def test_a_step_stays_the_same_task_wherever_the_remark_that_puts_it_off_stands(desk, plan, revised):
    load(desk, plan)
    assert load(desk, revised).tasks == 0
    assert (desk.board.task(2).status, rounds(desk)) == ("blocked", "a | c")


@pytest.mark.parametrize("was_first_imported_as_work", [False, True])
def test_a_step_that_is_no_longer_put_off_is_work_once_and_in_its_place(desk, was_first_imported_as_work):
    if was_first_imported_as_work:
        load(desk, PLAN)
    load(desk, PLAN.replace("2. b", "2. b (deferred)"))
    assert load(desk, PLAN).warnings == []
    assert (rounds(desk), desk.board.tasks("blocked")) == ("a | b | c", [])


def test_another_order_is_named(desk):
    load(desk, "1. a / 2. b")
    [warning] = load(desk, "1. b / 2. a").warnings
    assert warning.startswith("Ordered otherwise in the file") and warning.endswith("#1.")


def test_another_plan_in_the_same_file_is_a_workflow_of_its_own(desk):
    other = "# Refunds / Use euros. / ## Steps / 1. d / 2. e / 3. c"
    load(desk, PLAN)
    assert load(desk, other).summary == "Imported 3 tasks, 2 edges and 1 workflow from a Markdown plan."
    assert [workflow.description for workflow in desk.board.every(Workflow)] == [
        "# Tips\nUse cents.",
        "# Refunds\nUse euros.",
    ]
    assert [load(desk, plan).already_here for plan in (PLAN, other, other.replace("Refunds", "Returns"))] == [3, 3, 3]
    assert rounds(desk) == "a d | b e | c c"


def test_a_new_plan_under_the_title_of_a_finished_one_has_all_its_steps(desk):
    load(desk, "# Plan / 1. [x] x / 2. [x] y / 3. [x] test")
    assert load(desk, "# Plan / 1. a / 2. b / 3. test").workflows == 1
    assert rounds(desk) == "a | b | t"
