"""An optional argument that a model fills with "" or 0 is left out, unless that value has a meaning."""

import json

import pytest

from flybridge.tools.catalog import TOOL_SETS
from flybridge.tools.schema import schema_of
from tests.support.clients import Client
from tests.support.projects import write

VALID = {"task_id": 1, "workflow_id": 1, "category": "other", "type": "other", "confirm": True}
VALID |= {"tasks": [{"name": "a"}], "related_files": []}


@pytest.mark.parametrize("tool", TOOL_SETS["all"], ids=lambda tool: tool.name)
def test_every_optional_id_and_choice_may_be_a_placeholder(tool):
    schema = schema_of(tool.arguments)
    required = {name: VALID.get(name, "x") for name in schema.get("required", ())}
    for name, field in schema["properties"].items():
        is_id_or_choice = name.endswith(("_id", "reply_to")) or "enum" in field
        empties = ["", " ", 0, "0"] if is_id_or_choice else [] if field["type"] in ("string", "array") else [""]
        for empty in empties if name not in required else ():
            assert tool.arguments.parse(required | {name: empty}) == tool.arguments.parse(required), (name, empty)


def test_placeholders_in_a_draft_and_in_lists(client):
    file = {"path": "a.py", "type": "CREATE", "line_start": 0, "line_end": ""}
    draft = {"name": "B", "parent_task_id": 0, "priority": "", "dependencies": ["", 0, "A"], "checks": [""]}
    client.add("A", draft | {"related_files": [file, {"path": "", "type": ""}]}, isOverwrite="", tasksRaw="")
    client.update_task(task_id=2, notes="n", name="", status="", dependencies=[""], related_files="")
    task = client.board.task(2)
    assert (task.subject, task.parent_task_id, task.priority, list(task.dependencies)) == ("B", None, 2, [1])
    assert [(file.path, file.line_start) for file in task.related_files] == [("a.py", None)]
    assert client.read_inbox(ack=[0], agent="")["messages"] == []


def test_empty_values_that_have_a_meaning_keep_it(client):
    client.add("A", {"name": "B", "notes": "n", "dependencies": ["A"]})
    client.update_task(task_id=2, owner="api")
    assert client.list_tasks(owner="")["total"] == 1
    client.update_task(task_id=2, owner="", priority=0, notes="", dependencies="")
    task = client.board.task(2)
    assert (task.owner, task.priority, task.notes, list(task.dependencies)) == ("", 0, "", [])


def test_a_task_named_0_can_be_a_dependency(client):
    client.add("0", {"name": "1st", "dependencies": ["0"]})
    assert list(client.board.task(2).dependencies) == [1]


def test_0_is_an_id_on_a_board_that_has_a_task_0(project):
    for number in (0, 1):
        task = {"id": number, "subject": f"T{number}", "status": "pending", "priority": 2 - number}
        write(project, f".tasks/task_{number}.json", json.dumps(task))
    with Client(project, board=project / ".tasks") as client:
        assert client.execute_task(task_id=0)["task_id"] == 0
