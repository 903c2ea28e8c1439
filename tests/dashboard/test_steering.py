"""Messages and controls, from a key to the agent's next reply."""

import pytest
from textual import events

from flybridge.board.agents import agent_controls
from flybridge.model.run import Order
from flybridge.runner.records import ready_tasks
from tests.support.dashboards import NARROW, dashboard
from tests.support.servers import flybridge

pytestmark = pytest.mark.anyio


async def test_a_message_reaches_the_selected_agent_alone_and_shows_its_receipt(team):
    async with dashboard(team) as shown:
        await shown.press("m")
        await shown.type("keep TTL at 1 h")
        await shown.press("enter")
        await shown.see("→ api keep TTL at 1 h", "○ queued", "api ✉1")
        assert all("keep TTL" not in team.list_tasks(agent=name).mail for name in ("lead", "web", "tests"))
        mail = team.list_tasks(agent="api").mail
        assert '(human): "keep TTL at 1 h"' in mail
        await shown.see("✔ delivered")
        team.read_inbox(agent="api", ack=[team.board.inbox("api", ["delivered"])[-1].id])
        await shown.see("✔✔ acknowledged")


async def test_a_small_terminal_shows_the_receipt_beside_the_tabs(team):
    async with dashboard(team, NARROW) as shown:
        await shown.press("m", "x", "enter")
        await shown.see("✉ api ○ queued")
        team.read_inbox(agent="api", ack=[team.read_inbox(agent="api")["messages"][-1]["id"]])
        await shown.see("✉ api ✔✔ acknowledged")


async def test_keys_typed_ahead_of_the_composer_are_text_and_not_commands(team):
    async with dashboard(team) as shown:
        for key in "mspq":
            shown.app.post_message(events.Key(key, key))
        shown.app.post_message(events.Key("enter", "\r"))
        await shown.until(lambda: team.board.inbox("api"))
    assert [message.text for message in team.board.inbox("api")] == ["spq"]
    assert team.board.agent("api").control is None


async def test_the_composer_takes_lines_pastes_and_completions_and_keeps_its_draft(team):
    async with dashboard(team) as shown:
        await shown.press("m")
        await shown.type("ask @we")
        await shown.press("tab")
        await shown.type("about #callb")
        await shown.press("tab", "ctrl+j")
        team.log_milestone(agent="api", task_id=4, message="meanwhile", progress=75)
        await shown.until(lambda: "75%" in shown.panel("tasks"))
        await shown.press("escape")
        assert not team.board.inbox("api")
        await shown.press("m")
        shown.app.post_message(events.Paste("one\r\ntwo\x1b[31m"))
        await shown.see("two[31m")
        await shown.press("enter")
        await shown.until(lambda: team.board.inbox("api"))
    [message] = team.board.inbox("api")
    assert (message.text, message.task_id) == ("ask @web about #3 \none\ntwo[31m", 3)


async def test_a_refused_message_stays_in_the_composer(team):
    async with dashboard(team) as shown:
        await shown.press("m")
        shown.app.post_message(events.Paste("x" * 8001))
        await shown.see("xxxx")
        await shown.press("enter")
        await shown.see("at most 8,000 characters")
        assert len(shown.app.screen.composer.text) == 8001


async def test_with_no_owner_the_person_is_asked_whom_to_message(team):
    async with dashboard(team) as shown:
        await shown.select(7)
        await shown.press("m")
        await shown.see("Message which agent")
        await shown.type("tes")
        await shown.press("enter")
        await shown.see("To tests")


async def test_a_group_gets_one_message_with_a_receipt_each(team):
    async with dashboard(team) as shown:
        await shown.press("M", "down", "enter")
        await shown.see("To #backend")
        await shown.type("freeze")
        await shown.press("enter")
        await shown.see("api ○ queued · tests ○ queued")
        assert "freeze" in team.list_tasks(agent="tests").mail
        assert "freeze" not in team.list_tasks(agent="web").mail
        await shown.see("✔ 1/2 delivered")


async def test_a_reply_joins_the_thread_of_the_chosen_message(team):
    asked = team.send_message(agent="api", to="human", text="The schema is ready.")["message_id"]
    async with dashboard(team) as shown:
        await shown.press("2", "enter")
        await shown.see("The schema is ready.")
        await shown.press("ctrl+r")
        await shown.see("In reply to api")
        await shown.type("good")
        await shown.press("enter")
        await shown.see("↳ you → api")
    assert [reply.text for reply in team.board.replies(asked)] == ["good"]


async def test_a_redirect_refuses_the_next_call(team):
    async with dashboard(team) as shown:
        await shown.press("r")
        await shown.type("use PKCE")
        await shown.press("enter")
        await shown.see("Redirected api")
    assert "use PKCE" in team.refused("PAUSED", "list_tasks", agent="api")


async def test_pause_resume_and_stop(team):
    async with dashboard(team) as shown:
        await shown.press("p")
        await shown.see("‖ api")
        team.refused("PAUSED", "list_tasks", agent="api")
        team.list_tasks(agent="web")
        await shown.press("p")
        await shown.see("Resumed api")
        await shown.press("s", "n")
        assert team.board.agent("api").control is None
        await shown.press("s", "y")
        await shown.see("■ api")
        assert team.board.task(4).status == "pending"
        await shown.press("P")
        await shown.see("Paused 3 agents")
        await shown.press("P")
        await shown.see("Resumed 3 agents")
    assert {agent.name: agent.control for agent in team.board.agents() if agent.control} == {"api": "stopped"}


async def test_the_key_that_pauses_all_holds_a_run_that_has_no_agent_at_work(team):
    agent_controls.stop(team.person, "all")
    ready_tasks.begin(team.person, Order(host="claude"))
    async with dashboard(team) as shown:
        await shown.press("P")
        await shown.see("No task is started or merged")
        assert team.board.all_paused()
        await shown.press("P")
        await shown.see("Tasks can be started and merged again")
    assert not team.board.all_paused()


async def test_pausing_all_with_no_agent_there_holds_later_runs(client, project):
    flybridge(project, "add", "Jam")
    async with dashboard(client) as shown:
        for is_paused in (True, False):
            await shown.press("P")
            await shown.until(lambda is_paused=is_paused: client.board.all_paused() == is_paused)
            assert ("All is paused" in flybridge(project, "status").stdout) == is_paused
