"""`format-1/` is a board as the first release wrote it. Every later version must open it: never write it anew."""

import json
import shutil
from pathlib import Path

import pytest

from flybridge.board.tasks import removal
from flybridge.changes.diffs import task_diffs
from flybridge.model.agent import Agent
from flybridge.model.task import Task
from flybridge.model.workflow import Workflow
from tests.support.boards import assert_whole, open_store
from tests.support.clients import Client, Clock

BOARD = Path(__file__).with_name("format-1")


@pytest.fixture
def client(project):
    shutil.copytree(BOARD, project / ".flybridge")
    with Client(project, clock=Clock(1_767_226_000.0)) as opened:
        yield opened


def test_it_opens_with_its_tasks_history_mail_and_patch(client):
    listed = client.list_tasks(agent="api")
    assert listed["tasks"] == [
        "[x] #1: Choose the provider (completed 2026-01-01)",
        "    #2: Token table (1 open subtask)",
        "[ ] #3: 实现登录 🦐",
    ]
    assert "Keep the TTL at 1 h" in listed.mail
    assert client.events("decision.logged")[0].data["chosen"] == "Authlib"
    assert "+PROVIDER = 'authlib'" in task_diffs.diff_of(client.store, client.board.task(1)).patch
    assert client.board.alerts() == []
    assert_whole(client.store)


def test_work_goes_on_in_it(client):
    assert removal.restore(client.person).task_ids == [4]
    assert client.add("Next", agent="lead") == [5]
    assert client.execute_task(task_id=3, agent="api")["task_id"] == 3
    assert_whole(client.store)


def test_its_log_still_means_what_its_files_say(project):
    """The log leaves defaults out, so a default that changed would show here."""
    shutil.copytree(BOARD / "log", project / ".flybridge" / "log")
    with open_store(project) as store:
        for kind, pattern in ((Task, "task_*.json"), (Workflow, "workflows/*.json"), (Agent, "agents/*.json")):
            for file in BOARD.glob(pattern):
                written = json.loads(file.read_bytes())
                read = store.read().get(kind, written[kind.key_field]).file_document()
                assert {name: read[name] for name in written} == written
