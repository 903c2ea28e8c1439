"""Inferring what no hook reports: that a prompt was answered in the host, Esc was pressed, or a call takes long."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from flybridge.authorship import call_events, calls
from flybridge.board.agents import turns, waits
from flybridge.board.caller import Caller
from flybridge.hosts.host_status import status_of
from flybridge.hosts.step import HostStatus
from flybridge.model.agent import Agent
from flybridge.model.waits import PROMPTS, Wait
from flybridge.store.board import Board
from flybridge.store.live import activity, processes
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction

LONG_CALL_SECONDS = 30
_DIALOG_SECONDS = 10  # a host that is going to show its dialog does so within this time
_HOOK_SECONDS = 3  # a hook reports a dialog within this time
Change = Callable[[Transaction], object]


def follow(store: Store) -> None:
    """Update agents' waits and turns from their hosts' status files, processes and open calls.

    Commits only if an agent's record is out of date.
    """

    def apply_changes(tx: Transaction) -> None:
        for change in list(_changes(store, tx)):
            change(tx)

    if not store.read_only and any(_changes(store, store.read())):
        Caller.upkeep(store).commit(apply_changes)
        with suppress(OSError):  # the next hook looks again
            call_events.look_after_abandoned(str(store.folder.path))


def shows_a_prompt(board: Board, agent: Agent) -> bool:
    """True if the host's status file says that a dialog is open. False for a host that has no such file."""
    root = waits.root_of(board, agent)
    return (status := status_of(root)) is not None and status.state == "waiting"


def _changes(store: Store, board: Board) -> Iterator[Change]:
    """Yield each change that the records of this machine's busy agents need."""
    folder, now = str(store.folder.path), store.now() - store.log.skew  # by this machine's clock
    for agent in board.agents():
        is_busy = agent.presence == "active" or agent.waits or agent.turn == "compacting"
        if not (is_busy and agent.live and agent.hooks and agent.machine == store.log.machine):
            continue
        root = waits.root_of(board, agent)
        status = status_of(root)
        if answered := [wait for wait in agent.waits if _was_answered(store, board, agent, wait, status)]:
            yield partial(waits.end, agent=agent, is_over=answered.__contains__)
        if status and agent == root:
            yield from _changes_from_status(board, root, status, activity.last_seen(folder, root.name), now)
        if agent.presence == "active" and not (agent.turn or agent.waits):
            began = max((call.since for call in calls.awaited(folder, agent.host_id)), default=now)
            if now - began > min(LONG_CALL_SECONDS, store.settings().stale_minutes * 30):
                yield partial(_mark_long_call, agent=agent)


def _was_answered(store: Store, board: Board, agent: Agent, wait: Wait, status: HostStatus | None) -> bool:
    """True if the person has answered this prompt in the host.

    Either the host's status file shows no dialog any more, or the command that the prompt asked about has started.
    """
    if wait.kind not in PROMPTS or wait.shown_at is None or wait.outlasts_call:
        return False
    shown_at, root = wait.shown_at - store.log.skew, waits.root_of(board, agent)
    if status:
        is_late = store.now() - wait.shown_at > _DIALOG_SECONDS
        if status.state != "waiting" and (status.since > shown_at or is_late):
            return True
    request = waits.request_of(wait)
    if not request:
        return False
    command = request.text_of("command")
    if not command:
        return False
    above = {one.name for one in board.ancestors(agent.name)}  # their open calls wait for this one
    others = (one for one in waits.session_of(board, root) if one.name not in above)
    keys = [call.key for one in others for call in calls.awaited(str(store.folder.path), one.host_id)]
    is_unambiguous = keys.count(wait.call) <= 1  # or the process may be another agent's
    return is_unambiguous and processes.has_started(root.process, command, shown_at, alone=set(keys) <= {wait.call})


def _changes_from_status(
    board: Board, root: Agent, status: HostStatus, last_step: float, now: float
) -> Iterator[Change]:
    """Yield the changes that the host's status file calls for: a turn that ended, or a prompt that no hook reported."""
    if status.state == "idle" and status.since > last_step and now - status.since > 1:
        if root.presence == "active":
            yield lambda tx: turns.interrupted(tx, root.name)
        elif root.turn == "compacting":
            yield lambda tx: tx.update(root, turn=None)
    is_prompt = status.state == "waiting" and not status.opened_by_person
    is_known = any(wait.kind in PROMPTS for one in waits.session_of(board, root) for wait in one.waits)
    if (
        is_prompt
        and not is_known
        and status.since > root.seen_at - _HOOK_SECONDS
        and now - status.since > _HOOK_SECONDS
    ):
        text = f"its host shows: {status.waiting_for or 'a prompt'}"
        yield lambda tx: waits.begin(tx, root, "permission", text, shown_at=tx.now, is_unnamed=True)


def _mark_long_call(tx: Transaction, agent: Agent) -> None:
    if not tx.agent(agent.name).waits:
        tx.update(agent, turn="long_call")
