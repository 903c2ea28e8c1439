"""The rules of an import, whatever its format: edges, repeats and all-or-nothing."""

import random

import pytest

from flybridge.board.task_state import edges
from flybridge.formats.imports.cycles import cut_nesting_loops, cycle_closers
from flybridge.model.errors import InvalidError
from flybridge.model.graph import Links, find_cycle


def task(old_id, *needs, **fields):
    return {"id": old_id, "name": f"Task {old_id}", "dependencies": needs, **fields}


def test_dangling_and_cycle_closing_edges_become_notes(desk):
    report = desk.load_shrimp(task("a", "c", notes="Mine"), task("b", "a", "nobody"), task("c", "b", "c"))
    assert [task.dependencies for task in desk.board.tasks()] == [(), (1,), (2,)]
    assert desk.old("a").notes == "Mine\nDropped on import: this task depends on #3, which would make a cycle."
    assert {(edge.task_id, edge.other) for edge in report.dropped_edges} == {(1, "#3"), (2, "'nobody'"), (3, "#3")}
    assert desk.execute_task()["task_id"] == 1


def test_a_subtask_that_waits_for_its_parent_loses_only_that_edge(desk):
    subtask = {"id": 1, "title": "Child", "dependencies": [7]}
    desk.load(desk.save("t.json", {"tasks": [{"id": 7, "title": "Parent", "subtasks": [subtask]}]}))
    assert (desk.old("7.1").parent_task_id, desk.old("7.1").ready, desk.old("7").ready) == (7, True, False)


@pytest.mark.parametrize("seed", range(200))
def test_what_is_kept_passes_the_boards_own_cycle_rule_and_a_sound_graph_is_kept_whole(seed):
    def has_cycle(dependencies):
        def links(task_id):
            waiters = [waiter for waiter, needed in dependencies if needed == task_id]
            return Links(waiters, [child for child in parents if parents[child] == task_id], parents.get(task_id))

        return find_cycle(range(9), links) is not None

    pick = random.Random(seed).randrange
    parents = {pick(9): pick(9) for _ in range(pick(8))}
    wanted = {(pick(9), pick(9)) for _ in range(pick(12))}
    cut_nesting_loops(parents)
    cut = cycle_closers(sorted(wanted), parents, lambda _: Links((), (), None))
    assert not has_cycle(wanted - cut)
    assert bool(cut) == has_cycle(wanted)


def test_imported_tasks_wait_exactly_as_the_board_would_work_out(desk):
    pick = random.Random(1)

    def record(number, **more):
        needs = [f"{pick.randrange(1, 20)}{pick.choice(['', '.1', '.2'])}" for _ in range(pick.randrange(3))]
        return {"id": number, "title": "t", "status": pick.choice(["done", "pending"]), "dependencies": needs, **more}

    records = [record(number, subtasks=[record(1), record(2)]) for number in range(1, 20)]
    for part in (records[::2], records):
        desk.load(desk.save("t.json", {"tasks": part}))
        imported = desk.board.tasks()
        desk.person.commit(lambda tx: edges.settle(tx, [task.id for task in tx.tasks()]))
        assert desk.board.tasks() == imported
        assert find_cycle([task.id for task in imported], desk.board.links) is None
        one_side = {(task.id, needed) for task in imported for needed in task.dependencies}
        assert one_side == {(waiter, task.id) for task in imported for waiter in task.blocks}


def test_a_long_chain_that_closes_on_itself_needs_no_recursion(desk):
    report = desk.load_shrimp(*(task(number, (number - 2) % 1500 + 1) for number in range(1, 1501)))
    assert (report.edges, len(report.dropped_edges), desk.board.count("ready")) == (1499, 1, 1)


def test_importing_a_grown_file_adds_only_the_new_tasks_and_their_edges(desk):
    desk.load_shrimp(task("a"), task("b", "a"))
    desk.update_task(task_id=1, notes="Changed here")
    report = desk.load_shrimp(task("a", "d"), task("b", "a", "c"), task("c", "a"), task("d", "b"))
    assert report.summary == "Imported 2 tasks and 3 edges from Shrimp; 2 already here; 1 edge dropped."
    assert (desk.old("a").notes, desk.old("b").blockedBy) == ("Changed here", (1, 3))


def test_a_reused_id_is_a_new_task_and_a_renamed_task_is_not(desk):
    born = {"createdAt": "2025-01-01T00:00:00Z"}
    desk.load_shrimp(task(1, **born), task(2))
    desk.load_shrimp(task(1, **born, name="Renamed"), task(2, name="Something else"))
    assert [task.subject for task in desk.board.tasks()] == ["Task 1", "Task 2", "Something else"]


def test_a_task_that_was_deleted_here_stays_deleted(desk):
    desk.load_shrimp(task("a"))
    desk.delete_task(task_id=1)
    report = desk.load_shrimp(task("a"))
    assert desk.board.count() == 0
    assert f"flybridge restore {desk.board.removals()[0]}" in report.warnings[0]


def test_it_is_one_commit_and_a_dry_run_foretells_it_without_making_a_board(desk):
    file = desk.save("tasks.json", {"tasks": [task("a", "b"), task("b", "a")]})
    before = file.read_bytes(), file.stat().st_mtime_ns
    foretold = desk.load(file, dry_run=True)
    assert not desk.store.folder.path.exists()
    assert vars(desk.load(file)) == vars(foretold) | {"dry_run": False}
    assert desk.board.index.head().number == 1
    assert (file.read_bytes(), file.stat().st_mtime_ns) == before


def test_a_board_that_would_overflow_takes_nothing(desk, monkeypatch):
    monkeypatch.setattr("flybridge.formats.imports.plan.TASKS_PER_BOARD", 2)
    desk.add("Ours")
    with pytest.raises(InvalidError, match="would hold more than 2"):
        desk.load_shrimp(task("a"), task("b"))
    assert desk.board.count() == 1


def test_a_board_is_not_imported_into_itself(desk):
    desk.add("Ours")
    with pytest.raises(InvalidError, match="this board itself"):
        desk.load(desk.store.folder.path)
