"""A host's prompts in the queue, each from a real hook that waits."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest

from flybridge.store.live import runtime_dir
from tests.support.clients import Client
from tests.support.dashboards import NARROW, WIDE, dashboard
from tests.support.projects import write
from tests.support.servers import flybridge
from tests.support.sessions import Session, answer_of

pytestmark = pytest.mark.anyio
JAM = {"question": "Which jam?", "options": [{"label": "Plum", "description": "dark"}, {"label": "Quince"}]}
JARS = {"question": "Which jars?", "header": "Jars", "multiSelect": True, "options": [{"label": s} for s in "SML"]}


@pytest.fixture
def client(project):
    """On the hooks' clock."""
    with Client(project) as client:
        client.person.commit(lambda _: None)
        yield client


@pytest.fixture
def session(client, project):
    session = Session("claude", project)
    session.fire("UserPromptSubmit", prompt="Tidy shop")
    session.start("id-sweeper")
    return session


@asynccontextmanager
async def attended(client, size=WIDE):
    async with dashboard(client, size) as shown:
        shown.app.attendance.focus = True
        await shown.until(lambda: runtime_dir.prompt_sockets(str(client.store.folder.path)))
        yield shown


async def ask(shown, session, agent="id-sweeper", tool="Bash", **arguments):
    """The hook, once the queue has its request."""
    before = len(shown.board.picture.needs)
    hook = session.begin("PermissionRequest", agent, tool_name=tool, tool_input=arguments)
    await shown.until(lambda: len(shown.board.picture.needs) > before)
    return hook


async def decision(hook):
    return (await asyncio.to_thread(answer_of, hook)).get("hookSpecificOutput", {}).get("decision")


async def test_a_command_is_read_whole_and_allowed(client, session):
    async with attended(client) as shown:
        hook = await ask(shown, session, command="make [bold]clean[/]\nrm -rf build\x1b[2K\u202e")
        await shown.see("1 needs you", "! sweeper")
        await shown.press("n")
        await shown.see("sweeper needs permission for Bash", "$ make [bold]clean[/]", "rm -rf build⟦U+001B⟧[2K⟦U+202E⟧")
        await shown.press("a")
        assert await decision(hook) == {"behavior": "allow"}
        await shown.see("Allowed sweeper's request.", "The queue is empty now.")
        hook = await ask(shown, session, command="rm -rf all")
        await shown.press("a")
        await shown.see("Nothing is in hand")
        await shown.press("q")
        await shown.see("! sweeper")
    assert await decision(hook) is None


@pytest.mark.parametrize("reason", ["keep the cache", ""])
async def test_an_edit_shows_as_a_diff_and_is_denied(client, session, reason):
    edit = {"file_path": "shop.py", "old_string": "a = 1\nb = 2", "new_string": "a = 1\nb = 3", "replace_all": True}
    async with attended(client) as shown:
        hook = await ask(shown, session, tool="Edit", **edit)
        await shown.press("n")
        await shown.see("  a = 1", "- b = 2", "+ b = 3", "replace_all  true")
        await shown.press("x")
        await shown.type(reason)
        await shown.press("enter")
        denial = await decision(hook)
    assert denial["behavior"] == "deny"
    assert reason in denial["message"]


@pytest.mark.parametrize(
    ("tool", "arguments", "signs"),
    [
        ("Write", {"file_path": "shop.py", "content": "gone\n"}, ["replaces the file", "- tax = old", "+ gone"]),
        ("Write", {"file_path": "new.py", "content": "come\n"}, ["makes a new file", "+ come"]),
        ("Write", {"file_path": ".git", "content": "come\n"}, ["in place of whatever is there", "+ come"]),
        (
            "Edit",
            {"file_path": "shop.py", "old_string": "old", "new_string": "new", "replace_all": True},
            ["changes 2 places", "@@ -1,3 +1,3 @@", "  kept", "+ tax = new", "+ fee = new"],
        ),
    ],
)
async def test_an_edit_is_shown_against_the_file_as_it_is(client, session, project, tool, arguments, signs):
    write(project, "shop.py", "tax = old\r\nkept\r\nfee = old\r\n")
    async with attended(client) as shown:
        hook = await ask(shown, session, tool=tool, **arguments)
        await shown.press("n")
        await shown.see(*signs)
        await shown.press("a")
        assert await decision(hook) == {"behavior": "allow"}


async def test_a_patch_is_named_by_all_that_it_does(client, project):
    codex = Session("codex", project)
    codex.fire("UserPromptSubmit", prompt="Make jam")
    patch = "*** Begin Patch\n*** Add File: note.txt\n+hi\n*** Delete File: CHANGES\n*** End Patch"
    async with attended(client) as shown:
        hook = await ask(shown, codex, None, "apply_patch", command=patch)
        await shown.press("n")
        await shown.see("apply_patch: delete CHANGES and add note.txt")
        await shown.press("a")
        await decision(hook)
        await shown.see("Allowed")
    assert "delete CHANGES" in client.events("prompt.allowed")[0].summary


async def test_a_request_is_not_allowed_before_its_end_was_on_screen(client, session):
    async with attended(client, NARROW) as shown:
        hook = await ask(shown, session, command="true\n" * 25 + "rm -rf last")
        await shown.press("n")
        await shown.see("a read on", "more lines")
        await shown.press("a")
        await shown.see("rm -rf last", "a allow")
        assert hook.poll() is None
        await shown.press("a")
        assert await decision(hook) == {"behavior": "allow"}


async def test_keys_typed_ahead_allow_nothing(client, session):
    async with attended(client) as shown:
        first = await ask(shown, session, command="touch first")
        second = await ask(shown, session, command="touch second")
        await shown.burst("n", "a", "a")
        await shown.see("$ touch first")
        await shown.read()
        assert len(shown.app.project.controller.prompt_server.held) == 2
        await shown.burst("a", "a", "a")
        await shown.see("$ touch second")
        await shown.read()
        assert await decision(first) == {"behavior": "allow"}
        assert second.poll() is None
    assert await decision(second) is None


async def test_a_request_that_takes_anothers_place_does_not_get_its_key(client, session):
    async with attended(client) as shown:
        first = await ask(shown, session, command="ls")
        await shown.press("n")
        await shown.see("$ ls")
        second = await ask(shown, session, None, command="rm -rf all")
        await asyncio.to_thread(session.after, "id-sweeper")
        await shown.see("Nothing is in hand")
        await shown.press("a")
        assert await decision(first) is None
        assert second.poll() is None
    assert await decision(second) is None


async def test_questions_are_answered_by_digit_by_ticks_and_in_words(client, session):
    questions = [JAM, JARS, JAM | {"question": "And after that?"}]
    async with attended(client) as shown:
        hook = await ask(shown, session, None, "AskUserQuestion", questions=questions)
        await shown.press("n")
        await shown.see("Question 1 of 3", "Plum · dark")
        await shown.press("1", "backspace", "2", "1", "3")
        await shown.see("✔ Quince", "[x] S", "[ ] M", "enter send")
        assert "header" not in shown.text
        await shown.press("enter", "enter")
        await shown.type("Damson")
        await shown.press("enter")
        answers = (await decision(hook))["updatedInput"]["answers"]
    assert answers == {"Which jam?": "Quince", "Which jars?": "S, L", "And after that?": "Damson"}


async def test_a_plan_is_returned_and_then_approved(client, session):
    async with attended(client) as shown:
        hook = await ask(shown, session, None, "ExitPlanMode", plan="# Boil\n\n<!-- and burn -->")
        await shown.press("n")
        await shown.see("tidy-shop has a plan", "<!-- and burn -->", "a approve", "x return")
        await shown.press("x")
        await shown.type("No burning")
        await shown.press("enter")
        assert "No burning" in (await decision(hook))["message"]
        await shown.lose("needs you (n)")
        hook = await ask(shown, session, None, "ExitPlanMode", plan="# Boil")
        await shown.press("n", "a")
        assert (await decision(hook))["behavior"] == "allow"


@pytest.mark.parametrize("keys", ["n h", "["], ids=["by its key", "by replay"])
async def test_a_prompt_that_is_handed_back_says_where_to_answer(client, session, keys):
    async with attended(client) as shown:
        hook = await ask(shown, session, command="ls")
        await shown.press(*keys.split())
        assert await decision(hook) is None
        await shown.press("escape", "n")
        await shown.see("Answer it where it runs", "$ ls")
        assert "a allow" not in shown.text


async def test_a_host_that_takes_no_answer_is_named(client, project):
    gemini = Session("gemini", project)
    gemini.fire("BeforeAgent", prompt="Make jam")
    gemini.before(tool="run_shell_command", command="touch held")
    gemini.fire("Notification", notification_type="ToolPermission", details={"type": "exec", "command": "touch held"})
    async with attended(client) as shown:
        await shown.press("n")
        await shown.see("takes no answer", "$ touch held")
        assert "a allow" not in shown.text


async def test_closing_words_stay_in_the_queue_until_the_agent_has_the_answer(client, session):
    session.fire("SubagentStop", "id-sweeper")
    session.fire("Stop", last_assistant_message="Shall I go on?")
    async with attended(client) as shown:
        await shown.press("n")
        await shown.see("tidy-shop asks", "Shall I go on?")
        await shown.press("enter")
        await shown.type("Yes, go on")
        await shown.press("enter")
        await shown.see("Sent to tidy-shop", "1 needs you")
    assert [message.text for message in client.board.conversation("tidy-shop")] == ["Yes, go on"]


async def test_hooks_from_an_earlier_init_never_read_as_nothing_needs_you(client, session, project):
    flybridge(project, "init", "--host", "claude")
    async with attended(client) as shown:
        await shown.see("nothing needs you")
    [path] = (path for path in project.glob(".claude/*.json") if b"PermissionRequest" in path.read_bytes())
    settings = json.loads(path.read_bytes())
    del settings["hooks"]["PermissionRequest"]
    write(project, path, json.dumps(settings))
    async with attended(client) as shown:
        await shown.see("prompts unseen: run init again")
        assert "Claude Code" in shown.warnings[0]


async def test_a_prompt_is_dismissed_only_on_the_persons_word_that_it_was_answered(client, session):
    session.fire("PermissionRequest", tool_name="Bash", tool_input={"command": "make"})
    async with attended(client) as shown:
        await shown.press("n", "d")
        await shown.see("Was it answered in the host?")
        await shown.press("escape")
        await shown.see("1 needs you", "d dismiss")
        await shown.press("d", "y")
        await shown.lose("1 needs you")
