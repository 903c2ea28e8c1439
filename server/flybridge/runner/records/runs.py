"""A started agent's record: from its claim, through each start of its host, to its end."""

import os
import re
import time
from collections.abc import Sequence

from flybridge.board import alerts, budgets
from flybridge.board.agents import agent_names, presence, registration, waits
from flybridge.board.agents.registration import HostIdentity
from flybridge.board.caller import Caller, transactional
from flybridge.board.task_state import ownership
from flybridge.board.task_state.aside import set_aside
from flybridge.board.task_state.status import News, change_status
from flybridge.changes.checkouts import Place
from flybridge.claims import task_claims
from flybridge.model.agent import PHASES, Agent
from flybridge.model.errors import BlockedError, ConflictError, FlybridgeError, GitError, PausedError
from flybridge.model.run import WHILE_PAUSED, Ending, Order, Run
from flybridge.model.task import Task
from flybridge.model.waits import Process
from flybridge.model.wording import one_line, task_numbers
from flybridge.repo.branches import worktrees
from flybridge.repo.checkout import branch_of, is_checkout
from flybridge.review import checks, worktree_guards
from flybridge.sessions import host_events
from flybridge.store.board import Board
from flybridge.store.live import processes, signals
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction

_LEAVING_SECONDS = 10  # for a supervisor to end a check, and itself


def agent_on(board: Board, task: Task) -> Agent | None:
    """The last one that was started on it, whether or not it still runs."""
    agents = (board.find_agent(name) for name in (task.owner, *task.past_owners) if name)
    started = (agent for agent in agents if agent and agent.run and agent.run.task_id == task.id)
    return max(started, key=lambda agent: (agent.started is not None, agent.seen_at), default=None)


def session_of(agent: Agent) -> str:
    """Empty until a hook has named it. It goes on a command line, and agents can write to the board."""
    return agent.host_id if re.fullmatch(r"(?!run-)\w[\w-]*", agent.host_id) else ""


def is_busy(board: Board, agent: Agent) -> bool:
    """Whether a started agent will go on with no verdict from anyone."""
    task = board.find_task(run.task_id) if (run := agent.started) else None
    if not (run and task):
        return False
    if agent.presence == "active":
        return True
    return bool(run.merge_into) if task.awaits_merge else not (task.status == "in_review" or task.waits_for)


def standing(board: Board, agent: Agent) -> str:
    """Of a started agent, in a word or two."""
    if is_busy(board, agent) or not agent.run:
        return "finishing" if agent.phase == "idle" else PHASES[agent.phase][1]
    task = board.task(agent.run.task_id)
    return "to merge" if task.awaits_merge else "in review" if task.status == "in_review" else "waiting"


def branch_to_merge_into(store: Store) -> str:
    """The main checkout's."""
    if not (branch := branch_of(str(store.folder.root))):
        raise GitError(f"{store.folder.root} is on no git branch, so there is nothing to merge into.")
    return branch


def left_branch(store: Store, branch: str) -> str:
    """Words for it, if the main checkout is no longer on the branch on which a run began."""
    return "" if branch_of(str(store.folder.root)) == branch else f"the main checkout has left the branch {branch}"


def refuse_place(store: Store, *, isolate: bool) -> None:
    if isolate and not worktrees.has_commit(store.folder.root):
        raise GitError(
            f"A worktree needs a git repository with a commit, and {store.folder.root} is none. "
            "Make a commit, or pass --no-worktree."
        )


def refuse_task(board: Board, task: Task) -> None:
    if (agent := agent_on(board, ownership.declared(task))) and agent.started:
        raise ConflictError(f"{agent.name} is on #{task.id} already. `flybridge stop {agent.name}` ends it.")
    if task.status not in ("pending", "in_progress", "failed"):
        way_out = {
            "blocked": f" It waits for: {one_line(task.reason)}. Release it first.",
            "cancelled": " Set it to pending first.",
        }.get(task.status, f" `flybridge reopen {task.id}` asks for more work on it.")
        status = "held" if task.status == "blocked" else task.status.replace("_", " ")
        raise ConflictError(f"#{task.id} is {status}.{way_out}")
    if task.waits_for:
        raise BlockedError(f"#{task.id} waits for {task_numbers(task.waits_for)}.")
    if task.open_subtasks:
        raise BlockedError(f"#{task.id} has open subtasks, {task_numbers(board.open_subtasks(task.id))}. Run those.")


def begin(person: Caller, task_id: int, order: Order, *, in_window: bool) -> Agent:
    """The task is the new agent's, in its place. This process answers for it until it has a supervisor."""
    store = person.store
    refuse_place(store, isolate=order.isolate)
    checks.approved_for(store, store.read().task(task_id))
    presence.refresh(store)
    run = Run(task_id=task_id, token=f"run-{os.urandom(8).hex()}", supervisor=processes.described(os.getpid()))
    agent = _enlist(person, run.model_copy(update={"in_window": in_window, "merge_into": order.merge_into}), order)
    try:
        claim = task_claims.claim(Caller(store, agent.name), task_id, None, Place(order.isolate))
        if claim and claim.task.branch and not is_checkout(store.folder.checkout_of(claim.task)):
            worktrees.restore(worktree_guards.worktree_of(store, claim.task))
    except FlybridgeError as refusal:
        end(Caller.upkeep(store), agent.name, "stopped", str(refusal))
        raise
    return store.read().agent(agent.name)


@transactional
def _enlist(tx: Transaction, run: Run, order: Order) -> Agent:
    task = tx.task(run.task_id)
    refuse_task(tx, task)
    if tx.all_paused():
        raise PausedError(WHILE_PAUSED)
    earlier = agent_on(tx, task)
    if task.status == "failed" or task.owner == tx.actor:
        set_aside(tx, task, "pending", "")
    elif ownership.is_taken(tx, task):
        raise ConflictError(f"#{task.id} is {task.owner}'s. Release it first, or stop {task.owner}.")
    budgets.check_run(tx, task)
    alerts.close_for_task(tx, task, "run", "stale")
    for alert in tx.alerts():
        if (alert.kind, alert.agent) == ("budget", tx.actor):  # there is room again
            tx.update(alert, open=False)
    if order.isolate and not (task.branch or task.past_owners or task.owner) and tx.subtasks(task.id):
        tx.update(task, snapshot_id="", changes=None)  # taken for its subtasks, it would tie it to their checkout
    if earlier and earlier.run:
        run = run.model_copy(update={"reported_partial": earlier.run.reported_partial})
    was_here = earlier and earlier.checkout in ("", str(tx.folder.checkout_of(task))) and task.snapshot_id
    if earlier and earlier.run and was_here and earlier.machine == tx.machine:
        run = run.model_copy(update={"set_up": earlier.run.set_up})
        if earlier.host == order.host and not earlier.live:
            run = run.model_copy(update={"token": earlier.run.token})  # which marks what it has left running
            fresh = {"presence": "active", "control": None, "told_of": None, "checkout": "", "seen_at": tx.now}
            return tx.update(earlier, run=run, host_id=session_of(earlier) or run.token, **fresh)
    name = f"{order.host}-{task.id}"
    agent_names.free_earlier_name(tx, name)
    identity = HostIdentity(order.host, run.token, description=name)
    return registration.arrive_from_host(tx, identity, named=True, hooks=True, run=run)


@transactional
def revise(tx: Transaction, name: str, /, **fields: object) -> Agent:
    agent = tx.agent(name)
    return tx.update(agent, run=agent.run.model_copy(update=fields)) if agent.run else agent


@transactional
def hand_to_supervisor(tx: Transaction, name: str, supervisor: Process) -> Agent:
    return revise(tx, name, supervisor=supervisor)


@transactional
def launching(tx: Transaction, name: str, *, why: str, new_session: bool) -> Agent:
    """Before each start of its host. `why` is empty for the first."""
    agent = revise(tx, presence.welcome_back(tx, tx.agent(name), "").name, prompts=0, words=None, cause="")
    assert agent.run
    task = tx.task(agent.run.task_id)
    if why:
        tx.emit("run.resumed", f"{agent.name} goes on: {why}", task, agent=agent.name)
        alerts.close_for_task(tx, task, "check", "run")  # they are the agent's to mend
    if task.owner == agent.name:
        tx.update(task, interrupted=False, offered=False)
    if new_session and (old := session_of(agent)):
        tx.afterwards.append(lambda: signals.forget(str(tx.folder.path), old))
    host_id = agent.run.token if new_session else agent.host_id
    return tx.update(waits.end(tx, agent), presence="active", host_id=host_id, seen_at=tx.now)


@transactional
def host_exited(tx: Transaction, name: str) -> None:
    agent = tx.agent(name)
    for child in tx.children(agent.name):
        host_events.end_with_descendants(tx, child)
    if agent.live:
        tx.update(waits.end(tx, agent), presence="active", process=None, server="", wakeable=False, turn=None)


@transactional
def rest(tx: Transaction, name: str) -> None:
    """It has nothing to do until someone judges its task, or answers it."""
    if (agent := tx.agent(name)).presence == "active":
        tx.update(agent, presence="idle", seen_at=tx.now)


@transactional
def call_person(tx: Transaction, name: str, text: str) -> None:
    agent = tx.agent(name)
    assert agent.run
    task_id = agent.run.task_id
    alerts.raise_alert(tx, "run", f"task {task_id}", text, task_id=task_id, agent=agent.name)


@transactional
def call_off(tx: Transaction, name: str) -> None:
    if run := tx.agent(name).run:
        alerts.close(tx, "run", f"task {run.task_id}")


@transactional
def await_reply(tx: Transaction, name: str) -> None:
    """Its turn is over, and its window stays open for the person."""
    agent = tx.agent(name)
    if agent.run and agent.presence == "idle" and not agent.waits:
        words = "It was interrupted in its window, and its task waits." if agent.turn else agent.run.words
        waits.begin(tx, agent, "reply", words or "It has finished its turn.")


@transactional
def end(tx: Transaction, name: str, ending: Ending, cause: str = "") -> None:
    """A task that it still works on is freed, or fails if it `gave_up`. Either way its worktree stays."""
    agent = tx.agent(name)
    if not (run := agent.started):
        return
    revise(tx, agent.name, ending=ending, cause=cause, words=None)
    task = tx.find_task(run.task_id)
    if task and task.removed_in is None and (task.status, task.owner) == ("in_progress", agent.name):
        if ending == "gave_up":
            change_status(tx, task, "failed", News("task.failed", cause, {"owner": agent.name}), reason=cause)
        else:
            change_status(tx, task, "pending", News("task.released", f"released: {cause}", {"reason": cause}), owner="")
    if ending in ("done", "stopped"):
        call_off(tx, agent.name)
    else:
        call_person(tx, agent.name, f"#{run.task_id}: {cause}")
    host_events.end_with_descendants(tx, agent)


def end_processes(agents: Sequence[Agent]) -> bool:
    """Of those that were started, on this machine. Returns once they are gone, and whether there were any."""
    were_any = processes.end_marked({agent.run.token for agent in agents if agent.run})
    supervisors = [agent.started.supervisor for agent in agents if agent.started]
    deadline = time.monotonic() + _LEAVING_SECONDS
    while any(map(processes.is_alive, supervisors)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return were_any
