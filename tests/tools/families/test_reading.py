"""Listing, searching, the three log tools and the conversation log."""

from datetime import UTC, datetime

import pytest

from flybridge.board import messages
from flybridge.board.tasks import task_edits
from flybridge.board.tasks.drafts import TaskEdit

DECISION = {"category": "other", "question": "Which store?", "chosen": "Redis", "reasoning": "It expires keys"}


def names(reply):
    return [result["name"] for result in reply["results"]]


def test_list_tasks_filters_and_pages(client):
    client.add("A", {"name": "B", "dependencies": ["A"]}, "C", agent="lead")
    client.execute_task(task_id=1, agent="api")
    assert client.list_tasks()["tasks"] == ["[>] #1: A (owner @api)", "    #2: B (blocked by [1])", "[ ] #3: C"]
    assert client.list_tasks(status="ready")["tasks"] == ["[ ] #3: C"]
    assert client.list_tasks(status="pending")["total"] == 2
    assert client.list_tasks(owner="@API")["total"] == 1
    assert client.list_tasks(limit=1, offset=1) == {
        "total": 3,
        "tasks": [client.board.task(2).line()],
        "next_offset": 2,
    }
    assert client.list_tasks(offset=9) == {"total": 3, "tasks": [], "next_offset": None}
    client.refused("NOT_FOUND", "list_tasks", workflow_id=4)


def test_the_log_tools_work_on_a_task_in_any_status(client):
    client.add("A")
    client.log_milestone(task_id=1, message="looked", progress=10)
    client.execute_task()
    client.complete_task(task_id=1)
    decision = client.log_decision(task_id=1, **DECISION | {"category": "LIBRARY_CHOICE", "optionsConsidered": ["a"]})
    issue = client.log_issue(task_id=1, type="BUG_ENCOUNTERED", description="flaky", resolution="retried")
    client.log_milestone(task_id=1, message="afterthought", progress=50, metadata={"files": 2})
    task = client.get_task_detail(task_id=1)["task"]
    assert task["progress"] == 100
    assert [milestone["message"] for milestone in task["milestones"]] == ["looked", "afterthought"]
    assert (task["decisions"][0]["id"], task["decisions"][0]["category"]) == (decision["decision_id"], "library_choice")
    assert (task["issues"][0]["id"], task["issues"][0]["created_at"]) == (issue["issue_id"], issue["created_at"])


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("SIGN api", ["Sign-in API"]),
        ("sign-in", ["Sign-in API"]),
        ("sign nothing", []),
        ("登录", ["实现用户登录接口"]),
        ("用户 接口", ["实现用户登录接口"]),
        ("录登", []),
        ("jwt 令牌", ["实现用户登录接口"]),
        ('"sign" OR NOT (*', []),
        ("expires", ["Which store? → Redis"]),
        ("flaky", ["A flaky clock"]),
    ],
)
def test_every_word_must_occur(client, query, found):
    client.add("Sign-in API", {"name": "实现用户登录接口", "description": "使用JWT令牌"})
    client.log_decision(task_id=1, **DECISION)
    client.log_issue(task_id=1, type="other", description="A flaky clock")
    assert names(client.query_task(query=query)) == found


def test_old_trivia_fades_and_key_decisions_stay(client, clock):
    client.add("Host", *(f"Other {n}" for n in range(8)))
    client.log_decision(task_id=1, category="architecture", question="cache", chosen="kept", reasoning="")
    client.log_issue(task_id=1, type="other", description="cache old")
    clock.advance(days=365)
    client.log_issue(task_id=1, type="other", description="cache new")
    assert names(client.query_task(query="cache")) == ["cache → kept", "cache new", "cache old"]


def test_search_pages_finds_ids_and_finds_cleared_tasks(client):
    client.add(*(f"Report {n}" for n in range(7)))
    client.clear_all_tasks(confirm=True)
    pages = [client.query_task(query="report", page=page, pageSize=3) for page in (1, 2, 3, 4)]
    assert [(page["total"], page["pages"], len(page["results"])) for page in pages] == [
        *((7, 3, 3), (7, 3, 3), (7, 3, 1), (7, 3, 0))
    ]
    assert len({name for page in pages for name in names(page)}) == 7
    assert pages[0]["results"][0]["cleared"]
    assert names(client.query_task(query="#2", isId=True)) == ["Report 1"]
    client.refused("VALIDATION_ERROR", "query_task", query="*?")


def test_get_context_gives_an_agent_its_bearings(client, connect):
    client.start_workflow(name="OAuth", agent="lead")
    client.add("Mine", "Abandoned", "Ready")
    client.execute_task(task_id=1, agent="api")
    client.log_milestone(task_id=1, message="half way", agent="api")
    client.log_decision(task_id=1, agent="api", **DECISION)
    client.ask_human(question="Which TTL?", agent="api")
    gone = connect()
    gone.execute_task(task_id=2, agent="night")
    gone.kill()
    context = client.get_context(agent="api")
    assert [(task["id"], task["milestones"]) for task in context["your_tasks"]] == [(1, ["half way"])]
    assert {(agent["name"], agent["state"]) for agent in context["team"]} == {("lead", "idle"), ("api", "waiting")}
    assert context["abandoned"] == ["[>] #2: Abandoned (owner @night)"]
    assert context["ready"] == ["[ ] #3: Ready"]
    assert context["decisions"] == ["#1: Which store? → Redis"]
    assert [question["text"] for question in context["open_questions"]] == ["Which TTL?"]


@pytest.fixture
def three_days(client, clock):
    clock.now = datetime(2031, 3, 1, 23, 59, 59, 500_000, UTC).timestamp()
    client.add("A", "B")
    for day in ("first", "second", "third"):
        client.log_milestone(task_id=2, message=day)
        clock.advance(days=1)


@pytest.mark.usefixtures("three_days")
@pytest.mark.parametrize(
    ("filters", "days"),
    [
        ({}, ["third", "second", "first"]),
        ({"startDate": "2031-03-02"}, ["third", "second"]),
        ({"start_date": "2031-03-02", "end_date": "2031-03-02"}, ["second"]),
        ({"end_date": "2031-03-01T23:59:59Z"}, ["first"]),
        ({"end_date": "2031-03-01T23:59:59.500Z"}, ["first"]),
        ({"end_date": "2031-03-02T00:59:58+01:00"}, []),
        ({"limit": 1, "offset": 1}, ["second"]),
        ({"taskId": 1}, []),
    ],
)
def test_the_conversation_log_filters_and_pages(client, filters, days):
    entries = client.list_conversation_log(**filters)["entries"]
    assert [entry["summary"].split()[-1] for entry in entries if entry["participant"] == "LLM"] == days


def test_the_conversation_log_names_participants(client):
    client.add("A")
    client.log_milestone(task_id=1, message="step")
    task_edits.update(client.person, 1, TaskEdit(priority=0))
    reply = client.list_conversation_log()
    assert [entry["participant"] for entry in reply["entries"]] == ["HUMAN", "LLM", "MCP"]
    assert list(reply["entries"][0]) == ["id", "timestamp", "participant", "agent", "summary", "task_id"]
    assert [entry["agent"] for entry in reply["entries"]] == ["human", "agent", "agent"]
    assert "not a date" in client.refused("VALIDATION_ERROR", "list_conversation_log", start_date="yesterday")
    client.refused("VALIDATION_ERROR", "list_conversation_log", limit=101)


def test_the_conversation_log_holds_only_mail_that_the_caller_sent_or_was_handed(client):
    def said(agent, **filters):
        reply = client.list_conversation_log(agent=agent, **filters)
        assert reply["total"] == len(reply["entries"])
        return [(entry["participant"], entry["agent"], entry["text"]) for entry in reply["entries"] if "text" in entry]

    client.add("A", agent="lead")
    for name in ("api", "web"):
        client.register_agent(name=name, agent=name)
    long = "word " * 200
    client.send_message(to="api", text=long, task_id=1, agent="lead")
    messages.send(client.person, "api", "Keep the TTL")

    assert said("web") == said("api") == []  # api's mail comes after this reply
    assert said("api") == [("HUMAN", "human", "Keep the TTL"), ("LLM", "lead", long)]
    assert said("lead") == said("api", task_id=1) == [("LLM", "lead", long)]
    assert said("web") == said("api", end_date="2001-01-01") == []
    pages = [client.list_conversation_log(agent="api", limit=1, offset=n)["entries"][0] for n in range(3)]
    assert pages == client.list_conversation_log(agent="api")["entries"]
    client.clear_conversation_log(confirm=True, agent="lead")
    assert said("api") == []
