"""Telling Gemini CLI's agents apart, although its hooks name none."""

import json

import pytest

from flybridge.board import messages
from flybridge.board.agents import agent_controls
from flybridge.changes.diffs import agent_diffs
from tests.support.projects import write
from tests.support.sessions import Session, context


class Child:
    def __init__(self, gemini, prompt):
        answer = gemini.before(None, "invoke_agent", agent_name="generalist", prompt=prompt)
        self.spawn = answer["hookSpecificOutput"]["tool_input"]
        self.file = gemini.files / gemini.id / f"{prompt}.jsonl"
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.write({"kind": "subagent"}, {"type": "user", "content": [{"text": self.spawn["prompt"]}]})

    def write(self, *lines):
        with self.file.open("a", encoding="utf-8") as stream:
            stream.writelines(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)

    def schedules(self, tool, status="scheduled", **arguments):
        self.write({"toolCalls": [{"name": tool, "args": arguments, "status": status}]}, {"$set": {}})


@pytest.fixture
def gemini(project, client):
    return Session("gemini", project)


def after(gemini, tool, **arguments):
    return gemini.fire("AfterTool", tool_name=tool, tool_input=arguments)


def test_a_sub_agent_is_followed_from_its_prompt_to_its_end(gemini, client):
    api, web = Child(gemini, "api"), Child(gemini, "web")
    assert api.spawn["agent_name"] == "generalist"
    assert api.spawn["prompt"].startswith('api\n\n[Flybridge] This agent is "api"')
    messages.send(client.person, "api", "for api")
    api.schedules("write_file", file_path="a", content="x" * 100_000)
    web.schedules("read_file", file_path="a")
    assert after(gemini, "read_file", file_path="a") == {}
    assert "for api" in context(after(gemini, "write_file", file_path="a", content="x" * 100_000))

    web.schedules("mcp_flybridge_start_task", name="Page", goal="Draw it")
    stamped = gemini.before(None, "mcp_flybridge_start_task", name="Page", goal="Draw it")
    client.start_task(**stamped["hookSpecificOutput"]["tool_input"])
    assert client.board.task(1).owner == "web"

    messages.send(client.person, "api", "wait")
    api.schedules("complete_task", result="done")
    assert gemini.before(None, "complete_task", result="done")["decision"] == "deny"
    assert gemini.before(None, "complete_task", result="done") == {}
    after(gemini, "invoke_agent", **web.spawn)
    assert [agent.name for agent in client.board.agents()] == ["gemini"]

    messages.send(client.person, "gemini", "for the root")
    assert "for the root" in context(after(gemini, "glob", pattern="*"))


def test_a_call_that_could_be_anyones_gets_no_mail_and_clears_nobody(gemini, client):
    for child in (Child(gemini, "api"), Child(gemini, "web")):
        child.schedules("run_shell_command", command="make")
    message = messages.send(client.person, "api", "for api")

    assert gemini.before(None, "run_shell_command", command="make") == {}
    write(gemini.project, "built", "1\n")
    assert after(gemini, "run_shell_command", command="make") == {}
    assert client.board.message(message.id).receipts["api"].state == "queued"
    for name in ("api", "web"):
        assert agent_diffs.diff_of(client.store, client.board.agent(name)).changes.shared == ["built"]

    agent_controls.stop(client.person, "all")
    assert gemini.before(None, "run_shell_command", command="make")["reason"] == agent_controls.REFUSALS["stopped"]


def test_a_discard_that_may_be_either_agents_is_stopped_unless_it_names_the_file_of_one(gemini, project):
    api, web = Child(gemini, "api"), Child(gemini, "web")
    written = {"file_path": "api.py", "content": "api\n"}
    api.schedules("write_file", **written)
    gemini.call(None, "write_file", does=lambda: write(project, "api.py", "api\n"), **written)
    for child in (api, web):
        child.schedules("read_file", file_path="first of a batch")
    answer = gemini.before(None, "run_shell_command", command="git clean -f")
    assert answer["decision"] == "deny"
    assert "delete 1 line by api" in answer["reason"]
    assert gemini.before(None, "run_shell_command", command="rm api.py") == {}
