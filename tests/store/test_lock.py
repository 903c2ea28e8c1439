"""Waiting for a lock that another process does not let go."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from flybridge.model.errors import StorageError
from flybridge.store.locks.lock import Lock
from tests.support.clients import Client
from tests.support.servers import FLYBRIDGE, Server, eventually
from tests.support.sessions import Session

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux names a lock's holder")
HOLD = "import fcntl, sys; file = open(sys.argv[1]); fcntl.flock(file, fcntl.LOCK_EX); print(flush=True); input()"


@pytest.fixture
def client(project):
    with Client(project) as client:
        client.add("Work")
        yield client


@pytest.fixture
def hold(client):
    holders = []

    def hold(*, suspended=False):
        command = [sys.executable, "-c", HOLD, client.store.folder.path / "lock"]
        holders.append(holder := subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        holder.stdout.readline()
        if suspended:
            holder.send_signal(signal.SIGSTOP)
        return holder

    yield hold
    for holder in holders:
        holder.kill()
        holder.communicate()


def take(lock):
    with lock.held():
        return True


def test_a_suspended_holder_is_named_and_not_waited_out(client, hold, monkeypatch):
    monkeypatch.setattr("flybridge.store.locks.lock.SUSPENDED_SECONDS", 1)
    holder = hold(suspended=True)
    with pytest.raises(StorageError, match=rf"process {holder.pid} \(.*, suspended\).*kill -CONT {holder.pid}"):
        take(Lock(client.store.folder.path / "lock", 3600))


def test_the_limit_holds_behind_another_thread_too(tmp_path):
    lock = Lock(tmp_path / "lock", 0.1)
    with ThreadPoolExecutor(1) as pool:
        with lock.held(), pytest.raises(StorageError, match="Gave up"):
            pool.submit(take, lock).result(30)
        assert pool.submit(take, lock).result(30)


def test_a_command_says_whom_it_waits_for_and_then_goes_on(project, hold):
    holder = hold()
    command = [FLYBRIDGE, "call", "start_task", '{"name": "Late", "goal": "Wait"}']
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as waiting:
        said = waiting.stderr.readline()
        holder.kill()
        assert '"task_id":2' in waiting.stdout.read()
    assert f"Waiting for process {holder.pid} (" in said
    assert "sleeping" in said


def test_a_hook_lets_the_prompt_through(project, hold):
    hold(suspended=True)
    hook = Session("claude", project).begin("UserPromptSubmit", prompt="Hello")
    hook.communicate(timeout=60)
    assert hook.returncode == 0


def test_a_write_that_is_cancelled_while_it_waits_is_never_made(project, client, hold):
    with Server(project) as server:
        server.list_tasks()
        holder = hold()
        call = {"name": "split_tasks", "arguments": {"tasks": [{"name": "Unwanted"}]}, "_meta": {"progressToken": 1}}
        server._write({"id": 99, "method": "tools/call", "params": call})
        assert f"process {holder.pid}" in eventually(lambda: server.notifications)[0]["params"]["message"]
        server._write({"method": "notifications/cancelled", "params": {"requestId": 99}})
        server.request("tools/list")
        holder.kill()
        server.split_tasks(tasks=[{"name": "Wanted"}])
    assert [task.subject for task in client.board.tasks()] == ["Work", "Wanted"]
