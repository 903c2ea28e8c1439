"""An agent's page, on a transcript that its host goes on writing."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flybridge.board.agents import agent_names
from flybridge.model.wording import inert
from flybridge_tui.dashboard.drawing.line import width_of
from flybridge_tui.dashboard.drawing.markdown import rendered
from tests.dashboard.scene import give_transcript
from tests.sessions.transcripts.lines import Claude
from tests.support.clients import Client
from tests.support.dashboards import NARROW, dashboard
from tests.support.sessions import Session


@pytest.fixture
def transcript(team, project, clock):
    return give_transcript(team, project, clock)


def plain(text, width=60):
    return ["".join(part for part, _ in line).rstrip() for line in rendered(text, width)]


@pytest.mark.anyio
async def test_calls_show_as_they_happen_and_plain_words_answer_the_persons_message(team, transcript):
    async with dashboard(team, NARROW) as shown:
        await shown.press("2", "enter")
        await shown.see("no result yet")
        call = transcript.call("Bash", command="make lint")
        await shown.see("▶ Bash  make lint")
        await shown.burst(*"Why?", "enter")
        await shown.see("○ queued")
        transcript.end(call, "\x1b[31mE501\x1b[0m [bold]too long", failed=True)
        await shown.see("✘ Bash  make lint", "│ E501 [bold]too long")
        assert shown.spot("Why?")[1] > shown.spot("E501")[1]

        transcript.hear(team.board.conversation("api")[-1])
        transcript.say("A **long** line.")
        await shown.see("A long line.")
        assert shown.text.count("Why?") == 1
        assert shown.spot("E501")[1] < shown.spot("Why?")[1] < shown.spot("A long line.")[1]


@pytest.mark.anyio
async def test_it_keeps_its_place_when_scrolled_and_says_when_the_transcript_is_gone(team, transcript):
    async with dashboard(team, NARROW) as shown:
        await shown.press("2", "enter")
        await shown.see("no result yet")
        await shown.press("pageup")
        spot = shown.spot("rotate calls the store")
        transcript.say("The last word.")
        await shown.until(lambda: shown.app.screen._work.account.said == "The last word.")
        assert shown.spot("rotate calls the store") == spot
        await shown.press("ctrl+end")
        await shown.see("The last word.")
        transcript.path.unlink()
        await shown.lose("The last word.")
        await shown.press("ctrl+home")
        await shown.see("Its transcript is gone")


@pytest.mark.anyio
async def test_it_shows_what_waits_and_goes_on_under_the_agents_new_name(team, transcript):
    async with dashboard(team) as shown:
        await shown.press("2", "enter")
        team.ask_human(agent="api", question="Which TTL?")
        await shown.see("asks you", "For you, question: Which TTL?", "2 more for you in the queue")
        team.person.commit(lambda tx: agent_names.rename(tx, tx.agent("api"), "tokens", named=True))
        await shown.see("To tokens")
        await shown.burst(*"1h", "enter")
        await shown.see("you → tokens")
        await shown.lose("For you, question")


@pytest.mark.anyio
async def test_replay_shows_nothing_that_came_later(team, transcript):
    async with dashboard(team) as shown:
        await shown.press("2", *"[[[", "enter")
        await shown.see("Is the token in a cookie?", "Replay does not have")
        assert "pytest" not in shown.text
        assert "$0.42" not in shown.text


@pytest.mark.anyio
async def test_a_finished_sub_agent_stays_readable_and_leads_to_its_diff(project):
    with Client(project) as client:
        client.person.commit(lambda _: None)
        claude = Session("claude", project)
        claude.fire("UserPromptSubmit", prompt="Build the cart")
        claude.write(None, "notes.md", "notes\n")
        claude.start("id-api")
        claude.write("id-api", "api.py", "price = 5\n")
        own = Claude(claude.files / "session-1/subagents/agent-id-api.jsonl", "claude-next")
        own.prompt("Write the API, with prices.")
        own.call("Bash", command="sleep 9")
        own.say("The API is there.")
        claude.fire("SubagentStop", "id-api", last_assistant_message="The API is there.")
        async with dashboard(client) as shown:
            await shown.select_agent("api")
            await shown.press("enter")
            await shown.see("Write the API, with prices.", "· Bash  sleep 9", "The API is there.", "cost     unknown")
            await shown.click("A api.py")
            await shown.see("price = 5")
            assert shown.board.current is shown.board.diff

            await shown.select_agent("build-cart")
            await shown.press("enter")
            await shown.see("A notes.md")
            await shown.press("ctrl+g")
            await shown.see("@build-cart · 1 file")


def test_links_and_markup_stay_text():
    text = "[safe](https://evil.example) <b>x</b> [red]y[/red] ![shot](a.png) <https://a.example> &#x202e;\x1b]8;;z"
    assert plain(text, 200) == [
        "safe (https://evil.example) <b>x</b> [red]y[/red] shot (a.png) https://a.example ]8;;z"
    ]


def test_no_word_is_lost_however_deep_or_wide():
    assert "bottom" in "".join(plain("> " * 40 + "bottom"))
    assert "".join(plain("```\n" + "x" * 3000 + "\n```")).count("x") == 3000
    assert "".join(plain("|" + "ab|" * 30 + "\n|" + "-|" * 30)).count("ab") == 30


PIECES = ["# ", "- ", "1. ", "> ", "```", "py", "|", "|-|\n", "\n", "\n\n", "**", "`", "[", "](u)", "  ", "word "]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*PIECES, "登录🦐", "\x1b[2J", "\r", "\t", "&#27;", "x" * 50]), max_size=25).map("".join)
)
def test_any_text_fits_and_is_inert(text):
    for line in rendered(text, 60):
        assert width_of(line) <= 60
        assert all(part == inert(part) and "\n" not in part for part, _ in line)
