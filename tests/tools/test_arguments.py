"""The rules for every tool: what is accepted at the boundary, what is refused, and how large a reply gets."""

import json

import pytest

from flybridge.model.limits import REPLY_CHARACTERS
from flybridge.tools.catalog import TOOL_SETS


def nested(depth):
    value = {}
    for _ in range(depth):
        value = {"a": value}
    return value


@pytest.mark.parametrize("reference", [1, "1", "#1", " 1 ", 1.0])
@pytest.mark.parametrize("key", ["task_id", "taskId"])
def test_an_id_in_any_form(client, key, reference):
    client.add("Sign-in")
    assert client.get_task_detail(**{key: reference})["task"]["id"] == 1


@pytest.mark.parametrize("reference", [0, -1, 2, "one", "", "../task_1", "9" * 400, 10**30, "١"])
def test_an_id_that_is_no_task(client, reference):
    client.add("Sign-in")
    assert "no task" in client.refused("NOT_FOUND", "get_task_detail", task_id=reference)


@pytest.mark.parametrize(
    ("sent", "stored"),
    [('["auth", "db"]', ["auth", "db"]), ("auth", ["auth"]), ("[id]/page.tsx", ["[id]/page.tsx"]), ("", [])],
)
def test_a_list_sent_as_a_string(client, sent, stored):
    client.add({"name": "Sign-in", "areas": sent})
    assert client.get_task_detail(task_id=1)["task"]["areas"] == stored


@pytest.mark.parametrize("note", ["null", "[1]", "true", '{"a": 1}', "007"])
def test_text_that_looks_like_json_stays_text(client, note):
    client.add({"name": note, "notes": note})
    task = client.get_task_detail(task_id=1)["task"]
    assert (task["subject"], task["notes"]) == (note, note)


def test_null_stands_for_an_argument_left_out(client):
    client.add({"name": "Sign-in", "priority": None, "dependencies": None}, update_mode=None, agent=None)
    assert client.board.task(1).priority == 2


@pytest.mark.parametrize("status", ["IN_PROGRESS", "In Progress", "inProgress"])
def test_a_choice_in_any_case(client, status):
    client.start_task(name="Sign-in", goal="")
    assert client.list_tasks(status=status)["total"] == 1


@pytest.mark.parametrize(
    ("tool", "arguments", "words"),
    [
        ("list_tasks", {"stauts": "all"}, "stauts: is not an argument. Did you mean 'status'?"),
        ("list_tasks", {"zzz": 1}, "The arguments are agent, status"),
        ("list_tasks", {"status": "soon"}, "status: Input should be 'all', 'ready'"),
        ("list_tasks", {"limit": -1}, "limit:"),
        ("list_tasks", {"offset": 10**30}, "offset:"),
        ("get_task_detail", {}, "task_id: is required"),
        ("get_task_detail", {"task_id": True}, "task_id: takes an integer, not true"),
        ("get_task_detail", {"task_id": [1]}, "task_id: takes an integer, not [1]"),
        ("get_task_detail", {"task_id": 1, "taskId": 2}, "given twice"),
        ("split_tasks", {"tasks": []}, "tasks:"),
        ("split_tasks", {"tasks": {"name": "a"}}, "tasks: takes a list"),
        ("split_tasks", {"tasks": '[{"name": '}, "tasks is not valid JSON"),
        ("split_tasks", {"tasks": [7]}, "tasks[0]: takes an object"),
        ("split_tasks", {"tasks": [{"name": "a"}, {"name": " "}]}, "tasks[1].name: is blank"),
        ("split_tasks", {"tasks": [{"name": "a", "dependancies": []}]}, "Did you mean 'dependencies'?"),
        ("split_tasks", {"tasks": [{"name": "a", "priority": 5}]}, "tasks[0].priority:"),
        ("split_tasks", {"tasks": [{"name": "a", "areas": '["x"'}]}, "tasks[0].areas is not valid JSON"),
        ("split_tasks", {"tasks": [{"name": "a\ud800"}]}, "tasks[0].name:"),
        ("split_tasks", {"tasks": [{"name": "x" * 501}]}, "at most 500 characters"),
        ("split_tasks", {"tasks": [{"name": "a", "notes": "实" * 90_000}]}, "tasks[0].notes: is over 256 KB"),
        ("split_tasks", {"tasks": [{"name": f"t{n}"} for n in range(1_001)]}, "at most 1000 items"),
        ("split_tasks", {"tasks": "[" * 100_000}, "nested more than 32 levels"),
        ("send_message", {"to": "human", "text": "x" * 8_001}, "at most 8000 characters"),
        ("read_inbox", {"wait_seconds": -1}, "wait_seconds:"),
        ("log_milestone", {"task_id": 1, "message": "m", "progress": 101}, "progress:"),
        ("log_milestone", {"task_id": 1, "message": "m", "progress": float("nan")}, "progress:"),
        ("log_milestone", {"task_id": 1, "message": "m", "metadata": nested(40)}, "nested more than 32 levels"),
        ("log_milestone", {"task_id": 1, "message": "m", "metadata": {"a": "x" * 300_000}}, "metadata: is over"),
        ("log_milestone", {"task_id": 1, "message": "m", "metadata": {"a": "\ud800"}}, "metadata:"),
    ],
)
def test_a_refusal_names_the_field_and_changes_nothing(client, tool, arguments, words):
    client.add("Sign-in")
    before = client.board.history.last_seq
    message = client.refused("VALIDATION_ERROR", tool, **arguments)
    assert words in message
    assert len(message) < 1_000
    assert client.board.history.last_seq == before


def test_values_at_the_limits_are_kept_whole(client):
    client.add({"name": "x" * 500, "description": "y" * 256 * 1024})
    client.log_milestone(task_id=1, message="deep", metadata=nested(28))
    task = client.get_task_detail(task_id=1, full=True)["task"]
    assert (len(task["subject"]), len(task["description"])) == (500, 256 * 1024)
    assert task["milestones"][0]["metadata"] == nested(28)


def test_a_full_board_takes_no_more_tasks(client, monkeypatch):
    monkeypatch.setattr("flybridge.board.tasks.task_edits.TASKS_PER_BOARD", 2)
    client.add("a", "b")
    assert "at most 2 tasks" in client.refused("VALIDATION_ERROR", "start_task", name="c", goal="")


def test_an_unknown_tool_is_refused_with_the_nearest(client):
    assert "Did you mean 'list_tasks'?" in client.refused("NOT_FOUND", "list_taks")


@pytest.mark.parametrize("tool", TOOL_SETS["all"], ids=lambda tool: tool.name)
def test_no_value_of_any_argument_is_an_internal_fault(client, tool):
    client.add("Sign-in")
    valid = {"task_id": 1, "workflow_id": 1, "to": "human", "category": "other", "type": "other", "confirm": True}
    valid |= {"tasks": [{"name": "a"}], "related_files": []}
    fields = tool.arguments.model_fields
    required = {name: valid.get(name, "x") for name, field in fields.items() if field.is_required()}
    for name in fields.keys() - {"wait_seconds", "isolate"}:
        for odd in ("", "\0", "\ud800", "'\"%*(", -1, 10**30, 1.5, [None], [[]], {"a": 1}):
            reply = client.call(tool.name, **required | {name: odd})
            assert reply.get("code") != "STORAGE_ERROR", (name, odd, reply)


def test_a_reply_is_one_compact_json_object(client):
    client.add("实现登录")
    assert client.list_tasks().text == '{"total":1,"tasks":["[ ] #1: 实现登录"],"next_offset":null}'
    assert list(client.call("get_task_detail", task_id=2)) == ["error", "code", "message"]


def test_long_replies_are_cut_and_say_how_to_get_the_rest(client):
    client.add({"name": "Sign-in", "description": "word " * 20_000, "notes": '"\n' * 20_000})
    wide = {f"key {n}": {"k" * 500: n} for n in range(300)}
    for _ in range(30):
        client.log_milestone(task_id=1, message="step " * 200, metadata=wide)
    for reply in (client.get_task_detail(task_id=1), client.execute_task(), client.task_get(task_id=1)):
        assert len(reply.text) < REPLY_CHARACTERS
        assert "get_task_detail with full" in reply["truncated"]


def test_two_thousand_tasks_come_in_short_pages(client):
    for batch in range(2):
        drafts = [{"name": f"{batch}-{n} " + "long " * 60, "description": "x" * 2_000} for n in range(1_000)]
        reply = client.split_tasks(tasks=json.dumps(drafts))
        assert len(reply.text) < REPLY_CHARACTERS
        assert reply["total"] == 1_000
    lines, offset = [], 0
    while offset is not None:
        page = client.list_tasks(offset=offset, limit=1_000)
        assert len(page.text) < REPLY_CHARACTERS
        assert page["total"] == 2_000
        lines, offset = lines + page["tasks"], page["next_offset"]
    assert len(set(lines)) == len(lines) == 2_000


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("list_tasks", {}),
        ("get_context", {"agent": "lead"}),
        ("query_task", {"query": "x"}),
        ("list_conversation_log", {}),
        ("plan_task", {"description": "x"}),
    ],
)
def test_a_read_creates_no_board(client, project, tool, arguments):
    assert not client.call(tool, **arguments).is_error
    assert not (project / ".flybridge").exists()
