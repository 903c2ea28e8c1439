"""The pure rules: cycles, complexity, summaries, list lines, workflow status and wording."""

import json

import pytest

from flybridge.model import wording
from flybridge.model.agent import Agent, name_from
from flybridge.model.complexity import assess
from flybridge.model.event import Change
from flybridge.model.graph import Links, find_cycle
from flybridge.model.summary import summarise
from flybridge.model.task import Task
from flybridge.model.workflow import Tally, Workflow
from flybridge.tools.team_advice import advise_mode


def cycle_in(dependencies, parents=None):
    parents = parents or {}
    waiters, children = {}, {}
    for task, needs in dependencies.items():
        for needed in needs:
            waiters.setdefault(needed, []).append(task)
    for child, parent in parents.items():
        children.setdefault(parent, []).append(child)
    return find_cycle(
        [*dependencies, *parents], lambda task: Links(waiters.get(task, ()), children.get(task, ()), parents.get(task))
    )


@pytest.mark.parametrize(
    ("dependencies", "parents", "cycle"),
    [
        ({2: [1], 3: [1], 4: [2, 3]}, {}, None),
        ({3: [2]}, {2: 1, 3: 1}, None),
        ({1: [1]}, {}, [1, 1]),
        ({1: [2], 2: [3], 3: [1]}, {}, [1, 2, 3, 1]),
        ({2: [1]}, {2: 1}, [2, 1, 2]),
        ({1: [2]}, {2: 1}, [1, 2, 1]),
        ({2: [3], 3: [1]}, {2: 1}, [2, 3, 1, 2]),
    ],
)
def test_cycles_are_found_with_their_path(dependencies, parents, cycle):
    assert cycle_in(dependencies, parents) == cycle


def test_long_chains_and_stacked_diamonds_need_no_recursion():
    assert cycle_in({n: [n - 1] for n in range(1, 5_000)}) is None
    assert cycle_in({n: [n // 2 * 2 - 1, n // 2 * 2 - 2] for n in range(2, 200)}) is None


@pytest.mark.parametrize(
    ("field", "unit", "thresholds"),
    [("description", "实", (500, 1_000, 2_000)), ("dependencies", (1,), (2, 5, 10)), ("notes", "n", (200, 500, 1_000))],
)
def test_complexity_rises_at_each_threshold(field, unit, thresholds):
    sizes = [size for threshold in thresholds for size in (threshold - 1, threshold)]
    assessed = [assess(Task(id=9, subject="A", **{field: unit * size})) for size in sizes]
    assert [each.level for each in assessed] == ["low", "medium", "medium", "high", "high", "very_high"]
    assert len({each.recommendations[0] for each in assessed}) == 4


def test_the_highest_measure_decides():
    complexity = assess(Task(id=9, subject="A", description="x" * 500, notes="n" * 1_000))
    assert complexity == ("very_high", {"description_length": 500, "dependencies_count": 0, "notes_length": 1_000})


@pytest.mark.parametrize(
    ("description", "plain"),
    [
        ("# Title\n- **bold** and _soft_\n1. [a link](http://example.com)", "Title bold and soft a link"),
        ("Before\n```py\ncode\n```\nafter `snake_case_name`", "Before after snake_case_name"),
        ("2 * 3 * 4", "2 * 3 * 4"),
    ],
)
def test_a_summary_has_no_markdown(description, plain):
    assert summarise(Task(id=1, subject="A", description=description), []) == f"A: {plain}"


def test_a_summary_keeps_to_250_characters_and_ends_with_the_milestones():
    summary = summarise(Task(id=1, subject="名" * 500, description="*" * 100_000), ["first", "last"])
    assert (len(summary), summary.rpartition("…")[2]) == (250, " Done: first; last")


@pytest.mark.parametrize(
    ("fields", "line"),
    [
        ({}, "[ ] #4: Deploy"),
        ({"status": "in_progress", "owner": "api"}, "[>] #4: Deploy (owner @api)"),
        ({"status": "completed", "owner": "api", "finished_at": 1704110400}, "[x] #4: Deploy (completed 2024-01-01)"),
        ({"blockedBy": (1, 2)}, "    #4: Deploy (blocked by [1, 2])"),
        ({"status": "in_review"}, "[?] #4: Deploy"),
        ({"status": "failed"}, "[!] #4: Deploy"),
        ({"status": "blocked"}, "[=] #4: Deploy"),
        ({"status": "cancelled", "blockedBy": (1,)}, "[-] #4: Deploy"),
        ({"subject": "two\nlines\x1b[2J"}, "[ ] #4: two lines[2J"),
    ],
)
def test_list_lines(fields, line):
    assert Task(**{"id": 4, "subject": "Deploy"} | fields).line() == line


@pytest.mark.parametrize(
    ("statuses", "ready", "shown"),
    [
        ({}, 0, "pending"),
        ({"pending": 2}, 1, "pending"),
        ({"pending": 1, "completed": 1}, 1, "in_progress"),
        ({"completed": 1, "cancelled": 1}, 0, "completed"),
        ({"failed": 1, "pending": 1}, 1, "in_progress"),
        ({"failed": 1, "pending": 1}, 0, "failed"),
    ],
)
def test_a_workflows_status_follows_its_tasks_until_it_is_completed(statuses, ready, shown):
    assert Workflow(id=1, name="W").status_given(Tally(statuses, ready)) == shown
    assert Workflow(id=1, name="W", result="success").status_given(Tally(statuses, ready)) == "completed"


@pytest.mark.parametrize(
    ("request_text", "mode"),
    [
        ("Rename the button", "direct"),
        ("Fix the backend typo", "direct"),
        ("word " * 200, "collaboration"),
        ("重构登录模块，迁移数据库，更新前端，补充测试，编写文档", "collaboration"),
    ],
)
def test_mode_advice(request_text, mode):
    advice = advise_mode(request_text)
    assert advice.mode == mode
    assert advice.reasons


@pytest.mark.parametrize(
    ("fields", "state"),
    [
        ({}, "working"),
        ({"presence": "idle", "asking": True}, "waiting"),
        ({"asking": True, "control": "paused"}, "paused"),
        ({"presence": "stale", "control": "paused"}, "stale"),
    ],
)
def test_an_agents_state(fields, state):
    assert Agent(name="api", **fields).state == state


@pytest.mark.parametrize(
    ("text", "name"), [("Review the ../auth code now", "review-the-auth-code"), ("Human", "agent"), ("?", "agent")]
)
def test_a_name_made_from_free_text_is_valid(text, name):
    assert name_from(text) == name


def test_a_change_goes_both_ways():
    old, new = {"id": 1, "owner": "api", "rev": 1}, {"id": 1, "notes": "n", "rev": 2}
    change = Change.between("tasks", 1, old, new)
    assert (change.applied_to(old), change.reversed().applied_to(new)) == (new, old)


def test_control_characters_are_removed_from_text_and_escaped_in_json():
    text = "a\x1b[31m\x9b\u202eb\tc"
    assert wording.inert(text) == "a[31mb\tc"
    as_json = wording.escaped(json.dumps(text, ensure_ascii=False))
    assert (wording.inert(as_json), json.loads(as_json)) == (as_json, text)


def test_listing():
    assert [wording.listing("abcd"[:count], most=2) for count in (0, 1, 2, 4)] == [
        "",
        "a",
        "a and b",
        "a, b and 2 more",
    ]


@pytest.mark.parametrize(
    "request_text",
    [
        "Add pausing. Two agents work on it.",
        "Use 3 coding sub-agents for the export",
        "A pair of workers adds the export",
        "Split it between two\nworkers",
        "Two developers: one for the API",
        "Add the export, with a coordinator and two workers",
        "One writes while another reviews",
        "One agent implements it and the other tests it",
        "The implementer writes the export and a reviewer checks it",
        "Have another agent review it",
        "用两个智能体实现登录",
    ],
)
def test_a_request_that_names_a_team_gets_one(request_text):
    mode, [reason] = advise_mode(request_text)
    assert (mode, "several agents" in reason) == ("collaboration", True)


@pytest.mark.parametrize(
    "request_text",
    [
        "Parse the user agent",
        "Tell two user agents apart",
        "Block another user agent",
        "Start gunicorn with 4 workers",
        "Use a pair of worker threads",
        "One test fails and another passes",
        "One agent is enough",
        "Add a reviewer column",
    ],
)
def test_agents_and_workers_in_a_program_are_no_team(request_text):
    assert advise_mode(request_text).mode == "direct"
