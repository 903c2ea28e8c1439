"""Puts what an agent's ledger has gained onto the board: totals, events, titles and alerts."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from flybridge.board import alerts, budgets, daily_spending
from flybridge.board.agents import turns, waits
from flybridge.board.caller import Caller
from flybridge.hosts.transcript_entries import Failure
from flybridge.model.agent import Agent
from flybridge.model.effort import Effort
from flybridge.model.errors import FlybridgeError
from flybridge.model.task import Task
from flybridge.model.workflow import Workflow
from flybridge.sessions import titles
from flybridge.sessions.costs.model_prices import PriceList
from flybridge.sessions.stuck import Stuck
from flybridge.sessions.transcripts import agent_efforts, agent_facts, usage_cache
from flybridge.sessions.transcripts.ledger import Ledger, Place
from flybridge.store.live import activity
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction

_COMMIT_SECONDS = 20  # for which totals alone may wait, so that the log does not grow with every request
_ROUND_SECONDS = 1
_LEAST_SECONDS = 0.05  # for each agent, so that one huge transcript does not hold up the others
_HOOK_SECONDS = 0.5
_LAST_LINES_SECONDS = 60  # a host writes on after its last hook
_MOST_ENDED = 100
_LEDGER_SECONDS = 7 * 86_400


@dataclass
class _Watch:
    """What one process remembers, so that a round in which nothing happened opens no file."""

    seq: int = 0  # of the last `agent.ended`
    ended: dict[str, float] = field(default_factory=dict)  # when each agent that may still write has ended
    synced: dict[str, object] = field(default_factory=dict)  # each agent's state when the board last had all of it
    behind: set[str] = field(default_factory=set)  # agents whose transcripts were too long for one round


_WATCHES = WeakKeyDictionary[Store, _Watch]()


def follow_all(store: Store) -> None:
    """Read on in the transcripts of this machine's agents for about a second, and commit what is worth it."""
    if store.read_only:
        return
    board, watch = store.read(), _WATCHES.setdefault(store, _Watch())
    for event in board.history.events(types=["agent.ended"], after=watch.seq, last=_MOST_ENDED):
        watch.seq, watch.ended[event.data.get("agent", "")] = event.seq, event.time
    deadline = time.monotonic() + _ROUND_SECONDS
    synced: dict[str, object] = {}
    unsynced = set()
    for agent in (*board.agents(), *filter(None, map(board.find_agent, watch.ended))):
        if agent.transcripts and agent.machine == store.log.machine:
            state = agent_facts.stamp(store, agent), agent.presence, agent.window, agent.stuck
            until = max(deadline, time.monotonic() + _LEAST_SECONDS)
            if watch.synced.get(agent.name) == state or _follow(store, agent, until):
                synced[agent.name] = state
            else:
                unsynced.add(agent.name)
    recently = store.now() - _LAST_LINES_SECONDS
    watch.ended = {name: when for name, when in watch.ended.items() if when > recently or name in unsynced}
    watch.synced = synced
    watch.behind &= unsynced


def still_to_read(store: Store) -> int:
    """Return how many agents' transcripts this process is in the middle of."""
    if watch := _WATCHES.get(store):
        return len(watch.behind)
    return 0


def settle(store: Store, name: str, *, helpers_too: bool = False) -> None:
    """Commit what an agent's transcript has gained, in half a second at most.

    The hook at the end of a turn or a session calls this, since no other process of ours may be running.
    """
    board, deadline = store.read(), time.monotonic() + _HOOK_SECONDS
    family = [board.agent(name)]
    with suppress(FlybridgeError):  # the upkeep reports it
        for agent in family:
            if time.monotonic() < deadline:
                if helpers_too:
                    family += reversed(board.children(agent.name))
                _follow(store, store.read().agent(agent.name), deadline, rests=True)


def prune(store: Store) -> None:
    """Delete the ledgers that have not changed for a week."""
    for file in usage_cache.folder_of(store).glob("*"):
        with suppress(FileNotFoundError):
            if time.time() - file.stat().st_mtime > _LEDGER_SECONDS:
                file.unlink()


def _follow(store: Store, agent: Agent, deadline: float, *, rests: bool = False) -> bool:
    """Read on in one agent's transcripts and commit the news. Return True if the board now has all that they hold."""
    caller, rests = Caller(store, agent.name), rests or agent.presence != "active"
    if agent_facts.why_unread(store, agent):
        if agent.stuck:
            caller.commit(lambda tx: _show_stuck(tx, tx.agent(agent.name), None))
        return True
    ledger = usage_cache.caught_up(store, agent, deadline)
    behind = _WATCHES.setdefault(store, _Watch()).behind
    if ledger.is_behind:
        behind.add(agent.name)
        return False
    behind.discard(agent.name)
    effort = agent_efforts.effort_with(store, agent, ledger, deadline)
    if ledger.drift:
        if effort != agent.effort:
            caller.commit(lambda tx: _show_drift(tx, tx.agent(agent.name), effort))
        return True
    if ledger.ending and (agent.presence == "active" or any(wait.is_unnamed for wait in agent.waits)):
        _end_turn(store, agent, ledger.ending)

    trouble = None
    if agent.live and not rests:
        trouble = _trouble(agent, ledger)
    has_new_title = ledger.title is not None and not agent.parent and ledger.title.text != agent.title
    has_news = bool(ledger.notes) or has_new_title or _kind_of(trouble) != agent.stuck
    if not has_news and effort == agent.effort:
        return True
    if not (has_news or rests) and _totals_can_wait(store, agent, ledger):
        return False
    prices = PriceList.of(store)
    shares = [(share.place, prices.priced(ledger.effort_in(share))) for share in ledger.shares.values()]

    def enter(tx: Transaction) -> bool:
        latest = tx.find_agent(agent.name)
        if latest is None or latest.bookmarks != ledger.base:  # another process was first
            return False
        _charge_the_bill(tx, latest.effort, effort)
        tx.update(latest, effort=effort, bookmarks=ledger.bookmarks())
        for place, spent in shares:
            _charge(tx, latest.name, spent.model_copy(update={"partial": ledger.is_lacking}), place)
        for note in ledger.notes:
            tx.emit(note.type, note.text, tx.get(Task, note.task_id or 0), agent=latest.name, **note.data)
        _show_stuck(tx, latest, trouble)
        if ledger.title and latest.transcripts == agent.transcripts:  # else it was cleared meanwhile
            titles.note_title(tx, tx.agent(latest.name), ledger.title.text, by_person=ledger.title.by_person)
        return True

    return caller.commit(enter)


def _totals_can_wait(store: Store, agent: Agent, ledger: Ledger) -> bool:
    """True if the board has some totals for the agent, and what they lack is only seconds old."""
    if not (agent.effort and agent.effort.tokens and ledger.since):
        return False
    return 0 <= store.now() - ledger.since < _COMMIT_SECONDS


def _end_turn(store: Store, agent: Agent, ending: Failure) -> None:
    """End a turn whose failure or interruption only the transcript tells of."""

    def enter(tx: Transaction) -> None:
        # A prompt's hook comes before its line, so an ending that is older than the last hook is an earlier turn's.
        earliest = activity.last_seen(str(store.folder.path), agent.name) + store.log.skew
        if tx.agent(agent.name).state == "failed":  # a hook has told so, just before or after this line
            earliest -= _LAST_LINES_SECONDS
        if (ending.time or 0) < earliest:
            return
        if ending.interrupted:
            turns.interrupted(tx, agent.name)
        else:
            turns.failed(tx, agent.name, ending.text)

    Caller.upkeep(store).commit(enter)


def _charge(tx: Transaction, name: str, spent: Effort, place: Place) -> None:
    """Add what was spent to its day and, unless it is from before the agent joined, to its task and workflow."""
    daily_spending.add(tx, place.day, spent)
    if place.hour is None:
        return
    if place.task_id:
        task = tx.get(Task, place.task_id)
    else:  # an observed task begins at the first edit, but the reading and thinking that led to it are its own too
        task = next((one for one in tx.running(name) if one.observed), None)
    if task:
        # With no new revision, which would outdate the copy in the person's editor several times a minute.
        tx.put(task.changed(effort=(task.effort or Effort()) + spent))
    elif (agent := tx.agent(name)).taskless:
        tx.update(agent, lead_in=(agent.lead_in or Effort()) + spent)
    if place.workflow_id and (workflow := tx.get(Workflow, place.workflow_id)):
        whole = (workflow.effort or Effort()) + spent
        tx.update(workflow, effort=whole.model_copy(update={"context": None, "window": None}))
    elif spent.tokens:
        budgets.count_outside_workflows(tx, place.hour, spent.tokens.fresh)


def _charge_the_bill(tx: Transaction, before: Effort | None, after: Effort | None) -> None:
    """Add to today what the host's own figure has added to a session's cost."""
    gain = (after or Effort()).unexplained_cost - (before or Effort()).unexplained_cost
    daily_spending.add(tx, daily_spending.day_of(tx.now), Effort(cost=gain))


def _show_drift(tx: Transaction, agent: Agent, effort: Effort | None) -> None:
    """Mark the agent's figures as unknown. Its bookmarks stay, so that a newer Flybridge can count the rest."""
    tx.update(agent, effort=effort)
    daily_spending.add(tx, daily_spending.day_of(tx.now), Effort(partial=True))
    _show_stuck(tx, agent, None)


def _trouble(agent: Agent, ledger: Ledger) -> Stuck | None:
    """Return how a working agent is stuck.

    Only new calls can raise an alert. The others may be the last turn's, since a prompt's hook comes before its line.
    """
    has_new_calls = any(share.sums.calls or share.sums.failures for share in ledger.shares.values())
    if agent.stuck or has_new_calls or ledger.notes:
        return ledger.calls.stuck()
    return None


def _kind_of(trouble: Stuck | None) -> str:
    if trouble:
        return trouble.kind
    return ""


def _show_stuck(tx: Transaction, agent: Agent, trouble: Stuck | None) -> None:
    """Raise or close the agent's alert. It is raised once for as long as it lasts, even if the person dismisses it."""
    was_stuck = bool(tx.agent(agent.name).stuck)
    tx.update(agent, stuck=_kind_of(trouble))
    if trouble and not was_stuck:
        tx.emit("agent.stuck", trouble.text, waits.task_of(tx, agent.name), agent=agent.name, kind=trouble.kind)
        alerts.raise_alert(tx, "stuck", agent.name, f"{agent.name} {trouble.text}.", agent=agent.name)
    elif was_stuck and not trouble:
        for alert in tx.alerts():
            if alert.kind == "stuck" and tx.present_name(alert.about) == agent.name:
                tx.update(alert, open=False)
