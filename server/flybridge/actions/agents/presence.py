"""Leases: noticing that an agent has gone silent, lost its process or ended, and that it is back."""

from contextlib import suppress

from flybridge.actions.caller import Caller, transactional
from flybridge.actions.evidence import reviewers
from flybridge.actions.mail import alerts
from flybridge.actions.mail.notices import notify_coordinator, set_receipt
from flybridge.model.agent import Agent, Presence
from flybridge.store.board import Board
from flybridge.store.live import activity, servers
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction

_DAY = 86_400


def renew(store: Store, name: str) -> None:
    """Any call renews an agent's claims. This costs no commit."""
    with suppress(OSError):
        activity.touch(str(store.folder.path), name, _file_time(store))


def note_call(store: Store, agent: Agent, tool: str) -> None:
    """Renew its claims, and show the person which tool it is using, unless its hooks do that."""
    if agent.hooks:
        renew(store, agent.name)
        return
    with suppress(OSError):
        activity.record_call(str(store.folder.path), agent.name, _file_time(store), tool)


def last_seen(store: Store, agent: Agent) -> float:
    return max(agent.seen_at, activity.last_seen(str(store.folder.path), agent.name) + store.log.skew)


def _file_time(store: Store) -> float:
    """Hooks write the activity files too, by this machine's clock. Leases run on the log's."""
    return store.now() - store.log.skew


def refresh(store: Store) -> None:
    """Bring every agent's presence up to date. Commits only if one has changed."""
    if store.exists() and _overdue(store, store.read()) and not store.read_only:
        Caller.upkeep(store).commit(lambda tx: _enter(tx, store))


def _enter(tx: Transaction, store: Store) -> None:
    for agent, presence in _overdue(store, tx):
        tx.update(agent, seen_at=last_seen(store, agent))
        if presence == "ended":
            end(tx, agent.name)
        elif presence == "stale" and agent.live:
            tx.emit("agent.stale", f"{agent.name} went stale", agent=agent.name)
            _leave_work(tx, tx.update(agent, presence="stale"))


def _overdue(store: Store, board: Board) -> list[tuple[Agent, Presence]]:
    """Agents whose record is behind, each with the presence that it should have."""
    agents, now, machine = board.agents(), store.now(), store.log.machine
    if not agents:
        return []
    lease = store.settings().stale_minutes * 60
    seen = {agent.name: last_seen(store, agent) for agent in agents}
    here = {agent.server for agent in agents if agent.live and agent.server and agent.machine == machine}
    dead = {server for server in here if not servers.is_alive(store.folder.path, server)}
    heard = _last_heard(agents, seen)

    overdue: list[tuple[Agent, Presence]] = []
    for agent in agents:
        silence = now - heard[agent.name]
        excused = agent.asking or agent.control == "paused"
        if not agent.live:
            if silence > _DAY and not agent.asking and not board.count("in_progress", owner=agent.name):
                overdue.append((agent, "ended"))
        elif agent.server in dead or (silence > lease and not excused):
            overdue.append((agent, "stale"))
        elif machine and seen[agent.name] - agent.seen_at > min(60, lease / 4):
            overdue.append((agent, agent.presence))  # other machines see only the log
    return overdue


def _last_heard(agents: list[Agent], seen: dict[str, float]) -> dict[str, float]:
    """A parent that waits inside its host's spawn tool is silent while its children work, so they speak for it."""
    heard = dict(seen)
    for agent in reversed(agents):
        if agent.host_id and agent.parent in heard:
            heard[agent.parent] = max(heard[agent.parent], heard[agent.name])
    return heard


@transactional
def end(tx: Transaction, name: str) -> Agent:
    agent = tx.agent(name)
    if agent.presence != "ended":
        tx.emit("agent.ended", f"{agent.name} ended", agent=agent.name)
        agent = tx.update(agent, presence="ended")  # a control stays: hosts resume agents that have ended
        for message in tx.inbox(agent.name):
            set_receipt(tx, message, agent.name, "undeliverable")
        _leave_work(tx, agent)
    return agent


def _leave_work(tx: Transaction, agent: Agent) -> None:
    for task in tx.tasks("in_progress", owner=agent.name):
        text = f"{agent.name} {'ended' if agent.presence == 'ended' else 'went stale'} with task #{task.id} half done."
        tx.update(task, interrupted=True)
        tx.emit("task.stale", text, task, owner=agent.name)
        alerts.raise_alert(tx, "stale", f"task {task.id}", text, task_id=task.id, agent=agent.name)
        notify_coordinator(tx, task, f"{text} execute_task offers it to the next agent.")
    reviewers.replace(tx, agent)


def welcome_back(tx: Transaction, agent: Agent, server: str) -> Agent:
    """It keeps its mail, and any claim that nobody took."""
    if agent.live:
        return tx.update(agent, server=server or agent.server, machine=tx.machine)
    running = tx.tasks("in_progress", owner=agent.name)
    for task in running:
        alerts.close_for_task(tx, task, "stale")
    tx.emit("agent.returned", f"{agent.name} is back", agent=agent.name)
    presence = "active" if running or agent.hooks else "idle"
    return tx.update(agent, presence=presence, server=server, machine=tx.machine, seen_at=tx.now)
