"""Calls to the server over stdio, its start, its memory and the size of its tool list."""

import itertools
import json
import os
import random
import shutil
from contextlib import ExitStack
from functools import partial

from flybridge.store.user.user_data import data_folder
from tests.bench.boards import project_with
from tests.bench.figures import Row, medians, ratio
from tests.bench.plans import plan
from tests.bench.processes import FLOOR, Stdio
from tests.support.postgres import running_postgres, why_unavailable
from tests.support.servers import FLYBRIDGE, flybridge

SERVE = (FLYBRIDGE, "serve")
TARGETS = {"read a task": 2, "list ready tasks": 2, "update a task": 3, "log a milestone": 3}
SEARCHES = {
    "search for two words that most tasks hold": ("query_task", {"query": "invoice route"}),
    "plan_task, with related work": ("plan_task", {"description": "Retry the refund webhook"}),
}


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


def calls(run):
    sizes = sorted({run.usual, run.largest})
    with ExitStack() as stack:
        floor = stack.enter_context(Stdio((*FLOOR, "server"), run.scratch))
        projects = {size: stack.enter_context(project_with(size, run.scratch)) for size in sizes}
        servers = {size: stack.enter_context(Stdio(SERVE, project)) for size, project in projects.items()}
        works = {(name, size): work for size in sizes for name, work in common_calls(servers[size], size).items()}
        times = medians({"floor": partial(floor.call, "nothing")} | works, 25, in_a_row=20)
        for name, most in TARGETS.items():
            yield ratio(name, times[name, run.usual], times["floor"], "an empty tool", most)
        if run.largest > run.usual:
            worst = max(TARGETS, key=lambda name: times[name, run.largest] / times[name, run.usual])
            measure = f"of those four at {run.largest:,} tasks, the one that grows most"
            yield ratio(measure, times[worst, run.largest], times[worst, run.usual], f"at {run.usual:,}", 1.5)

        works = {
            (name, size): partial(servers[size].call, tool, **given)
            for name, (tool, given) in SEARCHES.items()
            for size in sizes
        }
        times = medians(works, 30)
        for name in SEARCHES:
            largest, usual = times[name, run.largest], times[name, run.usual]
            yield ratio(f"{name}, {run.largest:,} tasks", largest, usual, f"at {run.usual:,}", 2 if sizes[1:] else None)
        memory = servers[run.largest].megabytes()
        yield Row(f"server memory, {run.largest:,} tasks", f"{memory:.0f} MB", target="≤ 150 MB", met=memory <= 150)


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
        usual, lean = (
            len(json.dumps(spawn((*SERVE, "--tools", name)).tools, separators=(",", ":"))) / 1000
            for name in ("default", "lean")
        )
        yield Row(
            "`tools/list`, default and lean",
            f"{usual:.1f} KB, {lean:.1f} KB",
            "",
            "≤ 16, 6 KB",
            usual <= 16 and lean <= 6,
        )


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
    for name in ("read a task", "update a task"):
        yield ratio(f"{name}, on PostgreSQL over loopback", times[name], times["floor"], "an empty tool")
