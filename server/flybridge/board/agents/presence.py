"""Noticing that an agent has gone silent, lost its process or ended, and that it is back.

An agent goes stale when it is silent for longer than its lease, which is the setting `stale_minutes`.
"""

from contextlib import suppress
from typing import NamedTuple

from flybridge.authorship import calls
from flybridge.board import alerts
from flybridge.board.agents import inferred_state, waits
from flybridge.board.caller import Caller, transactional
from flybridge.board.notices import notify_coordinator, set_receipt
from flybridge.board.task_state import reviewers
from flybridge.board.task_state.status import change_status
from flybridge.model.agent import Agent, Presence
from flybridge.model.task import FINISHED
from flybridge.store.board import Board
from flybridge.store.live import activity, processes, runtime_dir, servers
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction

_DAY = 86_400


def renew(store: Store, name: str) -> None:
    """Record that the agent is alive, which renews its claims. This touches a file and makes no commit."""
    with suppress(OSError):
        activity.touch(str(store.folder.path), name, _file_time(store))


def note_call(store: Store, agent: Agent, tool: str) -> None:
    """Renew the agent's claims, and record which tool it is calling, unless its hooks record that."""
    if agent.hooks:
        renew(store, agent.name)
        return
    with suppress(OSError):
        activity.record_call(str(store.folder.path), agent.name, _file_time(store), tool)


def last_seen(store: Store, agent: Agent) -> float:
    return max(agent.seen_at, activity.last_seen(str(store.folder.path), agent.name) + store.log.skew)


def _file_time(store: Store) -> float:
    """Return the time by this machine's clock, which the activity files use because hooks write them too.

    Leases use the log's clock.
    """
    return store.now() - store.log.skew


def refresh(store: Store) -> None:
    """Update every agent's presence, and pass on the reviews that an agent has left undone.

    Commits only if something has changed.
    """
    if not store.exists() or store.read_only:
        return
    inferred_state.follow(store)
    if _due_updates(store, store.read()):
        Caller.upkeep(store).commit(lambda tx: _apply_updates(tx, store))
    if reviewers.neglected(store.read(), store.now()):
        Caller.upkeep(store).commit(reviewers.follow_up)


class _Update(NamedTuple):
    agent: Agent
    presence: Presence
    seen_at: float
    wakeable: bool


def _apply_updates(tx: Transaction, store: Store) -> None:
    for agent, presence, seen_at, wakeable in _due_updates(store, tx):
        tx.update(agent, seen_at=seen_at, wakeable=wakeable)
        if presence == "ended":
            end(tx, agent.name)
        elif presence == "stale" and agent.live:
            tx.emit("agent.stale", f"{agent.name} went stale", agent=agent.name)
            _interrupt_work(tx, tx.update(waits.end(tx, agent), presence="stale", turn=None, seen_at=seen_at))


def _due_updates(store: Store, board: Board) -> list[_Update]:
    """Return the agents whose record is out of date, each with the values that its record should have."""
    agents, now, machine = board.agents(), store.now(), store.log.machine
    if not agents:
        return []
    lease = store.settings().stale_minutes * 60
    seen = {agent.name: last_seen(store, agent) for agent in agents}
    here = {agent.server for agent in agents if agent.live and agent.server and agent.machine == machine}
    dead = {server for server in here if not servers.is_alive(store.folder.path, server)}
    running = _hosts_running(board, agents)
    excused = {
        agent.name: now
        for agent in agents
        if agent.machine == machine and _is_excused(agent, running[agent.name], now - seen[agent.name])
    }
    heard = _last_heard(agents, seen | excused)

    overdue: list[_Update] = []
    for agent in agents:
        silence, is_dead = now - heard[agent.name], agent.server in dead and not running[agent.name]
        wakeable = agent.wakeable and not is_dead and now - seen[agent.name] < _DAY
        due = _Update(agent, agent.presence, seen[agent.name], wakeable)
        is_forgotten = not agent.live and silence > _DAY and not agent.asking
        if running[agent.name] is False or (is_forgotten and not board.count("in_progress", owner=agent.name)):
            overdue.append(due._replace(presence="ended"))
        elif agent.live and (is_dead or (silence > lease and not (agent.asking or agent.control == "paused"))):
            overdue.append(due._replace(presence="stale"))
        elif machine and (seen | excused)[agent.name] - agent.seen_at > min(60, lease / 4):
            overdue.append(due._replace(seen_at=(seen | excused)[agent.name]))  # other machines see only the log
        elif wakeable != agent.wakeable:
            overdue.append(due)
    return overdue


def _hosts_running(board: Board, agents: list[Agent]) -> dict[str, bool | None]:
    """Return, by agent name, whether the agent's host process still runs. None means that this cannot be seen.

    A sub-agent runs in its parent's process.
    """
    running: dict[str, bool | None] = {}
    for agent in agents:
        if agent.process:
            running[agent.name] = processes.is_alive(agent.process)
        elif agent.host_id:
            running[agent.name] = running.get(agent.parent or "")
        else:
            running[agent.name] = None
        if agent.started and not running[agent.name]:
            running[agent.name] = processes.is_alive(agent.started.supervisor)
        # A daemon keeps a session that the person has quit. It has ended once nobody in it works.
        is_left = agent.process is not None and processes.is_alive(agent.process.front) is False
        if is_left and all(one.state != "working" for one in waits.session_of(board, agent)):
            running[agent.name] = False
    return running


def _is_excused(agent: Agent, is_running: bool | None, silence: float) -> bool:
    """True if the agent has a known reason to be silent, such as a prompt, a long call or an idle host.

    If no running process confirms a prompt, a long call or a compaction, it is believed for a day.
    """
    if not agent.live:
        return False
    if agent.waits or agent.turn in ("long_call", "compacting"):
        return bool(is_running) or silence < _DAY
    return bool(is_running and (agent.process or agent.started or agent.teammate) and agent.presence == "idle")


def _last_heard(agents: list[Agent], seen: dict[str, float]) -> dict[str, float]:
    """Return when each agent, or any sub-agent below it, was last seen.

    A parent that waits inside its host's spawn tool is silent while its children work.
    """
    heard = dict(seen)
    for agent in reversed(agents):
        if agent.host_id and agent.parent in heard:
            heard[agent.parent] = max(heard[agent.parent], heard[agent.name])
    return heard


@transactional
def end(tx: Transaction, name: str) -> Agent:
    """Mark an agent as ended, and wind up its waits, its run, its unread messages, its tasks and its to-do items."""
    agent = tx.agent(name)
    if agent.presence != "ended":
        tx.emit("agent.ended", f"{agent.name} ended", agent=agent.name)
        # A pause or a stop stays in force, since a host can resume an agent that has ended.
        if agent.process:
            tx.update(agent, ended_in=agent.process.window)
        agent = tx.update(waits.end(tx, agent), presence="ended", turn=None, process=None, wakeable=False)
        if run := agent.started:
            lost = {"ending": "crashed", "cause": f"the supervisor of {agent.name} is gone"}
            agent = tx.update(agent, run=run.model_copy(update=lost))
            tx.afterwards.append(lambda: runtime_dir.drop_request(run.token))  # which it may never have read
        tx.afterwards.append(lambda: calls.abandon_all(str(tx.folder.path), agent.host_id))
        for message in tx.inbox(agent.name):
            set_receipt(tx, message, agent.name, "undeliverable")
        _interrupt_work(tx, agent)
    if not agent.host_id:
        return agent
    for item in tx.todos(agent.host_id):
        if item.status not in FINISHED:
            change_status(tx, item, "cancelled", None, reason="It was still open when its agent ended.")
    return agent


def _interrupt_work(tx: Transaction, agent: Agent) -> None:
    """Mark the running tasks of a stale or ended agent as interrupted, and pass its reviews on to others."""
    verb = "ended" if agent.presence == "ended" else "went stale"
    for task in tx.tasks("in_progress", owner=agent.name):
        text = f"{agent.name} {verb} with task #{task.id} half done."
        tx.update(task, interrupted=True, offered=False)
        tx.emit("task.stale", text, task, owner=agent.name)
        alerts.raise_alert(tx, "stale", f"task {task.id}", text, task_id=task.id, agent=agent.name)
        notify_coordinator(tx, task, f"{text} execute_task offers it to the next agent.")
    reviewers.replace(tx, agent)


def welcome_back(tx: Transaction, agent: Agent, server: str) -> Agent:
    """Record that a known agent is calling, and make it live again if it was stale or ended.

    It keeps its messages, and any claim that nobody else has taken.
    """
    if agent.live:
        return tx.update(agent, server=server or agent.server, machine=tx.machine)
    running = tx.tasks("in_progress", owner=agent.name)
    for task in running:
        alerts.close_for_task(tx, task, "stale")
    tx.emit("agent.returned", f"{agent.name} is back", agent=agent.name)
    presence = "active" if running or agent.hooks else "idle"
    if not agent.host_id:  # the name may now be another's, with a fresh context
        tx.update(agent, rules_told=())
    return tx.update(agent, presence=presence, server=server, machine=tx.machine, seen_at=tx.now)
