"""A plan's words outside its steps reach whoever works on a step."""

import json

import pytest

from flybridge.model.limits import REPLY_CHARACTERS
from flybridge.tools import resources
from flybridge.tools.plan_text import within
from tests.formats.test_checklist_order import load

PLAN = "# Tips / Keep the API stable. / ## Steps / 1. a / 2. b"
WORDS = "# Tips\nKeep the API stable."
FILLER = "\n\n".join(f"The till of shop {number} was made long ago, in another town." for number in range(200))
LONG = f"# Tips\n\n## History\n\n{FILLER}\n\nA tip must be in cents.\n\n## Constraints\n\n- Python 3.11\n- One file"


def test_a_claim_and_a_takeover_carry_the_plan(desk):
    load(desk, PLAN)
    assert desk.execute_task(agent="ann")["plan"] == WORDS
    desk.update_task(task_id=1, owner="bob", agent="ann")
    taken = desk.execute_task(task_id=1, agent="bob")
    assert (taken["plan"], "so_far" in taken, "plan holds for every task" in taken["guidance"]) == (WORDS, True, True)
    assert desk.verify_task(task_id=1, agent="eve")["plan"] == WORDS


def test_a_plan_with_only_steps_adds_nothing(desk):
    load(desk, "# Tips / ## Steps / 1. a")
    briefing = desk.execute_task()
    assert "plan" not in briefing and "plan holds" not in briefing["guidance"]


def test_whoever_is_at_work_hears_of_a_revised_plan(desk):
    load(desk, PLAN)
    desk.execute_task(agent="ann")
    load(desk, PLAN.replace("stable", "small"))
    assert "revised your task's plan" in json.dumps(desk.read_inbox(agent="ann"))
    assert desk.execute_task(task_id=1, agent="ann")["plan"] == "# Tips\nKeep the API small."


@pytest.mark.parametrize("format", ["json", "shrimp"])
def test_the_plan_survives_an_export(desk, other, format):
    load(desk, PLAN)
    other.add("Unrelated")
    other.load(desk.export_to(format, "out/tasks.json"))
    assert other.execute_task(workflow_id=1)["plan"] == WORDS
    assert other.load(desk.project / "plan.md").tasks == 0


def test_a_long_plan_gives_its_constraints_and_says_where_the_rest_is(desk):
    desk.load(desk.save("plan.md", f"{LONG}\n\n## Steps\n\n1. a\n\n   {'Do it well. ' * 1000}"))
    briefing = desk.execute_task()
    assert len(json.dumps(briefing, separators=(",", ":"), ensure_ascii=False)) < REPLY_CHARACTERS
    assert briefing["plan"].startswith("Shortened: text under “History” is left out. get_task_detail with full: true")
    assert briefing["plan"].endswith("[…]\n\nA tip must be in cents.\n\n## Constraints\n\n- Python 3.11\n- One file")
    assert desk.get_task_detail(task_id=1, full=True)["task"]["plan"] == LONG
    assert json.loads(resources.read(desk.store, "flybridge://task/1")[0])["plan"] == LONG


@pytest.mark.parametrize("room", [300, 1000, 3000])
@pytest.mark.parametrize(
    "text", [LONG, "x" * 5000, f"```\n{FILLER}", "## Rules\n" + "- Never do this.\n" * 500], ids=range(4)
)
def test_a_shortened_text_fits_and_says_so(text, room):
    short = within(text, room, "See the file.")
    assert len(short) <= room
    assert short.startswith("Shortened: ") and "See the file." in short


def test_constraints_that_do_not_fit_are_called_for():
    assert "read it first" in within("## Rules\n" + "- Never do this.\n" * 500, 1000, "")
    assert "read it first" not in within(LONG, 1000, "")


def test_a_text_over_the_limit_of_a_field_says_that_it_was_cut(desk):
    [warning] = desk.load(desk.save("plan.md", f"{FILLER * 25}\n\n- [ ] a")).warnings
    assert "over 256 KB" in warning
    assert "plan.md has the rest" in desk.execute_task()["plan"]
