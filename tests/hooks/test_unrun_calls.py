"""A call that waits for permission, or was refused, is not a call that ran."""

import pytest

from flybridge.authorship import calls
from flybridge.changes.diffs import agent_diffs
from tests.support.projects import write
from tests.support.prompt_servers import held, open_desk
from tests.support.sessions import Session, answer_of

NO = "Permission for this tool use was denied. The tool use was rejected."


def ask(session, agent=None, tool="Bash", **arguments):
    session.before(agent, tool, **arguments)
    return session.begin("PermissionRequest", agent, tool_name=tool, tool_input=arguments)


def is_shared(client, name):
    changes = agent_diffs.diff_of(client.store, client.board.agent(name)).changes
    return {file.path: file.shared for file in changes.files}


def test_a_file_written_while_a_call_waits_is_not_called_the_agents(claude, client, project):
    claude.fire("UserPromptSubmit", prompt="Tidy")
    claude.write(None, "own.py", "own\n")
    answer_of(ask(claude, command="touch one"))
    write(project, "by_hand", "mine\n")
    assert is_shared(client, claude.id) == {"by_hand": True, "own.py": False}
    claude.fire("Stop", last_assistant_message="Done.")
    assert is_shared(client, claude.id) == {"by_hand": True, "own.py": False}


@pytest.mark.parametrize(("host", "response", "ran"), [("claude", "", 1), ("claude", NO, 0), ("codex", "", 1)])
@pytest.mark.parametrize("tool", ["Bash", "Write"])
@pytest.mark.parametrize("watched", [False, True])
def test_an_answer_in_the_host_is_known_when_the_call_returns(host, response, ran, tool, watched, client, project):
    session = Session(host, project)
    arguments = {"command": "echo 1 > one"}
    if tool != "Bash" and host == "claude":
        arguments = {"file_path": str(project / "one"), "content": "1\n"}
    elif tool != "Bash":
        tool, arguments = "apply_patch", {"command": "*** Begin Patch\n*** Add File: one\n+1\n*** End Patch"}
    session.fire("UserPromptSubmit", prompt="Tidy")
    answer_of(ask(session, None, tool, **arguments))
    write(project, "one", "1\n")
    if watched:
        assert "one" in is_shared(client, session.id)
    call = {"tool_name": tool, "tool_input": arguments, "tool_response": response}
    if host == "claude":
        session.fire("PostToolBatch", tool_calls=[call])
    else:
        session.fire("PostToolUse", **call)
    assert is_shared(client, session.id) == ({"one": False} if ran else {})


def test_a_refused_command_leaves_a_sibling_the_file_that_it_wrote_meanwhile(claude, client, project):
    claude.fire("UserPromptSubmit", prompt="Tidy")
    for agent in ("id-kant", "id-lagrange"):
        claude.fire("SubagentStart", agent)
    answer_of(ask(claude, "id-lagrange", command="make clean"))
    claude.call("id-kant", "Bash", command="make all", does=lambda: write(project, "built", "1\n"))
    assert is_shared(client, "id-kant") == is_shared(client, "id-lagrange") == {"built": True}
    call = {"tool_name": "Bash", "tool_input": {"command": "make clean"}, "tool_response": NO}
    claude.fire("PostToolBatch", "id-lagrange", tool_calls=[call])
    assert (is_shared(client, "id-kant"), is_shared(client, "id-lagrange")) == ({"built": False}, {})


def test_an_answer_that_is_damaged_leaves_the_doubt(claude, client, project):
    claude.fire("UserPromptSubmit", prompt="Tidy")
    answer_of(ask(claude, command="echo 1 > one"))
    write(project, "one", "1\n")
    claude.after()
    assert is_shared(client, claude.id) == {"one": False}
    [journal] = client.store.folder.path.glob("activity/lines/*/journal.jsonl")
    journal.write_text(journal.read_text().replace(', "outcome": "ended"', ""))
    assert is_shared(client, claude.id) == {"one": True}


def test_a_held_or_denied_command_gets_none_of_a_siblings_files(client, project):
    session = Session("codex", project)
    session.fire("UserPromptSubmit", prompt="Tidy")
    for agent in ("id-kant", "id-lagrange"):
        session.fire("SubagentStart", agent)
    patch = "*** Begin Patch\n*** Add File: own.py\n+x\n*** End Patch"
    session.call("id-lagrange", "apply_patch", command=patch, does=lambda: write(project, "own.py", "x\n"))
    with open_desk(client.store) as desk:
        hook = ask(session, "id-lagrange", command="rm -r docs")
        [request] = held(desk)
        session.call("id-kant", "Bash", command="touch a1", does=lambda: write(project, "a1", "1\n"))
        assert is_shared(client, "id-lagrange") == {"own.py": False}
        desk.deny(request)
        answer_of(hook)
        assert is_shared(client, "id-lagrange") == {"own.py": False}
        assert calls.of_agent(str(client.store.folder.path), "id-lagrange") == []

        hook = ask(session, "id-lagrange", command="rm -r docs")
        desk.allow(*held(desk))
        answer_of(hook)
    assert is_shared(client, "id-lagrange") == {"own.py": False}


def test_a_hand_edit_while_an_edit_waits_stays_the_persons(claude, client, project):
    claude.fire("UserPromptSubmit", prompt="Tidy")
    arguments = {"file_path": str(project / "README.md"), "old_string": "# Shop", "new_string": "# Store"}
    with open_desk(client.store) as desk:
        hook = ask(claude, None, "Edit", **arguments)
        [request] = held(desk)
        write(project, "README.md", "# Shop\nmine\n")
        desk.allow(request)
        answer_of(hook)
    write(project, "README.md", "# Store\nmine\n")
    claude.after()
    [file] = agent_diffs.diff_of(client.store, client.board.agent(claude.id)).changes.files
    assert (file.author_of(1, removed=False), file.author_of(2, removed=False)) == ("", "tidy #1001 or you")


class TestAPromptInMidTurn:
    @pytest.mark.parametrize(("host", "key"), [("claude", "prompt_id"), ("codex", "turn_id")])
    @pytest.mark.parametrize("is_asked", [False, True])
    def test_it_leaves_a_live_call_its_lines_and_its_permission_prompt(self, host, key, is_asked, client, project):
        session, turn = Session(host, project), {key: "first"}
        call = {"tool_name": "Bash", "tool_input": {"command": "echo 1 > one"}}
        session.fire("UserPromptSubmit", prompt="Tidy", **turn)
        session.fire("PreToolUse", tool_use_id="1", **call, **turn)
        if is_asked:
            answer_of(session.begin("PermissionRequest", **call, **turn))
        waits = client.board.agent(session.id).waits
        assert len(waits) == is_asked
        session.fire("UserPromptSubmit", prompt="Be brief", **turn)
        assert client.board.agent(session.id).waits == waits
        write(project, "one", "1\n")
        if host == "claude":
            session.fire("PostToolBatch", tool_calls=[call], **turn)
        else:
            session.fire("PostToolUse", tool_use_id="1", **call, **turn)
        assert is_shared(client, session.id) == {"one": False}
        assert [task.status for task in client.board.tasks(observed_too=True) if not task.piece] == ["in_progress"]

    def test_a_command_that_it_moves_to_the_background_keeps_its_lines(self, claude, client, project):
        call = {"tool_name": "Bash", "tool_input": {"command": "sleep 1; echo 1 > one"}}
        moved = "Command was moved to the background (ID: b1) so that a message can reach you."
        claude.fire("UserPromptSubmit", prompt="Tidy")
        claude.fire("PreToolUse", tool_use_id="1", **call)
        claude.fire("PostToolBatch", tool_calls=[call | {"tool_response": moved}])
        write(project, "one", "1\n")
        claude.fire("Stop", last_assistant_message="Done.")
        assert "one" in is_shared(client, claude.id)

    @pytest.mark.parametrize("event", ["UserPromptSubmit", "PreToolUse"])
    def test_the_next_turn_ends_a_call_that_was_cut_short(self, event, claude, client, project):
        call = {"tool_name": "Bash", "tool_input": {"command": "echo 1 > one"}, "prompt_id": "first"}
        claude.fire("UserPromptSubmit", prompt="Tidy", prompt_id="first")
        claude.fire("PreToolUse", tool_use_id="1", **call)
        answer_of(claude.begin("PermissionRequest", **call))
        claude.fire("UserPromptSubmit", prompt="Not that", prompt_id="first")
        fields = {"prompt": "Go on"}
        if event == "PreToolUse":  # after Esc, the queued prompt begins a turn with no hook
            fields = {"tool_name": "Read", "tool_input": {"file_path": str(project / "one")}, "tool_use_id": "2"}
        claude.fire(event, prompt_id="second", **fields)
        write(project, "one", "mine\n")
        assert is_shared(client, claude.id) == {}
        assert not client.board.agent(claude.id).waits
