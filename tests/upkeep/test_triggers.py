"""`[on]` commands."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from flybridge import TaskManager
from flybridge.upkeep import triggers
from tests.support.clients import Client
from tests.support.projects import write
from tests.support.servers import Server, eventually, flybridge


@pytest.fixture
def client(project):
    with Client(project) as client:
        yield client


def on_created(project, command="cat >> heard.jsonl"):
    write(project, "flybridge.toml", f'[on]\n"task.created" = "{command}"\n')


def heard(project):
    file = project / "heard.jsonl"
    return [json.loads(line)["summary"] for line in file.read_bytes().splitlines()] if file.exists() else []


def test_a_command_runs_only_for_events_after_trust_and_only_while_unchanged(client, project):
    def create(name):
        client.add(name)
        triggers.run_due(client.store)

    on_created(project)
    create("before trust")
    flybridge(project, "trust", "--yes")
    create("$(touch injected) `touch injected`")
    on_created(project, "cat - >> heard.jsonl")
    create("after a change")
    assert heard(project) == ["$(touch injected) `touch injected`"]
    assert not (project / "injected").exists()
    event = json.loads((project / "heard.jsonl").read_bytes())
    assert event == client.events("task.created")[1]._asdict()


def test_once_per_event_however_many_processes_look(client, project):
    def look(_):
        with Client(project) as other:
            triggers.run_due(other.store)

    on_created(project)
    flybridge(project, "trust", "--yes")
    names = [f"T{number:02}" for number in range(20)]
    client.add(*names)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(look, range(4)))
    assert sorted(heard(project)) == names


def test_a_failing_command_is_logged_and_not_repeated(client, project):
    on_created(project, "echo broken; exit 3")
    flybridge(project, "trust", "--yes")
    client.add("A")
    for _ in range(2):
        triggers.run_due(client.store)
    [failure] = client.events("trigger.failed")
    assert "exit 3" in failure.summary
    assert "broken" in failure.data["output"]


def test_servers_commands_and_python_programs_all_run_them(project):
    on_created(project)
    flybridge(project, "trust", "--yes")
    with Server(project) as server:
        server.split_tasks(tasks=[{"name": "while serving"}])
        eventually(lambda: heard(project))
        server.split_tasks(tasks=[{"name": "just before the end"}])
    assert len(eventually(lambda: heard(project)[1:])) == 1
    flybridge(project, "call", "task_create", '{"subject": "from a shell"}')
    assert heard(project)[2:] == ["from a shell"]
    with TaskManager(project / ".flybridge") as manager:
        manager.create("from Python")
        assert heard(project)[3:] == ["from Python"]
