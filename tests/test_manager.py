"""`from flybridge import TaskManager`."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from flybridge import FlybridgeError, Task, TaskManager
from flybridge.model.errors import BlockedError, CheckFailedError, ConflictError, InvalidError, NotFoundError
from tests.support.clients import Client, Clock
from tests.support.projects import SAMPLES, needs_samples, write
from tests.support.servers import flybridge


@pytest.fixture
def manager(project):
    with TaskManager(project / ".tasks") as opened:
        yield opened


def test_tasks_with_blockers_from_start_to_end(manager, project):
    assert manager.list_all() == "No tasks."
    created = json.loads(manager.create("Sign-in API", "JWT"))
    assert created == json.loads((project / ".tasks/task_1.json").read_bytes()) == json.loads(manager.get("#1"))
    assert (
        created.items() >= {"id": 1, "subject": "Sign-in API", "status": "pending", "owner": "", "blocks": []}.items()
    )
    for subject in ("Sign-up API", "Unit tests", "Deploy"):
        manager.create(subject)
    manager.add_blocked_by(4, 1)
    assert json.loads(manager.add_blocked_by(4, [1, 2, 3]))["blockedBy"] == [1, 2, 3]
    manager.update(2, status="in_progress", owner="api")
    assert json.loads(manager.update(3, "completed"))["blocks"] == [4]
    assert re.sub(r"\d{4}-\d\d-\d\d", "DAY", manager.list_all()).splitlines() == [
        "[ ] #1: Sign-in API",
        "[>] #2: Sign-up API (owner @api)",
        "[x] #3: Unit tests (completed DAY)",
        "    #4: Deploy (blocked by [1, 2])",
    ]
    assert manager.list_pending() == "[ ] #1: Sign-in API\n    #4: Deploy (blocked by [1, 2])"
    assert (manager.is_blocked(1), manager.is_blocked(4)) == (False, True)
    for task_id in (1, 2):
        manager.update(task_id, status="completed")
    [ready] = manager.get_ready_tasks()
    assert isinstance(ready, Task)
    assert (ready.id, ready.blockedBy, ready.dependencies) == (4, (), (1, 2, 3))
    assert manager.delete(4).startswith("Deleted task #4")
    assert manager.list_pending() == "No pending tasks."


def test_status_and_owner_in_separate_steps_and_in_either_order(manager):
    manager.create("Status first")
    manager.create("Owner first")
    assert json.loads(manager.update(1, status="in_progress"))["owner"] == "python"
    manager.update(1, owner="alice")
    manager.update(2, owner="bob")
    manager.update(2, status="in_progress")
    done = [json.loads(manager.update(task_id, status="completed")) for task_id in (1, 2)]
    assert [(task["status"], task["owner"]) for task in done] == [("completed", "alice"), ("completed", "bob")]


@pytest.mark.parametrize(
    ("error", "words", "method", "arguments"),
    [
        (NotFoundError, "no task 9", "get", [9]),
        (NotFoundError, "no task 9", "is_blocked", [9]),
        (NotFoundError, "no task 9", "add_blocked_by", [1, [9]]),
        (InvalidError, "subject: is blank", "create", [" "]),
        (InvalidError, "subject: Input should be a valid string", "create", [None]),
        (InvalidError, "status:", "update", [1, "done"]),
        (InvalidError, "not a valid agent name", "update", [1, "in_progress", "../x"]),
        (InvalidError, "cycle", "add_blocked_by", [1, 2]),
        (BlockedError, "waits for #1", "update", [2, "completed"]),
        (BlockedError, "waits for #1", "update", [2, "in_progress"]),
        (ConflictError, "dependency of #2", "delete", [1]),
    ],
)
def test_refusals_are_typed_and_change_nothing(manager, error, words, method, arguments):
    manager.create("A")
    manager.create("B")
    manager.add_blocked_by(2, 1)
    before = manager.get(1), manager.get(2), manager.list_all()
    with pytest.raises(error, match=words) as raised:
        getattr(manager, method)(*arguments)
    assert isinstance(raised.value, FlybridgeError)
    assert (manager.get(1), manager.get(2), manager.list_all()) == before


def test_it_never_completes_past_a_check_or_a_review(manager, project):
    manager.create("A")
    write(project, "flybridge.toml", '[checks.tests]\nrun = "exit 1"\nrequired = true\n')
    flybridge(project, "--board", ".tasks", "trust", "--yes")
    with pytest.raises(CheckFailedError):
        manager.update(1, status="completed")
    write(project, "flybridge.toml", 'review = "human"\n')
    flybridge(project, "--board", ".tasks", "trust", "--yes")
    assert json.loads(manager.update(1, status="completed"))["status"] == "in_review"


def test_its_claim_is_respected_and_runs_out_like_any_other(manager, project):
    manager.create("Ours")
    manager.create("Theirs")
    manager.update(1, status="in_progress")
    clock = Clock()
    with Client(project, board=".tasks", clock=clock) as client:
        assert "held by python" in client.refused("CONFLICT", "delete_task", task_id=1)
        assert client.execute_task()["task_id"] == 2
        with pytest.raises(ConflictError, match="held by agent"):
            manager.update(2, status="completed")
        clock.advance(minutes=16)
        assert client.execute_task()["task_id"] == 1
        with pytest.raises(ConflictError, match="no longer yours"):
            manager.update(1, status="completed")


def test_threads_and_a_second_manager_share_a_plain_folder(tmp_path):
    with TaskManager(str(tmp_path / "tasks")) as one, TaskManager(tmp_path / "tasks") as other:
        with ThreadPoolExecutor(4) as pool:
            created = pool.map(lambda number: (one, other)[number % 2].create(f"T{number}"), range(20))
        assert sorted(json.loads(task)["id"] for task in created) == list(range(1, 21))


@needs_samples
def test_a_real_tasks_folder_is_worked_in_place(tmp_path):
    folder = shutil.copytree(SAMPLES / "boards/dot-tasks-chinese", tmp_path / ".tasks", copy_function=shutil.copyfile)
    folder.chmod(0o700)
    with TaskManager(folder) as manager:
        assert manager.list_pending().splitlines()[0] == "    #4: 完成前端页面开发与接口对接 (blocked by [2, 3])"
        for task_id in (2, 3):
            manager.update(task_id, status="completed")
        assert [task.id for task in manager.get_ready_tasks()] == [4]
        assert json.loads(manager.create("上线"))["id"] == 6
    stored = json.loads((folder / "task_4.json").read_bytes())
    assert (stored["blockedBy"], stored["blocks"], stored["created_at"]) == ([], [5], 1773759304.30884)


@needs_samples
def test_a_real_tasks_folder_keeps_every_value(tmp_path):
    sample = SAMPLES / "boards/dot-tasks-small"
    with TaskManager(shutil.copytree(sample, tmp_path / ".tasks", copy_function=shutil.copyfile)) as manager:
        for task_id in (1, 2):
            original = json.loads((sample / f"task_{task_id}.json").read_bytes())
            assert json.loads(manager.get(task_id)).items() >= (original | {"owner": original["owner"] or ""}).items()
