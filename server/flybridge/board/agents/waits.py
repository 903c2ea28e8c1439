"""Recording when an agent begins and ends to wait for the person in its host. Nothing here answers a prompt."""

from collections.abc import Callable
from functools import partial

from pydantic import ValidationError

from flybridge.board.caller import transactional
from flybridge.model.agent import Agent
from flybridge.model.event_types import EventType
from flybridge.model.task import Task
from flybridge.model.waits import PROMPTS, Request, Wait, WaitKind
from flybridge.model.wording import one_line
from flybridge.store.board import Board
from flybridge.store.live import processes, runtime_dir
from flybridge.store.transaction import Transaction

_TEXT_CHARACTERS = 600


def request_of(wait: Wait) -> Request | None:
    """Return the full prompt behind a wait, or None. Only the agent's own machine has it."""
    if not wait.request:
        return None
    try:
        return Request.model_validate(runtime_dir.read_request(wait.request))
    except ValidationError:
        return None


def task_of(board: Board, name: str) -> Task | None:
    """Return the task that an agent works on: of its running tasks, the one that it started last."""
    return max(board.running(name), key=lambda task: task.started_at or 0, default=None)


def root_of(board: Board, agent: Agent) -> Agent:
    """Return the agent whose host process this agent runs in: itself, or its nearest ancestor that has a process.

    If none has a process, return the agent itself.
    """
    line = (agent, *board.ancestors(agent.name))
    return next((one for one in line if one.process), agent)


def session_of(board: Board, agent: Agent) -> list[Agent]:
    """Return the agent and its live sub-agents, at any depth."""
    below = (child for child in board.children(agent.name) if child.host_id and child.live)
    return [agent, *(one for child in below for one in session_of(board, child))]


def has_exited(root: Agent) -> bool:
    """True if the agent's host process is known to have exited."""
    return processes.is_alive(root.process) is False


def is_headless(board: Board, request: Request) -> bool:
    """True if the host has nowhere to show this prompt, so that only a dashboard can answer it."""
    process = root_of(board, board.agent(request.agent)).process
    return request.is_patient or request.has_no_dialog or (process is not None and process.headless)


def has_dialog(board: Board, request: Request) -> bool:
    """True if the person can answer the prompt in the host while the hook waits."""
    return not (request.hides_dialog or is_headless(board, request))


def find(board: Board, request: Request) -> Wait | None:
    """Return the wait that was recorded for this prompt, if it is still open."""
    agent = board.find_agent(request.agent)
    if agent is None:
        return None
    return next((wait for wait in agent.waits if wait.request == request.id), None)


@transactional
def prompted(tx: Transaction, request: Request, *, held: bool) -> None:
    """Record that an agent waits at a prompt. Pass `held` if the hook is still waiting for an answer.

    The hook and each dashboard may all report the same prompt, which is recorded once.
    """
    if (agent := tx.find_agent(request.agent)) is None or agent.presence == "ended":
        return
    if find(tx, request):
        if not held:
            handed_back(tx, request)
        return
    if not held and _was_answered(tx, request):
        tx.afterwards.append(partial(runtime_dir.drop_request, request.id))
        return  # the host's notice of the prompt was slower than the person's answer
    if not request.tool and any(wait.kind in PROMPTS for one in session_of(tx, agent) for wait in one.waits):
        tx.afterwards.append(partial(runtime_dir.drop_request, request.id))
        return  # a reminder of a prompt that is known
    for one in session_of(tx, root_of(tx, agent)):
        end(tx, one, lambda wait: wait.kind == "permission" and wait.is_unnamed)
    if request.warning:  # the guard has asked about this call, and now its host does
        end(tx, agent, lambda wait: wait.kind == "permission" and wait.call == request.call and bool(wait.shown_at))
    if held and not has_dialog(tx, request):
        shown_at = None
    elif request.hides_dialog:
        shown_at = tx.now
    else:
        shown_at = request.time
    marks = {"request": request.id, "call": request.call, "outlasts_call": request.outlasts_call}
    begin(tx, agent, request.kind, request.outline, shown_at=shown_at, is_unnamed=not request.tool, **marks)


def _was_answered(board: Board, request: Request) -> bool:
    """True if a dashboard has just answered this prompt, and its hook has confirmed that."""
    verdicts = board.history.events(types=["prompt.allowed", "prompt.denied"], last=50)
    return any(event.data.get("request") == request.id and event.data.get("confirmed") for event in verdicts)


@transactional
def handed_back(tx: Transaction, request: Request) -> None:
    """Record that the hook has exited with no answer, so that the host shows its own dialog."""
    if (wait := find(tx, request)) and wait.shown_at is None:
        agent, shown = tx.agent(request.agent), wait.model_copy(update={"shown_at": tx.now})
        tx.update(agent, waits=tuple(shown if one == wait else one for one in agent.waits))


@transactional
def withdrawn(tx: Transaction, request: Request) -> None:
    """Record that nobody has answered a prompt which its host will not show, so that its call was refused."""
    if agent := tx.find_agent(request.agent):
        end(tx, agent, lambda wait: wait.request == request.id)
    tx.afterwards.append(partial(runtime_dir.drop_request, request.id))


def begin(tx: Transaction, agent: Agent, kind: WaitKind, text: str, **fields: object) -> Agent:
    """Add a wait to the agent's record, and log it."""
    agent, text = tx.agent(agent.name), one_line(text, _TEXT_CHARACTERS)
    type_: EventType = "agent.failed" if kind == "failure" else "agent.waiting"
    event = tx.emit(type_, text, task_of(tx, agent.name), agent=agent.name, kind=kind)
    wait = Wait.model_validate({"id": event.seq, "kind": kind, "text": text, "time": tx.now} | fields)
    return tx.update(agent, waits=(*agent.waits, wait), seen_at=tx.now)


def end(tx: Transaction, agent: Agent, is_over: Callable[[Wait], bool] = lambda _: True) -> Agent:
    """Remove the agent's waits for which `is_over` is true, by default all, and delete their stored prompts."""
    agent = tx.agent(agent.name)
    if not (over := [wait for wait in agent.waits if is_over(wait)]):
        return agent
    tx.afterwards.extend(partial(runtime_dir.drop_request, wait.request) for wait in over if wait.request)
    return tx.update(agent, waits=tuple(wait for wait in agent.waits if wait not in over), seen_at=tx.now)
