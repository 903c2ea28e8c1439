"""Following transcripts: what an agent's ledger has gained goes onto the board, as totals, events and alerts."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from flybridge.board import alerts, budgets
from flybridge.board.agents import turns, waits
from flybridge.board.caller import Caller
from flybridge.hosts.transcript_entries import Failure
from flybridge.model.agent import Agent
from flybridge.model.effort import Effort
from flybridge.model.errors import FlybridgeError
from flybridge.model.task import Task
from flybridge.model.workflow import Workflow
from flybridge.sessions.transcripts import agent_facts, model_prices, stuck, usage_cache
from flybridge.sessions.transcripts.stuck import Stuck
from flybridge.sessions.transcripts.usage_cache import Ledger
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
    ended: dict[str, float] = field(default_factory=dict)
    settled: dict[str, object] = field(default_factory=dict)
    behind: set[str] = field(default_factory=set)  # agents whose transcripts were too long for one round


_WATCHES = WeakKeyDictionary[Store, _Watch]()


def follow_all(store: Store) -> None:
    if store.read_only:
        return
    board, watch = store.read(), _WATCHES.setdefault(store, _Watch())
    for event in board.history.events(types=["agent.ended"], after=watch.seq, last=_MOST_ENDED):
        watch.seq, watch.ended[event.data.get("agent", "")] = event.seq, event.time
    deadline, settled = time.monotonic() + _ROUND_SECONDS, {}
    for agent in (*board.agents(), *filter(None, map(board.find_agent, watch.ended))):
        if agent.transcripts and agent.machine == store.log.machine:
            state = agent_facts.stamp(store, agent), agent.presence, agent.window, agent.stuck
            until = max(deadline, time.monotonic() + _LEAST_SECONDS)
            settled[agent.name] = state if watch.settled.get(agent.name) == state or _follow(store, agent, until) else 0
    recently = store.now() - _LAST_LINES_SECONDS
    watch.ended = {name: when for name, when in watch.ended.items() if when > recently or settled.get(name) == 0}
    watch.settled = dict(settled)
    watch.behind &= settled.keys()


def still_to_read(store: Store) -> int:
    """How many agents' transcripts this process is in the middle of."""
    return len(watch.behind) if (watch := _WATCHES.get(store)) else 0


def settle(store: Store, name: str, *, helpers_too: bool = False) -> None:
    """For the hook at the end of a turn or a session, after which no process of ours may run. It is brief."""
    board, deadline = store.read(), time.monotonic() + _HOOK_SECONDS
    family = [board.agent(name)]
    with suppress(FlybridgeError):  # the upkeep reports it
        for agent in family:
            if time.monotonic() < deadline:
                _follow(store, agent, deadline, rests=True)
                family += board.children(agent.name)[::-1] if helpers_too else []


def prune(store: Store) -> None:
    for file in usage_cache.folder_of(store).glob("*"):
        with suppress(FileNotFoundError):
            if time.time() - file.stat().st_mtime > _LEDGER_SECONDS:
                file.unlink()


def _follow(store: Store, agent: Agent, deadline: float, *, rests: bool = False) -> bool:
    """Whether the board now has all that the transcripts hold."""
    caller, rests = Caller(store, agent.name), rests or agent.presence != "active"
    if agent_facts.why_unread(store, agent):
        if agent.stuck:
            caller.commit(lambda tx: _show_stuck(tx, tx.agent(agent.name), None))
        return True
    book = usage_cache.caught_up(store, agent, deadline)
    behind = _WATCHES.setdefault(store, _Watch()).behind
    if book.behind:
        behind.add(agent.name)
        return False
    behind.discard(agent.name)
    if book.ending and (agent.presence == "active" or any(wait.is_unnamed for wait in agent.waits)):
        _end_turn(store, agent, book.ending)
    effort, trouble = agent_facts.effort_with(store, agent, book), _trouble(agent, book, rests)
    has_news = bool(book.notes) or (trouble.kind if trouble else "") != agent.stuck
    if not has_news and effort == agent.effort:
        return True
    can_wait = agent.effort and agent.effort.tokens and book.since and 0 <= store.now() - book.since < _COMMIT_SECONDS
    if can_wait and not (has_news or rests):
        return False
    prices = {model: model_prices.price_of(store, model) for model in (effort.models if effort else ())}

    def enter(tx: Transaction) -> bool:
        latest = tx.find_agent(agent.name)
        if latest is None or latest.bookmarks != book.base:  # another process was first
            return False
        tx.update(latest, effort=effort, bookmarks=book.bookmarks())
        for share in book.shares.values():
            if share.hour is not None:
                spent = book.effort_in(share).priced(prices.get)
                _charge(tx, latest.name, spent.model_copy(update={"partial": book.lacking}), share)
        for note in book.notes:
            task = tx.get(Task, note.task_id) if note.task_id else None
            tx.emit(note.type, note.text, task, agent=latest.name, **note.data)
        _show_stuck(tx, latest, trouble)
        return True

    return caller.commit(enter)


def _end_turn(store: Store, agent: Agent, ending: Failure) -> None:
    """For hosts that tell no hook. A prompt's hook comes before its line, so the ending must be newer than any hook."""

    def enter(tx: Transaction) -> None:
        last_step = activity.last_seen(str(store.folder.path), agent.name) + store.log.skew
        lacks_cause = tx.agent(agent.name).state == "failed"  # as a hook has told, just before or after this line
        if (ending.time or 0) < last_step - (_LAST_LINES_SECONDS if lacks_cause else 0):
            return
        if ending.interrupted:
            turns.interrupted(tx, agent.name)
        else:
            turns.failed(tx, agent.name, ending.text)

    Caller.upkeep(store).commit(enter)


def _charge(tx: Transaction, name: str, spent: Effort, share: usage_cache.Share) -> None:
    """An observed task begins at the first edit, but the reading and thinking that led to it are its own too."""
    task = tx.get(Task, share.task_id) if share.task_id else next((t for t in tx.running(name) if t.observed), None)
    if task:
        # With no new revision, which would outdate the copy in the person's editor several times a minute.
        tx.put(task.changed(effort=(task.effort or Effort()) + spent))
    elif (agent := tx.agent(name)).taskless:
        tx.update(agent, lead_in=(agent.lead_in or Effort()) + spent)
    if share.workflow_id and (workflow := tx.get(Workflow, share.workflow_id)):
        whole = (workflow.effort or Effort()) + spent
        tx.update(workflow, effort=whole.model_copy(update={"context": None, "window": None}))
    elif spent.tokens and share.hour is not None:
        budgets.count_outside_workflows(tx, share.hour, spent.tokens.fresh)


def _trouble(agent: Agent, book: Ledger, rests: bool) -> Stuck | None:
    """Calls from before a rest raise nothing: the next prompt's hook comes before its line in the transcript."""
    goes_on = agent.stuck in ("failing", "looping") or any(one.calls or one.failures for one in book.shares.values())
    return stuck.judge(book.steps if goes_on and not rests else [], book.context, book.window) if agent.live else None


def _show_stuck(tx: Transaction, agent: Agent, trouble: Stuck | None) -> None:
    """Once for as long as it lasts, even if the person dismisses it."""
    was = tx.agent(agent.name).stuck
    tx.update(agent, stuck=trouble.kind if trouble else "")
    if trouble and was and (was == "context") == (trouble.kind == "context"):
        return
    for alert in tx.alerts() if was else ():
        if alert.kind == "stuck" and tx.present_name(alert.about) == agent.name:
            tx.update(alert, open=False)
    if trouble:
        task = waits.task_of(tx, agent.name)
        tx.emit("agent.stuck", trouble.text, task, agent=agent.name, kind=trouble.kind)
        alerts.raise_alert(tx, "stuck", agent.name, f"{agent.name} {trouble.text}.", agent=agent.name)
