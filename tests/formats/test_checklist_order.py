"""Markdown plans: which tasks may run together."""

import random

import pytest


def rounds(desk):
    """The subjects, as agents without number would take them: `a | b c | d`."""
    tasks = {task.id: task for task in desk.board.tasks()}
    done, taken = {task.id for task in tasks.values() if not task.open}, []

    def needs(task):
        return {*task.dependencies, *(needs(tasks[task.parent_task_id]) if task.parent_task_id else ())}

    def is_ready(task):
        below = {other.id for other in tasks.values() if other.parent_task_id == task.id}
        return task.status == "pending" and task.id not in done and needs(task) | below <= done

    assert {task.id for task in tasks.values() if task.ready} == {task.id for task in filter(is_ready, tasks.values())}
    while ready := list(filter(is_ready, tasks.values())):
        done.update(task.id for task in ready)
        taken.append(" ".join(sorted(task.subject[0] for task in ready)))
    return " | ".join(taken)


def load(desk, plan):
    """A line ends at ` / `, and `_` is an empty box."""
    return desk.load(desk.save("plan.md", plan.replace(" / ", "\n").replace(" _ ", " [ ] ").replace(" _* ", " [ ]* ")))


WAVES = """```json / {"waves": [{"id": 0, "tasks": ["1.1", "3.1"]}, {"id": 1, "tasks": ["1.2"]}]} / ```"""
KIRO = "- _ 1. p /   - _ 1.1 a /   - _ 1.2 b / - _ 2. k / - _ 3. q /   - _ 3.1 c / "
ORDERS = {
    "bullets": ("- _ a / - _ b /   - _ c /   - _ d", "a c d | b"),
    "ordered": ("1. _ a / 2. _ b / 3) _ c", "a | b | c"),
    "all ones": ("1. _ a / 1. _ b / 1. _ c (after 1) / 1. _ d (after 3)", "a | b c | d"),
    "diamond": (
        "1. _ a / 2. _ b (after 1) / 3. _ c (after #1) / 4. _ d (after 1) / 5. _ e (depends on 2, 3 and 4) / 6. _ f",
        "a | b c d | e | f",
    ),
    "diamond of bullets": ("- _ a / - _ b (after #1) / - _ c (depends on a) / - _ d (blocked by 2-3)", "a | b c | d"),
    "a step joins the branches": ("1. _ a / 2. _ b / 3. _ c / 4. _ d (after 1) / 5. _ e", "a | b d | c | e"),
    "by subject": ("1. _ a / 2. _ b / 3. _ c (depends on A)", "a | b c"),
    "nothing": ("1. _ a / 2. _ b (depends on nothing) / 3. _ c", "a b | c"),
    "in the details": ("- _ 1. a / - _ 2. b / - _ 3. c /   - **Depends on**: 1 /   - _Requirements: 2_", "a | b c"),
    "a later step": ("1. _ a / 2. _ b (after 3) / 3. _ c / 4. _ d", "a | c | b | d"),
    "a remark": ("1. _ a / 2. _ b / 3. _ c (after 1 hour) /    - Dependencies: react", "a | b | c"),
    "own list first": ("1. _ a / 2. _ p /   1. _ b /   2. _ c /   3. _ d (after 1)", "a | b | c d | p"),
    "two lists": ("## A / 1. _ a / 2. _ b / ## B / 1. _ c / 2. _ d / 3. _ e (after 1)", "a c | b d e"),
    "one list in two parts": ("## A / 1. _ a / ## [B] / 2. _ b", "a | b"),
    "plain headings": ("## A / - _ a / ## B / - _ b", "a b"),
    "phases": (
        "## Phase 1 / - _ a / - _ b / ## Phase 2 / ## 阶段 3 / - _ c / - _ d / ## Final phase / - _ e",
        "a b | c d | e",
    ),
    "lists in phases": ("## Step 1 / 1. _ a / 2. _ b / ## Step 2 / 1. _ c", "a | b | c"),
    "numbered groups": ("1. One /    - _ a /    - _ b / 2. Two /    - _ c", "a b | c"),
    "past a ticked step": ("1. _ a / 2. [x] b / 3. _ c", "a | c"),
    "past a ticked phase": ("# Phase 1 / - _ a / # Phase 2 / - [x] b / # Phase 3 / - _ c", "a | c"),
    "kiro": (KIRO, "a | b | p | k | c | q"),
    "kiro, not indented": (KIRO.replace("/   -", "/ -"), "a | b | p | k | c | q"),
    "kiro, waves": (KIRO + WAVES, "a c | b q | p | k"),
    "kiro, left over": ("- [x] 1. p /   - _* 1.1 o /   - _ 1.2 a / - _ 2. b /   - _* 2.1 c", "a | c | b"),
    "sections for parents": ("## One / - _ 1.1 a / - _ 1.2 b / ## Two / - _ 2.1 c", "a | b | c"),
    "spec kit": (
        "## Phase 1 / - _ T001 a / - _ T002 [P] b / - _ T003 [P] c / ## Phase 2 / ### Tests / - _ T004 [P] [US1] d / "
        "### Code / - _ T005 [P] e / - _ T006 [P] f / - _ T007 [P] g (depends on T005) / - _ T008 h",
        "a | b c | d | e f | g | h",
    ),
    "spec kit adds": ("- _ T001 a / - _ T002 b / - _ T003 c (depends on T001)", "a | b | c"),
    "spec kit in words": (
        "- _ T001 [P] a / - _ T002 [P] b (FR-1, depends on T001, same file) / - _ T003 [P] c (after T001–T002 pass)",
        "a | b | c",
    ),
    "spec kit, a later phase": (
        "## Phase 1 / - _ T001 a / ## Phase 2 / - _ T002 b (depends on T003) / ## Phase 3 / - _ T003 c",
        "a | c | b",
    ),
    "spec kit in German": ("## Aufbau / - _ T001 [P] a / ## Kern / - _ T002 [P] b / - _ T003 [P] c", "a | b c"),
}


@pytest.mark.parametrize("name", ORDERS)
def test_the_order_is_what_the_plan_states(desk, name):
    plan, expected = ORDERS[name]
    report = load(desk, plan)
    assert (rounds(desk), report.dropped_edges, report.warnings) == (expected, [], [])


def test_a_name_that_means_nothing_is_reported_and_the_step_keeps_its_place(desk):
    report = load(desk, "1. _ a / 2. _ b (after 9) / 3. _ c (depends on the vendor)")
    assert [(edge.task_id, edge.other, edge.cause) for edge in report.dropped_edges] == [
        (2, "'9'", "does not exist"),
        (3, "'the vendor'", "does not exist"),
    ]
    assert rounds(desk) == "a | b | c"


def test_a_cycle_is_reported_and_cut(desk):
    [dropped] = load(desk, "- _ a (after 2) / - _ b (after 1)").dropped_edges
    assert dropped.cause == "would make a cycle"
    assert rounds(desk) in ("a | b", "b | a")


@pytest.mark.parametrize(
    ("waves", "cause"), [(WAVES.replace("3.1", "9"), "name '9'"), (WAVES.replace("]}]}", ""), "are not JSON")]
)
def test_waves_that_do_not_fit_are_reported_and_left_aside(desk, waves, cause):
    [warning] = load(desk, KIRO + waves).warnings
    assert cause in warning
    assert rounds(desk) == "a | b | p | k | c | q"


def test_a_closing_list_of_criteria_is_held(desk):
    report = load(desk, "## Phase 1 / - _ T001 a / ## Validation / - _ b /   - _ c")
    assert report.warnings == ["Held: 1 task outside the plan's steps, from line 4 under “Validation”: “b”."]
    assert rounds(desk) == "a"


@pytest.mark.parametrize("seed", range(12))
def test_an_open_step_never_starts_before_an_open_one_above_it(desk, seed):
    """Whatever is ticked, and however the steps are nested and divided into phases."""
    chance, lines, depth, leaves = random.Random(seed), [], 0, []
    for letter in "abcdefghijklmnopqrstuvwxyz":
        deeper = chance.randint(0, depth + 1) if lines else 0
        if leaves and deeper > depth and leaves[-1] == chr(ord(letter) - 1):
            leaves.pop()
        depth, mark = deeper, chance.choice("  x")
        if not depth and chance.random() < 0.4:
            lines.append(f"## Phase {len(lines)}")
        lines.append(f"{'   ' * depth}1. [{mark}] {letter}")
        leaves += [letter] if mark == " " else []
    report = desk.load(desk.save("plan.md", "\n".join(lines)))
    assert (report.tasks, report.dropped_edges) == (26, [])
    started = [[letter for letter in together if letter in leaves] for together in rounds(desk).split(" | ")]
    assert list(filter(None, started)) == [[letter] for letter in leaves]
