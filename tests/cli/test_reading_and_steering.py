"""status, list, show, agents, log, send, pause, resume, stop and call, as real processes."""

import json
import subprocess

import pytest

from flybridge.model.run import WHILE_PAUSED
from tests.support.clients import Client
from tests.support.secrets import KEY
from tests.support.servers import FLYBRIDGE, flybridge

HOSTILE = "[/ list[str] \x1b[2J\x9b实现登录🦐"


@pytest.fixture
def client(project):
    with Client(project) as client:
        client.start_workflow(name="OAuth", agent="lead")
        client.add({"name": "Tokens", "description": "Store them"}, {"name": "Deploy", "dependencies": [1]})
        client.register_agent(name="api", role="worker")
        client.register_agent(name="测试", parent="api")
        client.register_agent(name="web")
        client.execute_task(agent="api")
        yield client


def as_json(project, *arguments):
    return json.loads(flybridge(project, *arguments, "--json").stdout)


def test_reading_finds_no_board_empty_and_creates_none(project):
    assert "There is no board" in flybridge(project, "status").stdout
    assert as_json(project, "list") == as_json(project, "agents") == []
    assert flybridge(project, "log").stdout == ""
    assert "no board" in flybridge(project, "pause", "all", exit_code=1).stderr
    assert not (project / ".flybridge").exists()


def test_status(client, project):
    client.ask_human(question="Which TTL?", options=["1 h", "1 d"], agent="web")
    assert flybridge(project, "status").stdout.splitlines() == [
        "shop: 2 tasks, 0 ready (1 pending, 1 in progress)",
        "workflow 1: OAuth, 0/2 (direct)",
        "",
        "Agents",
        "  lead        idle",
        "  ├─ api      working  #1     worker",
        "  │  └─ 测试  idle",
        "  └─ web      asks you",
        "",
        "Needs you",
        "  question 1 from web: Which TTL? [1 h | 1 d]",
    ]
    status = as_json(project, "status")
    assert (status["total"], status["counts"]["in_progress"], status["needs_you"][0]["agent"]) == (2, 1, "web")


def test_list_show_and_agents(client, project):
    client.log_milestone(task_id=1, message="half way", agent="api")
    assert flybridge(project, "list").stdout == "[>] #1: Tokens (owner @api)\n    #2: Deploy (blocked by [1])\n"
    assert [task["id"] for task in as_json(project, "list", "--owner", "API", "--workflow", "1")] == [1]
    shown = flybridge(project, "show", "#1").stdout
    assert all(words in shown for words in ("Description\n  Store them", "Blocks\n  #2", "half way"))
    assert as_json(project, "show", "1")["milestones"][0]["message"] == "half way"
    row = {"name": "api", "parent": "lead", "role": "worker", "state": "working", "task": 1, "host_id": None}
    assert row | {"phase": "working"} in as_json(project, "agents")


def test_an_agents_text_is_inert_on_the_terminal_and_whole_in_json(client, project):
    client.add({"name": HOSTILE, "description": HOSTILE})
    for command in (["list"], ["show", "3"], ["log"]):
        assert "[/ list[str] [2J实现登录🦐" in flybridge(project, *command).stdout
    for command in (["show", "3", "--json"], ["call", "task_get", '{"task_id": 3}']):
        printed = flybridge(project, *command).stdout
        assert "\x9b" not in printed
        assert json.loads(printed)["subject"] == HOSTILE


def test_log_filters(client, project):
    def types(*options):
        return [json.loads(line)["type"] for line in flybridge(project, "log", "--json", *options).stdout.splitlines()]

    assert types("--task", "1") == ["task.created", "task.started"]
    assert types("--type", "workflow.started", "--type", "task.started", "--actor", "lead") == ["workflow.started"]
    assert types("-n", "1") == types("--after", client.board.history.last_seq - 1) == ["task.started"]
    assert "Did you mean 'task.started'?" in flybridge(project, "log", "--type", "task.start", exit_code=2).stderr
    assert types("--actor", "LEAD") == types("--actor", "lead")
    assert "Did you mean 'lead'?" in flybridge(project, "log", "--actor", "laed", exit_code=1).stderr


def test_log_follow_streams_events_as_json_lines(client, project):
    command = [FLYBRIDGE, "log", "--follow", "--json", "-n", "1"]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE) as follower:
        try:
            first = json.loads(follower.stdout.readline())
            client.log_milestone(task_id=1, message="live", agent="api")
            event = json.loads(follower.stdout.readline())
            client.kill()
            assert json.loads(follower.stdout.readline())["type"] == "agent.stale"
        finally:
            follower.terminate()
    assert list(event) == ["seq", "time", "type", "actor", "task_id", "workflow_id", "summary", "data"]
    assert (event["seq"], event["type"], event["actor"]) == (first["seq"] + 1, "milestone.logged", "api")
    assert (event["task_id"], event["workflow_id"], event["summary"]) == (1, 1, "live")


def test_send_messages_redirects_and_answers(client, project):
    assert "Message 1 is queued for api" in flybridge(project, "send", "api", "keep the TTL").stdout
    assert ["keep the TTL" in client.list_tasks(agent=name).mail for name in ("web", "api")] == [False, True]
    flybridge(project, "send", "api", "Footer first", "--redirect")
    assert "Footer first" in client.refused("PAUSED", "list_tasks", agent="api")

    first, second = (client.ask_human(question=text, agent="web")["message_id"] for text in ("Blue?", "Bold?"))
    flybridge(project, "send", "web", "Not bold", "--reply-to", second)
    assert f"Answer to question {first}" in flybridge(project, "send", "web", "Blue").stdout
    answers = client.read_inbox(agent="web")["messages"]
    assert [(answer["reply_to"], answer["text"]) for answer in answers] == [(second, "Not bold"), (first, "Blue")]


def test_pause_resume_and_stop(client, project):
    assert flybridge(project, "pause", "all").stdout.startswith("Paused ")
    client.refused("PAUSED", "list_tasks", agent="web")
    assert flybridge(project, "resume", "web").stdout == f"Resumed web.\n{WHILE_PAUSED}\n"
    flybridge(project, "stop", "api")
    assert client.execute_task(agent="web")["task_id"] == 1
    assert [client.board.agent(name).state for name in ("lead", "api")] == ["paused", "stopped"]


def test_call_serves_an_agent_with_only_a_shell(project):
    def call(tool, arguments, **options):
        return flybridge(project, "--board", "plan", "call", tool, json.dumps(arguments), **options).stdout.splitlines()

    call("start_task", {"name": "Tokens", "goal": "", "agent": "sh"})
    flybridge(project, "send", "sh", "hurry", "--board", "plan")
    reply, mail, _ = call("complete_task", {"task_id": 1, "agent": "sh"})
    assert (json.loads(reply)["status"], "hurry" in mail) == ("completed", True)
    assert json.loads(call("task_get", {"task_id": 9}, exit_code=1)[0])["code"] == "NOT_FOUND"
    piped = flybridge(project, "call", "task_create", "-", "--board", "plan", input='\ufeff{"subject": "登录"}\r\n')
    assert json.loads(piped.stdout)["subject"] == "登录"


@pytest.mark.parametrize(
    ("arguments", "exit_code", "words"),
    [
        (["show", "9"], 1, "no task 9"),
        (["list", "--workflow", "9"], 1, "no workflow 9"),
        (["log", "--after", "9" * 30], 1, "too large"),
        (["send", "wbe", "hi"], 1, "Did you mean 'web'?"),
        (["send", "web", " "], 1, "is empty"),
        (["send", "web", "x" * 8_001], 1, "8,000 characters"),
        (["send", "web", "\udcff"], 1, "cannot be stored"),
        (["stop", "nobody"], 1, "no agent 'nobody'"),
        (["call", "list_taks"], 1, "Did you mean 'list_tasks'?"),
        (["call", "list_tasks", "{oops"], 2, "not valid JSON"),
        (["call", "list_tasks", "[" * 50_000 + "]" * 50_000], 2, "nested"),
        (["call", "list_tasks", "[]"], 2, "one JSON object"),
        (["list", "--status", "soon"], 2, "--status"),
        (["send", "web"], 2, "TEXT"),
        (
            ["send", "web", "keep", "it", "short"],
            2,
            "(it short). Put a text of several words in quotes. See `flybridge send",
        ),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_failure_is_one_line_and_an_exit_code(client, project, arguments, exit_code, words):
    [line] = flybridge(project, *arguments, exit_code=exit_code).stderr.splitlines()
    assert line.startswith("flybridge: ")
    assert words in line


def test_send_says_that_it_masked_a_key(client, project):
    assert "was masked" in flybridge(project, "send", "api", f"Use {KEY}").stdout
    assert "Use [masked]" in client.list_tasks(agent="api").mail


def test_send_links_the_first_task_that_the_text_names(client, project):
    flybridge(project, "send", "api", "Like #99, do #2 before #1")
    assert "about task #2" in client.list_tasks(agent="api").mail
