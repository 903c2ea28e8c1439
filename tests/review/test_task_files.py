"""An edit of a task's file gets it past no check and no review, and the log says only what is known of its author."""

import json

import pytest

from flybridge.board.task_state import hand_edits
from flybridge.model.errors import ConflictError
from flybridge.review import confirmations, finish_requests
from tests.support.boards import assert_whole
from tests.support.crews import Member
from tests.support.projects import write
from tests.support.servers import Server, eventually, flybridge
from tests.support.sessions import refusal
from tests.support.work import alerts_of, diff_of, finish, trust_settings

CHECK = '[checks.tests]\nrun = "git ls-files --others --error-unmatch done.py"\nrequired = true\n'


def begin(client, settings, **fields):
    """#1 runs, and #2 waits for it."""
    trust_settings(client, settings)
    client.add({"name": "Build", **fields}, {"name": "Ship", "dependencies": ["Build"]})
    client.execute_task(task_id=1, agent="ann")


def save(client, **fields):
    file = client.store.folder.task_file(1)
    file.write_text(json.dumps(json.loads(file.read_bytes()) | fields), encoding="utf-8")


def edit(client, **fields):
    save(client, **fields)
    hand_edits.adopt_all(client.store)
    finish_requests.run_due(client.store)
    assert_whole(client.store)
    return client.board.task(1)


def test_a_failing_check_keeps_it_open_until_the_person_confirms(client, project):
    begin(client, CHECK)
    write(project, "half.py", "half = 1\n")
    task = edit(client, status="completed", priority=0)
    assert (task.status, task.priority, client.board.task(2).ready) == ("in_progress", 0, False)
    assert {event.actor for event in client.events("task.edited", "task.finish_requested")} == {"flybridge"}
    assert "check tests failed" in client.list_tasks(agent="ann").mail
    [held] = client.board.alerts()
    assert 'status from "in_progress" to "completed". But check tests failed' in held.text
    flybridge(project, "trust", "--yes")
    assert client.board.task(1).status == "in_progress"
    assert "#1 is completed" in flybridge(project, "trust", "1", "--yes").stdout
    assert client.board.task(2).ready
    assert [file.path for file in diff_of(client, 1).changes.files] == ["half.py"]
    assert [(event.actor, event.data["unblocked"]) for event in client.events("task.completed")] == [("human", [2])]


@pytest.mark.parametrize(("review", "status"), [("auto", "completed"), ("human", "in_review")])
def test_a_passing_check_lets_it_finish_as_any_other(client, project, review, status):
    begin(client, f'review = "{review}"\n{CHECK}')
    write(project, "done.py", "done = 1\n")
    task = edit(client, status="done", summary="It is built.")
    assert (task.status, task.summary, task.owner, task.past_owners) == (status, "It is built.", "ann", ())
    assert ([check.passed for check in task.check_results], len(task.changes.files)) == ([True], 1)
    assert not client.board.alerts()


def test_a_server_runs_the_request_and_without_one_a_command_does(client, project):
    begin(client, CHECK)
    client.close()
    save(client, status="completed")
    assert "check tests failed" in flybridge(project, "status").stdout
    write(project, "done.py", "done = 1\n")
    with Server(project) as server:
        server.list_tasks()
        save(client, status="completed")
        eventually(lambda: client.board.task(1).status == "completed")
    assert not alerts_of(client, "gate")


@pytest.mark.parametrize(
    "fields",
    [
        {"status": "completed"},
        {"status": "cancelled"},
        {"checks": []},
        {"blocks": []},
        {"reviewer": "accomplice"},
        {"outcome": None},
        {"verdicts": [{"by": "human", "approved": True, "time": 1}]},
        {"changes": {"files": []}},
        {"check_results": []},
        {"worktree": "/elsewhere"},
    ],
    ids=lambda fields: "-".join(map(str, *fields.items()))[:20],
)
def test_what_would_get_past_a_review_waits_in_the_queue(client, project, fields):
    begin(client, '[checks.own]\nrun = "git --version"', checks=["own"])
    write(project, "done.py", "done = 1\n")
    finish(client, 1, outcome={"summary": "Unsure", "manual_review_needed": True})
    before = client.board.task(1)
    assert edit(client, **fields) == before
    [held] = alerts_of(client, "gate")
    confirmations.confirm(client.person, held)
    [name] = fields
    assert getattr(client.board.task(1), name) != getattr(before, name)


def test_nor_is_a_dependent_freed_from_its_own_file_or_with_a_tool(client):
    begin(client, CHECK)
    client.refused("FORBIDDEN", "update_task", task_id=1, status="cancelled", agent="ann")
    client.refused("FORBIDDEN", "update_task", task_id=2, dependencies=[], agent="ann")
    file = client.store.folder.task_file(2)
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"dependencies": []}), encoding="utf-8")
    hand_edits.adopt_all(client.store)
    assert not client.board.task(2).ready
    confirmations.confirm(client.person, *alerts_of(client, "gate"))
    assert client.board.task(2).ready
    client.update_task(task_id=1, status="cancelled", agent="ann")


def test_the_key_refuses_an_item_that_grew_since_it_was_shown(client):
    begin(client, '[checks.own]\nrun = "false"', checks=["own"])
    edit(client, checks=[])
    [shown] = alerts_of(client, "gate")
    edit(client, status="completed")
    with pytest.raises(ConflictError, match="changed meanwhile"):
        confirmations.confirm(client.person, shown)


def test_what_lifts_no_gate_is_taken_at_once(client):
    begin(client, f'{CHECK}[checks.own]\nrun = "true"')
    task = edit(client, subject="Build it", checks=["own"], named_reviewer="human", status="blocked")
    assert (task.subject, task.checks, task.named_reviewer, task.status) == ("Build it", ("own",), "human", "blocked")
    assert not client.board.alerts()


def test_with_no_gate_it_completes_at_once_and_keeps_its_patch(client, project):
    begin(client, "")
    write(project, "done.py", "done = 1\n")
    save(client, status="completed")
    hand_edits.adopt_all(client.store)
    assert client.board.task(2).ready
    finish_requests.run_due(client.store)
    write(project, "later.py", "later = 1\n")
    assert [file.path for file in diff_of(client, 1).files] == ["done.py"]


class TestHooks:
    @pytest.mark.parametrize(
        ("path", "tool"),
        [
            (".flybridge/task_1.json", "complete_task"),
            ("src/../.flybridge/task_9.json", "split_tasks"),
            (".Flybridge/LOG/000001.jsonl", "send_message"),
            ("link/cache/signals/x", "send_message"),
        ],
    )
    def test_an_edit_tool_may_not_write_the_boards_files(self, client, project, path, tool):
        client.add("Build")
        (project / "link").symlink_to(".flybridge")
        answer = Member(client, "ann").before(None, "Write", file_path=str(project / path), content="{}")
        assert tool in refusal(answer)

    def test_nor_may_codexs_patch_or_a_command_add_to_the_log(self, client):
        client.add("Build")
        patch = "*** Begin Patch\n*** Update File: .flybridge/task_1.json\n@@\n-a\n+b\n*** End Patch"
        assert refusal(Member(client, "bob", "codex").before(None, "apply_patch", command=patch))
        assert refusal(Member(client, "ann").before(command="echo '{}' >> .flybridge/log/000001.jsonl"))

    def test_worktrees_and_reading_are_not_affected(self, client, project):
        client.add("Build")
        ann, board = Member(client, "ann"), project / ".flybridge"
        assert ann.before(None, "Write", file_path=str(board / "worktrees/task_1/log/task_1.json"), content="") == {}
        assert ann.before(None, "Read", file_path=str(board / "task_1.json")) == {}
        assert ann.before(command="cat .flybridge/log/*.jsonl > copy.txt; rm -rf .flybridge/cache") == {}

    def test_the_log_names_the_agent_whose_command_edited_the_file(self, client):
        client.add("Build")
        ann = Member(client, "ann")
        ann.run("sed -i s/Build/Break/ .flybridge/task_1.json")
        hand_edits.adopt_all(client.store)
        edit(client, priority=0)
        assert [event.actor for event in client.events("task.edited")] == [ann.agent.name, "flybridge"]
