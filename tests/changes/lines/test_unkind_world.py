"""Unless the person chose so, an undo takes no line of theirs or of another author, and a redo gives the same bytes.

A drop and a commit of picked lines take exactly those.

FLYBRIDGE_TEST_SEEDS=0:2000 runs more seeds. With `--basetemp` on a disk that ignores case, they run there.
"""

import os
from collections import Counter
from contextlib import suppress

import pytest

from flybridge.changes.commit import commit_plan
from flybridge.changes.diffs import task_diffs, whole_tree
from flybridge.changes.undo import undo_plan
from flybridge.changes.work import UncertainError
from flybridge.model.errors import ConflictError, GitError, NotFoundError
from flybridge.model.picked_lines import Pick, PickedFile
from flybridge.model.picked_text import rows_of
from flybridge.model.task import UNDONE
from flybridge.upkeep import interrupted
from tests.changes.lines import unkind_wipes
from tests.changes.lines.unkind_world import NO, World, lines_in
from tests.support.clients import Client
from tests.support.killing import needs_fork, run_until
from tests.support.projects import git

SEEDS = range(*map(int, os.environ.get("FLYBRIDGE_TEST_SEEDS", "0:10").split(":")))
STEPS = 45
REFUSALS = (ConflictError, NotFoundError, GitError)


def some_task(world):
    tasks = [task for task in world.client.board.tasks(observed_too=True) if task.reason != UNDONE]
    return world.random.choice(tasks) if tasks else None


def redo(world, task):
    client = world.client
    undo_plan.carry_out(client.person, undo_plan.plan_redo(client.store, client.board.task(task.id)))


def try_an_undo(world, task):
    client, before = world.client, world.tree()
    choice = world.random.choice(["leave", "leave", "leave", "take"])
    world.story.append(f"undo #{task.id}, and if asked {choice}")
    try:
        try:
            plan, choice = undo_plan.plan_undo(client.store, task), "leave"
        except UncertainError:
            plan = undo_plan.plan_undo(client.store, task, choice)
        if world.random.random() < 0.25:
            arguments = ("undo", task.id, "--yes", "--uncertain", choice)
            run_until(world.random.randint(0, 25), world.root, *arguments, counting_from="interrupted")
            interrupted.finish(client.store)
        else:
            undo_plan.carry_out(client.person, plan)
    except REFUSALS as refusal:
        world.story.append(f"refused: {refusal}")
    after = world.tree()
    world.note_removals(before, after)
    if client.board.task(task.id).reason != UNDONE:
        assert after == before
        return
    if choice == "leave":
        lost = lines_in(before) - lines_in(after) - world.written[task.id]
        assert not lost - world.moved[task.id]
        assert lost.keys() <= lines_in(after).keys()
    if world.random.random() < 0.8:
        world.story.append("redo")
        redo(world, task)
        assert world.tree() == before


def try_a_commit(world, task):
    before = world.tree()
    world.story.append(f"commit #{task.id}")
    with suppress(*REFUSALS):
        commit_plan.commit(world.client.person, task, uncertain="leave")
    assert world.tree() == before
    assert not (world.root / ".git/index.lock").exists()


def some_pick(world, subject):
    """Pick a range of lines or a whole file in one or two files. Also return the lines that the pick adds, net."""
    store = world.client.store
    diff = task_diffs.for_the_person(store, subject) if subject else whole_tree.diff_of(store, world.root)
    files, balance = [], Counter()
    for file in world.random.sample(diff.files, min(len(diff.files), world.random.randint(1, 2))):
        rows = [row for row in rows_of(file) if row.sign != " "]
        if rows and world.random.random() < 0.7:
            first = world.random.randrange(len(rows))
            rows = rows[first : first + world.random.randint(1, 3)]
            files.append(PickedFile(file, frozenset(row.key for row in rows)))
        else:
            files.append(PickedFile(file, None))
        balance.update(net((row.sign, row.text.decode()) for row in rows))
    world.story.append(f"picked from {subject and subject.id}: {[(one.file.patch, one.lines) for one in files]}")
    return Pick(subject, files), {line: count for line, count in balance.items() if count}


def net(signed_lines):
    """Count added lines up and removed ones down. Lines that git's filter hides are in no diff."""
    balance = Counter()
    for sign, line in signed_lines:
        if not line.startswith("OUT"):
            balance[line] += 1 if sign == "+" else -1
    return {line: count for line, count in balance.items() if count}


def difference(before, after):
    return net([*(("-", line) for line in before.elements()), *(("+", line) for line in after.elements())])


def statuses(world):
    return {task.id: task.status for task in world.client.board.tasks(observed_too=True)}


def try_a_drop(world, task):
    client, before, status = world.client, world.tree(), statuses(world)
    pick, picked = some_pick(world, world.random.choice([task, None]))
    if not pick.files:
        return
    try:
        undo_plan.carry_out(client.person, undo_plan.plan_drop(client.store, pick))
    except REFUSALS as refusal:
        world.story.append(f"drop refused: {refusal}")
        assert world.tree() == before
        assert pick.subject or "filter" in str(refusal)
        return
    world.story.append("dropped")
    after, paths = world.tree(), {path for one in pick.files for path in one.file.paths}
    assert difference(lines_in(after), lines_in(before)) == picked
    assert {path for path in {*before, *after} if before.get(path) != after.get(path)} <= paths
    assert statuses(world) == status
    if world.random.random() < 0.5:
        world.story.append("redo of the drop")
        undo_plan.carry_out(client.person, undo_plan.plan_redo_of_drop(client.store))
        assert world.tree() == before


def committed_lines(world):
    numbered = git(world.root, "grep", "-h", "-n", "", "HEAD").splitlines()
    return Counter(line.partition(":")[2] for line in numbered if line)


def try_a_picked_commit(world, task):
    before, committed = world.tree(), committed_lines(world)
    pick, picked = some_pick(world, world.random.choice([task, None, None]))
    if not pick.files:
        return
    try:
        commit_plan.commit(world.client.person, pick)
    except REFUSALS as refusal:
        world.story.append(f"commit refused: {refusal}")
        assert committed_lines(world) == committed
    else:
        world.story.append("committed")
        assert pick.subject or difference(committed, committed_lines(world)) == picked
    assert world.tree() == before


def undo_a_quiet_turn(world, member):
    """Caution must not make undo useless: what calls spell out, undisturbed, goes with no question and no trace."""
    member.finish()
    member.prompt()
    before = world.tree()
    for _ in range(2):
        deed = world.spelled_deed(member.name)
        world.story.append(f"a quiet call of {member.name}: {deed.arguments}")
        call = {"tool_name": deed.tool, "tool_input": deed.arguments, "tool_response": NO}
        if "permissionDecision" not in str(member.before(None, deed.tool, **deed.arguments)):  # it wipes nobody's lines
            world.do(deed.effect)
            call["tool_response"] = ""
        member.fire("PostToolBatch", tool_calls=[call])
    member.finish()
    if (after := world.tree()) != before:
        task = member.task
        member.undo()
        assert world.tree() == before
        redo(world, task)
        assert world.tree() == after


@needs_fork
@pytest.mark.parametrize("seed", SEEDS)
def test_no_undo_costs_anyone_a_line(project, tmp_path, seed):
    with Client(project) as client:
        client.register_agent(name="lead")
        world = World(client, seed, tmp_path)
        try:
            play(world)
        finally:
            print("\n".join(world.story))


def play(world):
    for _ in range(STEPS):
        if world.random.random() < 0.15:
            unkind_wipes.try_a_restore(world)
        kind = world.random.random()
        if kind < 0.68:
            world.agent_acts(world.random.choice(world.members))
        elif kind < 0.88:
            world.person_acts()
        elif kind < 0.91 and world.in_background:
            world.take_effect(world.in_background.pop())
        elif kind < 0.93:
            world.story.append("a dashboard looks")
            whole_tree.diff_of(world.client.store, world.root)
        elif task := some_task(world):
            (try_an_undo if kind < 0.985 else try_a_commit)(world, task)
        if world.random.random() < 0.12 and (task := some_task(world)):
            world.random.choice([try_a_drop, try_a_drop, try_a_picked_commit])(world, task)
    for member in world.members:
        world.open.pop(member, None)
        member.finish()
    for task in world.client.board.tasks(observed_too=True):
        if task.reason != UNDONE:
            try_an_undo(world, task)
    undo_a_quiet_turn(world, world.members[0])
    unkind_wipes.restore_a_quiet_wipe(world)
