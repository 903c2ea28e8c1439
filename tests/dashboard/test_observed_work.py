"""The panels, when all that is known comes from the real hook process."""

import pytest

from tests.dashboard.observed_scene import set_observed_scene
from tests.sessions.transcripts.lines import Claude
from tests.support.clients import Client
from tests.support.dashboards import NARROW, dashboard
from tests.support.servers import flybridge
from tests.support.sessions import Session

pytestmark = pytest.mark.anyio


@pytest.fixture
def board(project):
    """On the real clock, which hooks use."""
    with Client(project) as client:
        client.person.commit(lambda _: None)
        yield client


@pytest.fixture
def claude(project, board):
    session = Session("claude", project)
    session.fire("UserPromptSubmit", prompt="Build the cart")
    return session


async def test_each_agent_has_its_own_diff_and_nothing_unmeasured_is_zero(claude, board):
    claude.write(None, "notes.md", "notes\n")
    claude.fire("SubagentStart", "id-api")  # before the host has described it
    claude.describe("id-api", "Cart API")
    claude.write("id-api", "api.py", "api\n")
    claude.fire("SubagentStop", "id-api", last_assistant_message="The API is there.")

    async with dashboard(board) as shown:
        await shown.see("#5001 · 2 files", "2 files, 2 lines", "calls   unknown", "tokens and cost unknown")
        await shown.list_every_event()
        assert "cart-api   spawned #1002 Cart API" in shown.panel("timeline")
        for noise in ("general-purpose", "joined", "is now", "destructive", "$", "e edit"):
            assert noise not in shown.text

        await shown.select_agent("cart-api")
        await shown.see("@cart-api · 1 file", "A api.py")
        await shown.select_agent("build-cart")
        await shown.see("@build-cart · 1 file", "A notes.md")
        claude.write(None, "more.md", "more\n")
        await shown.see("@build-cart · 2 files")
        await shown.press("5", "c")
        await shown.type("Why?")
        await shown.press("enter")
        await shown.see("draft for build-cart")


async def test_the_totals_of_the_header_and_of_a_task_follow_what_is_spent(claude, board):
    transcript = Claude(claude.files / "session-1.jsonl", "claude-next")
    claude.write(None, "notes.md", "notes\n")
    async with dashboard(board) as shown:
        for total in (15, 30):
            transcript.run("pytest")
            await shown.see(f"1 agent  {total} tokens", f"tokens  {total} +", "cost    unknown")


async def test_a_collision_outlasts_the_turns_that_made_it(claude, board, project):
    other = Session("claude", project, "session-2")
    other.fire("UserPromptSubmit", prompt="Toast")
    for session in (claude, other):
        session.write(None, "menu.py", f"{session.id}\n")
    for session in (other, claude):
        session.fire("Stop", last_assistant_message="Done.")
        session.fire("SessionEnd")

    async with dashboard(board) as shown:
        await shown.press("n")
        await shown.see("collision", "#1001 (build-cart) and #1002 (toast)")


async def test_keys_for_declared_tasks_say_why_they_do_nothing(client, project, clock):
    set_observed_scene(client, project, clock)
    async with dashboard(client) as shown:
        await shown.see("1/3 to-dos")
        for task_id, key, why in ((1001, "a", "no verdict"), (1001, "O", "observed work"), (1004, "e", "to-do list")):
            await shown.select(task_id)
            await shown.press(key)
            await shown.until(lambda why=why: why in " ".join(shown.warnings))
        assert shown.board.selection.agent == "gift-cards"

        await shown.press("A")
        await shown.type("Jam")
        await shown.press("enter")
        await shown.see("Added #1.", " 0/1 ")


async def test_the_cursor_passes_over_the_days_of_the_timeline(client, project, clock):
    set_observed_scene(client, project, clock)
    async with dashboard(client, NARROW) as shown:
        await shown.press("4", "g")
        await shown.see("Yesterday, Fri 29 May")
        types = []
        for key in "jjkk":
            await shown.press(key)
            types.append(shown.board.timeline.event.type.removeprefix("agent."))
        assert types == ["answered", "prompted", "answered", "prompted"]


async def test_a_small_terminal_opens_on_the_agents_while_there_is_no_task(claude, board):
    async with dashboard(board, NARROW) as shown:
        await shown.see("asked Build the cart")
        await shown.press("1")
        await shown.see("once it edits, plans or spawns")
        assert "flybridge init" not in shown.text


async def test_a_connected_host_ends_the_advice_to_run_init(board, project):
    flybridge(project, "init", "--host", "codex")
    async with dashboard(board) as shown:
        await shown.see("Flybridge is set up for Codex")
        assert "flybridge init" not in shown.text


async def test_a_stopped_agents_task_is_not_drawn_as_running(claude, board, project):
    claude.before(command="make")
    async with dashboard(board) as shown:
        await shown.see("▶ #5001")
        flybridge(project, "stop", "build-cart")
        await shown.see("■ #5001", "stopping")
        claude.after()
        await shown.lose("■ #5001")
