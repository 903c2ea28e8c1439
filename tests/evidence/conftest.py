import json

import pytest

from tests.sessions.transcripts.lines import Claude
from tests.support import servers
from tests.support.hook_fixtures import client
from tests.support.projects import commit_all, write
from tests.support.sessions import Session

__all__ = ["client"]
TEST_FILE = "def test_total():\n    assert total([1, 2]) == 3\n\n\ndef test_empty():\n    assert total([]) == 0\n"


def flybridge(project, *arguments):
    return servers.flybridge(project, *arguments).stdout


class Worker:
    """A session of Claude Code, through the real hook and with its transcript."""

    def __init__(self, client, name):
        self.client, self.project = client, client.store.folder.root
        self.session = Session("claude", self.project, f"session-{name}")
        self.transcript = Claude(self.session.files / f"{self.session.id}.jsonl", "some-model")
        self.session.fire("SessionStart", source="startup")
        self.prompt(name)
        self.name = client.board.agent(self.session.id).name

    def prompt(self, text):
        self.session.fire("UserPromptSubmit", prompt=text)
        self.transcript.prompt(text)

    def write(self, path, text):
        self.session.write(None, path, text)

    def run(self, command, output="", *, failed=False, does=lambda: None):
        key = self.transcript.call("Bash", command=command)

        def act():
            does()
            self.transcript.end(key, output, failed=failed)

        self.session.call(None, "Bash", output, does=act, command=command)

    def passes(self, command="pytest"):
        self.run(command, "2 passed in 0.10s")

    def fails(self, command="pytest"):
        self.run(command, "1 failed, 1 passed in 0.10s", failed=True)

    def stop(self, words="Done."):
        self.transcript.say(words)
        self.session.fire("Stop", last_assistant_message=words, background_tasks=[])

    @property
    def piece(self):
        return self.client.board.latest_piece(self.client.board.agent(self.session.id).name).id

    def evidence(self, task_id=None):
        return json.loads(flybridge(self.project, "show", str(task_id or self.piece), "--json"))["evidence"]

    def tests(self, task_id=None):
        return self.evidence(task_id)["tests"]


@pytest.fixture
def join(client, project):
    write(project, "cart.py", "def total(prices):\n    return 0\n")
    write(project, "tests/test_cart.py", TEST_FILE)
    write(project, ".gitignore", ".env.local\n")
    commit_all(project)
    return lambda name: Worker(client, name)


@pytest.fixture
def api(join):
    """A session that has changed the code."""
    worker = join("api")
    worker.write("cart.py", "def total(prices):\n    return sum(prices)\n")
    return worker
