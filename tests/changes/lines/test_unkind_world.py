"""Unless the person chose so, an undo takes no line of theirs or of another author, and a redo gives the same bytes.

FLYBRIDGE_TEST_SEEDS=0:2000 runs more seeds. With `--basetemp` on a disk that ignores case, they run there.
"""

import os
from contextlib import suppress

import pytest

from flybridge.changes.commit import commit_plan
from flybridge.changes.diffs import whole_tree
from flybridge.changes.undo import undo_plan
from flybridge.changes.work import UncertainError
from flybridge.model.errors import ConflictError, GitError, NotFoundError
from flybridge.model.task import UNDONE
from flybridge.upkeep import interrupted
from tests.changes.lines.unkind_world import World, lines_in
from tests.support.clients import Client
from tests.support.killing import needs_fork, run_until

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


def undo_a_quiet_turn(world, member):
    """Caution must not make undo useless: what calls spell out, undisturbed, goes with no question and no trace."""
    member.finish()
    member.prompt()
    before = world.tree()
    for _ in range(2):
        deed = world.spelled_deed(member.name)
        world.story.append(f"a quiet call of {member.name}: {deed.arguments}")
        with member.calling(deed.tool, **deed.arguments):
            world.do(deed.effect)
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
    for member in world.members:
        world.open.pop(member, None)
        member.finish()
    for task in world.client.board.tasks(observed_too=True):
        if task.reason != UNDONE:
            try_an_undo(world, task)
    undo_a_quiet_turn(world, world.members[0])
