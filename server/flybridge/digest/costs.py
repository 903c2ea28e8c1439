"""What the agents have spent since a point in history: their present totals minus their totals at that point."""

from typing import NamedTuple

from flybridge.model.agent import Agent
from flybridge.model.effort import Effort, TokenCount, total
from flybridge.model.look import Look
from flybridge.sessions.costs.model_prices import PriceList
from flybridge.store.board import Board
from flybridge.store.store import Store

MOST_COMMITS = 10_000
MOST_AGENTS = 2_000


class Share(NamedTuple):
    """One agent's part of the spending."""

    agent: str
    effort: Effort | None  # None if the agent worked, but its spending is unknown


class Spending(NamedTuple):
    effort: Effort | None  # partial if any share is unknown, and None if all are
    shares: list[Share]  # the greatest first; empty if no agent was seen at work


def since(store: Store, board: Board, look: Look) -> Spending:
    """Return what the agents have spent since `look`, in total and for each agent."""
    names = board.history.agents_around(look.seq, MOST_AGENTS)
    agents = [agent for name in names if (agent := board.get(Agent, name))]
    new = {agent.name: Effort() for agent in agents if agent.created_at > look.time}
    then = _efforts_at(store, board, look, {agent.name for agent in agents if agent.effort} - new.keys()) | new
    shares = []
    for agent in agents:
        spent = None
        if agent.effort and agent.name in then:
            spent = _spent_between(store, agent.effort, then[agent.name])
        if spent or agent.seen_at > look.time or board.history.events(actor=agent.name, after=look.seq, first=1):
            shares.append(Share(agent.name, spent))
    shares.sort(key=_share_size, reverse=True)
    efforts = [share.effort for share in shares]
    if len(names) == MOST_AGENTS:
        efforts.append(None)  # there may be more agents than were read, so the total is partial
    return Spending(total(efforts), shares)


def _efforts_at(store: Store, board: Board, look: Look, names: set[str]) -> dict[str, Effort]:
    """Return the totals that the named agents had at `look`, by agent name.

    Each is read from the first later commit that changed it. An agent whose total has not changed is left out.
    """
    found: dict[str, Effort] = {}
    for commit in store.commits_in(board, look.commit, min(board.head().number, look.commit + MOST_COMMITS)):
        if len(found) == len(names):
            break
        if commit.time < look.time:
            continue
        for change in commit.changes:
            if change.table != Agent.table or change.was is None:
                continue
            # Renaming an agent deletes its record and adds another, so a deletion counts too.
            if change.now is None or "effort" in change.now:
                name = str(change.key)
                if change.key not in names:
                    name = board.present_name(name)
                if name in names and name not in found:
                    found[name] = Effort.model_validate(change.was.get("effort") or {})
    return found


def _spent_between(store: Store, now: Effort, then: Effort) -> Effort | None:
    """Return the tokens and cost that were added between two totals, or None if no tokens were."""
    if not now.tokens or (tokens := _token_increase(now.tokens, then.tokens)) == TokenCount():
        return None
    models = {model: _token_increase(count, then.models.get(model)) for model, count in now.models.items()}
    used = {model: count for model, count in models.items() if count != TokenCount()}
    spent = Effort(tokens=tokens, models=used, partial=now.partial)
    if now.cost is not None and (then.cost is not None or not then.tokens) and now.cost > then.known_cost:
        return spent.costing(now.cost - then.known_cost, is_whole=True)
    list_costs = {}
    for model in used.keys() & now.list_costs.keys():
        if model in then.list_costs or model not in then.models:
            list_costs[model] = now.list_costs[model] - then.list_costs.get(model, 0)
    return PriceList.of(store).priced(
        spent.model_copy(update={"list_costs": list_costs, "underpriced": now.underpriced})
    )


def _token_increase(now: TokenCount, then: TokenCount | None) -> TokenCount:
    before = (then or TokenCount()).model_dump()
    return TokenCount(**{kind: max(0, count - before[kind]) for kind, count in now.model_dump().items()})


def _share_size(share: Share) -> tuple[float, int]:
    """Return a sort key for a share: its cost, then its fresh tokens."""
    effort = share.effort or Effort()
    fresh_tokens = effort.tokens.fresh if effort.tokens else -1
    return effort.cost or effort.cost_at_least or 0, fresh_tokens
