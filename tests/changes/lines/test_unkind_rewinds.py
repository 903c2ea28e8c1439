"""In the unkind world, a rewind takes no line that its steps did not write, and a redo gives the same bytes.

FLYBRIDGE_TEST_SEEDS=0:2000 runs more seeds.
"""

from collections import Counter, defaultdict
from contextlib import contextmanager

import pytest

from flybridge.changes.undo import undo_plan
from flybridge.changes.work import UncertainError
from flybridge.steps import rewind
from flybridge.steps.rewind import Rewind
from flybridge.store.live import activity_records
from flybridge.upkeep import interrupted
from tests.changes.lines.test_unkind_world import REFUSALS, SEEDS, STEPS, some_task, statuses, try_a_commit, try_an_undo
from tests.changes.lines.unkind_world import NO, World, lines_in
from tests.support.clients import Client
from tests.support.killing import needs_fork, run_until


class WorldOfSteps(World):
    """It also knows which lines each step really put into the tree."""

    def __init__(self, *arguments):
        self.steps = {}  # by each call's deed: its member and its number
        self.written_in = defaultdict(Counter)  # by member and number
        self.moved_in = defaultdict(Counter)
        super().__init__(*arguments)

    def last_step(self, member):
        calls = activity_records.numbered_calls(self.client.store.folder.path, member.agent.name)
        return calls[-1].number if calls else 0

    def agent_acts(self, member):
        call, last = self.open.get(member), self.last_step(member)
        super().agent_acts(member)
        if call is None and member in self.open:
            number = self.last_step(member)
            self.steps[id(self.open[member].deed)] = self.open[member], member, number if number > last else None
        elif call and member not in self.open:
            self.written_in[self.steps[id(call.deed)][1:]] += call.saved_meanwhile

    @contextmanager
    def change_by(self, task, call=None):
        before = self.tree()
        with super().change_by(task, call):
            yield
        if call and not call.deed.is_gits:
            after, step = self.tree(), self.steps[id(call.deed)][1:]
            self.written_in[step] += lines_in(after) - lines_in(before)
            self.moved_in[step] += lines_in({path: file for path, file in after.items() if path not in before})


def redo(world, member):
    undo_plan.carry_out(world.client.person, undo_plan.plan_redo(world.client.store, member.agent))


def try_a_rewind(world, member):
    client, before, status, last = world.client, world.tree(), statuses(world), world.last_step(member)
    if not last:
        return
    writing = [number for number in range(1, last) if world.written_in[member, number]]
    steps = Rewind(member.agent, world.random.choice([*writing, last]), world.random.random() < 0.5)
    choice, earlier = world.random.choice(["leave", "leave", "take"]), undo_plan.last_undo(client.store, member.agent)
    world.story.append(f"rewind {member.name} at {steps.step}, later ones: {steps.and_later}, and if asked {choice}")
    try:
        try:
            plan, choice = rewind.plan_rewind(client.store, steps), "leave"
        except UncertainError:
            plan = rewind.plan_rewind(client.store, steps, choice)
        if world.random.random() < 0.25:
            which = "--from" if steps.and_later else "--step"
            arguments = ("undo", "--agent", member.agent.name, which, steps.step, "--yes", "--uncertain", choice)
            run_until(world.random.randint(0, 25), world.root, *arguments, counting_from="interrupted")
            interrupted.finish(client.store)
        else:
            undo_plan.carry_out(client.person, plan)
    except REFUSALS as refusal:
        world.story.append(f"refused: {refusal}")
    after = world.tree()
    assert statuses(world) == status
    if undo_plan.last_undo(client.store, member.agent) == earlier:
        assert after == before
        return
    world.story.append("rewound")
    if choice == "leave":
        numbers = range(steps.step, last + 1) if steps.and_later else [steps.step]
        written = sum((world.written_in[member, number] for number in numbers), Counter())
        moved = sum((world.moved_in[member, number] for number in numbers), Counter())
        lost = lines_in(before) - lines_in(after) - written
        assert not lost - moved
        assert lost.keys() <= lines_in(after).keys()
    if world.random.random() < 0.7:
        world.story.append("redo")
        redo(world, member)
        assert world.tree() == before


def rewind_quiet_steps(world, member):
    """What calls spell out, undisturbed, goes back to the very files that were there before any one of them."""
    member.finish()
    member.prompt()
    trees = {}
    for _ in range(4):
        deed, before = world.spelled_deed(member.name), world.tree()
        world.story.append(f"a quiet call of {member.name}: {deed.arguments}")
        call = {"tool_name": deed.tool, "tool_input": deed.arguments, "tool_response": NO}
        if "permissionDecision" not in str(member.before(None, deed.tool, **deed.arguments)):
            world.do(deed.effect)
            call["tool_response"] = ""
        member.fire("PostToolBatch", tool_calls=[call])
        trees[world.last_step(member)] = before
    at_the_end = world.tree()
    for step, before in trees.items():
        if before != at_the_end:
            world.story.append(f"rewind from {step}")
            plan = rewind.plan_rewind(world.client.store, Rewind(member.agent, step, and_later=True))
            undo_plan.carry_out(world.client.person, plan)
            assert world.tree() == before
            redo(world, member)
            assert world.tree() == at_the_end


@needs_fork
@pytest.mark.parametrize("seed", SEEDS)
def test_no_rewind_costs_anyone_a_line(project, tmp_path, seed):
    with Client(project) as client:
        client.register_agent(name="lead")
        world = WorldOfSteps(client, seed, tmp_path)
        try:
            play(world)
        finally:
            print("\n".join(world.story))


def play(world):
    for _ in range(STEPS + 15):
        kind = world.random.random()
        if kind < 0.7:
            world.agent_acts(world.random.choice(world.members))
        elif kind < 0.82:
            world.person_acts()
        elif kind < 0.85 and world.in_background:
            world.take_effect(world.in_background.pop())
        elif kind < 0.97:
            try_a_rewind(world, world.random.choice(world.members))
        elif task := some_task(world):
            world.random.choice([try_an_undo, try_a_commit])(world, task)
    for member in world.members:
        world.open.pop(member, None)
        member.finish()
    for member in world.members:
        try_a_rewind(world, member)
    rewind_quiet_steps(world, world.members[0])
