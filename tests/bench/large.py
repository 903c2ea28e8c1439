"""Whole boards: rebuilding the index, and a large import."""

import json
import os
import shutil
import subprocess
import sys
import uuid
from functools import partial

from flybridge.store.index.database import discard_cache
from tests.bench.boards import project_with
from tests.bench.figures import Row, medians, ratio, timed
from tests.bench.plans import plan
from tests.bench.processes import Stdio
from tests.bench.server import SERVE
from tests.support.projects import make_repository, write
from tests.support.servers import FLYBRIDGE

# Half of what the same import took before it was tuned: 77 times the parse in CPU, and 1,327 MB.
_IMPORT_TASKS, _IMPORT_PARSES, _IMPORT_MEGABYTES = 100_000, 38.5, 663
# A child's peak memory starts at that of the process that forked it, so a small one does that.
_MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1000)
"""


def rebuild(run):
    with project_with(run.largest, run.scratch) as project:
        board = project / ".flybridge"
        floor = timed(partial(_parse_lines, sorted(board.glob("log/*.jsonl"))))
        discard_cache(board)
        with Stdio(SERVE, project) as server:
            seconds = timed(partial(server.call, "get_task_detail", task_id=1))
    yield ratio(f"rebuilding the index, {run.largest:,} tasks", seconds, floor, "parsing the log", 3)


def _parse_lines(files):
    for file in files:
        with file.open("rb") as lines:
            for line in lines:
                json.loads(line)


def importing(run):
    project, size = run.scratch / "importing", run.largest
    shutil.rmtree(project, ignore_errors=True)
    write(make_repository(project), "tasks.json", json.dumps({"tasks": [*map(_as_in_shrimp, plan(size))]}, indent=2))
    os.sync()
    content = (project / "tasks.json").read_bytes()
    floor = medians({"parse": partial(json.loads, content)}, 5)["parse"]
    command = [sys.executable, "-c", _MEASURED, FLYBRIDGE, "import", "tasks.json"]
    seconds, megabytes = map(float, subprocess.check_output(command, cwd=project).split())
    shutil.rmtree(project)
    has_targets = size == _IMPORT_TASKS
    yield ratio(f"importing {size:,} tasks, CPU", seconds, floor, "parsing the file", _IMPORT_PARSES * has_targets)
    target = f"≤ {_IMPORT_MEGABYTES} MB" if has_targets else ""
    yield Row(f"importing {size:,} tasks, memory", f"{megabytes:.0f} MB", "", target, megabytes <= _IMPORT_MEGABYTES)


def _as_in_shrimp(task):
    def name(task_id):
        return str(uuid.UUID(int=task_id, version=4))

    date = "2026-01-05T09:00:00.000Z"
    return (
        {"id": name(task.id), "name": task.subject, "description": task.description, "relatedFiles": []}
        | {"status": "completed" if task.done else "pending", "createdAt": date, "updatedAt": date}
        | {"dependencies": [{"taskId": name(needed)} for needed in task.dependencies]}
    )
