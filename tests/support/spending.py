"""Giving an agent totals without a transcript."""

from flybridge.board import daily_spending
from flybridge.model.effort import Effort, TokenCount


def set_effort(tx, name, effort):
    """Set an agent's totals, and add what they have gained to today."""
    agent = tx.agent(name)
    before = agent.effort or Effort()
    tokens = (effort.tokens or TokenCount()).fresh - (before.tokens or TokenCount()).fresh
    gain = Effort(tokens=TokenCount(input=tokens))
    gain = gain.costing(effort.known_cost - before.known_cost, is_whole=effort.cost is not None)
    daily_spending.add(tx, daily_spending.day_of(tx.now), gain)
    tx.update(agent, effort=effort)
