"""Boards for the benchmarks, made through the real actions, with ten events for each task."""

import os
import random
import shutil
import sys
import time
from contextlib import contextmanager
from functools import partial

from flybridge.board.caller import Caller
from flybridge.board.task_state import hand_edits
from flybridge.board.tasks import journal, plans, workflows
from flybridge.board.tasks.drafts import TaskDraft
from flybridge.review import finish_task
from flybridge.store.folder import Folder
from flybridge.store.store import Store
from tests.bench.plans import WORKFLOW_TASKS, plan, sentence
from tests.support.projects import make_repository, write

_DAY = 86_400


@contextmanager
def project_with(size, scratch):
    """A fresh copy each time, of a board that is built once."""
    original, copy = scratch / f"board-{size}", scratch / f"project-{size}"
    if not (original / "built").exists():
        print(f"Building a board of {size:,} tasks…", file=sys.stderr)
        shutil.rmtree(original, ignore_errors=True)
        _build(make_repository(original), size)
        write(original, "built", "")
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(original, copy)
    with Store(Folder.find(cwd=copy)) as store:
        hand_edits.adopt_all(store)  # to the board, every file of a copy is new
        store.back_up()
    os.sync()
    try:
        yield copy
    finally:
        shutil.rmtree(copy)


def _build(project, size):
    write(project, "flybridge.toml", "[budgets]\nagents = 100\nchildren = 100\nmessages = 1000000\n")
    tasks, dice = plan(size), random.Random(size)
    now = time.time() - 90 * _DAY
    with Store(Folder.find(cwd=project), lambda: now) as store:
        lead = Caller(store, "planner")
        for start in range(0, size, WORKFLOW_TASKS):
            batch = tasks[start : start + WORKFLOW_TASKS]
            workflow = workflows.start(lead, f"Release {start // WORKFLOW_TASKS + 1}")
            plans.split(lead, [*map(_draft, batch)], workflow_id=workflow.id)
            for task in batch:
                now += 89 * _DAY / size
                if task.done:
                    Caller(store, f"worker-{task.id % 8}").commit(partial(_work, task_id=task.id, dice=dice))
        store.wrote = False  # no backup of a scratch board


def _draft(task):
    fields = {name: getattr(task, name) for name in ("description", "dependencies", "priority")}
    return TaskDraft(name=task.subject, areas=[task.area], **fields)


def _work(tx, task_id, dice):
    """A task's whole life in one commit, and without git, or the largest board would take an hour to build."""
    task = tx.write_status(tx.task(task_id), "in_progress", owner=tx.actor, started_at=tx.now - dice.randint(60, 3600))
    tx.emit("task.started", task.subject, task)
    for _ in range(12):
        journal.log_milestone(tx, task_id, sentence(dice))
    why = {"question": sentence(dice), "chosen": "the simpler one", "reasoning": sentence(dice)}
    journal.log_decision(tx, task_id, category=dice.choice(("architecture", "trade_off", "other")), **why)
    finish_task.conclude(tx, tx.update(task, summary=sentence(dice), finished_at=tx.now, result="success"))
