"""Markdown plans: telling the steps from all else that is numbered or has a checkbox."""

import pytest

from flybridge.formats.importer import find_importable
from flybridge.model.errors import InvalidError
from flybridge.model.workflow import Workflow
from tests.formats.test_checklist_order import load, rounds
from tests.support.servers import flybridge

CONTEXT = "# Plan: Tips / ## Context / 1. x is slow / 2. y is wrong / "
CLOSING = " / ## Files to modify / 1. x.py / 2. y.py / ## Verification / 1. x passes / 2. y passes"
STEPS = {
    "numbered headings": "## Changes / ### 1. a / ### 2. b / 1. x / 2. y / ### 3. c",
    "named headings": "## Step 0: a / ## Step 1 — b / ### 1. x / ### 2. y / ## Step 1.5: c",
    "lettered headings": "## Changes / ### A. a / ### B. b / ### C. c",
    "a word of its own": "## Findings / ### 1. x / ### 2. y / ## Fixes / ### Fix 1: a / ### Fix 2: b / ### Fix 3: c",
    "headings under the title": "## 1. a / ## 2. b / ## 3. c",
    "a list": "## Steps / 1. a /    1. x /    2. y / 2) b / 3. c",
    "a list of ones": "## Implementation / 1. **a** / 1. **b** / 1. **c**",
    "a list in parts": "## Changes / ### Server / 1. a / 2. b / ### Page / 1. c",
    "a list with code between": "## Steps / 1. a /  / ``` / 1. x / ``` /  / Mind y. /  / 2. b / - x / 3. c",
    "an order": "## Files to change / ### 1. x / ### 2. y / ## Implementation order / 1. a / 2. b / 3. c",
    "bullets": "## Steps / - a / - b / - c",
    "bold lines": "## Plan /  / **Step 1: a** / Do x. /  / **Step 2:** b /  / **Step 3 — c**",
    "plain lines": "## Plan /  / Step 1: a / Step 2: b / Step 3: c",
    "subheadings": "## Changes / ### a.py / ### b.py / ### Key decisions / x / ### c.py",
    "phases": "## Phase 1: a / - x / ## Phase 2: x / 1. b / 2. c",
    "tasks in phases": "## Phase 1: x / ### Task 1: a / **Step 1: x** / ### Task 2: b / ## Phase 2: c / y",
    "parts of a heading": "## Plan / ### 1. x / #### 1.1 a / #### 1.2 b / ### 2. c",
    "tasks with checklists": "## Task 1: a / - _ Step 1: x / - _ Step 2: y / ## Task 2: b / ## Task 3: c",
    "criteria in phases": "## Phase 1: a / ### Success criteria / - _ x / ## Phase 2: b / ## Phase 3: c",
    "one with checkboxes": "## Steps / ### 1. a / ### 2. x / - _ b / ### 3. c",
    "a checkbox left out": "## Steps / 1. _ a / 2. b / 3. _ c",
    "nested fences": "## Step 1: a / ```md / Run: / ```sh / x / ``` / ## Step 9: x / ``` / ## Step 2: b / ## Step 3: c",
    "no-break spaces": "##\xa0Steps / 1. a / 2.\xa0b / 3. c",
    "in German": "## Schritte / 1. a / 2. b / 3. c",
}


@pytest.mark.parametrize("form", STEPS)
def test_the_steps_are_found_beside_the_other_sections(desk, form):
    report = load(desk, CONTEXT + STEPS[form] + CLOSING)
    assert (rounds(desk), report.tasks, report.dropped_edges) == ("a | b | c", 3, [])


PLANS = {
    "only a list": ("1. a / 2. b", "a | b"),
    "captions": ("Goals: / 1. x / 2. y /  / Steps: / 1. a / 2. b /  / **Verification** / 1. x", "a | b"),
    "chapters": ("# T / ## 1. Context / x / ## 2. Steps / 1. a / 2. b / ## 3. Risks / y", "a | b"),
    "chapters over phases": ("## 1. x / ## 2. y / ### Phase 1 / - _ a / ### Phase 2 / - _ b / ## 3. z", "a | b"),
    "a chapter of tasks": ("## 1. x / ## 2. Open tasks / - _ a / - _ b / ## 3. z", "a b"),
    "units": ("- _ **Unit 1: a** / - _ **Unit 2: b** / - _ **Unit 3: c** /   **Dependencies:** Unit 1", "a | b c"),
    "only files": ("## Files to modify / ### 1. a / ### 2. b / ## Verification / 1. x / 2. y", "a | b"),
    "options": ("## Option 1: x / ## Option 2: y / ## Approach / 1. a / 2. b", "a | b"),
    "one change": ("# Plan: a / ## Goal / 1. x / 2. y / ## Fix / Swap them. / ## Verification / - x", "a"),
    "named order": ("## Task 1: a / ## Task 2: b / ## Task 3: c / **Depends on:** Task 1", "a | b c"),
    "named phases": ("## Phase A: a / ## Phase B: b / ## Phase C: c / Depends on: Phase A", "a | b c"),
    "prose is no order": ("## Step 1: a / ## Step 2: b / Wait (depends on the load) and retry (after 1).", "a | b"),
    "done": ("## 1. x ✅ DONE / ## 2. a ✅ icon / ## 3. ~~y~~ / ## 4. b / ## [x] 5. z", "a | b"),
    "a done phase": ("## Phase 1 (complete) / 1. x / 2. y / ## Phase 2 / 1. a / 2. b", "a | b"),
    "progress": ("## Status / - [x] Phase 1: x / - _ Phase 2: a / ## Phase 1: x / y / ## Phase 2: a / y", "a"),
    "notes on a phase": ("## Phase 1: a / ## Phase 2: b / ## Phase 1 notes / x", "a | b"),
    "a step for later": ("1. a / 2. x (deferred) / 3. b", "a | b"),
    "criteria": ("## Steps / 1. a / 2. b / ## Acceptance criteria / - _ x / ## Checklist / - _ y", "a | b"),
    "beside phases": ("## Odds / - _ x / ## Step 1 / - _ a / ## Step 2 / - _ b / ## Ends / - _ y", "a | b"),
    "later": ("## Now / - _ a / ## Future work / ### Step 1 / - _ x / ## Nice to have / - _ y", "a"),
    "a later phase": ("## Phase 1 / - _ a / ## Phase 2 (future) / - _ x", "a"),
    "out of scope": ("- _ a /  / **Out of scope:** / - _ x /  / More: / - Later /   - _ y / - Soon /   - _ b", "a b"),
    "a legend without a heading": ("- _ Not started / - [x] Done /  / Work: / - _ a", "a"),
    "words in a subject": ("## Step 1: Ideas page / - _ a / ## Step 2: Verification / - _ b", "a | b"),
    "features": ("## Email verification / - _ a / ## Testing / - _ b / ## Deferred loading / - _ c", "a b c"),
    "only a backlog": ("# Shop / ## Backlog / - _ a / - _ b", "a b"),
    "a checkbox for later": ("- _ a / - _ x (deferred) / - _ b, later / - _ c (`later`)", "a b c"),
    "put off with a date": ("- _ a / - _ x (deferred until Q3) / - _ y (postponed to v2)", "a"),
    "checkboxes for a mishap": ("# T / - _ a / ## If it goes wrong / - _ x / ## If the user is new / - _ b", "a b"),
    "prohibitions": ("## Changes / ### Server / 1. a / ### Page / 1. b / ### Do not / 1. x / 2. y", "a | b"),
    "changes to avoid": ("## Changes / 1. a / 2. b / ## Changes to avoid / 1. x / 2. y", "a | b"),
    "prohibiting entries": ("## Steps / 1. a / 2. b /  / Mind: / 1. Do not x / 2. Never y", "a | b"),
    "a way back": ("## Steps / ### Go / 1. a / ### Tell / 1. b / ### If it goes wrong / 1. x / 2. y", "a | b"),
    "options considered": ("# a / ## Options considered / 1. x / 2. y / ## Approach / Take x.", "a"),
    "two options": ("# a / ## Approach / Two options: / 1. x / 2. y /  / Take x.", "a"),
    "named options": ("# a / ## Approach / 1. **Option A:** x / 2. **Option B:** y", "a"),
    "a step that avoids": ("## Changes / ### avoid a second render / ### bar options", "a | b"),
    "a remark before the colon": ("## Step 1 (optional): a / ## Step 2 (deferred): x / ## Step 3: b", "a | b"),
    "a list beside checkboxes": ("## Approach / 1. x / 2. y / ## Server / - _ a / - _ b", "a b"),
}


@pytest.mark.parametrize("name", PLANS)
def test_only_the_plans_work_gets_ready(desk, name):
    plan, expected = PLANS[name]
    report = load(desk, plan)
    assert (rounds(desk), report.dropped_edges) == (expected, [])


def test_a_step_keeps_its_text_and_the_rest_is_the_workflows(desk):
    plan = "# Tips / Add no package. / ## Steps / ### 1. Add `tip` / In cents. / #### Why / Floats drift. / ### 2. Show"
    load(desk, plan + " / ## Verification / 1. Pay")
    first = desk.board.task("1")
    assert (first.subject, first.description) == ("Add `tip`", "In cents.\n#### Why\nFloats drift.")
    assert first.notes == "Task 1 of plan.md, under “Steps”."
    assert desk.board.every(Workflow)[0].description == "# Tips\nAdd no package.\n## Verification\n1. Pay"


def test_an_entry_keeps_what_stands_under_it_even_if_that_is_not_indented(desk):
    load(desk, "1. Add the /    table /    - with a key /  / ```sql / create / ``` /  / 2. Fill it /  / Be quick.")
    assert [(task.subject, task.description) for task in desk.board.tasks()] == [
        ("Add the table", "- with a key\n\n```sql\ncreate\n```"),
        ("Fill it", ""),
    ]
    assert desk.board.every(Workflow)[0].description == "Be quick."


@pytest.mark.parametrize("first", ["**Add it.**", "Add it."])
def test_a_sentence_under_a_steps_title_is_its_description(desk, first):
    load(desk, f"1. {first} /    It goes in bill.py. / 2. Use it")
    assert (desk.board.task(1).subject, desk.board.task(1).description) == ("Add it.", "It goes in bill.py.")


def test_a_phases_words_go_to_its_own_tasks(desk):
    load(desk, "Use Go. / ## Phase 1 / No cgo. / - _ a / ### Done when / - _ It builds / ## Phase 2 / - _ b")
    assert [task.implementation_guide for task in desk.board.tasks()] == [
        "## Phase 1\nNo cgo.\n### Done when\n- [ ] It builds",
        "",
    ]
    assert desk.board.every(Workflow)[0].description == "Use Go."


@pytest.mark.parametrize(
    "plan",
    [
        "## Step 1 / - _ a / ## Step 2 / - _ b /  / Never push.",
        "## Step 1: a / ## Step 2: b / x /  / --- /  / Never push.",
        "## Step 1: a / ## Step 2: b / x /  / **Constraints:** Never push.",
        "1. a / 2. b / ## Never push.",
        "1. a / 2. b /    x /  / --- /  / Never push.",
        "Never push. / --- / - _ a",
        "1. a / 2. b / ## Out of scope / - _ Never push.",
    ],
)
def test_closing_words_are_for_every_step(desk, plan):
    load(desk, plan)
    assert "Never push." in desk.board.every(Workflow)[0].description


def test_whatever_looks_like_a_step_and_is_left_out_is_named(desk, project):
    plan = (
        "## Legend\n- [ ] Open\n## Changes\n### 1. Add it\n### 2. Use it\n### Translations\n## Tests\nWrite some.\n"
        "## Rollout\n| 1 | Staging |\n## Verification\n1. Run it\n2. Click it\n## Later\n- [ ] Voting\n"
        "### Step 3: Polls\n"
    )
    assert flybridge(project, "import", desk.save("plan.md", plan)).stdout.splitlines()[1:] == [
        "  2 pending, 1 blocked",
        "  Warning: Held: 1 task outside the plan's steps, from line 15 under “Later”: “Voting”.",
        "  Warning: Kept as text, not as tasks, from line 7: “Tests”.",
        "  Warning: Kept as text, not as tasks, from line 2 under “Legend”: “Open”.",
        "  Warning: Kept as text, not as tasks, from line 6 under “Changes”: “Translations”.",
        "  Warning: Kept as text, not as tasks, from line 10 under “Rollout”: “1 | Staging”.",
        "  Warning: Kept as text, not as tasks, from line 12 under “Verification”: “Run it” and “Click it”.",
        "  Warning: Kept as text, not as tasks, from line 16 under “Later”: “Step 3: Polls”.",
    ]


def test_steps_in_a_fence_that_was_left_open_are_named(desk):
    [warning] = load(desk, "## Step 1: a / ```go / x / ## Step 2: b").warnings
    assert warning == "Read as code, since a fence above is not closed, from line 4: “Step 2: b”."


def test_a_text_without_steps_is_refused_with_what_it_has_instead(desk):
    with pytest.raises(InvalidError, match=r"no numbered step.*under “Risks”: “Fire” and “Flood”"):
        load(desk, "# Notes / ## Risks / 1. Fire / 2. Flood")


def test_a_numbered_plan_is_found_and_read_under_any_name(desk):
    file = desk.save("PLAN.md", "## Step 1: Add it\n")
    assert find_importable(desk.project) == [file]
    assert desk.load(desk.save("plan.txt", "1. Add it\n2. Use it\n")).tasks == 2
