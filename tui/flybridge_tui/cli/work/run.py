"""`flybridge run`."""

import signal
from typing import NoReturn

import click

from flybridge.board.caller import Caller
from flybridge.hosts import registry
from flybridge.model.agent import Agent
from flybridge.model.errors import ConflictError
from flybridge.model.run import WHILE_PAUSED, Order
from flybridge.model.wording import listing, task_numbers
from flybridge.runner import agent_start, board_watch, scheduler, startable_hosts
from flybridge.runner.records import runs
from flybridge.store.store import Store
from flybridge.upkeep.background import BackgroundUpkeep
from flybridge_tui.cli.base import say, with_store
from flybridge_tui.cli.completion import task_ids
from flybridge_tui.cli.work.run_report import RunReport
from flybridge_tui.terminal import launcher

_LEFT_RUNNING = (
    "Started agents go on, and no more are started. `flybridge stop all` ends them; the same command picks up."
)


@click.command("run")
@click.argument("task_id", metavar="[ID]", required=False, shell_complete=task_ids)
@click.option("--ready", is_flag=True, help="Start each task as it becomes ready.")
@click.option("--parallel", type=click.IntRange(1), metavar="N", help="With --ready: agents at once. 3 unless set.")
@click.option("--workflow", "workflow_id", type=int, metavar="ID", help="With --ready: only this workflow's tasks.")
@click.option("--merge", is_flag=True, help="Merge what passes its checks and its review.")
@click.option("--host", metavar="HOST", help=f"{listing(registry.launchers(), last='or')}.")
@click.option("--no-worktree", is_flag=True, help="Work in this checkout.")
@click.option("--headless", is_flag=True, help="Open no tmux window.")
@click.option("--detach", "-d", is_flag=True, help="Return at once.")
@with_store
def run_command(
    store: Store,
    task_id: str | None,
    ready: bool,
    parallel: int | None,
    workflow_id: int | None,
    merge: bool,
    host: str | None,
    no_worktree: bool,
    headless: bool,
    detach: bool,
) -> None:
    """Start an agent on a task, or on all that are ready.

    Each gets a worktree, and inside tmux a window. Ctrl-C leaves them running.
    """
    if ready == (task_id is not None):
        raise click.UsageError("Give either a task's ID or --ready.")
    if not ready and (parallel or workflow_id is not None):
        raise click.UsageError("--parallel and --workflow go with --ready.")
    if merge and no_worktree:
        raise click.UsageError("--merge needs a worktree, so it does not go with --no-worktree.")
    if workflow_id is not None:
        store.read().workflow(workflow_id)
    task = None if task_id is None else store.read().task(task_id)
    earlier = task and runs.agent_on(store.read(), task)
    window = None if headless else launcher.window_opener()
    order = Order(
        host=startable_hosts.choose(
            store.folder, host or (earlier.host if earlier else None), in_window=bool(window)
        ).name,
        isolate=not no_worktree,
        merge_into=runs.branch_to_merge_into(store) if merge else "",
        parallel=parallel or (1 if no_worktree else startable_hosts.trusted_settings(store.folder).parallel),
        workflow_id=workflow_id,
    )
    for name in ("SIGTERM", "SIGHUP"):
        signal.signal(getattr(signal, name, signal.SIGTERM), _leave)
    try:
        if task:
            _run_one(Caller.person(store), task.id, order, window, detach=detach)
        else:
            _run_ready(Caller.person(store), order, window, detach=detach)
    except KeyboardInterrupt:
        say(f"\n{_LEFT_RUNNING}")
        raise click.exceptions.Exit(130) from None


def _leave(*_: object) -> NoReturn:
    raise ConflictError("`flybridge run` was ended, or its terminal was closed. Run it again to go on.")


def _run_one(
    person: Caller, task_id: int, order: Order, window: agent_start.OpenWindow | None, *, detach: bool
) -> None:
    store = person.store
    agent = runs.agent_on(store.read(), store.read().task(task_id))
    if store.read().all_paused() and not (detach or (agent and agent.started)):
        runs.refuse_task(store.read(), store.read().task(task_id))
        say(WHILE_PAUSED)
        board_watch.wait_while_paused(person)
    report = RunReport(store, task_id=task_id)
    if agent and agent.started and agent.host == order.host:
        say(f"{agent.name} is on #{task_id} already.")
        if order.merge_into:
            runs.revise(person, agent.name, merge_into=order.merge_into, cause="")
    else:
        agent = agent_start.start(person, task_id, order, window)
        say(agent_start.account(store, agent))
        report.skip("task.started")
    if not detach:
        with report, BackgroundUpkeep(store):
            agent = board_watch.follow_one(person, agent.name, report.catch_up)
        _say_how_it_stands(store, agent)


def _say_how_it_stands(store: Store, agent: Agent) -> None:
    assert agent.run
    if agent.run.ending not in (None, "done"):
        raise ConflictError(f"#{agent.run.task_id} is not done: {agent.run.cause}")
    if agent.run.cause:
        raise ConflictError(f"#{agent.run.task_id} waits for you to merge it.")
    task = store.read().task(agent.run.task_id)
    if task.status == "in_review":
        say(f"`flybridge diff {task.id}` shows the work, and `approve` or `reject` judges it.")
    elif task.awaits_merge:
        say(f"`flybridge merge {task.id}` brings its worktree in.")
    elif task.waits_for:
        say(f"#{task.id} is handed in after {task_numbers(task.waits_for)}, for which it now waits.")


def _run_ready(person: Caller, order: Order, window: agent_start.OpenWindow | None, *, detach: bool) -> None:
    store = person.store
    scheduler.refuse_unready(store, order, in_window=bool(window))
    if order.parallel > 1 and not order.isolate:
        say("In one checkout, a task's checks can fail on another agent's unfinished edits.")
    if detach:
        launcher.work_graph(store, order, in_window=bool(window))
        if store.read().all_paused():
            say(WHILE_PAUSED)
        return say(f"Running what is ready, {order.parallel} at a time. `flybridge stop all` ends that.")
    with RunReport(store, workflow_id=order.workflow_id) as report, BackgroundUpkeep(store):
        outcome = scheduler.Scheduler(person, order, window, report.say).work(report.catch_up)
    say(outcome.summary)
    if not outcome.went_well:
        raise click.exceptions.Exit(1)
    return None
