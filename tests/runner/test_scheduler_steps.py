"""What `run --ready` does next, with no process and no disk."""

from dataclasses import replace

import pytest

from flybridge.model.agent import HUMAN
from flybridge.model.run import Run
from flybridge.model.task import Task
from flybridge.model.waits import Process
from flybridge.runner.scheduler_steps import (
    Candidate,
    Facts,
    Finish,
    FinishHeading,
    Hold,
    Memory,
    MergeLeftover,
    ReportPause,
    Start,
    Wait,
    has_room,
    next_step,
    note_agents,
)

FRESH = Memory(parallel=2, most_retries=1, last_task_id=5)
OLD = Task(id=1, subject="Was there", created_by="planner")
NEW = Task(id=9, subject="An idea", created_by="claude-1")
EARLIER_IDEA = NEW.changed(id=6)
YOURS = Task(id=7, subject="Added meanwhile", created_by=HUMAN)


def ended(ending, cause=""):
    supervisor = Process(pid=1, name="python", started=0, space="")
    return [Run(task_id=1, token="run-1", supervisor=supervisor, ending=ending, cause=cause)]


def test_no_more_agents_work_than_asked_and_no_task_is_started_twice():
    assert [has_room(Facts(busy=busy), FRESH) for busy in (1, 2)] == [True, False]
    assert note_agents(FRESH, {"claude-1": 1}, []).left_out == {1}


def test_a_heading_needs_no_agent():
    assert next_step(Facts(), Candidate(OLD, is_heading=True), FRESH)[0] == FinishHeading(OLD)


@pytest.mark.parametrize(("ending", "left_out"), [("done", set()), ("stopped", {1}), ("gave_up", {1})])
def test_a_task_that_was_stopped_or_given_up_is_not_started_again(ending, left_out):
    memory = note_agents(FRESH, {}, ended(ending))
    assert (memory.left_out, has_room(Facts(), memory)) == (left_out, True)


def test_crashes_are_tried_again_up_to_the_bound():
    once = note_agents(FRESH, {}, ended("crashed"))
    assert (once.left_out, note_agents(once, {}, ended("crashed")).left_out) == (set(), {1})


def test_a_host_that_cannot_work_is_not_tried_on_every_task():
    memory = note_agents(FRESH, {}, ended("unfit", "Not logged in"))
    facts = Facts(has_blocked_tasks=True, has_open_work=True)
    assert (memory.halt, has_room(facts, memory), next_step(facts, None, memory)[0]) == (
        "Not logged in",
        False,
        Finish(),
    )


def test_a_switch_of_branch_starts_no_more_even_after_a_switch_back():
    switched = Facts(busy=1, left_branch="it has left main")
    step, memory = next_step(switched, None, FRESH)
    assert (has_room(switched, FRESH), step, has_room(Facts(), memory)) == (False, Wait(), False)


@pytest.mark.parametrize(
    ("facts", "step"),
    [
        (Facts(), Finish()),
        (Facts(busy=1), Wait()),
        (Facts(will_merge=True), Wait()),
        (Facts(has_open_work=True), Finish()),
        (Facts(has_blocked_tasks=True), Finish()),
        (Facts(has_blocked_tasks=True, has_open_work=True), Wait()),
        (Facts(all_paused=True), Finish()),
    ],
)
def test_it_waits_only_while_something_may_give_it_work(facts, step):
    assert next_step(facts, None, FRESH)[0] == step


def test_a_budget_refuses_once_and_the_task_starts_when_there_is_room():
    facts, told = Facts(has_open_work=True), replace(FRESH, over_budget="It allows 2")
    assert next_step(facts, Candidate(OLD, over_budget=True), FRESH)[0] == Start(OLD)
    assert next_step(facts, Candidate(OLD, over_budget=True), told) == (Wait(), told)
    assert next_step(facts, Candidate(OLD), told) == (Start(OLD), FRESH)
    assert next_step(facts, None, told) == (Finish(), FRESH)


@pytest.mark.parametrize(
    ("candidate", "leftovers", "then"),
    [(Candidate(OLD), (), Start(OLD)), (None, (3,), MergeLeftover(3)), (Candidate(OLD), (3, 4), MergeLeftover(3))],
)
def test_a_pause_of_all_is_reported_once_and_holds_starts_and_merges(candidate, leftovers, then):
    first, memory = next_step(Facts(all_paused=True), candidate, replace(FRESH, leftovers=leftovers))
    second, memory = next_step(Facts(all_paused=True), candidate, memory)
    third, memory = next_step(Facts(), candidate, memory)
    assert (first, second, third, memory) == (ReportPause(), Wait(), then, replace(FRESH, leftovers=leftovers[1:]))


@pytest.mark.parametrize(
    "candidate",
    [
        Candidate(OLD),
        Candidate(YOURS),
        Candidate(NEW, parent=OLD, origin=OLD),
        Candidate(NEW, parent=YOURS),
        Candidate(NEW, was_started=True),
    ],
)
def test_what_the_person_wanted_is_started(candidate):
    assert next_step(Facts(), candidate, FRESH)[0] == Start(candidate.task)


@pytest.mark.parametrize(
    "candidate",
    [
        Candidate(NEW, origin=OLD),
        Candidate(NEW.changed(created_by="")),
        Candidate(NEW, parent=EARLIER_IDEA, origin=OLD),
        Candidate(NEW, parent=OLD, origin=EARLIER_IDEA),
    ],
)
def test_an_agent_s_own_idea_waits_for_the_person(candidate):
    step, memory = next_step(Facts(), candidate, FRESH)
    assert (step, memory.left_out) == (Hold(candidate.task), {9})
