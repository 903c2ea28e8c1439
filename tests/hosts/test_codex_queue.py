"""Codex's queue with no Codex: a stand-in for its server, and a process that holds conversations' locks."""

import json
import os
import sys
from contextlib import ExitStack

import pytest

from flybridge.hosts import registry
from flybridge.hosts.host_input import NoWayInError
from flybridge.store.live import processes
from tests.support.projects import write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a script")

# Knows the conversations "ours" and "other", and writes down each request.
SERVER = """
import json, os, sys
for line in sys.stdin:
    request = json.loads(line)
    with open(os.path.join(os.environ["CODEX_HOME"], "requests"), "a", encoding="utf-8") as file:
        file.write(line)
    reply = {"result": {}}
    if request["method"] == "thread/read" and request["params"]["threadId"] in ("ours", "other"):
        reply = {"result": {"thread": {"cwd": "/shop", "threadSource": "user"}}}
    elif request["method"] == "thread/read":
        reply = {"error": {"message": "no such thread"}}
    if "id" in request:
        print(json.dumps({"id": request["id"]} | reply), flush=True)
"""


@pytest.fixture
def codex_home(tmp_path, monkeypatch):
    home = tmp_path / "codex"
    write(home, "bin/codex", f"#!{sys.executable}\n{SERVER}").chmod(0o755)
    monkeypatch.setenv("CODEX_HOME", str(home))
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=os.pathsep)
    return home


def send(client, home, conversation, held):
    """Send to a conversation of a Codex that this process plays, while it holds the locks of those that are `held`."""
    client.register_agent(name="api")
    process = processes.described(os.getpid()).model_copy(update={"tty": "/dev/pts/1"})
    agent = client.board.agent("api").model_copy(update={"host_id": conversation, "process": process})
    with ExitStack() as stack:
        for name in held:
            stack.enter_context(write(home, f"thread-writer-locks/{name}.lock", "").open("rb"))
        registry.input_queue_of("codex").add(agent, "Yes, go ahead")


def queued(home):
    requests = map(json.loads, (home / "requests").read_text(encoding="utf-8").splitlines())
    added = [request["params"] for request in requests if request["method"] == "thread/queue/add"]
    return [(one["threadId"], one["input"][0]["text"]) for one in added]


def test_an_open_conversation_gets_the_message(client, codex_home):
    send(client, codex_home, "ours", held=["ours"])
    assert queued(codex_home) == [("ours", "Yes, go ahead")]


@pytest.mark.parametrize(
    ("conversation", "held"),
    [("ours", []), ("ours", ["other"]), ("unreadable", ["unreadable"])],
    ids=["none is open", "another is open", "it cannot be read"],
)
def test_a_conversation_that_is_not_seen_to_be_open_gets_nothing(client, codex_home, conversation, held):
    with pytest.raises(NoWayInError, match="not seen to have this conversation open"):
        send(client, codex_home, conversation, held)
    assert queued(codex_home) == []
