"""The real hook before a command that discards: whom it asks, in which words, and what only an answer allows."""

import json
import subprocess
from functools import partial

import pytest

from flybridge.authorship import calls
from flybridge.board.queue import queue_items
from tests.support.projects import commit_all, git, write
from tests.support.prompt_servers import Running, held, open_desk
from tests.support.servers import flybridge
from tests.support.sessions import HOOK, Session, answer_of, context, refusal, take_faults

WIPE = "git checkout -- ."
WARNING = "This would discard 3 lines by api and 1 of yours, in 2 files."


@pytest.fixture
def shop(claude, project):
    """The sub-agents api and web have each changed a file, and the person a third."""
    for name in ("api.py", "web.py"):
        write(project, name, "first\n")
    commit_all(project)
    claude.fire("UserPromptSubmit", prompt="Tidy the shop")
    claude.start("id-api")
    claude.start("id-web")
    claude.write("id-api", "api.py", "first\none\ntwo\nthree\n")
    claude.write("id-web", "web.py", "first\nweb\n")
    write(project, "README.md", "# Shop\nMine\n")
    return claude


def begin(session, agent, command, event="PreToolUse", **more):
    return session.begin(event, agent, tool_name="Bash", tool_input={"command": command}, tool_use_id="wipe", **more)


def test_with_nobody_to_ask_it_is_refused_with_advice(shop, client):
    told = refusal(shop.before("id-web", command=WIPE))
    assert "This would discard 3 lines by api and 1 by the project's owner, in 2 files." in told
    assert "others' uncommitted lines: README.md api.py." in told
    assert "from the top of the checkout: web.py." in told
    assert queue_items.needs(client.board) == []
    assert calls.of_agent(str(client.store.folder.path), "id-web") == []
    assert shop.before("id-web", command="git checkout -- web.py") == {}


def test_a_key_in_a_dashboard_allows_it_and_the_record_says_so(shop, client):
    with open_desk(client.store) as desk:
        hook = begin(shop, "id-web", WIPE)
        [request] = held(desk)
        assert request.text_of("warning") == f"{WARNING}\nREADME.md, api.py"
        assert request.line == f"{WARNING} Bash: {WIPE}"
        desk.allow(request)
        assert answer_of(hook) == {}
    [record] = calls.of_agent(str(client.store.folder.path), "id-web")
    assert (record.state, record.warning.partition("\n")[0]) == ("running", WARNING)


def test_a_no_gives_the_reason_and_the_advice(shop, client):
    with open_desk(client.store) as desk:
        hook = begin(shop, "id-web", WIPE)
        desk.deny(held(desk)[0], "Only yours")
        told = refusal(answer_of(hook))
    assert "declined this through Flybridge: Only yours" in told
    assert "web.py" in told


@pytest.mark.parametrize("ending", ["the dashboard closes", "it is handed back", "the time is up"])
def test_an_unanswered_question_is_a_refusal(shop, client, ending):
    with open_desk(client.store) as desk:
        hook = begin(shop, "id-web", WIPE, options=["--hold", "8" if ending == "the time is up" else "600"])
        [request] = held(desk)
        if ending == "it is handed back":
            desk.hand_back(request)
        elif ending == "the dashboard closes":
            desk.stop()
        assert "has not answered" in refusal(answer_of(hook))
    assert queue_items.needs(client.board) == []


def test_a_host_that_can_ask_does_and_its_prompt_has_the_warning_and_no_rule(shop, client, project):
    host = Running("claude", project)
    with host.process, open_desk(client.store) as desk:
        host.prompt()
        answer = shop.before("id-web", command=WIPE)["hookSpecificOutput"]
        assert answer["permissionDecision"] == "ask"
        assert WARNING in answer["permissionDecisionReason"]
        rule = {"toolName": "Bash", "ruleContent": "git checkout *"}
        suggested = [{"type": "addRules", "rules": [rule], "behavior": "allow", "destination": "localSettings"}]
        hook = begin(shop, "id-web", WIPE, "PermissionRequest", permission_suggestions=suggested)
        [request] = held(desk)
        assert (request.warning, request.grants) == (WARNING, ())
        desk.allow(request)
        assert answer_of(hook)["hookSpecificOutput"]["decision"] == {"behavior": "allow"}


def test_a_session_may_discard_its_sub_agents_lines_but_they_not_its(shop):
    shop.write(None, "plan.md", "Plan\n")
    assert shop.before(command="git checkout -- api.py web.py") == {}
    assert "delete 1 line by tidy-shop, in 1 file" in refusal(shop.before("id-web", command="rm plan.md"))


def test_lines_from_before_a_clear_are_its_own_and_not_another_windows(shop, project):
    shop.write(None, "plan.md", "Plan\n")
    shop.fire("SessionEnd", reason="clear")
    cleared, other = Session("claude", project, "session-2"), Session("claude", project, "session-3")
    cleared.fire("SessionStart", source="clear")
    cleared.fire("UserPromptSubmit", prompt="Paint the door")
    other.fire("UserPromptSubmit", prompt="Tidy the shop")
    assert cleared.before(command="rm plan.md && git checkout -- api.py") == {}
    assert "1 line by paint-door" in refusal(other.before(command="rm plan.md"))


def test_in_a_shared_file_only_what_is_uncommitted_counts(shop, project):
    git(project, "commit", "-qm", "Api", "api.py")
    shop.write("id-web", "api.py", "first\none\none\ntwo\nweb\n")
    assert shop.before("id-web", command="git restore api.py") == {}
    shop.after("id-web")
    shop.write("id-api", "api.py", "one\none\ntwo\nweb\n")
    assert "discard 1 line by api, in 1 file" in refusal(shop.before("id-web", command="git restore api.py"))
    assert shop.before("id-web", command="rm api.py") == {}  # the line that api removed stays removed


def test_lines_that_went_through_a_stash_keep_their_authors(shop, project):
    for command in ("git stash", "git stash pop"):
        git(project, *command.split()[1:])
        shop.call("id-web", "Bash", command="make")
    assert shop.before("id-web", command="git checkout web.py") == {}
    assert "3 lines by api" in refusal(shop.before("id-web", command="git checkout api.py"))


def test_an_old_stash_of_the_persons_is_not_taken_for_the_agents(claude, project):
    write(project, "README.md", "# Shop\nAn idea\n")
    git(project, "stash")
    claude.write(None, "README.md", "# Shop\nOwn\n")
    assert "1 line of earlier work, in 1 file, from the stash" in refusal(claude.before(command="git stash drop"))


def test_what_its_slow_command_may_have_made_is_its_own_only_in_a_new_file_that_it_names(shop, project):
    shop.call("id-web", "Bash", command="make", run_in_background=True)
    write(project, "coverage.out", "covered\n")
    assert shop.before("id-web", command="rm coverage.out") == {}
    assert "1 line that may be the owner's" in refusal(shop.before("id-web", command="git clean -f"))
    write(project, "web.py", "first\nweb\nmine\n")
    assert "1 line that may be the owner's" in refusal(shop.before("id-web", command="git checkout web.py"))


def test_unusual_names_and_line_endings(shop, project):
    name = 'a "b"\tü*.txt'
    shop.write("id-api", name, "x\n")
    assert "1 line by api" in refusal(shop.before("id-web", command="git clean -f"))
    write(project, ".git/info/attributes", "web.py text eol=crlf\n")
    shop.write("id-web", "web.py", "first\r\nweb\r\n")
    assert shop.before("id-web", command="git checkout web.py") == {}


def test_cleaning_the_board_away_is_asked_about_in_a_clean_tree(claude):
    assert "delete the Flybridge board" in refusal(claude.before(command="git clean -fdx"))
    assert claude.before(command="git clean -fdx -e .flybridge") == {}


def test_deleting_the_hooks_is_asked_about_and_the_advice_keeps_them(claude, project):
    flybridge(project, "init", "--host", "claude")
    write(project, ".gitignore", ".env\n__pycache__/\n*.db\n")
    commit_all(project)
    for path in (".env", "__pycache__/a.pyc", "a/__pycache__/a.pyc", "b/__pycache__/a.pyc", "data/shop.db"):
        write(project, path, "x\n")
    told = refusal(claude.before(command="git clean -fdx"))
    assert "stored versions, and Flybridge's hooks" in told
    assert "5 ignored paths for good: .env, data/shop.db, __pycache__/, a/__pycache__/ and 1 more." in told
    for command in ("git clean -fdx -e .flybridge", "rm -r .claude"):
        assert "This would delete Flybridge's hooks" in refusal(claude.before(command=command))
    advised = f"git clean -fdx {told.split('`')[3]}"
    assert claude.before(command=advised) == {}
    git(project, *advised.split()[1:])
    assert (project / ".claude/settings.local.json").exists() and (project / ".mcp.json").exists()


ADVICE = "others' uncommitted lines: README.md api.py."


@pytest.fixture
def asking(shop, project):
    """The shop, whose host has a terminal and so asks by itself."""
    host = Running("claude", project)
    with host.process:
        host.prompt()
        yield shop


def returned(session, agent, response):
    call = {"tool_name": "Bash", "tool_input": {"command": WIPE}, "tool_use_id": session.call_id}
    return session.fire("PostToolBatch", agent, tool_calls=[call | {"tool_response": response}])


def test_a_no_in_the_dashboard_to_the_hosts_prompt_gives_the_reason_and_then_the_advice_once(asking, client):
    with open_desk(client.store) as desk:
        asking.before("id-web", command=WIPE)
        hook = begin(asking, "id-web", WIPE, "PermissionRequest")
        desk.deny(held(desk)[0], "Only yours")
        told = answer_of(hook)["hookSpecificOutput"]["decision"]["message"]
    assert told.index("Only yours") < told.index(ADVICE)
    assert returned(asking, "id-web", told) == {}


def test_after_a_no_in_the_host_the_advice_comes_once_with_the_next_step(asking):
    asking.before("id-web", command=WIPE)
    assert ADVICE in context(returned(asking, "id-web", "The user doesn't want to proceed with this tool use."))
    assert asking.after("id-web") == {}


def test_after_a_no_that_ends_the_turn_the_advice_comes_with_the_next_prompt(asking):
    asking.before(command=WIPE)
    assert "others' uncommitted lines: README.md." in context(asking.fire("UserPromptSubmit", prompt="Go on"))


def test_after_a_yes_in_the_host_there_is_no_advice(asking):
    asking.before("id-web", command=WIPE)
    assert returned(asking, "id-web", "") == asking.after("id-web") == {}


def test_a_broad_commit_gets_a_note_and_no_prompt(shop):
    assert shop.call("id-web", "Bash", command="git commit -m Web web.py") == {}
    assert shop.after("id-api") == {}
    assert shop.before("id-web", command="git add -A && git commit -m All") == {}
    assert "takes 3 uncommitted lines in api.py by api, who is still at work" in context(shop.after("id-web"))
    assert "web has started a commit that takes your 3 uncommitted lines" in context(shop.after("id-api"))


def test_turning_it_off_waits_for_trust(shop, client, project):
    client.store.settings()
    write(project, "flybridge.toml", "ask_before_discard = false\n")
    assert refusal(shop.before("id-web", command=WIPE))
    assert "no longer asked" in flybridge(project, "trust", "--yes").stdout
    assert shop.before("id-web", command=WIPE) == {}


def test_a_guard_that_fails_lets_the_call_run_and_tells_doctor(shop, project):
    (project / ".flybridge/snapshots").rename(project.parent / "snapshots")
    write(project, ".flybridge/snapshots", "in the way")
    assert shop.before("id-web", command=WIPE) == {}
    assert any("napshots" in fault for fault in take_faults(project))


def test_a_hook_that_would_be_taken_to_hang_gives_signs_of_life_while_it_waits(client, project):
    write(project, "README.md", "Mine\n")
    payload = {"cwd": str(project), "argv": [], "session": {"id": "root"}, "root": "root"}
    payload |= {"tool": "bash", "callID": "1", "args": {"command": WIPE}}
    command = [HOOK, "opencode", "--event", "tool.execute.before"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with open_desk(client.store) as desk, subprocess.Popen(command, **pipes) as hook:
        hook.stdin.write(json.dumps(payload).encode())
        hook.stdin.close()
        [request] = held(desk)
        assert [hook.stdout.readline() for _ in range(5)] == [b"\n"] * 5
        desk.deny(request)
        assert "declined" in json.loads(hook.stdout.read())["refusal"]


def test_a_file_too_large_to_follow_may_be_any_of_its_authors(shop, project):
    write(project, "data.csv", "")
    commit_all(project)
    for agent, size in (("id-api", 6_000_000), ("id-web", 7_000_000)):
        fill = partial(write, project, "data.csv", "x" * size)
        shop.call(agent, "Bash", command="generate >> data.csv", does=fill)
    assert "may be" in refusal(shop.before("id-web", command="git checkout data.csv"))
