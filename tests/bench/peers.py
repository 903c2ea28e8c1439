"""The same reads and updates on three peers, each through its own MCP server, with no network and no telemetry."""

import itertools
import json
import random
import shutil
import subprocess
import uuid

from tests.bench.boards import project_with
from tests.bench.figures import medians, shown
from tests.bench.plans import plan
from tests.bench.processes import Stdio
from tests.bench.server import SERVE, common_calls
from tests.support.projects import make_repository, write

PACKAGES = ("mcp-shrimp-task-manager@1.0.21", "task-master-ai@0.43.1", "backlog.md@1.52.0", "ccusage@20.0.24")
CALLS = {"read a task": 10, "list ready tasks": 10, "update a task": 25}  # each with the lead that is aimed for
OFFLINE = ("unshare", "--net", "--map-root-user")
_QUIET = {"DO_NOT_TRACK": "1", "TASKMASTER_SKIP_AUTO_UPDATE": "1", "ENABLE_GUI": "false"}
_DATE = "2026-01-05T09:00:00.000Z"


def program(scratch, name):
    return scratch / "peers" / "node_modules" / ".bin" / name


def install(scratch):
    if not program(scratch, "ccusage").exists():
        command = ["npm", "install", "--ignore-scripts", "--silent", "--prefix", scratch / "peers", *PACKAGES]
        subprocess.run(command, check=True)


def _shrimp(project, tasks):
    def name(task_id):
        return str(uuid.UUID(int=task_id, version=4))

    records = [
        {"id": name(task.id), "name": task.subject, "description": task.description, "relatedFiles": []}
        | {"status": "completed" if task.done else "pending", "createdAt": _DATE, "updatedAt": _DATE}
        | {"dependencies": [{"taskId": name(needed)} for needed in task.dependencies]}
        for task in tasks
    ]
    write(project, "data/tasks.json", json.dumps({"tasks": records}, indent=2))
    return (
        ["mcp-shrimp-task-manager"],
        {"DATA_DIR": str(project / "data")},
        lambda task_id, note: {
            "read a task": ("get_task_detail", {"taskId": name(task_id)}),
            "list ready tasks": ("list_tasks", {"status": "pending"}),
            "update a task": ("update_task", {"taskId": name(task_id), "notes": note}),
        },
    )


def _task_master(project, tasks):
    records = [
        {"id": task.id, "title": task.subject, "description": task.description, "priority": "medium", "subtasks": []}
        | {"status": "done" if task.done else "pending", "dependencies": task.dependencies, "details": ""}
        for task in tasks
    ]
    write(project, ".taskmaster/tasks/tasks.json", json.dumps({"master": {"tasks": records}}, indent=2))
    write(project, ".taskmaster/config.json", json.dumps({"global": {"anonymousTelemetry": False}}))
    root = {"projectRoot": str(project)}
    return (
        ["task-master-mcp"],
        {},
        lambda task_id, _: {
            "read a task": ("get_task", root | {"id": str(task_id)}),
            "list ready tasks": ("next_task", root),
            "update a task": ("set_task_status", root | {"id": str(task_id), "status": "review"}),
        },
    )


def _backlog(project, tasks):
    settings = 'project_name: "bench"\nstatuses: ["To Do", "In Progress", "Done"]\ndefault_status: "To Do"\n'
    off = "remote_operations: false\ncheck_active_branches: false\nauto_commit: false\n"
    write(project, "backlog/config.yml", settings + off)
    for task in tasks:
        needed = json.dumps([f"TASK-{task_id}" for task_id in task.dependencies])
        front = f"id: TASK-{task.id}\ntitle: {task.subject}\nstatus: {'Done' if task.done else 'To Do'}\n"
        front += f"assignee: []\ncreated_date: '2026-01-05'\nlabels: []\ndependencies: {needed}\n"
        text = f"---\n{front}---\n\n## Description\n\n{task.description}\n"
        write(project, f"backlog/tasks/task-{task.id} - {task.subject.replace(' ', '-')}.md", text)
    return (
        ["backlog", "mcp", "start"],
        {},
        lambda task_id, note: {
            "read a task": ("task_view", {"id": f"TASK-{task_id}"}),
            "list ready tasks": ("task_list", {"status": "To Do", "limit": 50}),
            "update a task": ("task_edit", {"id": f"TASK-{task_id}", "notesSet": note}),
        },
    )


PEERS = {"Shrimp": _shrimp, "Task Master": _task_master, "Backlog.md": _backlog}


def _measure(set_up, run):
    tasks, project = plan(run.usual), run.scratch / "peer"
    shutil.rmtree(project, ignore_errors=True)
    (name, *arguments), env, calls = set_up(make_repository(project), tasks)
    command = [*OFFLINE, program(run.scratch, name), *arguments]
    dice, counter = random.Random(1), itertools.count()
    pending = [task for task in tasks if not task.done]

    def call(name):
        task = dice.choice(pending)
        tool, given = calls(task.id, f"n{next(counter)}")[name]
        reply = server.call(tool, **given)
        assert name != "read a task" or task.subject in reply or json.dumps(task.subject)[1:-1] in reply, reply

    start = _start(command, project, _QUIET | env)
    with Stdio(command, project, _QUIET | env) as server:
        return medians({name: lambda name=name: call(name) for name in CALLS}, 15) | {"spawn to `tools/list`": start}


def _start(command, project, env=None):
    def spawn():
        with Stdio(command, project, env):
            pass

    return medians({"start": spawn}, 5)["start"]


def table(run):
    with project_with(run.usual, run.scratch) as project, Stdio(SERVE, project) as server:
        server.call("get_task_detail", task_id=1)
        start = _start(SERVE, project)
        ours = medians(common_calls(server, run.usual), 15, in_a_row=10) | {"spawn to `tools/list`": start}
    theirs = [_measure(set_up, run) for set_up in PEERS.values()]
    yield f"| At {run.usual:,} tasks | Flybridge | {' | '.join(PEERS)} | Lead over the fastest | Aim |"
    yield "|---" * (len(PEERS) + 4) + "|"
    for name in theirs[0]:
        lead = min(times[name] for times in theirs) / ours[name]
        aim = f"{CALLS.get(name, 1)}×, {'met' if lead >= CALLS.get(name, 1) else '**missed**'}"
        yield f"| {name} | {' | '.join(shown(times[name]) for times in (ours, *theirs))} | {lead:.1f}× | {aim} |"
