"""A lead that uses the board: it plans, and gives each task that becomes ready to a sub-agent.

It follows the board, not a timetable, so it also gets to what the person adds, releases or sends back.
"""

import threading
from collections.abc import Callable
from functools import partial

from flybridge.model.task import Task
from flybridge.model.wording import one_line
from flybridge_tui.demo import shop
from flybridge_tui.demo.actor import Actor
from flybridge_tui.demo.shop import Edit

PROMPT = "Move sign-in to OAuth. Plan it on the board."

_PLAN = [
    {"name": "Token store", "areas": ["shop/tokens.py"], "verification_criteria": "No token is stored in the clear."},
    {
        "name": "Refresh flow",
        "description": "A refresh token works once. If a used one turns up again, revoke all of its family.",
        "dependencies": ["Token store"],
        "areas": ["shop/refresh.py"],
        "checks": ["tests"],
    },
    {"name": "Callback route", "dependencies": ["Token store"], "areas": ["shop/callback.py", "shop/routes.py"]},
    {"name": "Drop passwords", "dependencies": ["Refresh flow", "Callback route"], "areas": ["shop/routes.py"]},
]


def lead(me: Actor) -> str:
    me.in_a_hurry = True
    if not me.stage.opened.is_set():
        me.board("start_workflow", agent="lead", name="Move sign-in to OAuth")
        me.board("split_tasks", tasks=_PLAN)
        me.stage.opened.set()
    workers: dict[int, threading.Thread] = {}

    def unattended() -> list[Task]:
        return [task for task in to_do(me) if not (task.id in workers and workers[task.id].is_alive())]

    def all_gone() -> bool:
        return not any(worker.is_alive() for worker in workers.values())

    while (tasks := unattended()) or not all_gone() or (tasks := unattended()):
        for task in tasks:
            name, job = _JOBS.get(task.subject, ("extra", _improvise))
            workers[task.id] = me.spawn(name, f"Do task #{task.id}.", partial(_work, task=task, job=job))
        me.wait_until(lambda: unattended() or all_gone())
    return "The plan is done, as far as it is up to us. Add a task, and I will hand it out."


def to_do(me: Actor) -> list[Task]:
    board = me.stage.store.read()
    if board.agent(me.host.id).control:
        return []
    return [*board.tasks("ready"), *(task for task in board.interrupted() if not task.waits_for)]


def _work(me: Actor, task: Task, job: Callable[[Actor, Task], str]) -> str:
    me.in_a_hurry = not task.dependencies
    me.board("execute_task", task_id=task.id)
    summary = job(me, task)
    review = {"manual_review_needed": True, "manual_review_reason": "Nobody can sign in with a password after this."}
    outcome = review if job is _drop_passwords else {}
    if "code" in me.board("complete_task", task_id=task.id, summary=summary, outcome=outcome):
        me.board("complete_task", task_id=task.id, status="failed", summary="My script cannot make its check pass.")
    return summary


def _token_store(me: Actor, _: Task) -> str:
    me.edit(shop.TOKEN_STORE)
    return "Tokens are stored as hashes, in families that are revoked together."


def _refresh(me: Actor, task: Task) -> str:
    log = partial(me.board, task_id=task.id)
    me.read("shop/tokens.py")
    me.edit(shop.REFRESH)
    why = "A stolen token then gives itself away as soon as both parties use it."
    log(
        "log_decision", category="architecture", question="How long does a token live?", chosen="One use", reasoning=why
    )
    log("log_milestone", message="rotate() issues a successor", progress=50)
    if "code" in log("complete_task", summary="Refresh tokens rotate."):
        log("log_issue", type="bug_encountered", description="The check is right: a replayed token is accepted")
        me.read("tests/test_refresh.py")
        me.edit(shop.REUSE_DETECTION)
        log("log_milestone", message="A replay revokes the family", progress=90)
    return "Refresh tokens rotate, and a replay revokes the family."


def _callback(me: Actor, task: Task) -> str:
    me.read("shop/routes.py")
    me.edit(shop.CALLBACK)
    me.board("log_milestone", task_id=task.id, message="The code exchange works", progress=60)
    me.edit(shop.CALLBACK_ROUTE)
    return "GET /oauth/callback checks the state, then signs the customer in."


def _drop_passwords(me: Actor, _: Task) -> str:
    me.edit(shop.NO_LOGIN_ROUTE)
    return "POST /login is gone."


def _improvise(me: Actor, task: Task) -> str:
    me.edit(Edit(f"notes/task_{task.id}.py", f"# To do: {one_line(task.subject)}\n"))
    return "This task is not in my script, so I could only write it down."


_JOBS: dict[str, tuple[str, Callable[[Actor, Task], str]]] = {
    "Token store": ("tokens", _token_store),
    "Refresh flow": ("api", _refresh),
    "Callback route": ("auth", _callback),
    "Drop passwords": ("cleanup", _drop_passwords),
}
