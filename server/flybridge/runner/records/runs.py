"""Updates a started agent's record: at its claim, at each start of its host, and at its end."""

import os
import re
import time
from collections.abc import Sequence

from flybridge.board import alerts, budgets
from flybridge.board.agents import agent_names, presence, registration, turns, waits
from flybridge.board.agents.registration import HostIdentity
from flybridge.board.caller import Caller, transactional
from flybridge.board.task_state import ownership
from flybridge.board.task_state.aside import set_aside
from flybridge.board.task_state.status import News, change_status
from flybridge.changes.checkouts import Place
from flybridge.claims import task_claims
from flybridge.model.agent import PHASES, Agent
from flybridge.model.closing_words import question_in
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

_LEAVING_SECONDS = 10  # how long a supervisor gets to stop a running check and exit


def agent_on(board: Board, task: Task) -> Agent | None:
    """Return the agent that was started on the task: the one that still runs, or else the one seen last, or None."""
    agents = (board.find_agent(name) for name in (task.owner, *task.past_owners) if name)
    started = (agent for agent in agents if agent and agent.run and agent.run.task_id == task.id)
    return max(started, key=lambda agent: (agent.started is not None, agent.seen_at), default=None)


def host_session_id(agent: Agent) -> str:
    """Return the host's session id for the agent, or "" until a hook has reported one.

    The id is validated because it goes on a command line, and agents can write to the board.
    """
    if re.fullmatch(r"(?!run-)\w[\w-]*", agent.host_id):
        return agent.host_id
    return ""


def is_busy(board: Board, agent: Agent) -> bool:
    """True if a started agent is working, or will continue without waiting for a verdict, a merge or another task."""
    run = agent.started
    if not run or not (task := board.find_task(run.task_id)):
        return False
    if agent.presence == "active":
        return True
    if task.awaits_merge:
        return bool(run.merge_into)
    return not (task.status == "in_review" or task.waits_for)


def standing(board: Board, agent: Agent) -> str:
    """Return a started agent's state in a word or two, such as "in review"."""
    if is_busy(board, agent) or not agent.run:
        if agent.phase == "idle":
            return "finishing"
        return PHASES[agent.phase][1]
    task = board.task(agent.run.task_id)
    if task.awaits_merge:
        return "to merge"
    if task.status == "in_review":
        return "in review"
    return "waiting"


def branch_to_merge_into(store: Store) -> str:
    """Return the branch that the main checkout is on. Raises GitError if it is on none."""
    if not (branch := branch_of(str(store.folder.root))):
        raise GitError(f"{store.folder.root} is on no git branch, so there is nothing to merge into.")
    return branch


def describe_left_branch(store: Store, branch: str) -> str:
    """Return a phrase that says that the main checkout has left `branch`, or "" if it is still on that branch."""
    if branch_of(str(store.folder.root)) == branch:
        return ""
    return f"the main checkout has left the branch {branch}"


def require_commit_for_worktree(store: Store, *, isolate: bool) -> None:
    """Raise GitError if a worktree is wanted and the project has no commit to create one from."""
    if isolate and not worktrees.has_commit(store.folder.root):
        raise GitError(
            f"A worktree needs a git repository with a commit, and {store.folder.root} is none. "
            "Make a commit, or pass --no-worktree."
        )


def refuse_task(board: Board, task: Task) -> None:
    """Raise an error that says why, if no agent can be started on the task now."""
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
    """Register a new agent, claim the task for it in its worktree or checkout, and return the agent.

    This process is recorded as the agent's supervisor until the real one takes over.
    """
    store = person.store
    require_commit_for_worktree(store, isolate=order.isolate)
    checks.approved_for(store, store.read().task(task_id))
    presence.refresh(store)
    run = Run(task_id=task_id, token=f"run-{os.urandom(8).hex()}", supervisor=processes.described(os.getpid()))
    agent = _register_for_run(
        person, run.model_copy(update={"in_window": in_window, "merge_into": order.merge_into}), order
    )
    try:
        claim = task_claims.claim(Caller(store, agent.name), task_id, None, Place(order.isolate))
        if claim and claim.task.branch and not is_checkout(store.folder.checkout_of(claim.task)):
            worktrees.restore(worktree_guards.worktree_of(store, claim.task))
    except FlybridgeError as refusal:
        end(Caller.upkeep(store), agent.name, "stopped", str(refusal))
        raise
    return store.read().agent(agent.name)


@transactional
def _register_for_run(tx: Transaction, run: Run, order: Order) -> Agent:
    """Register an agent for the run. The task's earlier agent is reused if it can resume its session here."""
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
        if (alert.kind, alert.agent) == ("budget", tx.actor):  # the check above passed, so the alert is out of date
            tx.update(alert, open=False)
    if order.isolate and not (task.branch or task.past_owners or task.owner) and tx.subtasks(task.id):
        # The snapshot was taken for the subtasks, and would tie the task to their checkout.
        tx.update(task, snapshot_id="", changes=None)
    if earlier and earlier.run:
        run = run.model_copy(update={"reported_partial": earlier.run.reported_partial})
    was_here = earlier and earlier.checkout in ("", str(tx.folder.checkout_of(task))) and task.snapshot_id
    if earlier and earlier.run and was_here and earlier.machine == tx.machine:
        run = run.model_copy(update={"set_up": earlier.run.set_up})
        if earlier.host == order.host and not earlier.live:
            run = run.model_copy(update={"token": earlier.run.token})  # it marks the processes that were left running
            fresh = {"presence": "active", "control": None, "told_of": None, "checkout": "", "seen_at": tx.now}
            return tx.update(earlier, run=run, host_id=host_session_id(earlier) or run.token, **fresh)
    name = f"{order.host}-{task.id}"
    agent_names.free_earlier_name(tx, name)
    identity = HostIdentity(order.host, run.token, description=name)
    return registration.arrive_from_host(tx, identity, named=True, hooks=True, run=run)


@transactional
def revise(tx: Transaction, name: str, /, **fields: object) -> Agent:
    """Update fields of the agent's run, if it has one, and return the agent."""
    agent = tx.agent(name)
    if not agent.run:
        return agent
    return tx.update(agent, run=agent.run.model_copy(update=fields))


@transactional
def hand_to_supervisor(tx: Transaction, name: str, supervisor: Process) -> Agent:
    return revise(tx, name, supervisor=supervisor)


@transactional
def launching(tx: Transaction, name: str, *, why: str, new_session: bool) -> Agent:
    """Record that the agent's host is about to start. `why` is the reason to resume, and is "" for the first start."""
    agent = revise(tx, presence.welcome_back(tx, tx.agent(name), "").name, prompts=0, words=None, cause="")
    assert agent.run
    task = tx.task(agent.run.task_id)
    if why:
        tx.emit("run.resumed", f"{agent.name} goes on: {why}", task, agent=agent.name)
        alerts.close_for_task(tx, task, "check", "run")  # the agent deals with these, so the person need not
    if task.owner == agent.name:
        tx.update(task, interrupted=False, offered=False)
    if new_session and (old := host_session_id(agent)):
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
def mark_idle(tx: Transaction, name: str) -> None:
    """Mark the agent as idle. It has nothing to do until someone reviews its task or answers it."""
    if (agent := tx.agent(name)).presence == "active":
        tx.update(agent, presence="idle", seen_at=tx.now)


@transactional
def alert_person(tx: Transaction, name: str, text: str) -> None:
    agent = tx.agent(name)
    assert agent.run
    task_id = agent.run.task_id
    alerts.raise_alert(tx, "run", f"task {task_id}", text, task_id=task_id, agent=agent.name)


@transactional
def close_alert(tx: Transaction, name: str) -> None:
    """Close the alert that `alert_person` raised about the agent's task."""
    if run := tx.agent(name).run:
        alerts.close(tx, "run", f"task {run.task_id}")


@transactional
def await_reply(tx: Transaction, name: str) -> None:
    """Record that an idle agent waits for the person's reply, in a window that stays open.

    Its task is blocked meanwhile. So it needs the person, unless they are already talking with it.
    """
    agent = tx.agent(name)
    if not agent.run or agent.presence != "idle" or agent.waits:
        return
    words = agent.run.words or "It has finished its turn."
    if agent.turn:
        waits.begin(tx, agent, "reply", "It was interrupted in its window, and its task waits.")
    elif question_in(words):
        turns.queue_question(tx, agent, words)
    elif agent.run.prompts > 1 or agent.asking:
        waits.begin(tx, agent, "reply", words)
    else:
        waits.begin(tx, agent, "closing_question", f"What should it do? It changed no file, and said: {words}")


@transactional
def end(tx: Transaction, name: str, ending: Ending, cause: str = "") -> None:
    """Record the end of the agent's run. Unless it is `done` or `stopped`, alert the person.

    A task that the agent still works on is released, or fails if the ending is `gave_up`. Its worktree is kept.
    """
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
        close_alert(tx, agent.name)
    else:
        alert_person(tx, agent.name, f"#{run.task_id}: {cause}")
    host_events.end_with_descendants(tx, agent)


def end_processes(agents: Sequence[Agent]) -> bool:
    """End the processes of these started agents on this machine, and wait a while for their supervisors to exit.

    Return True if there was any process to end.
    """
    were_any = processes.end_marked({agent.run.token for agent in agents if agent.run})
    supervisors = [agent.started.supervisor for agent in agents if agent.started]
    deadline = time.monotonic() + _LEAVING_SECONDS
    while any(map(processes.is_alive, supervisors)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return were_any
