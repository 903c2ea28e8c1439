"""Finishing a task, and the verdict on it."""

import pytest

from flybridge.board.agents import agent_controls, presence
from flybridge.review import verdicts
from tests.support.clients import Client
from tests.support.projects import write
from tests.support.work import files, finish, start


@pytest.fixture
def client(project):
    with Client(project) as client:
        client.register_agent(name="lead")
        yield client


def begin(client, mode="direct"):
    """Ann works on task 1, for which task 2 waits."""
    client.start_workflow(name="Sign-in", mode=mode)
    client.add("Work", {"name": "Dependent", "dependencies": ["Work"]})
    client.execute_task(task_id=1, agent="ann")
    write(client.store.folder.root, "a.py", "first\n")


def hand_in(client, **arguments):
    reply = finish(client, 1, **arguments)
    assert (reply["status"], reply["unblocked"]) == ("in_review", [])
    assert not client.board.task(2).ready
    return client.board.task(1).reviewer


class TestCompleting:
    def test_only_the_owner_of_a_running_task(self, client):
        begin(client)
        client.refused("FORBIDDEN", "complete_task", task_id=1, agent="bob")
        assert "execute_task" in client.refused("CONFLICT", "complete_task", task_id=2, agent="ann")
        assert finish(client, 1)["unblocked"] == [2]
        client.refused("CONFLICT", "complete_task", task_id=1, agent="ann")

    def test_a_former_owner_is_told_why_not(self, client):
        begin(client)
        client.update_task(task_id=1, owner="bob")
        assert "bob owns it" in client.refused("CONFLICT", "complete_task", task_id=1, agent="ann")
        client.refused("CONFLICT", "verify_task", task_id=1, score=100, agent="ann")

    def test_not_while_a_subtask_is_open(self, client):
        begin(client)
        subtask = start(client, "bob", parent_task_id=1)
        assert f"#{subtask}" in client.refused("BLOCKED", "complete_task", task_id=1, agent="ann")

    def test_the_report_is_stored(self, client):
        begin(client)
        outcome, metadata = {"summary": "Half", "next_steps": ["The rest"]}, {"tests_status": "not_run"}
        assert finish(client, 1, status="partial_success", outcome=outcome, metadata=metadata)["status"] == "completed"
        task = client.board.task(1)
        assert (task.result, task.summary, task.outcome.next_steps) == ("partial_success", "Half", ("The rest",))
        assert task.report.tests_status == "not_run"

    def test_a_missing_summary_is_written(self, client):
        client.add({"name": "Sign-in", "description": "# Goal\nUse **OAuth**. " + "More. " * 200})
        client.execute_task()
        finish(client, 1)
        summary = client.board.task(1).summary
        assert "OAuth" in summary
        assert "*" not in summary
        assert len(summary) <= 250

    def test_with_no_review_the_owner_may_approve_and_then_report(self, client):
        begin(client)
        assert client.verify_task(task_id=1, score=79, summary="No tests", agent="ann")["status"] == "in_progress"
        assert client.verify_task(task_id=1, score=80, agent="ann")["unblocked"] == [2]
        assert finish(client, 1, summary="Signed in")["files_changed"] == files(["a.py"])
        assert client.board.task(1).summary == "Signed in"
        assert len(client.events("task.approved")) == len(client.events("task.completed")) == 1

    def test_a_bystander_gives_no_verdict_on_running_work(self, client):
        begin(client)
        for score in (0, 100):
            client.refused("CONFLICT", "verify_task", task_id=1, score=score, agent="bob")
        client.refused("CONFLICT", "verify_task", task_id=2)


class TestWhoApproves:
    def test_in_a_collaboration_another_agent_and_never_the_owner(self, client):
        begin(client, "collaboration")
        client.refused("FORBIDDEN", "verify_task", task_id=1, score=100, agent="ann")
        hand_in(client)
        client.refused("FORBIDDEN", "verify_task", task_id=1, score=100, agent="ann")
        client.refused("CONFLICT", "task_update", task_id=1, status="completed", agent="ann")
        reply = client.verify_task(task_id=1, score=90, summary="Good", agent="bob")
        assert (reply["status"], reply["unblocked"]) == ("completed", [2])
        [verdict] = client.board.task(1).verdicts
        assert (verdict.by, verdict.approved, verdict.summary) == ("bob", True, "Good")

    def test_nor_a_past_owner(self, client):
        begin(client, "collaboration")
        client.update_task(task_id=1, owner="bob")
        client.execute_task(task_id=1, agent="bob")
        hand_in(client)
        client.refused("FORBIDDEN", "verify_task", task_id=1, score=100, agent="ann")

    def test_settings_can_require_another_agent(self, project, client):
        write(project, "flybridge.toml", 'review = "agent"')
        begin(client)
        hand_in(client)
        assert client.verify_task(task_id=1, score=80, agent="bob")["status"] == "completed"

    @pytest.mark.parametrize(("settings", "outcome"), [('review = "human"', {}), ("", {"manual_review_needed": True})])
    def test_settings_or_the_outcome_can_require_the_person(self, project, client, settings, outcome):
        write(project, "flybridge.toml", settings)
        client.register_agent(name="vera", role="verifier")
        begin(client)
        assert hand_in(client, outcome=outcome) == "human"
        assert "leave the approval to human" in client.verify_task(task_id=1, agent="vera")["guidance"]
        client.refused("FORBIDDEN", "verify_task", task_id=1, score=100, agent="vera")
        verdicts.reject(client.person, 1, "Again")
        assert hand_in(client, outcome={"summary": "Mended"}) == "human"
        assert verdicts.approve(client.person, 1).unblocked == [2]

    def test_the_request_goes_to_a_live_verifier_then_the_coordinator_then_the_person(self, client):
        client.register_agent(name="vera", role="verifier")
        begin(client, "collaboration")
        assert hand_in(client) == "vera"
        assert "verify_task" in client.list_tasks(agent="vera").mail
        for leaving, next_reviewer in (("vera", "lead"), ("lead", "human")):
            presence.end(client.person, leaving)
            assert client.board.task(1).reviewer == next_reviewer


class TestVerdicts:
    def test_a_reviewer_that_is_stopped_hands_its_reviews_on(self, client):
        client.register_agent(name="vera", role="verifier")
        begin(client, "collaboration")
        assert hand_in(client) == "vera"
        agent_controls.stop(client.person, "vera")
        assert client.board.task(1).reviewer == "lead"
        agent_controls.stop(client.person, "all")
        assert client.board.task(1).reviewer == "human"

    def test_the_saved_patch_is_judged_with_a_warning_if_its_files_moved_on(self, project, client):
        begin(client, "collaboration")
        hand_in(client)
        write(project, "unrelated.py", "other\n")
        assert client.verify_task(task_id=1)["verification"]["warnings"] == []
        write(project, "a.py", "second\n")
        shown = client.verify_task(task_id=1)
        assert "+first" in shown["diff"]
        assert "second" not in shown["diff"]
        for reply in (shown, client.verify_task(task_id=1, score=100)):
            assert reply["verification"]["warnings"] == ["Changed since this patch was saved: a.py."]

    def test_rejected_work_returns_to_its_owner_and_keeps_its_first_snapshot(self, project, client):
        begin(client, "collaboration")
        hand_in(client, metadata={"tokens_input": 10})
        assert client.verify_task(task_id=1, score=40, summary="Add a test")["status"] == "in_progress"
        assert "Add a test" in client.list_tasks(agent="ann").mail
        write(project, "test_a.py", "test\n")
        hand_in(client, metadata={"tokens_input": 5})
        assert client.verify_task(task_id=1, score=95)["files_changed"] == files(["a.py", "test_a.py"])
        assert (client.board.task(1).reworks, client.board.task(1).tokens) == (1, 15)

    def test_rejected_work_whose_owner_ended_is_pending_with_the_findings(self, client):
        begin(client, "collaboration")
        hand_in(client)
        presence.end(client.person, "ann")
        assert client.verify_task(task_id=1, score=10, summary="Add a test")["status"] == "pending"
        so_far = client.execute_task(agent="bob")["so_far"]
        assert (so_far["findings"], so_far["files_changed"]) == (["Add a test"], files(["a.py"]))

    def test_a_completed_task_takes_none(self, client):
        begin(client)
        finish(client, 1)
        client.refused("CONFLICT", "verify_task", task_id=1, score=0, summary="Too late")
        assert "+first" in client.verify_task(task_id=1)["diff"]
