"""Keeping the evidence in the tasks' records up to date, so that showing it costs nothing.

The upkeep calls this, and so does each command that shows evidence. The rules are loaded only when there is news.
"""

import time
from contextlib import suppress
from pathlib import Path

from flybridge import stored_paths
from flybridge.board.caller import Caller
from flybridge.evidence import alarms
from flybridge.evidence.memory import Memory, stamp_of
from flybridge.model.agent import Agent
from flybridge.model.errors import FlybridgeError
from flybridge.model.event_types import EVENT_TYPES
from flybridge.model.task import Task
from flybridge.model.work_evidence import Evidence, SuiteState
from flybridge.repo.checkout import head_moved_at
from flybridge.store.board import Board
from flybridge.store.live import servers
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction

_NEWS = (
    *(name for name in EVENT_TYPES if name.startswith(("task.", "tasks.", "work.", "check."))),
    *("agent.tested", "agent.bypassed_hooks", "agent.began", "agent.finished", "agent.answered", "agent.renamed"),
)
_MOST_FINISHED = 300  # only so many of the last to finish are kept up to date, besides their ancestors
_SOONEST_LOOK_SECONDS, _LATEST_LOOK_SECONDS = 3, 30
_REST_PER_LOOK = 100  # so looking takes about a hundredth of the time


def refresh(store: Store, *, looks_now: bool = False) -> None:
    """Bring the evidence of running and lately finished tasks up to date, with its alerts.

    No hook tells of the person's own edits, so files are looked at every few seconds, or at once with `looks_now`.
    """
    if store.read_only or not store.exists():
        return
    memory = Memory.of(store)
    rest = min(max(_SOONEST_LOOK_SECONDS, memory.look_seconds * _REST_PER_LOOK), _LATEST_LOOK_SECONDS)
    if memory.to_look_at and (looks_now or not 0 <= time.time() - memory.looked_at < rest):
        _look(store, memory)
    if not _has_news(store, memory):
        return
    had_looked_at = set(memory.to_look_at)
    _assess_all(store, memory)
    if not had_looked_at.issuperset(memory.to_look_at):  # a new pass may be stale already
        _look(store, memory)
        if _has_news(store, memory):
            _assess_all(store, memory)


def catch_up(store: Store, *, thoroughly: bool) -> None:
    """Refresh for a command, which a failure does not stop. The upkeep reports it.

    Without `thoroughly`, transcripts are read only if an agent is in mid-turn and no server follows it.
    """
    with suppress(FlybridgeError, OSError):
        is_in_turn = any(agent.transcripts and agent.presence == "active" for agent in store.read().agents())
        if thoroughly or (is_in_turn and not servers.any_alive(store.folder.path)):
            from flybridge.sessions.transcripts import usage_sync

            usage_sync.follow_all(store)
        refresh(store, looks_now=thoroughly)


def of_task(store: Store, task: Task) -> Evidence:
    """Return the present evidence of any task, however old. This reads transcripts and runs git."""
    from flybridge.evidence.assessment import Assessor

    catch_up(store, thoroughly=True)
    task = store.read().task(task.id)
    if task.todo and task.parent_task_id:  # the lines of a step on a to-do list are its parent's
        task = store.read().task(task.parent_task_id)
    if task.evidence and (task.machine != store.log.machine and task.started_at):
        return task.evidence
    is_unread = not (task.finished_at or task.piece)
    return Assessor(store, [task], Memory.of(store), reads_every_diff=is_unread).assess(task)


def of_agent(store: Store, agent: Agent) -> Evidence:
    """Return the present evidence of an agent and its sub-agents. This reads transcripts and may run git."""
    from flybridge.evidence import assessment

    catch_up(store, thoroughly=True)
    return assessment.of_agent(store, agent)


def _look(store: Store, memory: Memory) -> None:
    from flybridge.changes.diffs import version_sync

    memory.looked_at = time.time()
    for checkout in filter(Path.is_dir, map(Path, memory.to_look_at)):
        version_sync.present(store.folder, checkout)
    memory.look_seconds = time.time() - memory.looked_at
    memory.save(store)


def _signs(store: Store) -> dict[str, str]:
    """Return how the journals and the main checkout's HEAD look now."""
    journals = store.folder.path.glob(f"{stored_paths.LINES}/*/{stored_paths.JOURNAL}")
    return {str(file): stamp_of(file) for file in journals} | {"HEAD": str(head_moved_at(store.folder.root))}


def _has_news(store: Store, memory: Memory) -> bool:
    history = store.read().history
    if memory.seq > history.last_seq or history.events(types=_NEWS, after=memory.seq, first=1):
        return True
    return {file: stamp_of(file) for file in memory.stamps} | _signs(store) != memory.stamps


def _assess_all(store: Store, memory: Memory) -> None:
    memory.seq, memory.stamps, memory.to_look_at = store.read().history.last_seq, _signs(store), []
    tasks = _tasks_to_assess(store)
    memory.keep_only({task.id for task in tasks})
    if tasks:
        from flybridge.evidence.assessment import Assessor

        assessor = Assessor(store, tasks, memory)
        found = [(task, assessor.assess(task)) for task in tasks]
        exposed = (task for task, one in found if _may_turn_on_an_edit(one.tests))
        memory.to_look_at = sorted({str(store.folder.checkout_of(task)) for task in exposed})
        news = [(task, one) for task, one in found if one != task.evidence and (task.evidence or _is_telling(one))]
        if news and not Caller.upkeep(store).commit(lambda tx: _store(tx, news)):
            return
    memory.save(store)


def _tasks_to_assess(store: Store) -> list[Task]:
    """Return this machine's tasks whose evidence may have changed, each after those beneath it."""
    board = store.read()
    with_alerts = (board.get(Task, alert.task_id or 0) for alert in board.alerts() if alert.kind in alarms.KINDS)
    unsettled = [task for task in board.lately_finished(_MOST_FINISHED) if not task.has_frozen_evidence]
    running = [task for task in board.running() if _can_be_judged_yet(board, task)]
    depths: dict[int, tuple[int, Task]] = {}
    for task in (*running, *unsettled, *filter(None, with_alerts)):
        was_seen_to_start = task.snapshot_id or task.changes or task.piece  # unlike one that was imported
        if was_seen_to_start and task.removed_in is None and task.machine == store.log.machine:
            line = [task, *board.lineage(task)]
            depths |= {one.id: (len(line) - place, one) for place, one in enumerate(line) if not one.todo}
    return [task for _, task in sorted(depths.values(), key=lambda pair: (-pair[0], pair[1].id))]


def _can_be_judged_yet(board: Board, task: Task) -> bool:
    """False for a running task that neither a hook nor a check has told anything of."""
    owner = board.find_agent(task.owner)
    checked = board.history.events(task_id=task.id, types=["check.passed", "check.failed"], first=1)
    return bool(task.evidence or checked or (owner and owner.hooks))


def _may_turn_on_an_edit(tests: SuiteState) -> bool:
    """True if an edit by the person could make these tests stale, or take back what has."""
    return tests.state in ("passed", "stale") and not (tests.frozen_at or tests.own_change)


def _is_telling(evidence: Evidence) -> bool:
    """False for work of which nothing is known, as without hooks or checks. That is not worth a commit."""
    return bool(evidence.flags or evidence.tests.command or evidence.tests.state != "unknown")


def _store(tx: Transaction, news: list[tuple[Task, Evidence]]) -> bool:
    """Store the tasks' new evidence. Return False, with nothing stored, if another process was first."""
    latest = [tx.get(Task, task.id) or task for task, _ in news]
    if any(now.evidence != task.evidence for now, (task, _) in zip(latest, news, strict=True)):
        return False
    for task, (_, evidence) in zip(latest, news, strict=True):
        # With no new revision, which would outdate the copy in the person's editor.
        alarms.follow(tx, tx.put(task.changed(evidence=evidence)))
    return True
