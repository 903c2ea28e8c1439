"""The real server process: the protocol, the schemas, and one walk through each way of working."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import anyio
import mcp
import pytest

from flybridge import TaskManager
from flybridge.hosts import permits
from flybridge.store.live.activity_records import last_call
from flybridge.tools.catalog import TOOL_SETS
from tests.support.projects import write
from tests.support.servers import FLYBRIDGE, Server, eventually, flybridge

LEAN = {"split_tasks", "execute_task", "complete_task", "list_tasks", "log_milestone"}
LEAN |= {"send_message", "read_inbox", "ask_human"}
ADAPTERS = {"task_create", "task_get", "task_list", "task_update"}


@pytest.fixture
def server(project):
    with Server(project) as running:
        yield running


def test_plan_analyze_reflect_split_execute_verify_complete(server, project):
    assert server.plan_task(description="Add sign-in", existingTasksReference=True)["mode"] == "direct"
    server.analyze_task(summary="Add sign-in", initialConcept="A form and a route")
    server.reflect_task(summary="Add sign-in", analysis="The route comes first")
    route = {"name": "Route", "verificationCriteria": "401 on a bad password"}
    route["relatedFiles"] = [{"path": "route.py", "type": "待建立"}]
    tasks = json.dumps([route, {"name": "Form", "dependencies": ["Route"]}])
    server.split_tasks(updateMode="clearAllTasks", tasksRaw=tasks)

    assert server.execute_task(taskId="1")["task"]["status"] == "in_progress"
    write(project, "route.py", "STATUS = 401\n")
    evidence = server.verify_task(taskId="1")
    assert (evidence["criteria"], evidence["verification"]["scope_match"]) == ("401 on a bad password", True)
    assert "+STATUS = 401" in evidence["diff"]
    assert server.complete_task(taskId="1", summary="The route answers 401")["unblocked"] == [2]

    assert server.execute_task(taskId="2")["dependency_summaries"][0]["summary"] == "The route answers 401"
    assert server.verify_task(taskId="2", score=79, summary="No labels")["status"] == "in_progress"
    assert server.verify_task(taskId="2", score=80, summary="Good")["status"] == "completed"
    server.complete_task(taskId="2", summary="The form has labels")
    assert server.get_task_detail(taskId="2")["task"]["summary"] == "The form has labels"
    assert server.list_tasks(status="completed")["total"] == 2


def test_workflow_task_decision_milestone_complete(server, project):
    workflow = server.start_workflow(name="OAuth", plan=[{"step": "1", "goal": "Tokens"}])["workflow_id"]
    task = server.start_task(workflow_id=workflow, name="Tokens", goal="Store them", areas=["auth"])["task_id"]
    server.log_decision(task_id=task, category="LIBRARY_CHOICE", question="Store?", chosen="Redis", reasoning="TTL")
    server.log_issue(task_id=task, type="DOCUMENTATION_GAP", description="No TTL is given", resolution="1 h")
    server.log_milestone(task_id=task, message="Written", progress=90)
    write(project, "auth/tokens.py", "TTL = 3600\n")
    write(project, "README.md", "# Shop with OAuth\n")
    done = server.complete_task(
        task_id=task,
        status="PARTIAL_SUCCESS",
        outcome={"summary": "Stored", "limitations": ["no refresh"]},
        metadata={"tests_status": "passed", "tokens_input": 7, "packages_added": ["redis"]},
    )
    assert done["files_changed"] == {"added": ["auth/tokens.py"], "modified": ["README.md"], "deleted": []}
    assert (done["status"], done["verification"]["unexpected_files"]) == ("completed", ["README.md"])
    totals = server.complete_workflow(workflow_id=workflow)
    assert (totals["tasks"]["completed"], totals["files_changed"], totals["tokens"]["total"]) == (1, 2, 7)


def test_task_manager_with_blockers_beside_a_server(project):
    with TaskManager(project / ".tasks") as manager, Server(project, "--board", ".tasks", "--tools", "all") as server:
        manager.create("Sign-in API")
        server.task_create(subject="Deploy")
        manager.add_blocked_by(2, [1])
        server.refused("BLOCKED", "execute_task", task_id=2)
        assert server.execute_task(agent="api")["task_id"] == 1
        assert manager.list_all() == "[>] #1: Sign-in API (owner @api)\n    #2: Deploy (blocked by [1])"
        server.complete_task(task_id=1, agent="api")
        assert [task.id for task in manager.get_ready_tasks()] == [2]
        manager.update(2, status="completed")
        assert server.task_get(task_id=2) == json.loads(manager.get(2))
        assert {tool["name"] for tool in server.request("tools/list")["tools"]} >= ADAPTERS


def nodes(schema):
    yield schema
    for inner in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        yield from nodes(inner)


def test_annotations_are_true_and_init_permits_by_them(project):
    with Server(project, "--tools", "all") as server:
        hints = {tool["name"]: tool["annotations"] for tool in server.request("tools/list")["tools"]}

    def having(hint):
        return {name for name in hints if hints[name][hint]}

    readers = {"list_tasks", "get_task_detail", "query_task", "get_context", "list_conversation_log"}
    assert having("readOnlyHint") == readers | {"task_get", "task_list"}
    assert having("openWorldHint") == {"verify_task", "complete_task", "task_update"}
    assert "split_tasks" in having("destructiveHint")
    assert having("destructiveHint") | having("openWorldHint") == {*permits.HINTED_AS_RISKY, *permits.ASKING}
    assert set(permits.ASKING) == {tool.name for tool in TOOL_SETS["all"] if tool.permission == "destructive"}
    assert sorted(permits.ROUTINE + permits.ASKING) == sorted(hints)


def test_a_permitted_split_removes_nothing(project):
    with Server(project, env=permits.ENVIRONMENT) as server:
        server.split_tasks(tasks=[{"name": "Jam"}], update_mode="clear_all_tasks")
        for mode in ({"update_mode": "overwrite"}, {"updateMode": "clearAllTasks"}, {"isOverwrite": True}):
            server.refused("FORBIDDEN", "split_tasks", tasks=[{"name": "Tea"}], **mode)
        assert server.get_task_detail(task_id=1)
        assert server.clear_all_tasks(confirm=True)["removed"] == 1


@pytest.mark.parametrize(("tool_set", "count", "budget"), [("default", 27, 16_000), ("lean", 8, 6_000)])
def test_schemas_are_flat_and_within_their_byte_budget(project, tool_set, count, budget):
    with Server(project, "--tools", tool_set) as server:
        listed = server.request("tools/list")
        server.refused("NOT_FOUND", "task_list")
    assert len(json.dumps(listed, separators=(",", ":"), ensure_ascii=False).encode()) <= budget
    assert len(listed["tools"]) == count
    assert {tool["name"] for tool in listed["tools"]} >= LEAN
    for tool in listed["tools"]:
        assert tool["description"]
        assert "agent" in tool["inputSchema"]["properties"]
        assert tool["inputSchema"]["properties"].get("task_id") in (None, {"type": "integer"})  # as replies give it
        for node in nodes(tool["inputSchema"]):
            assert set(node) <= {"type", "description", "properties", "required", "items", "enum", "minimum", "maximum"}
            assert isinstance(node["type"], str)
            assert ("items" in node) == (node["type"] == "array")
            assert all(name.islower() for name in node.get("properties", ()))
    assert not (project / ".flybridge").exists()


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
def test_the_sdks_own_client_gets_tools_resources_and_prompts(project, mode, version):
    command = mcp.StdioServerParameters(command=FLYBRIDGE, args=["serve"], cwd=project, env=dict(os.environ))

    async def read(client, uri):
        return (await client.read_resource(uri)).contents[0].text

    async def walk():
        async with mcp.Client(mcp.stdio_client(command, errlog=subprocess.DEVNULL), mode=mode) as client:
            assert client.protocol_version == version
            assert "`agent`" in client.instructions
            assert len((await client.list_tools()).tools) == 27
            started = await client.call_tool("start_task", {"name": "登录", "goal": ""})
            assert json.loads(started.content[0].text)["task_id"] == 1
            assert (await client.call_tool("get_task_detail", {"task_id": "9"})).is_error

            write(project, "login.py", "pass\n")
            [board] = (await client.list_resources()).resources
            task, diff = (each.uri_template for each in (await client.list_resource_templates()).resource_templates)
            assert json.loads(await read(client, board.uri))["counts"]["in_progress"] == 1
            assert json.loads(await read(client, task.format(id=1)))["subject"] == "登录"
            assert "+pass" in await read(client, diff.format(id=1))
            for missing in (task.format(id=9), "flybridge://nothing"):
                with pytest.raises(mcp.MCPError, match="There is no"):
                    await read(client, missing)

            prompts = [prompt.name for prompt in (await client.list_prompts()).prompts]
            assert prompts == ["coordinator", "worker", "verifier"]
            for name in prompts:
                assert "Flybridge board" in (await client.get_prompt(name)).messages[0].content.text
            with pytest.raises(mcp.MCPError, match="The prompts are"):
                await client.get_prompt("../instructions")

    anyio.run(walk)


@pytest.mark.parametrize("version", ["2024-11-05", "2025-03-26", "2025-06-18"])
def test_old_protocols_get_only_json_rpc_on_stdout_whatever_the_settings_and_the_input(project, version):
    def request(number, method, params):
        return f'{{"jsonrpc": "2.0", "id": {number}, "method": "{method}", "params": {params}}}'

    write(project, "flybridge.toml", "review = [unclosed\n")
    hello = {"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "tests", "version": "1"}}
    milestone = '{"name": "log_milestone", "arguments": {"task_id": 1, "message": "m", "metadata": {"a": %s}}}'
    requests = [
        request(1, "initialize", json.dumps(hello)),
        '{"jsonrpc": "2.0", "method": "notifications/initialized"}\nnot JSON\n'
        + request(2, "tools/call", '{"name": "start_task", "arguments": {"name": "A", "goal": ""}}'),
        request(3, "tools/call", milestone % ("[" * 100 + "]" * 100)),
        "[" * 50_000 + "\n" + request(4, "tools/call", milestone % ("[" * 500 + "]" * 500)),
        request(5, "tools/call", milestone % '"\\ud800"'),
        request(6, "tools/call", '{"name": "complete_task", "arguments": {"task_id": 1}}'),
    ]
    answers = []
    with subprocess.Popen(
        [FLYBRIDGE, "serve"], cwd=project, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
    ) as process:
        for number, line in enumerate(requests, 1):
            print(line, file=process.stdin, flush=True)
            while number not in [answer["id"] for answer in answers]:
                answers.append(json.loads(process.stdout.readline()))
        process.stdin.close()
        assert (process.stdout.read(), process.wait(60)) == ("", 0)
    assert {answer["jsonrpc"] for answer in answers} == {"2.0"}
    by_id = {answer["id"]: json.dumps(answer) for answer in answers}
    assert version in by_id[1]
    assert "nested more than 32" in by_id[3]
    assert "error" in by_id[4]
    assert "error" in by_id[5]
    assert "flybridge.toml is not valid TOML" in by_id[6]


def test_waiting_calls_block_no_other_and_do_not_outlive_the_client(server, project):
    def is_waiting(agent):
        return (call := last_call(project / ".flybridge", agent)) and call.tool == "read_inbox"

    server.register_agent(name="lead")
    names = [f"w{number}" for number in range(15)]
    with ThreadPoolExecutor(64) as pool:
        # More than the 40 threads that a server would have by default.
        inboxes = [pool.submit(server.read_inbox, agent=name, wait_seconds=50) for name in names * 3]
        question = pool.submit(server.ask_human, question="Which TTL?", wait_seconds=50)
        eventually(lambda: all(map(is_waiting, names)) and server.get_context()["open_questions"])
        assert not any(call.done() for call in [*inboxes, question])
        flybridge(project, "send", "lead", "1 h")
        assert question.result(30)["answer"] == "1 h"
        server.send_message(to="all", text="go")
        eventually(lambda: sum(call.done() for call in inboxes) == len(names))
        server.process.stdin.close()
        assert server.process.wait(30) == 0


def piped(*messages):
    """Return a whole session as the text that a script would pipe into the server."""
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "tests", "version": "1"}}
    opening = [{"id": 0, "method": "initialize", "params": hello}, {"method": "notifications/initialized"}]
    return "".join(json.dumps({"jsonrpc": "2.0"} | message) + "\n" for message in [*opening, *messages])


def tool_call(number, tool, /, **arguments):
    return {"id": number, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}


def test_requests_right_before_the_end_of_stdin_are_carried_out_and_answered(project):
    for round_ in ("with the SDK's opening", "with the kept one"):
        session = piped(
            tool_call(1, "split_tasks", tasks=[{"name": round_}]),
            tool_call(2, "read_inbox", wait_seconds=50),
            tool_call(3, "read_inbox", wait_seconds=50),
            {"method": "notifications/cancelled", "params": {"requestId": 3}},
            {"id": "4", "method": "resources/read", "params": {"uri": "flybridge://board"}},
            {"id": 5, "method": "no/such"},
        )
        answers = [json.loads(line) for line in flybridge(project, "serve", input=session).stdout.splitlines()]
        by_id = {answer["id"]: answer for answer in answers}
        assert round_ in by_id[1]["result"]["content"][0]["text"]
        assert json.loads(by_id[2]["result"]["content"][0]["text"]) == {"messages": []}
        assert "contents" in by_id["4"]["result"]
        assert "error" in by_id[5]
        assert round_ in flybridge(project, "list").stdout


def test_the_last_call_of_a_client_that_has_gone_is_carried_out_and_takes_no_mail(project, client):
    client.register_agent(name="ada")
    flybridge(project, "send", "ada", "Keep the TTL")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([FLYBRIDGE, "serve"], cwd=project, encoding="utf-8", **pipes) as process:
        process.stdout.close()
        process.stdin.write(piped(tool_call(1, "split_tasks", tasks=[{"name": "Jam"}], agent="ada")))
        process.stdin.close()
        assert (process.stderr.read(), process.wait(60)) == ("", 0)
    assert client.board.task(1).subject == "Jam"
    assert [message.text for message in client.board.inbox("ada")] == ["Keep the TTL"]
