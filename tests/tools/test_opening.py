"""The answers that a server gives before the SDK has loaded are the SDK's own."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from tests.support.projects import write
from tests.support.servers import FLYBRIDGE

CLIENT = {"name": "tests", "version": "1"}
LISTS = ("tools/list", "prompts/list", "resources/list", "resources/templates/list")
HOLDING_BACK = """
import os, sys, time

def hold(event, arguments):
    while event == "import" and arguments[0] == "mcp" and not os.path.exists(os.environ["RELEASE"]):
        time.sleep(0.02)

sys.addaudithook(hold)
"""


def opening(version):
    """Its requests, and what every later one must carry."""
    if version in MODERN_PROTOCOL_VERSIONS:
        facts = {"protocolVersion": version, "clientInfo": CLIENT, "clientCapabilities": {}}
        own = {"_meta": {f"io.modelcontextprotocol/{name}": value for name, value in facts.items()}}
        return [(method, own) for method in ("server/discover", *LISTS)], own
    hello = {"protocolVersion": version, "capabilities": {}, "clientInfo": CLIENT}
    return [("initialize", hello), ("notifications/initialized", {}), *((method, {}) for method in LISTS)], {}


class Raw:
    def __init__(self, process):
        self._process, self._count = process, 0

    def send(self, method, params):
        self._count += 1
        number = (
            {} if method.startswith("notifications/") else {"id": self._count if self._count % 2 else f"n{self._count}"}
        )
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, "params": params} | number) + "\n")
        self._process.stdin.flush()
        return json.loads(self._process.stdout.readline()) if number else None

    def each(self, requests):
        return [self.send(*request) for request in requests]


@contextmanager
def served(project, *arguments, release=None):
    """With `release`, the SDK loads only once that file is there. At the end, nothing was answered twice."""
    env = dict(os.environ)
    if release:
        env |= {
            "PYTHONPATH": str(write(release.parent, "site/sitecustomize.py", HOLDING_BACK).parent),
            "RELEASE": str(release),
        }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([FLYBRIDGE, "serve", *arguments], cwd=project, env=env, encoding="utf-8", **pipes) as process:
        try:
            yield Raw(process)
            assert (process.communicate(timeout=60)[0], process.returncode) == ("", 0)
        finally:
            process.kill()


@pytest.mark.parametrize("version", [*HANDSHAKE_PROTOCOL_VERSIONS, *MODERN_PROTOCOL_VERSIONS, "1999-01-01"])
def test_they_equal_the_sdks_and_the_session_goes_on(project, tmp_path, version):
    requests, own = opening(version)
    with served(project) as server:
        from_the_sdk = server.each(requests)
    assert all("result" in answer for answer in from_the_sdk if answer)
    with served(project, release=tmp_path / "go") as server:
        assert server.each(requests) == from_the_sdk
        (tmp_path / "go").touch()
        reply = server.send("tools/call", {"name": "list_tasks", "arguments": {}} | own)
        assert "next_offset" in reply["result"]["content"][0]["text"]


def test_another_tool_set_or_template_gets_no_earlier_answer(project):
    requests, _ = opening("2025-11-25")
    with served(project) as server:
        usual = server.each(requests)
    with served(project, "--tools", "lean") as server:
        assert len(server.each(requests)[2]["result"]["tools"]) < len(usual[2]["result"]["tools"])
    write(project, "flybridge-templates/instructions.md", "Be brief.")
    with served(project) as server:
        assert server.each(requests)[0]["result"]["instructions"] == "Be brief."


def test_a_request_out_of_turn_gets_the_sdks_refusal(project):
    requests, _ = opening("2025-11-25")
    with served(project) as server:
        server.each(requests)
    with served(project) as server:
        assert "error" in server.send("tools/list", {})


def test_a_cache_that_cannot_be_read_or_written_only_slows_the_start(project, scratch_home):
    requests, _ = opening("2025-11-25")
    with served(project) as server:
        right = server.each(requests)
    [folder] = scratch_home.rglob("openings")
    for file in folder.iterdir():
        file.unlink()
        file.mkdir()
    with served(project) as server:
        assert server.each(requests) == right
    shutil.rmtree(folder)
    folder.write_text("no folder", encoding="utf-8")
    with served(project) as server:
        assert server.each(requests) == right


def test_a_damaged_or_wrong_answer_is_replaced_by_the_sdks(project, scratch_home):
    requests, _ = opening("2025-11-25")
    with served(project) as server:
        right = server.each(requests)
    files = {file: file.read_bytes() for file in scratch_home.rglob("openings/*")}
    assert len(files) == 5
    for content in (b"", b"\xff", b"{}", b"[" * 100_000, max(files.values(), key=len)):
        for file in files:
            file.write_bytes(content)
        with served(project) as server:
            assert server.each(requests) == right
            server.send("ping", {})
        assert {file: file.read_bytes() for file in files} == files
