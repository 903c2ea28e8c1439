"""Workflows, claiming, and changing tasks."""

import json

import pytest

from tests.support.projects import write


@pytest.mark.parametrize(
    ("plan", "steps"),
    [
        ([{"step": 1, "goal": "Design"}], [("1", "Design")]),
        ('[{"step": "a", "goal": "b"}]', [("a", "b")]),
        ("Design\n\nBuild", [("Design", ""), ("Build", "")]),
        ("[ ] Design", [("[ ] Design", "")]),
        (["Design"], [("Design", "")]),
    ],
)
def test_a_plan_as_steps_or_text(client, project, plan, steps):
    reply = client.start_workflow(name="OAuth", plan=plan)
    assert (reply["workflow_id"], reply["mode"]) == (1, "direct")
    stored = json.loads((project / ".flybridge/workflows/workflow_1.json").read_bytes())
    assert [(step["step"], step["goal"]) for step in stored["plan"]] == steps


def test_new_tasks_join_the_nearest_ancestors_open_workflow(client, connect):
    client.start_workflow(name="Lead's", agent="lead")
    client.add("From a child", agent="api")
    connect().add("From a stranger", agent="other")
    client.complete_workflow(workflow_id=1)
    client.add("Afterwards")
    assert [task.workflow_id for task in client.board.tasks()] == [1, None, None]
    assert "is completed" in client.refused("CONFLICT", "start_task", name="x", goal="", workflow_id=1)
    client.refused("NOT_FOUND", "start_task", name="x", goal="", workflow_id=9)


def test_in_reading_and_claiming_a_workflow_is_only_a_filter(client):
    client.add("Loose")
    client.start_workflow(name="OAuth")
    client.add("Inside")
    assert client.list_tasks()["total"] == 2
    assert client.execute_task(workflow_id=1)["task_id"] == 2
    assert client.execute_task()["task_id"] == 1


def test_a_workflow_follows_its_tasks_and_ends_with_totals(client, project, clock):
    def status():
        return client.get_context(workflow_id=1)["workflows"][0]["status"]

    client.start_workflow(name="OAuth")
    client.add("Tokens")
    assert status() == "pending"
    client.execute_task()
    assert status() == "in_progress"
    assert "#1" in client.refused("CONFLICT", "complete_workflow", workflow_id=1)
    write(project, "tokens.py", "x = 1\n")
    clock.advance(seconds=90)
    client.complete_task(task_id=1, metadata={"tokens_input": 30, "tokens_output": 12})
    assert status() == "completed"
    assert client.complete_workflow(workflow_id=1, summary="Shipped", achievements=["tokens"]) == {
        "workflow_id": 1,
        "status": "completed",
        "tasks": {"total": 1, "completed": 1},
        "duration_seconds": 90,
        "files_changed": 1,
        "tokens": {"input": 30, "output": 12, "total": 42},
    }
    client.refused("CONFLICT", "complete_workflow", workflow_id=1)


def test_start_task_creates_and_claims(client):
    reply = client.start_task(name="Hotfix", goal="Stop the crash", agent="api")
    assert (reply["task_id"], reply["snapshot_type"]) == (1, "git")
    assert reply["snapshot_id"]
    assert client.list_tasks()["tasks"] == ["[>] #1: Hotfix (owner @api)"]


def test_the_briefing(client, project):
    write(project, "auth.py", "one\ntwo\nthree\nfour\n")
    files = [{"path": "auth.py", "type": "TO_MODIFY", "line_start": 2, "line_end": 3}]
    client.add("Tokens", {"name": "Refresh", "dependencies": [1], "notes": "n" * 500, "related_files": files})
    client.execute_task()
    client.complete_task(task_id=1, summary="A token table")
    reply = client.execute_task()
    assert reply["task"]["subject"] == "Refresh"
    assert reply["complexity"]["level"] == "high"
    assert reply["complexity"]["recommendations"][0] in reply["guidance"]
    assert reply["dependency_summaries"][0]["summary"] == "A token table"
    excerpt = reply["files"][0]["excerpt"]
    assert [word in excerpt for word in ("one", "two", "three", "four")] == [False, True, True, False]


def test_the_best_ready_task(client):
    client.add(
        {"name": "Held files", "areas": ["auth/"]},
        {"name": "Overlapping", "areas": ["auth/"], "priority": 1},
        {"name": "Short", "priority": 1},
        {"name": "Long", "priority": 1},
        {"name": "After long", "dependencies": ["Long", "Overlapping"]},
        {"name": "Urgent", "priority": 0},
        {"name": "Assigned", "priority": 4},
        {"name": "Another's", "priority": 0},
        agent="lead",
    )
    client.execute_task(task_id=1, agent="web")
    client.update_task(task_id=7, owner="api")
    client.update_task(task_id=8, owner="web")
    order = [client.execute_task(agent="api")["task"]["subject"] for _ in range(5)]
    assert order == ["Assigned", "Urgent", "Long", "Short", "Overlapping"]
    nothing = client.execute_task(agent="api")
    assert nothing["task_id"] is None
    assert "1 assigned to others, 1 waiting for other tasks" in nothing["reason"]


def test_a_task_assigned_in_another_letter_case_is_still_ones_own(client):
    client.add("Tokens", agent="lead")
    client.update_task(task_id=1, owner="API")
    assert client.execute_task(agent="api")["task"]["owner"] == "api"


def test_a_task_assigned_to_the_person_stays_theirs(client, clock):
    client.add("Sign the contract")
    client.update_task(task_id=1, owner="Human")
    clock.advance(days=2)
    assert client.execute_task()["task_id"] is None


def test_update_task_changes_fields_and_both_sides_of_edges(client):
    client.add("A", "B", {"name": "C", "dependencies": ["A"]})
    task = client.update_task(taskId=3, name="Sea", priority=0, dependencies=["B"], implementationGuide="g")["task"]
    assert (task["subject"], task["priority"], task["blockedBy"], task["implementation_guide"]) == ("Sea", 0, [2], "g")
    assert [task.blocks for task in client.board.tasks()] == [(), (3,), ()]
    assert client.events("task.updated")[-1].actor == "agent"


def test_update_task_refusals(client):
    client.add("Done", "Open")
    client.execute_task(task_id=1)
    client.complete_task(task_id=1)
    assert "is completed" in client.refused("CONFLICT", "update_task", task_id=1, notes="x")
    assert "is completed" in client.refused("CONFLICT", "update_task_files", task_id=1, related_files=[])
    assert "Nothing to update" in client.refused("VALIDATION_ERROR", "update_task", task_id=2)
    assert "complete_task" in client.refused("VALIDATION_ERROR", "update_task", task_id=2, status="Completed")
    assert "reason" in client.refused("VALIDATION_ERROR", "update_task", task_id=2, status="blocked", notes="x")
    assert client.board.task(2).notes == ""


def test_update_task_files_replaces_the_list(client):
    client.add({"name": "A", "related_files": [{"path": "old.py", "type": "OTHER"}]})
    reply = client.update_task_files(taskId=1, relatedFiles='[{"path": "new.py", "type": "create"}]')
    assert [(file["path"], file["type"]) for file in reply["related_files"]] == [("new.py", "CREATE")]


def test_only_the_person_removes_a_check(client, project):
    write(project, "flybridge.toml", '[checks.lint]\nrun = "true"\n[checks.types]\nrun = "true"\n')
    client.add({"name": "A", "checks": ["lint"]})
    client.refused("FORBIDDEN", "update_task", task_id=1, checks=[])
    client.refused("FORBIDDEN", "split_tasks", tasks=[{"name": "A", "checks": []}], update_mode="selective")
    assert client.update_task(task_id=1, checks=["lint", "types"])["task"]["checks"] == ["lint", "types"]


def test_hold_release_retry_and_cancel(client):
    client.add("A", {"name": "B", "dependencies": ["A"]})
    client.update_task(task_id=1, status="blocked", reason="waits for a key")
    assert "waits for a key" in client.refused("BLOCKED", "execute_task", task_id=1)
    client.update_task(task_id=1, status="blocked", reason="waits for two keys")
    assert client.events()[-1].summary == "changed reason"
    client.update_task(task_id=1, status="pending")
    client.execute_task(task_id=1)
    assert client.complete_task(task_id=1, status="failed")["status"] == "failed"
    client.refused("BLOCKED", "execute_task", task_id=2)
    assert client.update_task(task_id=1, status="pending")["task"]["owner"] == ""
    client.update_task(task_id=1, status="cancelled")
    assert client.list_tasks(status="ready")["tasks"] == ["[ ] #2: B"]
    client.update_task(task_id=1, status="pending")
    assert client.board.task(2).blockedBy == (1,)


def test_status_pending_releases_an_assignment(client):
    client.add("A")
    client.update_task(task_id=1, owner="api")
    assert client.update_task(task_id=1, status="pending")["task"]["owner"] == ""


def test_a_bystander_cannot_take_or_release_a_running_task(client):
    client.add("A", agent="lead")
    client.execute_task(agent="api")
    assert "claimed by api" in client.refused("CONFLICT", "execute_task", task_id=1, agent="web")
    client.refused("CONFLICT", "update_task", task_id=1, owner="web", agent="web")
    client.refused("CONFLICT", "update_task", task_id=1, status="pending", agent="web")
    client.refused("FORBIDDEN", "complete_task", task_id=1, agent="web")
    client.refused("CONFLICT", "task_update", task_id=1, status="completed", agent="web")


def test_a_parent_ends_after_its_subtasks(client):
    client.start_task(name="Parent", goal="")
    client.start_task(name="Child", goal="", parent_task_id=1)
    assert "#2" in client.refused("BLOCKED", "complete_task", task_id=1)
    client.refused("BLOCKED", "update_task", task_id=1, status="cancelled")
    client.complete_task(task_id=2)
    client.complete_task(task_id=1)
    client.refused("CONFLICT", "start_task", name="Late", goal="", parent_task_id=1)


def test_a_task_with_no_summary_gets_one(client):
    client.start_task(name="Tokens", goal="## Goal\n**Rotate** the `tokens`. " + "More. " * 100)
    client.log_milestone(task_id=1, message="table added")
    client.complete_task(task_id=1)
    summary = client.board.task(1).summary
    assert summary.startswith("Tokens: Goal Rotate the tokens.")
    assert summary.endswith("table added")
    assert len(summary) <= 250


def test_the_adapters_answer_with_the_tasks_own_json(client, project):
    assert client.task_create(subject="A")["status"] == "pending"
    client.task_create(subject="B", description="second")
    client.task_create(subject="C")
    middle = client.task_update(task_id=2, addBlockedBy=[1], addBlocks=[3])
    assert (middle["blockedBy"], middle["blocks"]) == ([1], [3])
    assert client.task_get(task_id=2) == json.loads((project / ".flybridge/task_2.json").read_bytes())
    client.refused("BLOCKED", "task_update", task_id=2, status="completed")
    client.refused("VALIDATION_ERROR", "task_update", task_id=1, owner="api", addBlockedBy=[3])
    assert client.task_update(task_id=1, status="completed")["status"] == "completed"
    assert client.task_update(task_id=3, removeBlockedBy=[2])["blockedBy"] == []
    assert client.task_list()["tasks"][1:] == ["[ ] #2: B", "[ ] #3: C"]


def test_task_update_does_not_pass_a_review(client):
    client.start_workflow(name="OAuth", mode="collaboration")
    client.task_create(subject="A")
    assert client.task_update(task_id=1, status="completed")["status"] == "in_review"
    client.refused("CONFLICT", "task_update", task_id=1, status="completed")
    client.refused("FORBIDDEN", "update_task", task_id=1, status="cancelled")
