"""Checks: approval, running, and what a failure holds back."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from flybridge.repo.commands import TAIL_BYTES, run_command
from tests.support.clients import Client
from tests.support.projects import write
from tests.support.servers import Server, eventually
from tests.support.work import alerts_of, finish, trust_settings, worktree_of


@pytest.fixture
def client(project):
    with Client(project) as client:
        client.add("Work", {"name": "Dependent", "dependencies": ["Work"]})
        yield client


def required(command, more=""):
    return f"[checks.tests]\nrun = '{command}'\nrequired = true\n{more}"


def refused_finish(client):
    client.execute_task(task_id=1)
    message = client.refused("CHECK_FAILED", "complete_task", task_id=1)
    assert client.board.task(1).status == "in_progress"
    assert not client.board.task(2).ready
    return message


def is_running(process_id):
    try:
        os.kill(process_id, 0)
        with open(f"/proc/{process_id}/stat", encoding="utf-8") as status:
            return ") Z " not in status.read()
    except (ProcessLookupError, FileNotFoundError):
        return False


def test_a_failing_check_keeps_the_task_open_until_it_passes(project, client):
    trust_settings(client, required("cat fixed.txt"))
    message = refused_finish(client)
    assert "check tests failed with exit 1" in message
    assert "fixed.txt" in message
    assert alerts_of(client, "check")
    client.refused("CHECK_FAILED", "verify_task", task_id=1, score=100)

    write(project, "fixed.txt", "all good\n")
    assert finish(client, 1)["unblocked"] == [2]
    [result] = client.board.task(1).check_results
    assert (result.passed, result.output) == (True, "all good\n")
    assert not alerts_of(client, "check")


def test_a_command_that_is_not_approved_does_not_run(project, client):
    write(project, "flybridge.toml", required("touch ran"))
    assert "flybridge trust" in refused_finish(client)
    trust_settings(client, required("true"))
    write(project, "flybridge.toml", required("touch ran"))
    assert "not approved" in refused_finish(client)
    assert not (project / "ran").exists()


def test_an_optional_check_runs_only_for_tasks_that_name_it(client):
    trust_settings(client, "[checks.slow]\nrun = 'false'")
    [plain] = client.add("Plain")
    client.execute_task(task_id=plain)
    assert finish(client, plain)["status"] == "completed"
    client.update_task(task_id=1, checks=["slow"])
    assert "check slow" in refused_finish(client)
    client.refused("FORBIDDEN", "update_task", task_id=1, checks=[])
    trust_settings(client, "")
    assert "not in flybridge.toml" in refused_finish(client)


def test_a_tool_argument_is_never_a_command(client):
    assert "is not a check" in client.refused("VALIDATION_ERROR", "update_task", task_id=1, checks=["touch ran"])


def test_broken_settings_do_not_read_as_no_checks(project, client):
    client.execute_task(task_id=1)
    write(project, "flybridge.toml", "[checks.tests")
    assert "flybridge.toml" in client.refused("VALIDATION_ERROR", "complete_task", task_id=1)


def test_giving_up_needs_no_passing_check(client):
    trust_settings(client, required("false"))
    client.execute_task(task_id=1)
    assert finish(client, 1, status="failed")["status"] == "failed"
    assert not client.board.task(2).ready


def test_verify_without_a_score_reports_checks_criteria_diff_and_scope(project, client):
    write(project, "auth.py", "there before\n")
    trust_settings(client, required("echo 2 failed; exit 3"))
    client.update_task(task_id=1, verification_criteria="It signs in", areas=["auth"])
    client.execute_task(task_id=1)
    write(project, "stray.py", "stray\n")
    reply = client.verify_task(task_id=1)
    assert (reply["status"], reply["criteria"]) == ("in_progress", "It signs in")
    assert (reply["checks"][0]["detail"], reply["checks"][0]["output"]) == ("failed with exit 3", "2 failed\n")
    assert "+stray" in reply["diff"]
    assert reply["verification"]["unexpected_files"] == ["stray.py"]


def test_a_check_runs_in_the_tasks_worktree(client):
    trust_settings(client, required("pwd -P"))
    client.execute_task(task_id=1, isolate=True)
    finish(client, 1)
    assert client.board.task(1).check_results[0].output.strip() == str(worktree_of(client, 1))


def test_a_time_out_ends_the_check_and_its_children(project, client):
    trust_settings(client, required("sleep 300 & echo $! > child; echo so far; wait", "timeout_seconds = 1"))
    message = refused_finish(client)
    assert "timed out after 1 s" in message
    assert "so far" in message
    eventually(lambda: not is_running(int((project / "child").read_bytes())))


def test_only_the_tail_of_the_output_is_kept(client):
    trust_settings(client, required(r'seq 500000; printf "\377 the end" >&2'))
    client.execute_task(task_id=1)
    finish(client, 1)
    output = client.board.task(1).check_results[0].output
    assert output.endswith("500000\n\ufffd the end")
    assert len(output) == TAIL_BYTES


def test_the_address_of_the_database_is_kept_out_of_the_output(project, monkeypatch):
    monkeypatch.setenv("FLYBRIDGE_DATABASE_URL", "postgresql://ann:secret@/boards")
    assert run_command("printenv FLYBRIDGE_DATABASE_URL", project, 60).tail == "$FLYBRIDGE_DATABASE_URL\n"


def test_the_board_takes_writes_while_a_check_runs_and_the_owner_is_checked_again(project, client):
    trust_settings(client, required("touch began; until test -e go; do sleep 0.02; done", "timeout_seconds = 60"))
    client.execute_task(task_id=1, agent="ann")
    with ThreadPoolExecutor(1) as pool:
        finishing = pool.submit(client.refused, "CONFLICT", "complete_task", task_id=1, agent="ann")
        eventually((project / "began").exists)
        client.update_task(task_id=1, owner="bob")
        write(project, "go", "")
        assert "no longer yours" in finishing.result()
    assert client.board.task(1).status == "in_progress"


def test_through_a_real_server_a_check_has_no_stdin_and_reports_progress(project, client):
    trust_settings(client, required("cat; echo noise; sleep 2.5", "timeout_seconds = 60"))
    with Server(project) as server:
        server.execute_task(task_id=1)
        assert server.call("complete_task", _meta={"progressToken": "t"}, task_id=1)["status"] == "completed"
        assert server.execute_task()["task_id"] == 2
    steps = [note["params"] for note in server.notifications if note["method"] == "notifications/progress"]
    assert len(steps) >= 2
    assert all(step["progressToken"] == "t" and step["message"].startswith("check tests") for step in steps)


def test_a_server_that_is_closed_ends_its_check(project, client):
    trust_settings(client, required("echo $$ > draft; mv draft process; exec sleep 300"))
    with ThreadPoolExecutor(1) as pool, Server(project) as server:
        server.execute_task(task_id=1)
        pool.submit(server.call, "complete_task", task_id=1)
        eventually((project / "process").exists)
    eventually(lambda: not is_running(int((project / "process").read_bytes())))
    assert client.board.task(1).status == "in_progress"


WITH_A_CHILD = "sleep 300 & echo $! > draft; mv draft process; wait"


def started_process(project):
    eventually((project / "process").exists)
    return int((project / "process").read_bytes())


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_server_that_is_killed_takes_its_check_along(project, client, how):
    trust_settings(client, required(WITH_A_CHILD))
    with ThreadPoolExecutor(1) as pool, Server(project) as server:
        server.execute_task(task_id=1)
        pool.submit(server.call, "complete_task", task_id=1)
        child = started_process(project)
        server.process.send_signal(how)
        eventually(lambda: not is_running(child))
    assert client.board.task(1).status == "in_progress"


def test_a_server_that_is_killed_takes_its_on_command_along(project, client):
    trust_settings(client, f"[on]\n'task.started' = '{WITH_A_CHILD}'")
    with Server(project) as server:
        server.execute_task(task_id=1)
        child = started_process(project)
        server.process.kill()
        eventually(lambda: not is_running(child))


def test_the_time_out_holds_while_the_server_is_suspended(project, client):
    trust_settings(client, required(WITH_A_CHILD, "timeout_seconds = 2"))
    with ThreadPoolExecutor(1) as pool, Server(project) as server:
        server.execute_task(task_id=1)
        finishing = pool.submit(server.refused, "CHECK_FAILED", "complete_task", task_id=1)
        child = started_process(project)
        server.process.send_signal(signal.SIGSTOP)
        try:
            eventually(lambda: not is_running(child))
        finally:
            server.process.send_signal(signal.SIGCONT)
        assert "timed out after 2 s" in finishing.result()


def test_a_check_that_signals_its_own_group_is_reported_as_it_ended(project):
    assert run_command("trap '' TERM; kill 0; echo on >&2; exit 4", project, 60)[::2] == (4, "on\n")
