"""The key that starts agents."""

from typing import NamedTuple

from flybridge.board import scheduler_lease
from flybridge.board.caller import Caller
from flybridge.model.card import Card
from flybridge.model.errors import FlybridgeError, NotFoundError
from flybridge.model.run import WHILE_PAUSED, Order
from flybridge.model.wording import counted
from flybridge.runner import agent_start, scheduler, startable_hosts
from flybridge.runner.records import runs
from flybridge_tui.dashboard.controller import BaseController
from flybridge_tui.dashboard.screens.picker import Choice
from flybridge_tui.terminal import launcher


class _Way(NamedTuple):
    task_id: int | None  # None for all that are ready
    merge: bool = False
    isolate: bool = True


class _Offer(NamedTuple):
    hosts: list[Choice[str]]
    ways: list[Choice[_Way | None]]  # None ends the run that goes on
    parallel: int
    remark: str


async def run(controller: BaseController, card: Card | None = None) -> None:
    card, window = card or controller.picture.card(controller.selection.task), launcher.window_opener()
    workflow_id = controller.view.tasks.workflow
    offer = _offer(Caller.person(controller.store), card, workflow_id, in_window=bool(window))
    title = f"Run {offer.hosts[0].label}" if len(offer.hosts) == 1 else "Run"
    if not (choice := await controller.pick(title, offer.ways, offer.remark)):
        return
    if not (way := choice.value):
        await controller.perform(lambda person: scheduler_lease.end(person, "no more tasks are started"))
        controller.say("No more tasks are started. Agents that run go on.")
        return
    if not (host := offer.hosts[0] if len(offer.hosts) == 1 else await controller.pick("With which host", offer.hosts)):
        return
    branch = runs.branch_to_merge_into(controller.store) if way.merge else ""
    order = Order(
        host=host.value, isolate=way.isolate, merge_into=branch, parallel=offer.parallel, workflow_id=workflow_id
    )

    def start(person: Caller) -> str:
        if way.task_id is not None:
            agent = agent_start.start(person, way.task_id, order, window)
            going = f" {controller.keymap.label('terminal')} goes there." if window else ""
            return agent_start.account(person.store, agent) + going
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


def _offer(person: Caller, card: Card | None, workflow_id: int | None, *, in_window: bool) -> _Offer:
    store, board = person.store, person.store.read()
    ways: list[Choice[_Way | None]] = []
    remark = "No task is selected."
    if card:
        try:
            runs.refuse_task(board, board.task(card.id))
        except FlybridgeError as refusal:
            remark = str(refusal)
        else:
            remark = f"#{card.id} {card.subject}"
            ways += [
                Choice(_Way(card.id), f"#{card.id}", "in a worktree of its own"),
                Choice(_Way(card.id, merge=True), f"#{card.id}, and merge it", "if it passes"),
                Choice(_Way(card.id, isolate=False), f"#{card.id} in this checkout", "with no worktree"),
            ]
    parallel = startable_hosts.trusted_settings(store.folder).parallel
    if board.shift(store.log.machine):
        ways.append(Choice(None, "Start no more tasks", "agents that run go on"))
    elif (tally := board.tally(workflow_id)).count("pending") or board.interrupted():
        note = f"{counted(tally.ready, 'task')} now, {parallel} at a time"
        ways += [
            Choice(_Way(None), "All, as they become ready", note),
            Choice(_Way(None, merge=True), "All, and merge what passes", note),
        ]
    if not ways:
        raise NotFoundError(f"{remark} No other task is pending.")
    hosts = startable_hosts.candidates(store.folder, in_window=in_window)
    return _Offer([Choice(host.name, host.title) for host in hosts], ways, parallel, remark)
