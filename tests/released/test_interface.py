"""Whatever a release offered is still there, and asks for no more than it did."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.released.interface import REQUIRES, facts
from tests.support.servers import flybridge
from tests.support.sessions import HOOK, Session

RELEASED = {line for file in Path(__file__).parent.glob("*.txt") for line in file.read_text("utf-8").splitlines()}


def test_every_released_fact_holds(project):
    present = facts(project)
    assert sorted(fact for fact in RELEASED - present if REQUIRES not in fact and not fact.startswith("hook ")) == []
    demands = {fact.partition(REQUIRES)[0] + " ": fact for fact in present - RELEASED if REQUIRES in fact}
    assert [fact for subject, fact in demands.items() if any(old.startswith(subject) for old in RELEASED)] == []


@pytest.mark.parametrize("host", ["claude", "codex", "gemini"])
def test_the_hook_commands_that_a_released_init_wrote_still_deliver(project, host):
    hooks = [fact.split(maxsplit=3)[1::2] for fact in sorted(RELEASED) if f"runs flybridge-hook {host} " in fact]
    session = Session(host, project)

    def fire(*events):
        output = b""
        for event, command in hooks:
            if event in events and "--wake" not in command:
                payload = session.payload(event, prompt="Go on", tool_name="Read", tool_input={})
                arguments = [HOOK, *shlex.split(command)[1:]]
                output += subprocess.run(
                    arguments, input=json.dumps(payload).encode(), capture_output=True, check=True
                ).stdout
        return output.decode()

    flybridge(project, "init", "--host", "cursor")
    assert "Flybridge" in fire("SessionStart")
    flybridge(project, "send", session.id, "Keep the TTL")
    assert "Keep the TTL" in fire("PostToolBatch", "PostToolUse", "AfterTool")
    flybridge(project, "stop", session.id)
    assert "deny" in fire("PreToolUse", "BeforeTool")
    fire("SessionEnd")
    assert [agent["state"] for agent in json.loads(flybridge(project, "agents", "--json").stdout)] == ["ended"]
