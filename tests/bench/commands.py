"""What starts a process each time: hooks, the command line, and git."""

import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
from collections import defaultdict
from functools import partial

from flybridge.repo.snapshots.snapshots import Snapshots
from tests.bench.boards import project_with
from tests.bench.figures import medians, ratio, timed
from tests.support.projects import commit_all, git, make_repository, write
from tests.support.servers import FLYBRIDGE, flybridge

_BARE = partial(subprocess.run, [sys.executable, "-c", "import json"], input=b"", capture_output=True)
_MODEL_SCRIPT = """
import gc, os
gc.disable()
from pydantic import BaseModel
class One(BaseModel):
    id: int
os._exit(0)
"""
_ONE_MODEL = partial(subprocess.run, [sys.executable, "-c", _MODEL_SCRIPT], input=b"", capture_output=True, check=True)


def _hook(project, event, tool="Read", **arguments):
    call = {"tool_name": tool, "tool_input": arguments or {"file_path": str(project / "README.md")}}
    payload = {"hook_event_name": event, "session_id": "bench", "cwd": str(project), "transcript_path": os.devnull}
    payload |= {"tool_calls": [call | {"tool_response": ""}]} if event == "PostToolBatch" else call
    command = [f"{FLYBRIDGE}-hook", "claude"]
    return subprocess.run(command, cwd=project, input=json.dumps(payload).encode(), capture_output=True, check=True)


def hooks(run):
    with project_with(run.usual, run.scratch) as project:
        _hook(project, "PreToolUse")
        times = medians({"floor": _BARE, "ours": partial(_hook, project, "PreToolUse")}, 100)
        yield ratio("a hook with nothing to deliver", times["ours"], times["floor"], "`import json`", 1.5)

        def deliver():
            assert b"hello" in _hook(project, "PostToolBatch").stdout

        shutil.rmtree(run.scratch / "no-board", ignore_errors=True)
        command, no_board = partial(flybridge, project), make_repository(run.scratch / "no-board")
        at_rest = partial(flybridge, no_board, "--board", no_board / ".at-rest")
        at_rest("add", "A task")
        # Each measure with its work and its target. The hook delivers what was sent just before it.
        measures = {
            "pydantic with one model, and nothing of ours": (_ONE_MODEL, None),
            "`flybridge send`": (partial(command, "send", "claude", "hello"), 6),
            "a hook that delivers mail": (deliver, 5),
            "`flybridge call`": (partial(command, "call", "get_task_detail", '{"task_id": 7, "agent": "lead"}'), 6),
            "`flybridge status`": (partial(command, "status"), 6),
            "`flybridge status --short` with no change": (partial(at_rest, "status", "--short"), None),
        }
        times = medians({"floor": _BARE} | {measure: work for measure, (work, _) in measures.items()}, 31)
        for measure, (_, most) in measures.items():
            yield ratio(measure, times[measure], times["floor"], "`import json`", most)


def _many_files(run):
    shutil.rmtree(run.scratch / "files", ignore_errors=True)
    project = make_repository(run.scratch / "files")
    for number in range(20_000):
        file = write(project, f"src/{number % 200}/file_{number}.py", f"VALUE = {number}\n" * 20)
        os.utime(file, (1e9, 1e9))  # git reads a file again as long as it is as new as the index
    commit_all(project)
    for number in range(10):
        write(project, f"src/{number}/file_{number}.py", "changed = True\n")
    return project


def snapshot(run):
    project = _many_files(run)
    take = partial(Snapshots(project / ".flybridge").take, project)
    times = medians({"floor": partial(git, project, "status", "--porcelain"), "ours": take}, 15)
    yield ratio("snapshot of 20,000 files", times["ours"], times["floor"], "`git status`", 4)


def versions(run):
    """Each call changes a file between its two hooks."""
    project, turns = _many_files(run), itertools.count()
    flybridge(project, "call", "register_agent", '{"name": "lead"}')
    _hook(project, "UserPromptSubmit")
    samples = defaultdict(list)

    def around(name, tool, path, **arguments):
        samples[f"before {name}"].append(timed(partial(_hook, project, "PreToolUse", tool, **arguments)))
        write(project, path, f"changed = {next(turns)}\n" * 200)
        samples[f"after {name}"].append(timed(partial(_hook, project, "PostToolBatch", tool, **arguments)))

    for turn in range(40):
        path = f"src/{turn + 10}/file_{turn + 10}.py"
        for name in ("a first edit", "an edit"):
            around(name, "Edit", path, file_path=str(project / path), old_string="VALUE", new_string="changed")
        around("a command", "Bash", path, command="make")
        samples["bare"].append(timed(_BARE))
        samples["status"].append(timed(partial(git, project, "status", "--porcelain")))
    times = {name: statistics.median(seconds) for name, seconds in samples.items()}
    edit, shell = (
        max(times[f"{side} {name}"] for side in ("before", "after") for name in names)
        for names in (("an edit", "a first edit"), ("a command",))
    )
    yield ratio("the slowest hook around an edit", edit, times["bare"], "`import json`", 2)
    floor = times["bare"] + 2 * times["status"]
    yield ratio("the slower hook around a shell call, 20,000 files", shell, floor, "that and twice `git status`", 1)
