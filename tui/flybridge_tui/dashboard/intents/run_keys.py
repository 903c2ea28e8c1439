"""The key that starts agents, or the checks of work that has begun."""

from typing import NamedTuple

from flybridge.board import scheduler_lease
from flybridge.board.caller import Caller
from flybridge.model.card import Card
from flybridge.model.errors import FlybridgeError, NotFoundError
from flybridge.model.run import WHILE_PAUSED, Order
from flybridge.model.task import Task
from flybridge.model.wording import counted, listing
from flybridge.review import checks
from flybridge.runner import agent_start, scheduler, startable_hosts
from flybridge.runner.records import runs
from flybridge.store.store import Store
from flybridge_tui.dashboard.controller import BaseController
from flybridge_tui.dashboard.intents import check_keys, control_keys
from flybridge_tui.dashboard.screens.picker import Choice
from flybridge_tui.terminal import launcher


class _RunOption(NamedTuple):
    task_id: int | None  # None for all that are ready
    merge: bool = False
    isolate: bool = True
    only_checks: bool = False


class _RunMenu(NamedTuple):
    hosts: list[Choice[str]]
    options: list[Choice[_RunOption | None]]  # a choice of None stops the scheduler that is running
    parallel: int
    remark: str  # shown above the choices: the selected task, or why it cannot be run


async def run(controller: BaseController, card: Card | None = None) -> None:
    """Ask what to run and with which host, then start an agent for one task, or the scheduler for all ready tasks.

    No agent can be started on observed work, so for that the project's checks are offered. They run at once if there
    is no plan to run either.
    """
    work = None
    if card is None:
        work = check_keys.observed_work(controller)
    if work and not _has_a_plan_to_run(controller.store):
        await check_keys.run_checks(controller, work)
        return
    card, window = card or controller.picture.card(controller.selection.task), launcher.window_opener()
    workflow_id = controller.view.tasks.workflow
    menu = _run_menu(Caller.person(controller.store), card, work, workflow_id, in_window=bool(window))
    title = f"Run {menu.hosts[0].label}" if len(menu.hosts) == 1 else "Run"
    if not (choice := await controller.pick(title, menu.options, menu.remark)):
        return
    if not (option := choice.value):
        await controller.perform(lambda person: scheduler_lease.end(person, "no more tasks are started"))
        controller.say("No more tasks are started. Agents that run go on.")
        return
    if option.only_checks and option.task_id is not None:
        await check_keys.run_checks(controller, controller.store.read().task(option.task_id))
        return
    if not (host := await control_keys.pick_unless_single(controller, "With which host", menu.hosts)):
        return
    branch = runs.branch_to_merge_into(controller.store) if option.merge else ""
    order = Order(
        host=host.value, isolate=option.isolate, merge_into=branch, parallel=menu.parallel, workflow_id=workflow_id
    )

    def start(person: Caller) -> str:
        if option.task_id is not None:
            agent = agent_start.start(person, option.task_id, order, window)
            report = agent_start.account(person.store, agent)
            if window:
                report += f" {controller.keymap.label('terminal')} goes there."
            return report
        scheduler.refuse_unready(person.store, order, in_window=bool(window))
        launcher.work_graph(person.store, order, in_window=bool(window))
        if person.store.read().all_paused():
            return WHILE_PAUSED
        return f"Running what is ready, {order.parallel} at a time. It goes on if you quit."

    controller.say("Starting…")
    try:
        account = await controller.perform(start)
    finally:
        controller.say("")
    controller.say(account)


def _has_a_plan_to_run(store: Store) -> bool:
    board = store.read()
    return bool(board.shift(store.log.machine) or board.tally(None).count("pending") or board.interrupted())


def _run_menu(
    person: Caller, card: Card | None, work: Task | None, workflow_id: int | None, *, in_window: bool
) -> _RunMenu:
    """Return the hosts and the options that the run dialog offers. Raises if there is nothing to run.

    `work` is the selected observed work, if there is any.
    """
    store, board = person.store, person.store.read()
    options: list[Choice[_RunOption | None]] = []
    remark = "No task is selected."
    if card:
        try:
            runs.refuse_task(board, board.task(card.id))
        except FlybridgeError as refusal:
            remark = str(refusal)
        else:
            remark = f"#{card.id} {card.subject}"
            options += [
                Choice(_RunOption(card.id), f"#{card.id}", "in a worktree of its own"),
                Choice(_RunOption(card.id, merge=True), f"#{card.id}, and merge it", "if it passes"),
                Choice(_RunOption(card.id, isolate=False), f"#{card.id} in this checkout", "with no worktree"),
            ]
    parallel = startable_hosts.trusted_settings(store.folder).parallel
    if board.shift(store.log.machine):
        options.append(Choice(None, "Start no more tasks", "agents that run go on"))
    elif (tally := board.tally(workflow_id)).count("pending") or board.interrupted():
        note = f"{counted(tally.ready, 'task')} now, {parallel} at a time"
        options += [
            Choice(_RunOption(None), "All, as they become ready", note),
            Choice(_RunOption(None, merge=True), "All, and merge what passes", note),
        ]
    if work:
        options.append(Choice(_RunOption(work.id, only_checks=True), f"The checks of #{work.id}", "on its checkout"))
    elif card and card.started_at and (names := checks.usual_for(store, board.task(card.id))):
        options.append(Choice(_RunOption(card.id, only_checks=True), f"The checks of #{card.id}", listing(names)))
    if not options:
        raise NotFoundError(f"{remark} No other task is pending.")
    hosts = []
    try:
        hosts = startable_hosts.candidates(store.folder, in_window=in_window)
    except FlybridgeError as refusal:  # checks need no host
        options = [choice for choice in options if choice.value and choice.value.only_checks]
        if not options:
            raise
        remark = str(refusal)
    return _RunMenu([Choice(host.name, host.title) for host in hosts], options, parallel, remark)
