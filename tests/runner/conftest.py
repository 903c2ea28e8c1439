import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.clients import Client
from tests.support.projects import write
from tests.support.servers import FLYBRIDGE, eventually, flybridge


class Stage:
    """A project in which `claude` is the scripted host."""

    def __init__(self, project, home, client):
        self.project, self.home, self.client = project, home, client
        self.play()

    def play(self, **turns):
        """By task, as in `t1=[...]`. A turn that is not given writes a file."""
        write(self.home, "turns.json", json.dumps({name[1:]: script for name, script in turns.items()}))

    def configure(self, settings):
        write(self.project, "flybridge.toml", settings)
        self.cli("trust", "--yes")

    def cli(self, *words, exit_code=0):
        done = flybridge(self.project, *words, exit_code=exit_code)
        return done.stdout + done.stderr

    def begin(self, *words):
        return subprocess.Popen([FLYBRIDGE, *words], cwd=self.project, stdout=subprocess.PIPE, encoding="utf-8")

    def starts(self, task_id):
        file = self.home / f"starts-{task_id}.jsonl"
        return [json.loads(line) for line in file.read_bytes().splitlines()] if file.exists() else []

    def task(self, task_id):
        return self.client.board.task(task_id)

    def agent(self, task_id):
        return self.client.board.find_agent(f"claude-{task_id}")

    def until_resting(self, task_id, starts=1):
        def rests():
            agent = self.agent(task_id)
            return len(self.starts(task_id)) == starts and agent.presence == "idle" and not agent.process

        eventually(rests, 60)

    def until_writing(self, task_id):
        eventually((self.project / f".flybridge/worktrees/task_{task_id}/{task_id}.txt").exists, 60)


@pytest.fixture
def stage(project, scratch_home, monkeypatch):
    source = Path(__file__).with_name("scripted_host.py").read_text(encoding="utf-8")
    write(scratch_home, "bin/claude", f"#!{sys.executable}\n{source}").chmod(0o755)
    monkeypatch.setenv("PATH", os.pathsep.join([str(scratch_home / "bin"), os.defpath]))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(scratch_home))
    flybridge(project, "init", "--host", "claude")
    with Client(project) as client:
        yield Stage(project, scratch_home, client)
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("HOME") == str(scratch_home) and process != psutil.Process():
                process.kill()
