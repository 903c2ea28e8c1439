"""Filters, details and replay."""

import pytest

from tests.support.dashboards import dashboard

pytestmark = pytest.mark.anyio


def listed(shown):
    return shown.board.picture.task_tree.ids


async def test_the_tree_draws_each_task_once_and_names_its_other_blockers(team):
    async with dashboard(team) as shown:
        rows = [" ".join(row[1:].split()) for row in shown.panel("tasks").splitlines() if row]
    assert rows == [
        "✔ #1 Choose the provider no test needed @web",
        "├─• #2 Token table @api",
        "│ └─▶ #4 Refresh flow P1 60% after #1 @api",
        "│ └─◌ #7 Drop sessions ◆ waits #3 #4",
        "├─◐ #3 Callback route ◆ in review by you @web",
        "└─◌ #5 Sign-in page waits for subtasks",
        "└┄○ #6 Test expiry",
    ]


async def test_deep_in_a_chain_subtasks_still_nest_and_details_name_the_family(client):
    client.add(*({"name": f"Link {n}", "dependencies": [n - 1] * (n > 1)} for n in range(1, 8)))
    client.add({"name": "Part", "parent_task_id": 6})
    async with dashboard(client) as shown:
        rows = [row[1:].partition(" #")[0] for row in shown.panel("tasks").splitlines()[4:8]]
        assert rows == ["      └─◌", "        ↳ ◌", "          └┄◌", "        ↳ ◌"]
        await shown.select(6)
        await shown.press("enter")
        await shown.see("Subtasks")
        await shown.press("escape", "j", "enter")
        await shown.see("Part of")


async def test_tasks_are_filtered_by_status_owner_and_text(team):
    async with dashboard(team) as shown:
        for keys, typed, expected in (
            ("f", "in rev", [3]),
            ("f", "@api", [2, 4]),
            ("/", "page", [5]),
            ("/", "rotate every", [4]),  # in its description
            ("/", "#7", [7]),
        ):
            await shown.press(keys)
            await shown.type(typed)
            await shown.press("enter")
            await shown.until(lambda expected=expected: listed(shown) == expected)
            await shown.press("escape")
            assert len(listed(shown)) == 7


async def test_finished_work_and_the_critical_path_are_toggled(team):
    async with dashboard(team) as shown:
        await shown.press(".")
        assert sorted(listed(shown)) == [3, 4, 5, 6, 7]
        await shown.press("C")
        assert "◆" not in shown.panel("tasks")


async def test_agents_that_are_gone_show_on_request(team):
    team.register_agent(name="tests", state="ended")
    async with dashboard(team) as shown:
        assert "tests" not in shown.panel("agents")
        await shown.press("2", ".")
        assert "· tests" in shown.panel("agents")


async def test_switching_workflow_narrows_the_tree_and_the_header(team):
    team.start_workflow(name="Billing")
    team.add("Invoices")
    async with dashboard(team) as shown:
        await shown.see("2/8")
        await shown.press("w")
        await shown.see("All workflows")
        await shown.press("down", "enter")
        await shown.see("shop · Billing", "0/1")
        assert listed(shown) == [8]


async def test_details_hold_the_decision_card_and_the_issue(team):
    async with dashboard(team) as shown:
        await shown.press("enter")
        await shown.see("A replayed token is refused.", "to modify auth/tokens.py", "high complexity")
        await shown.press("G")
        await shown.see("✔ rotating", "· fixed", "A stolen one dies at once.", "One more write", "Allow 5 s.")


async def test_an_analysis_is_read_in_full_from_the_timeline(team):
    team.analyze_task(summary="Sessions", initial_concept="Keep them in one table.")
    async with dashboard(team) as shown:
        await shown.list_every_event()
        await shown.press("k", "enter")
        await shown.see("lead · plan.analyzed", "Keep them in one table.")


@pytest.mark.parametrize(("kind", "count"), [("logged", 1), ("deci", 1), ("issu", 1), ("mess", 3)])
async def test_the_timeline_is_filtered_by_kind(team, kind, count):
    async with dashboard(team) as shown:
        await shown.press("4", "f")
        await shown.type(kind)
        await shown.press("enter")
        await shown.until(lambda: len(shown.board.picture.events) == count)


async def test_moving_up_in_the_timeline_reaches_the_oldest_event(client):
    client.start_task(name="Long", goal="")
    for number in range(500):
        client.log_milestone(task_id=1, message=f"step {number}")
    async with dashboard(client) as shown:
        await shown.press("4", "g", "g")
        await shown.see("started #1 Long")


async def test_replay_steps_the_whole_dashboard_back_and_is_read_only(team):
    async with dashboard(team) as shown:
        await shown.list_every_event()
        await shown.press("[")
        await shown.see("REPLAY", "Yes, HttpOnly.")
        assert "How long" not in shown.panel("agents")
        assert "How long" not in shown.panel("timeline")
        while "60%" in shown.panel("tasks"):
            commit = shown.board.picture.commit
            await shown.press("[")
            assert shown.board.picture.commit < commit
        assert "Clocks drift." in shown.panel("timeline").splitlines()[-1]

        head = team.board.index.head()
        await shown.press("p")
        await shown.until(lambda: any("read-only" in warning for warning in shown.warnings))
        assert team.board.index.head() == head
        team.log_milestone(agent="api", task_id=4, message="later still", progress=90)
        await shown.press("]")
        assert "60%" in shown.panel("tasks")
        await shown.press("escape")
        await shown.see("● live", "90%")


async def test_replay_starts_at_the_event_under_the_cursor_and_ends_at_both_ends(team):
    async with dashboard(team) as shown:
        await shown.press("[", "]")
        await shown.see("● live")
        await shown.list_every_event()
        await shown.press("g", "[")
        await shown.see("REPLAY", "No tasks yet")
        await shown.press("[")
        await shown.see("History starts here.")
