"""Stops agents at the person's request, and ends the processes of those that Flybridge started."""

from collections.abc import Sequence
from typing import NamedTuple

from flybridge.board import scheduler_lease
from flybridge.board.agents import agent_controls, group_actions
from flybridge.board.caller import Caller
from flybridge.model.agent import EVERYONE, Agent, fold
from flybridge.runner.records import runs
from flybridge.store.transaction import Transaction


class Stopped(NamedTuple):
    agents: list[Agent]
    ended: list[Agent]  # the agents whose processes were ended
    shift_too: bool  # whether the scheduler of `run --ready` was stopped as well


def stop(person: Caller, who: str) -> Stopped:
    """Stop the named agent, or all agents and the scheduler, and end their processes on this machine.

    An agent on another machine is ended by its own supervisor, once that sees the stop on the board.
    """
    board, is_all = person.store.read(), fold(who) == EVERYONE
    named = board.every(Agent) if is_all else [board.agent(who)]
    over = [agent for agent in named if agent.run and agent.run.ending and agent.presence == "ended"]
    if runs.end_processes(over) and not is_all:  # the run had ended already, but had left processes behind
        return Stopped(over, over, shift_too=False)

    def decide(tx: Transaction) -> Stopped:
        shift_too = is_all and scheduler_lease.end(tx, "no more tasks are started: all were stopped")
        agents = agent_controls.stop(tx, who)
        return Stopped(agents, _started_here(agents, tx.machine), shift_too)

    stopped = person.commit(decide)
    _end(person, stopped.ended)
    return stopped


def stop_each(person: Caller, names: Sequence[str]) -> group_actions.Reached:
    reached = group_actions.stop(person, names)
    _end(person, _started_here(reached.agents, person.store.log.machine))
    return reached


def _started_here(agents: list[Agent], machine: str) -> list[Agent]:
    return [agent for agent in agents if agent.started and agent.machine == machine]


def _end(person: Caller, agents: list[Agent]) -> None:
    runs.end_processes(agents)
    for agent in agents:
        runs.end(person, agent.name, "stopped", f"{agent.name} was stopped")
