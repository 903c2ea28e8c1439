"""The person's controls over agents: pause, resume and stop. Messages and redirects are in `board/messages.py`."""

from contextlib import suppress

from flybridge.board import alerts
from flybridge.board.caller import Caller, transactional
from flybridge.board.notices import notify, set_receipt
from flybridge.board.task_state import reviewers
from flybridge.board.task_state.aside import set_aside
from flybridge.model.agent import EVERYONE, FLYBRIDGE, Agent, Control, fold
from flybridge.model.errors import ConflictError, StorageError
from flybridge.model.event_types import EventType
from flybridge.model.record import Mark
from flybridge.model.run import ALL_PAUSED
from flybridge.store.transaction import Transaction

REFUSALS: dict[Control, str] = {
    "paused": "The project's owner has paused this agent through Flybridge. Its tools work again once it is resumed.",
    "stopped": "The project's owner has stopped this agent through Flybridge, and its task was released. "
    "Its tools are refused; it can end its turn with a short report.",
}
REDIRECTED = "This call was not run, because the agent was redirected through Flybridge. It is not paused, and goes on:"
_LIFTED: dict[Control, str] = {
    "paused": "The project's owner has lifted your pause. Your tools work again, so go on with your work.",
    "stopped": "The project's owner has lifted your stop. Your tools work again, but your task stays released.",
}
_EVENTS: dict[Control | None, EventType] = {"paused": "agent.paused", "stopped": "agent.stopped", None: "agent.resumed"}


@transactional
def pause(tx: Transaction, who: str) -> list[Agent]:
    """Pause one agent, or all agents. While all are paused, no task is started or merged either."""
    if fold(who) != EVERYONE:
        return [_set_control(tx, agent, "paused") for agent in _targets(tx, who)]
    paused = [_set_control(tx, agent, "paused") for agent in _targets(tx, who) if agent.control != "stopped"]
    if not tx.all_paused():
        event = tx.emit("agent.paused", "paused all, so no task is started or merged", agent=EVERYONE)
        tx.put(Mark(name=ALL_PAUSED, seq=event.seq))
    return paused


@transactional
def resume(tx: Transaction, who: str) -> list[Agent]:
    if fold(who) == EVERYONE:
        _lift_pause_of_all(tx)
    return [_set_control(tx, agent, None) for agent in _targets(tx, who) if agent.control]


@transactional
def resume_paused(tx: Transaction) -> list[Agent]:
    """Lift every pause. Unlike resuming all, it lifts no stop."""
    _lift_pause_of_all(tx)
    return [_set_control(tx, agent, None) for agent in tx.agents() if agent.control == "paused"]


def _lift_pause_of_all(tx: Transaction) -> None:
    if tx.all_paused():
        tx.emit("agent.resumed", "resumed all", agent=EVERYONE)
        tx.put(Mark(name=ALL_PAUSED))
        alerts.close(tx, "run", ALL_PAUSED)


@transactional
def stop(tx: Transaction, who: str) -> list[Agent]:

    stopped = [_set_control(tx, agent, "stopped") for agent in _targets(tx, who)]
    for agent in stopped:
        for task in tx.tasks("in_progress", owner=agent.name):
            set_aside(tx, task, "pending", f"{agent.name} was stopped")
        reviewers.replace(tx, agent)
    return stopped


def note_told(caller: Caller, agent: Agent) -> None:
    """Record that the agent is being told of its pause or stop. Only then is it told when that is lifted."""
    if agent.control and agent.told_of != agent.control:
        with suppress(StorageError):  # a control holds on a board that takes no writes
            _note_told(caller, agent.name, agent.control)


@transactional
def _note_told(tx: Transaction, name: str, control: Control) -> None:
    agent = tx.update(tx.agent(name), told_of=control)
    if not agent.control:  # it was resumed in between
        _tell_lifted(tx, agent)


def _targets(tx: Transaction, who: str) -> list[Agent]:
    if fold(who) == EVERYONE:
        return [agent for agent in tx.agents() if agent.live or agent.control or agent.hooks]
    agent = tx.agent(who)
    if agent.presence == "ended" and not agent.control:
        raise ConflictError(f"{agent.name} has ended, so there is nothing to steer.")
    return [agent]


def _set_control(tx: Transaction, agent: Agent, control: Control | None) -> Agent:
    if agent.control == control:
        return agent
    tx.emit(_EVENTS[control], f"{control or 'resumed'} {agent.name}", agent=agent.name)
    # Time spent paused must not count towards going stale.
    agent = tx.update(agent, control=control, prompt_since_stop="", seen_at=tx.now)
    if control:
        return _withdraw_lifted_notice(tx, agent)
    return _tell_lifted(tx, agent)


def _tell_lifted(tx: Transaction, agent: Agent) -> Agent:
    """Tell the agent that its pause or stop is lifted, if it was told of that pause or stop.

    A paused agent may have ended its turn with its task half done, so the notice about a pause wakes it.
    """
    if agent.told_of:
        notify(tx, agent.name, _LIFTED[agent.told_of], even_the_actor=True, is_work=agent.told_of == "paused")
    return tx.update(agent, told_of=None)


def _withdraw_lifted_notice(tx: Transaction, agent: Agent) -> Agent:
    """Withdraw any unread notice that the agent's tools work again, since it is paused or stopped anew.

    The agent still believes in the earlier pause or stop, so `told_of` is set back to that.
    """
    controls = {text: control for control, text in _LIFTED.items()}
    for message in tx.inbox(agent.name):
        if message.sender == FLYBRIDGE and message.text in controls:
            set_receipt(tx, message, agent.name, "undeliverable")
            agent = tx.update(agent, told_of=controls[message.text])
    return agent
