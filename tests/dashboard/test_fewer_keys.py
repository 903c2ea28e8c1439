"""One key for many prompts: the host's "always allow", the very same requests, and the next blocked agent."""

import asyncio

import pytest
from textual.events import Key

from tests.dashboard.test_host_prompts import attended, client, decision, session
from tests.support.dashboards import NARROW
from tests.support.sessions import Session

__all__ = ["client", "session"]
pytestmark = pytest.mark.anyio
ALLOW = {"behavior": "allow"}
ACCEPT_EDITS = {"type": "setMode", "mode": "acceptEdits", "destination": "session"}


def rule(*contents, destination="localSettings"):
    rules = [{"toolName": "Bash", "ruleContent": content} for content in contents]
    return {"type": "addRules", "rules": rules, "behavior": "allow", "destination": destination}


UV = rule("uv run *")


async def ask(shown, session, agent, command, *suggestions, **arguments):
    """The hook of a new sub-agent, or with None of the root, once the queue has its request."""
    if agent:
        agent = f"id-{agent}"
        await asyncio.to_thread(session.start, agent)
    before = len(shown.board.picture.needs)
    call = {"tool_name": "Bash", "tool_input": {"command": command} | arguments}
    hook = session.begin("PermissionRequest", agent, **call, permission_suggestions=suggestions)
    await shown.until(lambda: len(shown.board.picture.needs) > before)
    return hook


def another_session(project, prompt):
    other = Session("claude", project, f"id-{prompt.split()[0]}")
    other.fire("UserPromptSubmit", prompt=prompt)
    return other


@pytest.mark.parametrize(
    ("key", "reach", "destination"), [("A", "session", "session"), ("F", "project", "localSettings")]
)
async def test_the_rule_that_is_shown_is_granted_and_only_its_reach_is_logged(
    client, session, project, key, reach, destination
):
    rules = ("uv run *", "PIN=1234 npm test")
    async with attended(client) as shown:
        hook = await ask(shown, session, "api", "uv run a; PIN=1234 npm test > b", rule(*rules), ACCEPT_EDITS)
        await shown.press("n")
        await shown.see("Bash(uv run *)", "Bash(PIN=1234 npm test)", f"Writes {project}/.claude/settings.local.json")
        await shown.press(key)
        assert await decision(hook) == ALLOW | {"updatedPermissions": [rule(*rules, destination=destination)]}
        await shown.see(f"from now on in this {reach}")
    [event] = client.events("prompt.allowed")
    assert event.data["always"] == reach
    assert "PIN" not in f"{event.summary} {event.data}"


async def test_a_mode_and_a_folder_are_said_in_words_and_last_only_for_the_session(client, session):
    folder = {"type": "addDirectories", "directories": ["/opt"], "destination": "session"}
    async with attended(client) as shown:
        hook = await ask(shown, session, "api", "touch /opt/a", folder, ACCEPT_EDITS)
        await shown.press("n")
        await shown.see("Add /opt to the session's folders", "Change the mode", "to acceptEdits")
        await shown.press("F", "A")
        assert await decision(hook) == ALLOW | {"updatedPermissions": [folder, ACCEPT_EDITS]}


@pytest.mark.parametrize(
    "suggestion",
    [
        ACCEPT_EDITS | {"mode": "bypassPermissions"},
        UV | {"behavior": "deny"},
        UV | {"type": "replaceRules"},
        UV | {"rules": [{"toolName": "Bash", "ruleContent": "uv *", "also": "sudo *"}, {"toolName": 3}, None]},
        UV | {"rules": "Bash"},
        "nonsense",
    ],
)
async def test_a_suggestion_that_is_not_understood_is_not_offered(client, session, suggestion):
    async with attended(client) as shown:
        hook = await ask(shown, session, "api", "uv run a", suggestion)
        await shown.press("n", "A", "F")
        assert "Always allow" not in shown.text
        await shown.press("a")
        assert await decision(hook) == ALLOW


async def test_a_grant_needs_its_rule_on_screen_and_takes_no_key_typed_ahead(client, session):
    async with attended(client, NARROW) as shown:
        hook = await ask(shown, session, "api", "true\n" * 20, rule("true\x1b[2K\n *"))
        await shown.burst("n", "A", "A", "F")
        await shown.read()
        await shown.press("home")
        assert hook.poll() is None
        await shown.press("end")
        await shown.see("Bash(true⟦U+001B⟧[2K⟦U+000A⟧ *)", "A this session")
        await shown.press("A")
        assert "updatedPermissions" in await decision(hook)


async def test_a_key_that_grants_turns_the_page_until_the_rule_is_in_sight(client, session):
    async with attended(client, NARROW) as shown:
        hook = await ask(shown, session, "api", "true\n" * 20, UV)
        await shown.press("n")
        assert "Bash(uv run *)" not in shown.text
        await shown.press("F")
        await shown.see("Bash(uv run *)")
        assert hook.poll() is None
    assert await decision(hook) is None


@pytest.mark.parametrize(("key", "reaches_other_session"), [("A", False), ("F", True)])
async def test_a_grant_answers_only_the_calls_that_it_is_sure_to_cover(
    client, session, project, key, reaches_other_session
):
    other = another_session(project, "Other work")
    async with attended(client) as shown:
        first = await ask(shown, session, "api", "uv run one", UV)
        covered = await ask(shown, session, "docs", "uv run two", UV)
        elsewhere = await ask(shown, other, None, "uv run three", UV)
        unsure = [
            await ask(shown, session, "web", "uv run a; rm b", UV),
            await ask(shown, session, "ops", "uv run c", UV, dangerouslyDisableSandbox=True),
            await ask(shown, session, "db", "uv run d"),
        ]
        await shown.press("n")
        await shown.see("A or F also allows", "docs  $ uv run two", "$ uv run three")
        await shown.press(key)
        assert "updatedPermissions" in await decision(first)
        assert await decision(covered) == ALLOW
    assert (await decision(elsewhere) == ALLOW) == reaches_other_session
    assert [await decision(hook) for hook in unsure] == [None] * 3


async def test_allowing_once_leaves_the_covered_calls_and_puts_the_next_in_hand(client, session):
    async with attended(client) as shown:
        first = await ask(shown, session, "api", "uv run one", UV)
        second = await ask(shown, session, "docs", "uv run two", UV)
        await shown.press("n", "a")
        assert await decision(first) == ALLOW
        await shown.see("docs needs permission for Bash")
    assert await decision(second) is None


@pytest.mark.parametrize(("keys", "behavior"), [(["a"], "allow"), (["x", "enter"], "deny")])
async def test_the_very_same_requests_are_answered_together(client, session, keys, behavior):
    async with attended(client) as shown:
        same = [await ask(shown, session, name, "make") for name in ("api", "docs")]
        unlike = [await ask(shown, session, "web", "make "), await ask(shown, session, "ops", "make", timeout=5)]
        session.project = session.project / "docs"
        session.project.mkdir()
        unlike.append(await ask(shown, session, "db", "make"))
        await shown.press("n")
        await shown.see("your answer is for api and docs.", "a allow 2", "x deny 2")
        await shown.press(*keys)
        assert [(await decision(hook))["behavior"] for hook in same] == [behavior] * 2
        await shown.see("the requests of api and docs.")
    assert [await decision(hook) for hook in unlike] == [None] * 3
    assert [event.data["agent"] for event in client.events("prompt.allowed", "prompt.denied")] == ["api", "docs"]


async def test_one_of_the_same_requests_can_be_answered_alone(client, session):
    async with attended(client) as shown:
        first, second = [await ask(shown, session, name, "git push") for name in ("api", "docs")]
        await shown.press("n", "o")
        await shown.lose("your answer is for")
        await shown.press("a")
        assert await decision(first) == ALLOW
    assert await decision(second) is None


async def test_a_request_that_arrives_is_shown_before_a_key_can_answer_it(client, session):
    async with attended(client) as shown:
        first = await ask(shown, session, "api", "make")
        await shown.press("n")
        await shown.read()
        pressed_before_it_came = Key("a", "a")
        second = await ask(shown, session, "docs", "make")
        await shown.see("your answer is for api and docs.")
        shown.app.post_message(pressed_before_it_came)
        await shown.see("too soon")
        await shown.press("x")
        third = await ask(shown, session, "web", "make")  # while the reason is being typed
        await shown.press("enter")
        assert [(await decision(hook))["behavior"] for hook in (first, second)] == ["deny"] * 2
    assert await decision(third) is None


async def test_n_goes_to_a_blocked_agent_before_old_replies_and_then_through_them(client, session, project):
    for name in ("First chat", "Second chat", "Third chat"):
        another_session(project, name).fire("Stop", last_assistant_message="Done.")
    async with attended(client) as shown:
        await shown.press("2", "n")
        await shown.see("finished its turn")
        hook = await ask(shown, session, "api", "make")
        await shown.press("n")
        await shown.see("api needs permission for Bash")
        await shown.press("n", "n", "n")
        await shown.see("third-chat finished its turn")
        await shown.press("escape", "n")  # with third-chat selected in Agents
        await shown.see("api needs permission for Bash")
    assert await decision(hook) is None


async def test_after_a_decision_a_blocked_agent_comes_before_the_neighbouring_reply(client, session, project):
    another_session(project, "Old chat").fire("Stop", last_assistant_message="Done.")
    async with attended(client) as shown:
        first, second = await ask(shown, session, "api", "make"), await ask(shown, session, "docs", "make docs")
        await shown.press("n", "n", "a")
        assert await decision(second) == ALLOW
        await shown.see("api needs permission for Bash")
    assert await decision(first) is None
