"""Finding the observed tasks whose agents will never say closing words.

Every command asks this, so it loads neither git nor the transcript readers.
"""

from collections.abc import Iterator

from flybridge.authorship import calls
from flybridge.board.agents import presence
from flybridge.model.agent import Agent
from flybridge.model.task import Task
from flybridge.store.board import Board
from flybridge.store.store import Store

_WAKE_SECONDS = 20  # within which a host prompts an idle parent whose last sub-agent has finished
_CAUSE_SECONDS = 20  # within which the transcript gives the cause of a failure that a hook has told of


def tasks(store: Store, *, prompted: str = "") -> Iterator[Task]:
    """Yield the tasks that are over, sub-agents' first. `prompted` names an agent whose next turn is about to begin."""
    for task in reversed(store.read().running()):
        if not task.observed or task.machine != store.log.machine:
            continue
        owner = store.read().find_agent(task.owner)
        if owner and _is_over(store, task, owner, is_prompted=owner.name == prompted):
            yield task


def has_helpers_at_work(board: Board, task: Task) -> bool:
    return any(child.host_id and child.presence == "active" for child in board.children(task.owner))


def _is_over(store: Store, task: Task, owner: Agent, *, is_prompted: bool) -> bool:
    if owner.control == "stopped":
        return not _can_still_write(store, owner)
    if owner.presence == "active" or has_helpers_at_work(store.read(), task):
        return False
    if not owner.live:
        return True
    silence = store.now() - max(presence.last_seen(store, one) for one in (owner, *store.read().children(owner.name)))
    if not task.reason:
        return silence >= _WAKE_SECONDS
    lacks_cause = any(wait.kind == "failure" and wait.is_unnamed for wait in owner.waits)
    return is_prompted or not lacks_cause or silence >= _CAUSE_SECONDS


def _can_still_write(store: Store, agent: Agent) -> bool:
    """Return whether work goes on under a stop, which interrupts no call and reaches no sub-agent."""
    helpers = (child for child in store.read().children(agent.name) if child.host_id and child.presence == "active")
    if any(child.control != "stopped" or _can_still_write(store, child) for child in helpers):
        return True
    return agent.live and any(call.reach for call in calls.awaited(str(store.folder.path), agent.host_id))


def stops_to_show(board: Board) -> list[Task]:
    """Return the running tasks and to-dos that do not yet show their agent's stop, or the end of it."""
    stopped = {agent.name: agent for agent in board.agents() if agent.control == "stopped" and agent.host_id}
    behind = [task for task in board.running() if task.observed and task.stopping != (task.owner in stopped)]
    todos = [item for agent in stopped.values() for item in board.todos(agent.host_id) if item.status == "in_progress"]
    return behind + todos
