"""A short process spends most of its time importing, so each light path names what it must not load."""

import json
import re
import subprocess
import sys

import pytest

from flybridge.board import messages
from flybridge.tools.catalog import TOOL_SETS
from flybridge.tools.families import every_tool
from tests.support.servers import FLYBRIDGE
from tests.support.sessions import HOOK, Session

HEAVY = (
    *("mcp", "textual", "rich", "git", "psycopg", "psutil", "filelock", "tomlkit", "tomllib"),
    *("logging", "difflib", "configparser"),
    *("flybridge.changes", "flybridge.runner"),
    *("flybridge.repo.branches", "flybridge.repo.snapshots", "flybridge.hosts.transcript_reader"),
    *("flybridge.board.tasks.drafts", "flybridge.tools.catalog", "flybridge.tools.families.work"),
)


def run(folder, *arguments, given=""):
    """What Python printed, and the modules that it loaded. `-X importtime` would miss those of `import_module`."""
    done = subprocess.run(
        [sys.executable, "-v", *arguments], cwd=folder, input=given, capture_output=True, encoding="utf-8", check=True
    )
    return done.stdout, set(re.findall(r"^import '([\w.]+)'", done.stderr, re.MULTILINE))


@pytest.mark.parametrize(
    "command",
    [
        ["status"],
        ["status", "--short"],
        ["send", "api", "hi"],
        ["call", "list_tasks"],
        ["call", "read_inbox"],
        ["call", "log_milestone", '{"agent": "api", "task_id": 1, "message": "Half done"}'],
    ],
    ids=lambda command: " ".join(command[:2]),
)
def test_a_light_command_loads_nothing_heavy(client, project, command):
    client.add("Jam")
    client.execute_task(agent="api")
    _, loaded = run(project, FLYBRIDGE, *command)
    assert "flybridge.store.store" in loaded
    assert not loaded.intersection(HEAVY)


def test_a_hook_that_delivers_mail_loads_nothing_heavy(client, project):
    client.add("Jam")
    session = Session("claude", project)
    session.before()
    messages.send(client.person, "claude", "Mind the lid")
    printed, loaded = run(project, HOOK, "claude", given=json.dumps(session.payload("PostToolBatch", tool_calls=[])))
    assert "Mind the lid" in printed
    assert not loaded.intersection((*HEAVY, "click", "flybridge.tools"))


@pytest.mark.parametrize(
    ("tool", "arguments", "parses"),
    [
        ("Read", {"file_path": "README.md"}, False),
        ("Edit", {"file_path": "README.md", "old_string": "Shop", "new_string": "Store"}, False),
        ("Bash", {"command": "git status --short"}, False),
        ("Bash", {"command": "git log | head"}, True),
    ],
)
def test_only_a_command_with_shell_syntax_loads_the_grammar(client, project, tool, arguments, parses):
    client.add("Jam")
    session = Session("claude", project)
    session.write(None, "begun.py", "begun\n")
    call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": "1"}
    _, before = run(project, HOOK, "claude", given=json.dumps(session.payload("PreToolUse", **call)))
    _, after = run(project, HOOK, "claude", given=json.dumps(session.payload("PostToolBatch", tool_calls=[call])))
    assert ("tree_sitter" in before, "tree_sitter" in after, "pydantic" in before | after) == (parses, False, False)


@pytest.mark.parametrize(
    ("command", "loads_the_guard"),
    [
        ("make test", False),
        ("git checkout main", False),
        ("git reset --soft HEAD~1", False),
        ("git restore --staged .", False),
        ("git stash pop", False),
        ("git clean -nd", False),
        ("git commit -am Jam", False),  # no other agent is at work
        ("git checkout -- README.md", True),
        ("rm -rf ../scratch", True),
    ],
)
def test_only_a_command_that_can_discard_loads_the_guard_and_only_a_loss_the_board(
    client, project, command, loads_the_guard
):
    client.add("Jam")
    session = Session("claude", project)
    session.write(None, "begun.py", "begun\n")
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "1"}
    _, loaded = run(project, HOOK, "claude", given=json.dumps(session.payload("PreToolUse", **call)))
    assert ("flybridge.guard" in loaded, "pydantic" in loaded) == (loads_the_guard, False)


@pytest.mark.parametrize(
    "arguments",
    [[FLYBRIDGE, "status", "--short"], ["-c", "import flybridge.store.folder, flybridge.store.user.user_data"]],
    ids=["the short status", "the folders"],
)
def test_looking_for_a_board_takes_no_pydantic(project, arguments):
    _, loaded = run(project, *arguments)
    assert "flybridge.store.folder" in loaded
    assert not loaded & {"pydantic", "pydantic_core"}


def test_a_call_can_reach_every_tool():
    assert sorted(tool.name for tool in every_tool()) == sorted(tool.name for tool in TOOL_SETS["all"])


def test_a_program_that_imports_flybridge_keeps_its_environment_and_collector(project):
    script = """
import gc, os
state = lambda: (dict(os.environ), gc.isenabled(), gc.get_threshold(), gc.get_freeze_count())
before = state()
from flybridge import TaskManager
TaskManager(".flybridge").create("Jam")
print(state() == before)
"""
    assert run(project, "-c", script)[0] == "True\n"


def test_the_first_frame_waits_for_nothing_that_diffs_or_starts_agents(project):
    _, loaded = run(project, "-c", "import flybridge_tui.dashboard.app")
    assert "flybridge_tui.dashboard.state.review.diff_feed" in loaded
    assert not loaded & {"flybridge.changes.diffs.task_diffs", "flybridge.runner", "flybridge.repo.branches"}
