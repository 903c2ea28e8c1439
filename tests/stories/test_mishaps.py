"""What a newcomer runs into, and is told."""

import json

from flybridge.review import verdicts
from tests.support.clients import Client
from tests.support.projects import git, write
from tests.support.servers import flybridge


def test_a_board_that_git_clean_took_is_missed_and_comes_back(project):
    flybridge(project, "call", "task_create", '{"subject": "Precious"}')
    git(project, "clean", "-fdx")
    assert "was deleted: `flybridge restore`" in flybridge(project, "status").stdout
    flybridge(project, "init", "--host", "cursor")
    flybridge(project, "call", "task_create", '{"subject": "Unaware"}')
    [need] = json.loads(flybridge(project, "status", "--json").stdout)["needs_you"]
    flybridge(project, *need["text"].split("`")[1].split()[1:])
    assert "Precious" in flybridge(project, "list").stdout
    assert "Needs you" not in flybridge(project, "status").stdout


def test_a_review_request_is_withdrawn_once_someone_else_has_judged(project):
    with Client(project) as client:
        client.start_workflow(name="Team", mode="collaboration", agent="lead")
        client.start_task(name="A", goal="", agent="api")
        client.complete_task(task_id=1, agent="api")
        assert "#1 with lead: A" in flybridge(project, "status").stdout
        verdicts.reject(client.person, 1, "Again.")
        client.complete_task(task_id=1, agent="api")
        verdicts.approve(client.person, 1)
        mail = client.list_tasks(agent="lead").mail
    assert "api completed #1" in mail
    assert "verdict" not in mail


def test_trust_clears_its_alert_and_tells_the_agent(project):
    write(project, "flybridge.toml", '[checks.tests]\nrun = "true"\nrequired = true\n')
    with Client(project) as client:
        client.start_task(name="A", goal="")
        client.refused("CHECK_FAILED", "complete_task", task_id=1)
        flybridge(project, "trust", "--yes")
        assert client.board.alerts() == []
        assert "approved the checks" in client.list_tasks().mail


def test_a_merge_over_own_edits_names_them_and_discarded_work_leaves_the_report(project):
    with Client(project) as client:
        write(project / client.start_task(name="A", goal="", isolate=True)["worktree"], "README.md", "theirs\n")
        client.complete_task(task_id=1)
    write(project, "README.md", "mine\n")
    assert "uncommitted changes to README.md" in flybridge(project, "merge", 1, exit_code=1).stderr
    assert "README" in flybridge(project, "export", "--format", "markdown").stdout
    flybridge(project, "discard", 1)
    assert "Files changed" not in flybridge(project, "export", "--format", "markdown").stdout
    assert "Worktree" not in flybridge(project, "show", 1).stdout


def test_the_command_line_helps_with_slips_and_shows_the_way_around(project):
    assert "Did you mean 'status'?" in flybridge(project, "stauts", exit_code=2).stderr
    assert "in quotes" in flybridge(project, "send", "api", "keep", "it", "short", exit_code=2).stderr
    assert "typo" in flybridge(project, "--board", "../typo", "status").stdout
    tools = {tool["name"]: tool for tool in map(json.loads, flybridge(project, "call").stdout.splitlines())}
    assert "task_id" in tools["complete_task"]["arguments"]["required"]
    flybridge(project, "call", "split_tasks", '{"tasks": [{"name": "Whole"}, {"name": "Half", "parent_task_id": 1}]}')
    assert "Subtasks\n  [ ] #2: Half" in flybridge(project, "show", 1).stdout
    assert "Part of" in flybridge(project, "show", 2).stdout
