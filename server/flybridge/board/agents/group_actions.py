"""One of the person's actions on several agents, in one commit. A refusal for one does not stop the others."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from flybridge.board import messages
from flybridge.board.agents import agent_controls
from flybridge.board.caller import transactional
from flybridge.model.agent import Agent
from flybridge.model.errors import ConflictError, ForbiddenError, NotFoundError
from flybridge.model.message import Message
from flybridge.store.transaction import Transaction


class Reached(NamedTuple):
    agents: list[Agent]  # as they are afterwards
    refused: dict[str, str]  # the reason for each refusal, by the agent's name
    sent: Sequence[Message] = ()


@transactional
def send(
    tx: Transaction, names: Sequence[str], text: str, *, redirect: bool = False, seen: Collection[int] | None = None
) -> Reached:
    """Send each agent its own copy of a text that the person has typed, so that each has its own receipt."""
    sent = []

    def send_to(agent: Agent) -> None:
        if agent.presence == "ended":
            raise ConflictError(f"{agent.name} has ended, so nobody would read it.")
        sent.append(messages.send(tx, agent.name, text, redirect=redirect, seen=seen, is_typed=True))

    return _each(tx, names, send_to)._replace(sent=sent)


@transactional
def pause(tx: Transaction, names: Sequence[str]) -> Reached:
    def pause_one(agent: Agent) -> None:
        if agent.control == "stopped":
            raise ConflictError(f"{agent.name} is stopped, and stays so.")
        agent_controls.pause(tx, agent.name)

    return _each(tx, names, pause_one)


@transactional
def resume(tx: Transaction, names: Sequence[str]) -> Reached:
    def resume_one(agent: Agent) -> None:
        if not agent_controls.resume(tx, agent.name):
            raise ConflictError(f"{agent.name} was not paused.")

    return _each(tx, names, resume_one)


@transactional
def stop(tx: Transaction, names: Sequence[str]) -> Reached:
    return _each(tx, names, lambda agent: agent_controls.stop(tx, agent.name))


def _each(tx: Transaction, names: Sequence[str], action: Callable[[Agent], object]) -> Reached:
    """Apply `action` to each named agent, and collect the refusals. `action` must refuse before it changes anything."""
    reached = Reached([], {})
    for name in names:
        try:
            action(tx.agent(name))
        except (ConflictError, ForbiddenError, NotFoundError) as refusal:
            reached.refused[name] = str(refusal)
        else:
            reached.agents.append(tx.agent(name))
    return reached
