"""Calls to the server over stdio, its start, its memory and the size of its tool list."""

import itertools
import json
import os
import random
import shutil
from contextlib import ExitStack
from datetime import date, timedelta
from functools import partial

from flybridge.store.folder import Folder
from flybridge.store.store import Store
from flybridge.store.user_data import data_folder
from tests.bench.boards import project_with
from tests.bench.figures import Row, medians, ratio, shown, timed
from tests.bench.plans import plan
from tests.bench.processes import FLOOR, Stdio
from tests.support.postgres import running_postgres, why_unavailable
from tests.support.servers import FLYBRIDGE, flybridge

SERVE = (FLYBRIDGE, "serve")
TARGETS = {"read a task": 2, "list ready tasks": 2, "update a task": 3, "log a milestone": 3}


def common_calls(server, size):
    """The calls that peers have too, each on another task every time."""
    dice, counter = random.Random(1), itertools.count()
    pending = [task.id for task in plan(size) if not task.done]
    return {
        "read a task": lambda: server.call("get_task_detail", task_id=dice.randint(1, size)),
        "list ready tasks": lambda: server.call("list_tasks", status="ready"),
        "update a task": lambda: server.call("update_task", task_id=dice.choice(pending), notes=f"n{next(counter)}"),
        "log a milestone": lambda: server.call("log_milestone", task_id=dice.choice(pending), message="a step"),
    }


def _other_calls(server, size):
    day = str(date.today() - timedelta(days=30))

    def claim_and_release():
        task_id = json.loads(server.call("execute_task"))["task_id"]
        server.call("update_task", task_id=task_id, status="pending")

    return {
        "claim the best ready task, with its snapshot, and release it": claim_and_release,
        "search for a rare word": lambda: server.call("query_task", query=str(size // 2)),
        "search for two words that most tasks hold": lambda: server.call("query_task", query="invoice route"),
        "plan_task, with related work": lambda: server.call("plan_task", description="Retry the refund webhook"),
        "conversation log, newest page": lambda: server.call("list_conversation_log"),
        "conversation log of one task": lambda: server.call("list_conversation_log", task_id=size // 2 + 1),
        "conversation log of one day": lambda: server.call("list_conversation_log", start_date=day, end_date=day),
        "get_context": lambda: server.call("get_context"),
    }


def calls(run):
    with ExitStack() as stack:
        floor = stack.enter_context(Stdio((*FLOOR, "server"), run.scratch))
        projects = {size: stack.enter_context(project_with(size, run.scratch)) for size in run.sizes}
        servers = {size: stack.enter_context(Stdio(SERVE, project)) for size, project in projects.items()}
        works = {(name, size): work for size in run.sizes for name, work in common_calls(servers[size], size).items()}
        times = medians({"floor": partial(floor.call, "nothing")} | works, 25, in_a_row=20)
        for name, most in TARGETS.items():
            yield ratio(f"{name}, {run.usual:,} tasks", times[name, run.usual], times["floor"], "an empty tool", most)
        for name in TARGETS if run.largest > run.usual else ():
            usual = times[name, run.usual]
            yield ratio(f"{name}, {run.largest:,} tasks", times[name, run.largest], usual, f"at {run.usual:,}", 1.5)

        works = {(name, size): work for size in run.sizes for name, work in _other_calls(servers[size], size).items()}
        times = medians(works, 30)
        for name in dict.fromkeys(name for name, _ in works):
            yield Row(f"{name} ({run.each_size})", " / ".join(shown(times[name, size]) for size in run.sizes))
        paths = (_critical_path(project) for project in projects.values())
        yield Row(f"the critical path, in process ({run.each_size})", " / ".join(map(shown, paths)))
        memory = [servers[size].megabytes() for size in run.sizes]
        figure = " / ".join(f"{megabytes:.0f} MB" for megabytes in memory)
        yield Row(f"server memory ({run.each_size})", figure, target="≤ 150 MB", met=max(memory) <= 150)


def _critical_path(project):
    with Store(Folder.find(cwd=project)) as store:
        return medians({"path": store.read().critical_path}, 30)["path"]


def start(run):
    with project_with(run.usual, run.scratch) as project, ExitStack() as stack:

        def spawn(command):
            server = stack.enter_context(Stdio(command, project))
            server.process.kill()
            return server

        def first_call():
            with Stdio(SERVE, project) as server:
                server.call("get_task_detail", task_id=1)

        def unprepared():
            shutil.rmtree(data_folder() / "openings", ignore_errors=True)
            first_call()

        works = {"floor": partial(spawn, (*FLOOR, "server")), "first": unprepared, "ours": partial(spawn, SERVE)}
        times = medians(works | {"call": first_call}, 11)
        yield ratio("spawn to `tools/list`", times["ours"], times["floor"], "an empty server", 0.3)
        yield ratio("spawn to the first call's reply", times["call"], times["floor"], "that")
        yield ratio("the same, at a host's very first start", times["first"], times["floor"], "that")
        for name, most in (("default", 16_000), ("lean", 6_000)):
            size = len(json.dumps(spawn((*SERVE, "--tools", name)).tools, separators=(",", ":")))
            yield Row(f"`tools/list`, {name}", f"{size / 1000:.1f} KB", "", f"≤ {most // 1000} KB", size <= most)


def rebuild(run):
    seconds = []
    for size in run.sizes:
        with project_with(size, run.scratch) as project:
            for file in (project / ".flybridge" / "cache").glob("index*"):
                file.unlink()
            with Stdio(SERVE, project) as server:
                seconds.append(timed(partial(server.call, "get_task_detail", task_id=1)))
    yield Row(f"first call after the cache is deleted ({run.each_size})", " / ".join(map(shown, seconds)))


def postgres(run):

    if reason := why_unavailable():
        yield Row("on PostgreSQL", f"not measured: {reason}")
        return
    with running_postgres(durable=True) as database, project_with(run.usual, run.scratch) as project:
        env = {"FLYBRIDGE_DATABASE_URL": database.url}
        flybridge(project, "share", env=os.environ | env)
        with Stdio(SERVE, project, env) as server, Stdio((*FLOOR, "server"), project) as floor:
            times = medians(
                {"floor": partial(floor.call, "nothing")} | common_calls(server, run.usual), 25, in_a_row=20
            )
    for name in TARGETS:
        yield ratio(f"{name}, on PostgreSQL over loopback", times[name], times["floor"], "an empty tool")
