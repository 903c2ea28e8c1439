"""What an agent or a task has spent up to this moment. Nothing here commits."""

import time

from flybridge.model.agent import Agent
from flybridge.model.effort import Effort, total
from flybridge.model.task import Task
from flybridge.sessions.costs.bills import SessionBill, with_bill
from flybridge.sessions.costs.model_prices import PriceList
from flybridge.sessions.transcripts import agent_facts, usage_cache
from flybridge.sessions.transcripts.ledger import Ledger
from flybridge.store.store import Store


def effort_of(store: Store, agent: Agent, seconds: float = 10) -> Effort | None:
    """Return an agent's own effort, without its sub-agents'.

    If reading takes longer than `seconds` the effort is partial, and the next call reads on.
    """
    return _effort_by(store, store.read().find_agent(agent.name) or agent, time.monotonic() + seconds)


def effort_of_task(store: Store, task: Task) -> Effort | None:
    """Return the effort of a task and its subtasks, as last committed."""
    below = store.read().descendants(task.id, observed_too=True)
    effort = total(one.effort for one in (task, *below) if one.takes_effort)
    if effort is None:
        return None
    return PriceList.of(store).priced(effort)


def effort_with(store: Store, agent: Agent, ledger: Ledger, deadline: float) -> Effort | None:
    """Return the effort in the agent's record with what its ledger adds."""
    effort = agent.effort or Effort()
    if ledger.drift:
        return effort.model_copy(update={"drift": ledger.drift, "partial": True})
    if not (agent.effort or ledger.shares):
        return None
    for share in ledger.shares.values():
        effort += ledger.effort_in(share)
    facts: dict[str, object] = {"partial": ledger.is_behind or ledger.is_lacking, "drift": "", "session_cost": None}
    if ledger.model and not ledger.is_behind:
        facts |= {"model": ledger.model, "context": ledger.context, "window": ledger.window}
    effort = PriceList.of(store).priced(effort).model_copy(update=facts)

    bill = ledger.bill()
    if not ledger.cursors and agent.effort and agent.effort.session_cost:  # the host has deleted the transcript
        bill = SessionBill(agent.effort.session_cost, is_current=True)
    if bill is None or ledger.is_behind:
        return effort
    below = [_effort_by(store, one, deadline) for one in _sub_agents_of(store, agent)]
    sub_agents = total(filter(None, below))
    if sub_agents and sub_agents.partial:  # what they lack would be charged to this agent, and later to them as well
        return effort.model_copy(update={"session_cost": bill.dollars if bill.is_current else None})
    return with_bill(effort, bill, sub_agents)


def _effort_by(store: Store, agent: Agent, deadline: float) -> Effort | None:
    if agent_facts.why_unread(store, agent):
        return agent.effort
    return effort_with(store, agent, usage_cache.caught_up(store, agent, deadline), deadline)


def _sub_agents_of(store: Store, agent: Agent) -> list[Agent]:
    """Return the agents below this one that run in its host's process, and so are part of the host's figure."""
    found = []
    for child in store.read().children(agent.name):
        if child.host_id and child.host == agent.host and not child.run:
            found += [child, *_sub_agents_of(store, child)]
    return found
