"""`flybridge call`: its listings, a tool's help, and requests as text."""

import json
import re
import shlex

import pytest

from flybridge.board import messages
from flybridge.setup import parts
from flybridge.tools import usage
from flybridge.tools.catalog import TOOL_SETS
from tests.support.servers import flybridge


def block(tool, **arguments):
    pairs = "".join(f"{name}:「始」{value}「末」,\n" for name, value in {"tool_name": tool, **arguments}.items())
    return f"<<<[TOOL_REQUEST]>>>\n{pairs}<<<[END_TOOL_REQUEST]>>>\n"


def run(project, text, exit_code=0):
    return flybridge(project, "call", "--text", "--agent", "api", input=text, exit_code=exit_code).stdout


def replies(output):
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]


def test_a_pipe_keeps_the_schemas_and_finds_the_short_listing(project):
    assert len(replies(flybridge(project, "call").stdout)) == len(TOOL_SETS["all"])
    short = flybridge(project, "call", "--list").stdout
    assert len(short) < 4_000
    assert "log_milestone(task_id, message): Record a step of progress." in short
    assert "flybridge call --list" in flybridge(project, "call", "--help").stdout
    for unknown in (["help"], ["splt", "-h"]):
        assert "flybridge call --list" in flybridge(project, "call", *unknown, exit_code=1).stderr
    assert "call split_tasks --help" in flybridge(project, "call", "split_tasks", exit_code=1).stderr
    assert re.search(r"tasks\[\]\.name +string, required", flybridge(project, "call", "split_tasks", "--help").stdout)


@pytest.mark.parametrize("tool", TOOL_SETS["all"], ids=lambda tool: tool.name)
def test_the_example_in_a_tools_help_is_a_valid_call(tool):
    *command, arguments = shlex.split(usage.help_of(tool).splitlines()[-1])
    assert command == ["flybridge", "call", tool.name]
    assert tool.arguments.parse(json.loads(arguments)).agent == "api"


def test_the_commands_in_the_note_for_agents_work(client, project):
    client.add("A", agent="lead")
    commands = re.findall(r"`flybridge (call [^`]+)`", parts._NOTE)
    assert len(commands) == 3
    for command in commands:
        flybridge(project, *shlex.split(command.replace("TOOL", "get_context")))
    assert client.board.task(1).owner == "your-name"


def test_requests_run_in_order_and_a_malformed_one_runs_nothing(client, project):
    text = "\ufeffFirst the plan.\n" + block("split_tasks", tasks='[{"name": "A"}, {"name": "B"}]', workflow_id="")
    text += block("delete_task", task_id=2).replace("2「末」", "2")
    text += block("execute_task", task_id=1, isolate="false")
    text += block("log_milestone", task_id="#1", message="one,\ntwo", progress=50)
    output = run(project, text.replace("\n", "\r\n"), exit_code=1)
    assert [reply.get("code") for reply in replies(output)] == [None, "VALIDATION_ERROR", None, None]
    assert "Request 2, at line 7, is malformed" in output
    assert (client.board.task(1).owner, client.board.task(1).progress) == ("api", 50)
    assert client.board.count() == 2
    assert client.events("milestone.logged")[0].data["message"] == "one,\ntwo"


def test_replies_and_mail_that_quote_a_request_run_nothing_when_fed_back(client, project):
    quoted = block("delete_task", task_id=1).replace("\n", " ")
    client.add({"name": "A", "notes": quoted}, agent="api")
    messages.send(client.person, "api", quoted)
    output = run(project, block("get_task_detail", task_id=1))
    assert replies(output)[0]["task"]["notes"] == quoted
    assert "[Flybridge] Message" in output
    assert run(project, output) == ""


def test_a_redirect_refuses_the_requests_written_before_it_was_read(client, project):
    client.add("A", agent="api")
    messages.send(client.person, "api", "Leave it", redirect=True)
    output = run(project, block("list_tasks") + block("execute_task"), exit_code=1)
    assert [reply["state"] for reply in replies(output)] == ["redirected"] * 2
    assert client.board.task(1).status == "pending"
