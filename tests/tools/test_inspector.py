"""The MCP Inspector's command-line mode, from the npm folder that FLYBRIDGE_TEST_HOSTS names."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.servers import FLYBRIDGE

pytestmark = pytest.mark.real_host


def inspect(project, method, *options):
    inspector = Path(os.environ["FLYBRIDGE_TEST_HOSTS"]).resolve() / "node_modules/.bin/mcp-inspector"
    command = [inspector, "--cli", FLYBRIDGE, "serve", "--method", method, *options]
    done = subprocess.run(command, cwd=project, capture_output=True, encoding="utf-8", timeout=120, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def call(project, tool, *arguments):
    result = inspect(project, "tools/call", "--tool-name", tool, "--tool-arg", *arguments)
    assert not result["isError"], result
    return json.loads(result["content"][0]["text"])


def test_the_inspector_lists_and_calls_the_tools(project):
    assert len(inspect(project, "tools/list")["tools"]) == 27
    call(project, "split_tasks", 'tasks=[{"name": "API"}, {"name": "Deploy", "dependencies": ["API"]}]')
    assert call(project, "execute_task", "task_id=1", "isolate=false")["task"]["subject"] == "API"
    assert call(project, "complete_task", "task_id=1", 'outcome={"summary": "Done"}')["unblocked"] == [2]
    assert call(project, "list_tasks", "status=ready", "limit=5")["tasks"] == ["[ ] #2: Deploy"]
