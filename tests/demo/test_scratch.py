"""The demo takes nothing from the user's set-up, and leaves nothing behind."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from flybridge.store.store import Store
from flybridge_tui.demo import running_demo
from tests.support.projects import git, write
from tests.support.servers import eventually

AUDIENCE = """
import select
import sys
import time
from flybridge.store.store import Store
from flybridge_tui.demo import running_demo

with running_demo(10) as folder, Store(folder) as store:
    while not any(agent.waits for agent in store.read().agents()):  # a hook waits beside the server
        time.sleep(0.05)
    store.back_up()
    print("ready", flush=True)
    # Python runs a signal's handler between two waits. One endless wait would miss a signal that came just before it.
    while not select.select([sys.stdin], [], [], 0.05)[0]:
        pass
"""


def processes_in(folder):
    places = (process.info["cwd"] or "" for process in psutil.process_iter(["cwd"]))  # any may end meanwhile
    return [place for place in places if place.startswith(str(folder))]


@pytest.mark.skipif(sys.platform != "linux", reason="finds processes through /proc")
@pytest.mark.parametrize("ending", ["quit", "SIGTERM", "SIGHUP"])
def test_nothing_is_left_behind(ending, tmp_path, scratch_home):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-c", AUDIENCE], env=os.environ | {"TMPDIR": str(tmp_path)}, **pipes
    ) as demo:
        assert demo.stdout.readline() == b"ready\n"
        assert len(processes_in(tmp_path)) >= 2
        if ending != "quit":
            demo.send_signal(getattr(signal, ending))
            demo.wait(60)
        assert demo.communicate(b"\n", timeout=60) == (b"", b"")
    assert processes_in(tmp_path) == []
    assert [*tmp_path.iterdir(), *scratch_home.iterdir()] == []


def test_the_users_board_database_and_git_settings_play_no_part(tmp_path, scratch_home, monkeypatch):
    write(tmp_path, "hooks/pre-commit", "#!/bin/sh\nexit 1\n").chmod(0o755)
    hooks = (tmp_path / "hooks").as_posix()
    write(scratch_home, ".gitconfig", f"[core]\nhooksPath = {hooks}\n[commit]\ngpgSign = true\n[user]\nname = Ada\n")
    write(scratch_home, ".config/git/ignore", "*.py\n*.md\n")
    monkeypatch.setenv("GIT_AUTHOR_NAME", "Ada")
    monkeypatch.setenv("FLYBRIDGE_BOARD", str(tmp_path / "board"))
    monkeypatch.setenv("FLYBRIDGE_DATABASE_URL", "not a database")
    before = dict(os.environ)

    with running_demo() as folder, Store(folder) as store:
        assert git(folder.root, "log", "--format=%an").splitlines() == ["Flybridge demo"] * 2
        changes = eventually(lambda: store.read().task(1).changes, 120)
        assert [file.path for file in changes.files] == ["shop/tokens.py"]

    assert not (tmp_path / "board").exists()
    assert os.environ == before
