"""What starts a process each time: hooks, the command line, and git."""

import json
import os
import shutil
import statistics
import subprocess
import sys
from functools import partial

from flybridge.repo.snapshots import Snapshots
from tests.bench.boards import project_with
from tests.bench.figures import Row, medians, ratio, shown, timed
from tests.support.projects import commit_all, git, make_repository, write
from tests.support.servers import FLYBRIDGE, flybridge


def _hook(project, event):
    payload = {"hook_event_name": event, "session_id": "bench", "cwd": str(project), "tool_name": "Read"}
    payload |= {"tool_input": {"file_path": str(project / "README.md")}, "transcript_path": os.devnull}
    command = [f"{FLYBRIDGE}-hook", "claude"]
    return subprocess.run(command, cwd=project, input=json.dumps(payload).encode(), capture_output=True, check=True)


def hooks(run):
    figures = {"a hook that delivers mail": [], "`flybridge send`": [], "`flybridge status`": []}
    for size in run.sizes:
        with project_with(size, run.scratch) as project:
            _hook(project, "PreToolUse")
            if size == run.usual:
                floor = partial(subprocess.run, [sys.executable, "-c", "import json"], input=b"", capture_output=True)
                times = medians({"floor": floor, "ours": partial(_hook, project, "PreToolUse")}, 100)
                yield ratio("a hook with nothing to deliver", times["ours"], times["floor"], "`import json`", 1.5)

            def deliver(project=project):
                assert b"hello" in _hook(project, "PostToolBatch").stdout

            works = (
                partial(flybridge, project, "send", "claude", "hello"),
                deliver,
                partial(flybridge, project, "status"),
            )
            send, delivery, status = zip(*([timed(work) for work in works] for _ in range(9)), strict=True)
            for samples, column in zip((delivery, send, status), figures.values(), strict=True):
                column.append(statistics.median(samples))
    for name, column in figures.items():
        yield Row(f"{name} ({run.each_size})", " / ".join(map(shown, column)))


def snapshot(run):
    shutil.rmtree(run.scratch / "files", ignore_errors=True)
    project = make_repository(run.scratch / "files")
    for number in range(20_000):
        file = write(project, f"src/{number % 200}/file_{number}.py", f"VALUE = {number}\n" * 20)
        os.utime(file, (1e9, 1e9))  # git reads a file again as long as it is as new as the index
    commit_all(project)
    for number in range(10):
        write(project, f"src/{number}/file_{number}.py", "changed = True\n")
    take = partial(Snapshots(project / ".flybridge").take, project)
    times = medians({"floor": partial(git, project, "status", "--porcelain"), "ours": take}, 15)
    yield ratio("snapshot of 20,000 files", times["ours"], times["floor"], "`git status`", 4)
