"""plan_task, analyze_task, reflect_task and split_tasks."""

import json

import pytest

from tests.support.projects import write


def subjects(client):
    return [task.subject for task in client.board.tasks()]


def finish(client, task_id, **arguments):
    client.execute_task(task_id=task_id)
    return client.complete_task(task_id=task_id, **arguments)


def test_plan_task_advises_a_mode_and_names_the_next_call(client):
    small = client.plan_task(description="Fix the typo in the footer")
    large = client.plan_task(
        description="Migrate sign-in to OAuth across services",
        requirements="- token table\n- refresh flow\n- callback route\n- sign-in page\n- drop sessions",
    )
    assert (small["mode"], large["mode"]) == ("direct", "collaboration")
    assert "5 parts" in " ".join(large["reasons"])
    assert "Next: start_task" in small["guidance"]
    assert "Next: analyze_task" in large["guidance"]


def test_guidance_is_built_from_related_work(client):
    client.add("Rotate refresh tokens", "Paint the footer")
    client.log_decision(task_id=1, category="other", question="Where do tokens live?", chosen="Redis", reasoning="")
    finish(client, 1, summary="Tokens rotate hourly")
    for reply in (
        client.plan_task(description="Revoke tokens"),
        client.analyze_task(summary="Revoke tokens", initialConcept="A deny list"),
        client.reflect_task(summary="Revoke tokens", analysis="A deny list in Redis"),
    ):
        assert "Tokens rotate hourly" in reply["guidance"]
        assert "→ Redis" in reply["guidance"]
        assert "footer" not in reply["guidance"]
        assert len(reply["guidance"]) < 800
    assert "#2: Paint the footer" in client.plan_task(description="x", existingTasksReference=True)["guidance"]


def test_analyses_are_logged_for_the_person(client):
    assert "Next: reflect_task" in client.analyze_task(summary="s", initial_concept="first idea")["guidance"]
    assert "Next: split_tasks" in client.reflect_task(summary="s", analysis="second look")["guidance"]
    logged = client.events("plan.analyzed", "plan.reviewed")
    assert [event.data["analysis"] for event in logged] == ["first idea", "second look"]


def test_a_project_overrides_a_template(client, project):
    write(
        project, "flybridge-templates/plan_task.md", "\ufeff模式 $mode, $5 and $unknown\r\n$related\r\nRead ADRs.\r\n"
    )
    assert client.plan_task(description="Fix $mode")["guidance"] == "模式 direct, $5 and $unknown\nRead ADRs."


def test_an_override_that_cannot_be_used_leaves_the_built_in_text(client, project):
    file = write(project, "flybridge-templates/plan_task.md", "")
    file.write_text("Read ADRs.", encoding="utf-16")
    advice = client.plan_task(description="Fix it")["guidance"]
    assert advice.startswith("Work in direct mode")
    assert "plan_task.md was not used" in advice
    file.unlink()
    file.symlink_to(write(project.parent, "outside.md", "private"))
    assert "private" not in client.plan_task(description="Fix it")["guidance"]


def test_guidance_names_no_tool_that_the_set_lacks(connect):
    client = connect(tools="lean")
    client.add("Sign-in")
    advice = client.execute_task()["guidance"]
    assert "log_milestone" in advice
    assert "\nNext: complete_task" in advice
    assert "log_decision" not in advice


def test_dependencies_by_name_id_and_forward_reference(client):
    client.add("Old")
    reply = client.split_tasks(
        tasks=[{"name": "Deploy", "dependencies": ["API", 1, "#1"]}, {"name": "API", "dependencies": ["Old"]}]
    )
    assert reply["tasks"] == [{"id": 2, "name": "Deploy"}, {"id": 3, "name": "API"}]
    assert client.board.task(2).blockedBy == (3, 1)
    assert client.board.task(1).blocks == (2, 3)


@pytest.mark.parametrize(
    ("tasks", "words"),
    [
        ([{"name": "a", "dependencies": ["Sign-on"]}], "'Sign-on' is not a task. Did you mean 'Sign-in'?"),
        ([{"name": "a", "dependencies": [99]}], "'99' is not a task"),
        ([{"name": "a", "dependencies": ["Twin"]}], "ambiguous: it fits #2 and #3"),
        ([{"name": "a"}, {"name": "a"}], "'a' is repeated"),
        ([{"name": "a", "dependencies": ["a"]}], "#4 a → #4 a"),
        ([{"name": "a", "dependencies": ["b"]}, {"name": "b", "dependencies": ["a"]}], "#4 a → #5 b → #4 a"),
        ([{"name": "a"}, {"name": "b", "parent_task_id": "a", "dependencies": ["a"]}], "cycle"),
        ([{"name": "a", "parent_task_id": "b"}, {"name": "b", "parent_task_id": "a"}], "cycle"),
        ([{"name": "a", "parent_task_id": "a"}], "cycle"),
        ([{"name": "a", "checks": ["rm -rf ."]}], "is not a check"),
        ([{"name": "a", "related_files": [{"path": "x", "type": "OTHER", "line_start": 3}]}], "both"),
        ([{"name": "a", "relatedFiles": [{"path": "x", "type": "OTHER", "lineStart": 3, "lineEnd": 2}]}], "at most"),
    ],
)
def test_a_split_is_refused_whole(client, project, tasks, words):
    client.add("Sign-in", "Twin")
    client.add("Twin")
    assert words in client.refused("VALIDATION_ERROR", "split_tasks", tasks=[*tasks, {"name": "fine"}])
    assert subjects(client) == ["Sign-in", "Twin", "Twin"]
    assert len(list(project.glob(".flybridge/task_*.json"))) == 3


def test_a_second_plan_with_no_mode_keeps_the_first(client):
    client.add("A")
    client.add("B")
    assert subjects(client) == ["A", "B"]


@pytest.mark.parametrize(
    ("mode", "left"),
    [
        ({"update_mode": "overwrite"}, ["Done", "New"]),
        ({"isOverwrite": True}, ["Done", "New"]),
        ({"isOverwrite": False}, ["Done", "Open", "New"]),
        ({"update_mode": "clear_all_tasks"}, ["New"]),
        ({"updateMode": "clearAllTasks"}, ["New"]),
    ],
)
def test_the_modes_that_remove(client, mode, left):
    client.add("Done", "Open")
    finish(client, 1)
    assert client.add("New", **mode) == [3]
    assert subjects(client) == left


def test_a_refused_overwrite_removes_nothing(client):
    client.add("Open")
    client.refused(
        "VALIDATION_ERROR", "split_tasks", tasks=[{"name": "a", "dependencies": ["?"]}], update_mode="overwrite"
    )
    assert subjects(client) == ["Open"]


def test_two_spellings_that_disagree_are_refused(client):
    client.refused("VALIDATION_ERROR", "split_tasks", tasks=[{"name": "a"}], isOverwrite=True, update_mode="append")


def test_overwrite_stays_inside_its_workflow(client):
    client.add("Loose")
    client.start_workflow(name="One")
    client.add("In one")
    client.start_workflow(name="Two")
    client.add("In two")
    client.add("New in two", update_mode="overwrite")
    client.add("New in one", update_mode="overwrite", workflow_id=1)
    assert [(task.subject, task.workflow_id) for task in client.board.tasks()] == [
        ("Loose", None),
        ("New in two", 2),
        ("New in one", 1),
    ]


def test_overwrite_does_not_take_a_task_that_another_agent_holds(client):
    client.add("Held", agent="lead")
    client.execute_task(agent="api")
    message = client.refused("CONFLICT", "split_tasks", tasks=[{"name": "New"}], update_mode="overwrite")
    assert "held by api" in message


def test_selective_keeps_id_and_status(client):
    client.add("Done", {"name": "Running", "notes": "keep"}, "Untouched")
    finish(client, 1)
    client.execute_task(task_id=2)
    ids = client.add({"name": "Running", "description": "new"}, "Done", update_mode="selective")
    task = client.board.task(2)
    assert ids == [2, 4]
    assert (task.status, task.description, task.notes) == ("in_progress", "new", "keep")
    assert client.board.count() == 4


def test_a_call_in_the_older_spellings(client):
    kinds = ["待修改", "參考資料", "依賴文件", "輸出結果", "待建立", "output", "其他"]
    task = {
        "name": "登录",
        "implementationGuide": "guide",
        "verificationCriteria": "criteria",
        "relatedFiles": [{"path": "a.py", "type": kind, "lineStart": 1, "lineEnd": 2} for kind in kinds],
    }
    client.split_tasks(updateMode="append", tasksRaw=json.dumps([task]), globalAnalysisResult="why")
    stored = client.board.task(1)
    assert (stored.implementation_guide, stored.verification_criteria, stored.analysis) == ("guide", "criteria", "why")
    assert [file.type for file in stored.related_files] == [
        *("TO_MODIFY", "REFERENCE", "DEPENDENCY", "CREATE", "CREATE", "CREATE", "OTHER")
    ]


def test_a_subtask_inherits_workflow_and_blockers(client):
    client.start_workflow(name="One")
    client.add("First", {"name": "Parent", "dependencies": ["First"]})
    client.start_workflow(name="Two")
    client.add({"name": "Grandchild", "parent_task_id": "Child"}, {"name": "Child", "parent_task_id": 2})
    assert {task.workflow_id for task in client.board.tasks()} == {1}
    assert "waits for #1" in client.refused("BLOCKED", "execute_task", task_id=3)
    assert [finish(client, task_id)["unblocked"] for task_id in (1, 3, 4)] == [[3], [4], [2]]


def test_a_chain_of_1500_and_the_cycle_that_would_close_it(client):
    chain = [{"name": f"step {n}", "dependencies": [f"step {n - 1}"] if n else []} for n in range(1_500)]
    client.split_tasks(tasks=chain[:1_000])
    client.split_tasks(tasks=chain[1_000:])
    assert client.list_tasks(status="ready")["tasks"] == ["[ ] #1: step 0"]
    assert "→ …" in client.refused("VALIDATION_ERROR", "update_task", task_id=1, dependencies=[1_500])
