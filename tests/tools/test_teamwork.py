"""What a pair of agents meets: no refusal or advice that would only cost a call."""

from flybridge.tools.families.team import ReadInbox
from tests.support.projects import write
from tests.support.servers import flybridge


def test_a_longer_wait_is_cut_short_and_not_refused(client):
    assert [ReadInbox.parse({"wait_seconds": given}).wait_seconds for given in (600, "60", 3)] == [50, 50, 3]
    assert "wait_seconds" in client.refused("VALIDATION_ERROR", "read_inbox", wait_seconds="soon")


def test_a_worker_is_told_to_wait_while_its_coordinator_plans(client):
    client.start_workflow(name="Types", mode="collaboration", agent="lead")
    assert client.execute_task(agent="mate")["guidance"].endswith("lead coordinates. Wait with read_inbox.")
    assert "split_tasks" in client.execute_task(agent="lead")["guidance"]


def test_a_finish_names_its_checks_and_a_reviewer_gets_the_diff_once(client, project):
    write(project, "flybridge.toml", 'review = "agent"\n[checks.tests]\nrun = "true"\nrequired = true')
    flybridge(project, "trust", "--yes")
    client.start_task(name="Tidy", goal="", agent="lead")
    write(project, "a.txt", "PLUM\n")
    assert client.complete_task(task_id=1)["checks"] == [{"name": "tests", "passed": True}]
    flybridge(project, "rule", "add", "No plums")
    paged = client.verify_task(task_id=1, page=1, agent="mate")
    assert ("PLUM" in paged.text, paged["pages"], paged["rules"]) == (False, 1, ["No plums"])
    assert "+PLUM" in client.verify_task(task_id=1, agent="mate")["diff"]


def test_a_new_file_beside_others_of_its_type_is_a_good_area(client, project):
    write(project, "tests/test_old.py", "")
    reply = client.start_task(name="Tidy", goal="", areas=["tests/test_new.py", "tests/Job.pause", "test/test_new.py"])
    assert reply["unmatched_areas"] == ["tests/Job.pause", "test/test_new.py"]
