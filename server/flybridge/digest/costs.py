"""What the agents have spent since a place in history: their totals now, less those that the log shows for then."""

from typing import NamedTuple

from flybridge.model.agent import Agent
from flybridge.model.effort import Effort, TokenCount, total
from flybridge.model.look import Look
from flybridge.sessions.transcripts import model_prices
from flybridge.store.board import Board
from flybridge.store.store import Store

MOST_COMMITS = 10_000
MOST_AGENTS = 2_000


class Share(NamedTuple):
    agent: str
    effort: Effort | None  # None if it was at work and what it spent is unknown


class Spending(NamedTuple):
    effort: Effort | None  # partial if any share is unknown, and None if all are
    shares: list[Share]  # the greatest first; empty if no agent was seen at work


def since(store: Store, board: Board, look: Look) -> Spending:
    names = board.history.agents_around(look.seq, MOST_AGENTS)
    agents = [agent for name in names if (agent := board.get(Agent, name))]
    new = {agent.name: Effort() for agent in agents if agent.created_at > look.time}
    then = _efforts_then(store, board, look, {agent.name for agent in agents if agent.effort} - new.keys()) | new
    shares = []
    for agent in agents:
        spent = _less(store, agent.effort, then[agent.name]) if agent.effort and agent.name in then else None
        if spent or agent.seen_at > look.time or board.history.events(actor=agent.name, after=look.seq, first=1):
            shares.append(Share(agent.name, spent))
    shares.sort(key=_size, reverse=True)
    unread = [None] * (len(names) == MOST_AGENTS)
    return Spending(total([*(share.effort for share in shares), *unread]), shares)


def _efforts_then(store: Store, board: Board, look: Look, names: set[str]) -> dict[str, Effort]:
    """Of those whose effort has changed since: the first change says what it was."""
    found: dict[str, Effort] = {}
    for commit in store.commits_in(board, look.commit, min(board.head().number, look.commit + MOST_COMMITS)):
        if len(found) == len(names):
            break
        for change in commit.changes if commit.time >= look.time else ():
            if change.table != Agent.table or change.was is None:
                continue
            if change.now is None or "effort" in change.now:  # a renamed agent's record goes, and another comes
                name = str(change.key) if change.key in names else board.present_name(str(change.key))
                if name in names and name not in found:
                    found[name] = Effort.model_validate(change.was.get("effort") or {})
    return found


def _less(store: Store, now: Effort, then: Effort) -> Effort | None:
    if not now.tokens or (tokens := _more(now.tokens, then.tokens)) == TokenCount():
        return None
    models = {model: _more(count, then.models.get(model)) for model, count in now.models.items()}
    used = {model: count for model, count in models.items() if count != TokenCount()}
    spent = Effort(tokens=tokens, models=used, partial=now.partial)
    before = then.cost if then.tokens else 0.0
    if now.cost is not None and before is not None and now.cost > before:
        return spent.model_copy(update={"cost": now.cost - before})
    return model_prices.priced(store, spent)


def _more(now: TokenCount, then: TokenCount | None) -> TokenCount:
    before = (then or TokenCount()).model_dump()
    return TokenCount(**{kind: max(0, count - before[kind]) for kind, count in now.model_dump().items()})


def _size(share: Share) -> tuple[float, int]:
    effort = share.effort or Effort()
    return effort.cost or effort.cost_at_least or 0, effort.tokens.fresh if effort.tokens else -1
