"""Markdown plans: what becomes a task, what it keeps, and importing one again."""

import subprocess
import sys
from collections import Counter

import pytest

from flybridge.board.tasks import removal
from flybridge.formats.importer import find_importable
from flybridge.model.errors import InvalidError
from flybridge.model.workflow import Workflow
from tests.support.projects import SAMPLES, needs_samples, write
from tests.support.servers import flybridge

PLAN = """\
# Shop

Sell things.

- [x] 1. Set up
- [ ] 2. Build the cart
  - [-] 2.1 Add items
    - Keep the count
    - _Requirements: 1.1_

    ```md
    - [ ] an example
    ```
  - [ ]* 2.2 Test the cart
- [ ] 3. 上线 (after 2)
"""


def subjects(desk):
    return [task.subject for task in desk.board.tasks()]


def facts(desk):
    return {
        task.source.id: (task.subject, task.status, task.description, task.parent_task_id, task.dependencies)
        for task in desk.board.tasks()
    }


def test_a_task_keeps_its_details_nesting_and_state(desk):
    report = desk.load(desk.save("plan.md", PLAN))
    assert report.summary == "Imported 5 tasks, 5 edges and 1 workflow from a Markdown plan."
    details = "- Keep the count\n- _Requirements: 1.1_\n\n```md\n- [ ] an example\n```"
    assert facts(desk) == {
        "1": ("Set up", "completed", "", None, ()),
        "2": ("Build the cart", "pending", "", None, (1,)),
        "2.1": ("Add items", "in_progress", details, 2, ()),
        "2.2": ("Test the cart", "pending", "", 2, (4,)),
        "3": ("上线", "pending", "", None, (2,)),
    }
    assert desk.old("2.2").priority == 3
    assert desk.old("2.2").notes == "Task 2.2 of plan.md, under “Shop”. The plan marks it as optional."
    [workflow] = desk.board.every(Workflow)
    assert (workflow.name, workflow.description) == ("Shop", "# Shop\n\nSell things.")


SAVED = {
    "crlf": PLAN.replace("\n", "\r\n"),
    "cr": PLAN.replace("\n", "\r"),
    "bom": "\ufeff" + PLAN,
    "tabs": PLAN.replace("  ", "\t"),
    "four spaces": PLAN.replace("  ", "    "),
    "eight spaces": PLAN.replace("  ", " " * 8),
    "all indented": PLAN.replace("\n", "\n    "),
    "loose": PLAN.replace("\n- [", "\n\n- [").replace("\n  - [", "\n\n  - ["),
    "front matter": "---\ntodo:\n- [ ] not one\n---\n" + PLAN,
    "a rule on top": "---\n" + PLAN + "---\n",
    "stars": PLAN.replace("\n- [", "\n* ["),
    "bold": PLAN.replace("2. Build the cart", "**2. Build the cart**"),
    "escaped by a formatter": PLAN.replace("]*", "]\\*").replace("1. Set", "1\\. Set"),
    "subtasks not indented": PLAN.replace("\n  ", "\n"),
    "quoted": "> " + PLAN.replace("\n", "\n> "),
    "folded": PLAN.replace("- [x]", "<details>\n<summary>Steps</summary>\n- [x]") + "\n</details>",
    "wrapped": PLAN.replace("Build the", "Build\n      the").replace("Test the", "Test\nthe"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_plan_reads_the_same_however_it_was_saved(form, desk, other):
    other.load(other.save("clean.md", PLAN))
    (desk.project / "plan.md").write_bytes(SAVED[form].encode())
    assert not desk.load(desk.project / "plan.md").warnings
    assert facts(desk) == facts(other)


def test_only_checkboxes_make_tasks(desk):
    plan = """\
## [ ] A heading
- [P] means parallel
- [x](https://example.com) is a link
- [1] A footnote
<!--
- [ ] hidden

- [ ] hidden too
-->
~~~
- [ ] fenced
~~~
- [ ] One <!-- a remark -->
      ```make
      - [ ] aligned with the text
      all:
      \techo
      ```
- A group
  - [X] Two
Text
7. [~] Three
---
- [?] Four
- [ ]
"""
    report = desk.load(desk.save("TODO", plan))
    tasks = sorted(desk.board.tasks(), key=lambda task: task.subject)
    assert [(task.subject, task.status) for task in tasks] == [
        ("(untitled)", "pending"),
        ("Four", "blocked"),
        ("One", "pending"),
        ("Three", "in_progress"),
        ("Two Text", "completed"),
    ]
    assert tasks[2].description == "```make\n- [ ] aligned with the text\nall:\n\techo\n```"
    assert [warning[:7] for warning in report.warnings] == ["Line 24", "Line 25"]


@pytest.mark.parametrize(
    ("line", "subject"),
    [
        ("T001 [P] [US1] Add `src/**/*.py` (depends on nothing)", "Add `src/**/*.py`"),
        ("**T001**: [P][US1] Edit __init__.py", "Edit __init__.py"),
        ("[T001] [Read](a.md) the `[P]` docs", "[Read](a.md) the `[P]` docs"),
        ("1.1 型を定義 (P)", "型を定義"),
        ("1.5 GB is too much", "1.5 GB is too much"),
        ("T5 needs tuning", "T5 needs tuning"),
        ("3 retries (after 5 minutes)", "3 retries (after 5 minutes)"),
        ("[urgent] Parse `(depends on 4)`", "[urgent] Parse `(depends on 4)`"),
    ],
)
def test_a_subject_loses_only_its_markers(desk, line, subject):
    report = desk.load(desk.save("plan.md", f"- [ ] {line}"))
    assert (subjects(desk), report.dropped_edges) == ([subject], [])


def test_a_label_finds_its_task_and_a_long_text_stays_whole(desk, project):
    text = "Write " + "very " * 200 + "much"
    flybridge(project, "import", desk.save("plan.md", f"- [ ] T012 [P] [US1] {text}\n  **Files**: a.py"))
    task = desk.board.task("T012")
    assert (len(task.subject), task.description) == (200, f"T012 [P] [US1] {text}\n\n**Files**: a.py")
    assert task.notes == "Task T012 [P] [US1] of plan.md."


def nested(levels, indent="  "):
    return "".join(f"{indent * level}- [ ] Level {level}\n" for level in range(levels)) + "- [ ] Last\n"


def test_deep_nesting_is_read_whole(desk):
    assert desk.load(desk.save("plan.md", nested(100))).tasks == 101
    assert desk.board.task("1" + ".1" * 99).subject == "Level 99"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "has no checkbox"),
        (b"# Plan\n- One\n```\n- [ ] Two\n```", "has no checkbox and no numbered step outside code and comments"),
        (b"<!--\n- [ ] One", "comment that begins on line 1 is never closed"),
        (b"- [ ] One\n- [ ] Caf\xe9", r"not UTF-8 text \(line 2\)"),
        (nested(101).encode(), "Line 101 of the plan is nested more than 100 levels"),
        (nested(1000).encode(), "nested more than 100 levels"),
        (b">" * 300 + b" - [ ] One\n\n- [ ] Two", "nested more than 100 levels"),
    ],
    ids=range(7),
)
def test_a_plan_is_refused_with_the_cause(desk, content, cause):
    (desk.project / "plan.md").write_bytes(content)
    with pytest.raises(InvalidError, match=cause):
        desk.load(desk.project / "plan.md")
    assert desk.board.count() == 0


def test_checkboxes_in_a_fence_that_never_closes_are_reported(desk):
    report = desk.load(desk.save("plan.md", "- [ ] One\n\n```\ncode\n- [ ] Two\n"))
    assert report.warnings == [
        "The code that begins on line 3 is never closed, so the checkboxes in it (1) made no tasks."
    ]


def test_a_mistyped_checkbox_is_reported(desk):
    report = desk.load(desk.save("plan.md", "Write `- [ ] Text`.\n\n- [ ] One\n\n-[ ] Two\n\n[x] Three\n"))
    assert [warning.partition(" made")[0] for warning in report.warnings] == [
        f"The checkbox on line {n}" for n in (5, 7)
    ]


def test_our_own_report_is_refused_and_our_json_is_read_under_any_name(desk, other):
    desk.load(desk.save("plan.md", "- [ ] [ ] One\n- [ ] - [x] Two"))
    with pytest.raises(InvalidError, match=r"no checkbox.*import its json export"):
        other.load(desk.export_to("markdown", "report.md"))
    assert other.load(desk.export_to("json", "board.md")).tasks == 2
    assert other.load(desk.project / "plan.md").tasks == 0


def test_two_plans_of_one_name_and_one_text_stay_apart(desk):
    files = [desk.save(f".kiro/specs/{name}/tasks.md", PLAN) for name in ("cart", "shop")]
    assert find_importable(desk.project) == files
    with pytest.raises(InvalidError, match="several sets of tasks"):
        desk.load(desk.project)
    assert [desk.load(path).tasks for path in (files[0], files[1].parent, files[0].parent)] == [5, 5, 0]
    assert [workflow.name for workflow in desk.board.every(Workflow)] == ["Shop: cart", "Shop: shop"]
    for task in desk.board.tasks():
        assert {desk.board.task(needed).workflow_id for needed in task.dependencies} <= {task.workflow_id}


def test_a_project_means_its_task_file_rather_than_its_plan(desk):
    desk.save("tasks.md", PLAN)
    desk.save("data/tasks.json", {"tasks": [{"name": "a"}]})
    assert desk.load(desk.project).format == "Shrimp"


def test_an_edited_plan_adds_only_what_is_new(desk):
    desk.load(desk.save("plan.md", "1. [ ] Plan\n   - [ ] Test\n2. [ ] Ship\n   - [ ] Test\n"))
    edited = "1. [x] Plan ✅\n   - [x] Test\n2. [ ] Build\n   - [ ] Test\n3. [ ] Ship\n   - [ ] Test\n"
    report = desk.load(desk.save("plan.md", edited))
    assert (report.tasks, report.already_here, report.workflows) == (2, 4, 0)
    assert report.warnings == ["Ticked in the file, but left unfinished here: #1 and #3."]
    build, test = desk.board.tasks()[-2:]
    assert (build.subject, build.dependencies, build.blocks, build.workflow_id) == ("Build", (1,), (2,), 1)
    assert test.parent_task_id == build.id
    assert desk.load(desk.save("plan.md", edited.replace("Build", "Build it"))).tasks == 1


def test_a_removed_task_does_not_come_back(desk):
    file = desk.save("plan.md", "- [ ] One\n- [ ] Two")
    desk.load(file)
    removal.delete(desk.person, 2)
    assert (desk.load(file).tasks, subjects(desk)) == (0, ["One"])


def test_the_parser_loads_only_for_a_plan():
    code = "import sys, flybridge_tui.cli.upkeep.transfer; sys.exit('markdown_it' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)


@needs_samples
def test_a_real_kiro_plan(desk):
    file = SAMPLES / "plans" / "kiro.md"
    report = desk.load(file)
    assert Counter(task.status for task in desk.board.tasks()) == {"completed": 29, "pending": 1}
    assert (report.warnings, report.dropped_edges) == ([], [])
    assert [task.source.id for task in desk.board.tasks() if task.ready] == ["6.2"]
    assert desk.load(file).already_here == 30


def test_a_plan_is_found_by_its_name_if_it_has_a_checkbox(project):
    for name in ("PLAN.md", "docs/todo-v2.md", "CONTRIBUTING.md"):
        write(project, name, "- [ ] One\n")
    write(project, "roadmap.md", "Soon.\n")
    assert find_importable(project) == [project / "PLAN.md", project / "docs/todo-v2.md"]
