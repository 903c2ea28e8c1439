"""`flybridge import` and `flybridge export`, as installed."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.servers import FLYBRIDGE, flybridge

TASKS = {"tasks": [{"id": "a", "name": "One\x1b[2J\x9b", "dependencies": ["z"]}, {"id": "b", "name": "Two"}]}


def test_import_reports_in_words_or_in_json_and_export_prints_or_saves(desk, project):
    file = desk.save("tasks.json", TASKS)
    foretold = json.loads(flybridge(project, "import", file, "--dry-run", "--json").stdout)
    assert (foretold["tasks"], foretold["statuses"], foretold["dropped_edges"][0]["task_id"]) == (2, {"pending": 2}, 1)

    done = flybridge(project, "import", file)
    assert done.stderr == ""
    assert done.stdout.splitlines() == [
        "Imported 2 tasks from Shrimp; 1 edge dropped.",
        "  2 pending",
        "  Dropped: #1 depends on 'z', which does not exist.",
    ]

    printed = flybridge(project, "export", "--format", "json").stdout
    assert printed.isascii()
    assert json.loads(printed)["tasks"][0]["subject"] == TASKS["tasks"][0]["name"]
    flybridge(project, "export", "--format", "shrimp", "--output", "out")
    assert sorted(os.listdir(project / "out")) == ["conversation_log.json", "tasks.json"]


def test_a_refusal_is_one_line(project):
    assert (
        flybridge(project, "import", "nowhere", exit_code=1).stderr
        == "flybridge: There is no file or folder nowhere.\n"
    )
    assert "There is no board" in flybridge(project, "export", exit_code=1).stderr


def test_a_terminal_sees_each_stage_in_one_line(desk, project):
    screen, terminal = pytest.importorskip("pty").openpty()
    at_once = "from flybridge.store import progress as p; p.QUIET_SECONDS = p._REDRAW_SECONDS = 0"
    script = f"{at_once}; import runpy; runpy.run_path({str(FLYBRIDGE)!r}, run_name='__main__')"
    command = [sys.executable, "-c", script, "import", desk.save("tasks.json", TASKS)]
    subprocess.run(command, cwd=project, stdout=subprocess.DEVNULL, stderr=terminal, check=True, timeout=120)
    shown = os.read(screen, 10_000).decode()
    os.close(screen)
    os.close(terminal)
    assert shown.index("Reading") < shown.index("Adding") < shown.index("Writing task files")
    assert "\n" not in shown
