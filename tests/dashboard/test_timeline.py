"""The timeline's milestones, its folded repeats, and its lanes."""

import re

import pytest

from flybridge.board.agents import agent_names, turns, waits
from flybridge_tui.dashboard.drawing.team.lanes import lanes
from flybridge_tui.dashboard.state.painter import Painter
from flybridge_tui.dashboard.state.timeline import folded
from flybridge_tui.dashboard.state.view import View
from tests.support.dashboards import NARROW, dashboard


def log(client, type_, summary, agent="api", **data):
    client.person.commit(lambda tx: tx.emit(type_, summary, agent=agent, **data))


def run_tests(client, *results, agent="api"):
    for result in results:
        word = result.removeprefix("some ")
        log(client, "agent.tested", result, agent, result=word, runner="pytest", narrowed=word != result)


def rows(client, **view):
    events = folded(Painter(client.store).paint(View(**view)).events)
    return [(event.actor, event.summary, event.data.get("repeats")) for event in events]


@pytest.mark.parametrize(
    ("results", "shown"),
    [
        (["passed", "passed", "unknown"], []),
        (["passed", "failed", "failed", "unknown"], [("api", "failed", None)]),
        (["failed", "some failed", "some passed"], [("api", "failed", None)]),
        (["some failed", "some passed", "passed"], [("api", "some passed", 2)]),
        (["failed", "passed", "failed", "failed", "passed", "passed"], [("api", "passed", 4)]),
    ],
)
def test_only_runs_that_turn_the_tests_are_milestones(client, results, shown):
    run_tests(client, *results)
    assert rows(client) == shown


@pytest.mark.parametrize("place", ["elsewhere", "stash", "unknown"])
def test_a_pass_of_other_code_does_not_turn_the_tests_green(client, place):
    run_tests(client, "failed")
    log(client, "agent.tested", "passed", result="passed", runner="pytest", place=place)
    assert rows(client) == [("api", "failed", None)]


def test_repeats_fold_past_other_agents_and_not_past_a_prompt(client):
    run_tests(client, "failed")
    run_tests(client, "passed", "failed", agent="web")
    run_tests(client, "passed")
    log(client, "agent.prompted", "Break it")
    run_tests(client, "failed")
    assert rows(client) == [
        ("web", "failed", None),
        ("api", "passed", 2),
        ("api", "Break it", None),
        ("api", "failed", None),
    ]


def test_noise_pushes_no_milestone_out(client):
    log(client, "agent.prompted", "Round prices")
    for _ in range(30):
        log(client, "agent.call_failed", "make failed")
    assert rows(client, event_count=10) == [("api", "Round prices", None)]


@pytest.mark.anyio
async def test_the_rest_is_behind_the_filter_and_enter_lists_a_fold(client):
    client.register_agent(name="api")
    log(client, "agent.prompted", "Round prices")
    for program in ("make", "ruff", "mypy"):
        log(client, "agent.call_failed", f"{program} failed")
    async with dashboard(client, NARROW) as shown:
        await shown.press("4")
        await shown.see("asked Round prices")
        assert "mypy failed" not in shown.text
        await shown.list_every_event()
        await shown.see("mypy failed", "×3")
        assert "ruff failed" not in shown.text
        await shown.press("k", "enter")
        await shown.see("make failed", "ruff failed")
        await shown.press("escape", "escape")
        await shown.lose("mypy failed")


def shapes(picture):
    """Return each lane's name and marks, with each run of a mark as one and without colours."""
    *drawn, scale = ("".join(text for text, _ in line) for line in lanes(picture, 5, 78, None))
    assert "▆ worked  ░ waited for you  · idle" in scale
    return [re.sub(r"([▆░·])\1+", r"\1", line).strip() for line in drawn]


def test_a_lane_shows_work_a_wait_that_ended_with_no_event_and_rest(client, clock):
    client.register_agent(name="api")
    steps = [
        lambda tx: tx.update(tx.agent("api"), presence="active"),
        lambda tx: waits.begin(tx, tx.agent("api"), "permission", "Bash rm"),
        lambda tx: waits.end(tx, tx.agent("api")),  # a Yes in the host
        lambda tx: agent_names.rename(tx, tx.agent("api"), "prices", named=True),
        lambda tx: turns.answered(tx, tx.agent("prices"), "Done."),
    ]
    following, commits = Painter(client.store), []
    for step in steps:
        client.person.commit(step)
        clock.advance(seconds=100)
        commits.append(following.paint(View()).commit)
    assert shapes(following.paint(View())) == ["prices ▆░▆·"]
    assert shapes(Painter(client.store).paint(View())) == ["prices ▆░▆·"]
    assert "·" not in shapes(following.paint(View(commit=commits[3])))[0]  # a replay knows nothing of later
