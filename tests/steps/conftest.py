import itertools
import subprocess

import pytest

from flybridge.store import error_log
from tests.sessions.transcripts.lines import Claude
from tests.support.clients import Client
from tests.support.crews import Member, replace
from tests.support.projects import commit_all, write

_ids = itertools.count(1)


class Writer(Member):
    """A Claude Code session whose transcript has each prompt and call. With `has_ids` off, hooks learn no call's id."""

    has_ids = True

    def __init__(self, client, name, prompt):
        root = client.store.folder.root
        self.transcript = Claude(root.parent / "transcripts" / f"session-{name}.jsonl", "some-model")
        self.transcript.prompt(prompt)
        super().__init__(client, name, first_prompt=prompt)

    def ask(self, prompt):
        self.finish()
        self.transcript.prompt(prompt)
        self.fire("UserPromptSubmit", prompt=prompt)

    def use(self, tool, does, *, failed=False, **arguments):
        key = self.transcript.call(tool, **arguments)
        call = {"tool_name": tool, "tool_input": arguments}
        if self.has_ids:
            call["tool_use_id"] = key
        told = self.fire("PreToolUse", **call)
        does()
        self.transcript.end(key, failed=failed)
        return str(told) + str(self.fire("PostToolBatch", tool_calls=[call | {"tool_response": ""}]))

    def read(self, path):
        return self.use("Read", lambda: None, file_path=str(self.project / path))

    def edit(self, path, old, new):
        file = self.project / path
        self.use("Edit", lambda: replace(file, old, new), file_path=str(file), old_string=old, new_string=new)

    def run(self, command):
        self.use("Bash", lambda: subprocess.run(command, shell=True, cwd=self.project, check=True), command=command)


@pytest.fixture
def client(project):
    write(project, "shop.py", "apple = 1\npear = 2\nplum = 3\nfig = 4\nlime = 5\n")
    commit_all(project)
    with Client(project) as client:
        client.register_agent(name="lead")
        yield client
    assert error_log.since(str(project / ".flybridge"), 0) == []


@pytest.fixture
def ann(client):
    return Writer(client, "ann", "ann")


@pytest.fixture
def bob(client):
    return Writer(client, "bob", "bob")


@pytest.fixture
def shop(project, client):
    return project / "shop.py"
