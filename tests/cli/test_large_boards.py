"""Commands on a board that is too large to look over at every call, and whose log is one long line."""

import json
import re
import signal
import subprocess

import pytest

from flybridge.store import progress
from flybridge.store.folder import Folder
from flybridge.store.index.database import discard_cache
from flybridge.store.locks.lock import Waiter
from flybridge.store.store import Store
from tests.support.projects import write
from tests.support.servers import FLYBRIDGE, flybridge


@pytest.fixture
def plan(project):
    return write(project, "plan.md", "".join(f"- [ ] Step {number}{' and on' * 25}\n" for number in range(2_100)))


def test_a_hand_edit_shows_and_a_rebuild_tells_its_progress_but_never_holds_up_a_prompt(project, plan, monkeypatch):
    flybridge(project, "import", plan)
    folder = Folder.of_project(project)
    file = folder.task_file(600)
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"subject": "Mine"}), encoding="utf-8")
    assert "Mine" in flybridge(project, "show", 600).stdout

    discard_cache(folder.path)
    assert flybridge(project, "status", "--short").stdout == "1 board not read\n"
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "_REDRAW_SECONDS", 0)
    drawn = []
    with Store(folder) as store, Waiter(drawn.append, redraw=drawn.append).waiting():
        store.read()
    assert re.findall(r"Rebuilding the index: (\d+)%", " ".join(drawn)) == ["0", "25", "50", "75", "100"]
    assert flybridge(project, "status", "--short").stdout == "0/2,100 done\n"


def test_an_interrupted_import_says_whether_its_tasks_were_saved(project, plan):
    flybridge(project, "add", "Jam")
    with subprocess.Popen(
        [FLYBRIDGE, "import", plan], cwd=project, stderr=subprocess.PIPE, encoding="utf-8"
    ) as command:
        while not Folder.of_project(project).task_file(2).exists():
            assert command.poll() is None
        command.send_signal(signal.SIGINT)
        assert "Interrupted. The tasks are saved already." in command.communicate()[1]
    assert flybridge(project, "status", "--short").stdout == "0/2,101 done\n"
