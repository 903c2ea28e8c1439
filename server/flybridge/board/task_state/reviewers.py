"""Who has to approve a task, and asking them."""

from flybridge.board.notices import coordinator_of, notify, withdraw_review_request
from flybridge.board.task_state import ownership
from flybridge.model.agent import HUMAN, Agent
from flybridge.model.errors import ForbiddenError, InvalidError
from flybridge.model.settings import Settings
from flybridge.model.task import Task
from flybridge.model.wording import one_line
from flybridge.store.board import Board
from flybridge.store.transaction import Transaction

PATIENCE_MINUTES = 10  # for an agent's verdict. Nothing makes a model act on a request
_MOST_FOLLOWED = 200
_REQUEST = "verify_task with page 1 shows the evidence; call it again with a score to give your verdict."


def needs_the_person(settings: Settings, task: Task) -> bool:
    is_doubted = task.outcome is not None and task.outcome.manual_review_needed
    return HUMAN in (settings.review, task.named_reviewer) or is_doubted


def needs_review(board: Board, settings: Settings, task: Task) -> bool:
    collaborative = task.workflow_id is not None and board.workflow(task.workflow_id).mode == "collaboration"
    return settings.review == "agent" or collaborative or bool(task.named_reviewer) or needs_the_person(settings, task)


def worked_on(board: Board, name: str, task: Task) -> bool:
    """True if the named agent owns or has owned the task, under this name or an earlier one."""
    agent = board.get(Agent, name)
    names = {name}
    if agent:
        names.update(agent.aliases)
    return not names.isdisjoint((task.owner, *task.past_owners))


def objection(board: Board, settings: Settings, name: str, task: Task) -> str:
    """Return a sentence on why the named agent may not approve the task. Empty if it may."""
    if name == HUMAN or not (task.status == "in_review" or needs_review(board, settings, task)):
        return ""
    if worked_on(board, name, task):
        return f"Task #{task.id} needs a review, and no present or past owner may approve it."
    if needs_the_person(settings, task):
        return f"Only the person may approve task #{task.id}."
    return ""


def hindrance(board: Board, name: str, task: Task) -> str:
    """Return why the named agent cannot be asked to review the task, such as "has owned the task". Empty if it can."""
    if name == HUMAN:
        return ""
    if (agent := board.find_agent(name)) is None:
        return "is not on the board"
    if worked_on(board, agent.name, task):
        return "has owned the task"
    if agent.state in ("ended", "failed"):
        return f"has {agent.state}"
    if not agent.live or agent.control:
        return f"is {agent.state}"
    if agent.permission == "read":
        return "may only read"
    if agent.started:
        return "was started for another task"
    if agent.hooks and agent.presence == "idle":
        return "has ended its turn"
    if not _uses_the_tools(board, agent):
        return "has never called a Flybridge tool"
    return ""


def _uses_the_tools(board: Board, agent: Agent) -> bool:
    """True if there is a sign that the agent calls Flybridge's tools, and so could give a verdict.

    Hooks and parents register agents that know nothing of the board, and a made-up name may be anyone's.
    """
    if agent.role in ("verifier", "coordinator") or (agent.server and (agent.named or agent.host_id)):
        return True
    calls_from_a_shell = agent.named and not (agent.host_id or agent.hooks or agent.parent)
    return calls_from_a_shell or any(task.started_at for task in board.tasks(owner=agent.name, limit=20))


def request_review(tx: Transaction, task: Task) -> Task:
    """Choose a reviewer for the task and ask for the review.

    Unless only the person may approve, the first of these that can review is asked: the named reviewer, the task's
    present reviewer (at first the owner's proposal), the other live agents, and the person.
    """
    if needs_the_person(tx.settings, task):
        return _ask(tx, task, HUMAN)
    wanted = [tx.present_name(name) for name in (task.named_reviewer, task.reviewer) if name]
    able = (name for name in (*wanted, *_ranked_candidates(tx, task)) if not hindrance(tx, name, task))
    return _ask(tx, task, next(able, HUMAN))


def _ranked_candidates(tx: Transaction, task: Task) -> list[str]:
    """Return the live agents' names, the best reviewer first: verifiers, then the coordinator, then the rest.

    Among equals, an agent with no running task comes first, and then the agent with the fewest reviews to do.
    """
    asked = [other.reviewer for other in tx.tasks("in_review", limit=_MOST_FOLLOWED)]
    coordinator = coordinator_of(tx, task)

    def rank(agent: Agent) -> tuple[int, bool, int]:
        if agent.role == "verifier":
            standing = 0
        elif agent.name == coordinator:
            standing = 1
        else:
            standing = 2
        return standing, tx.count("in_progress", owner=agent.name) > 0, asked.count(agent.name)

    return [agent.name for agent in sorted((agent for agent in tx.agents() if agent.live), key=rank)]


def _ask(tx: Transaction, task: Task, reviewer: str, why: str = "") -> Task:
    reason = f", since {why}" if why else ""
    summary = f"{reviewer} is to review{reason}: {task.summary}"
    tx.emit("review.requested", summary, task, reviewer=reviewer, handed_in=one_line(task.summary, 300))
    withdraw_review_request(tx, task)
    notify(tx, reviewer, f'{task.owner} finished "{one_line(task.subject, 80)}". {_REQUEST}', task, review_request=True)
    return tx.update(task, reviewer=reviewer, review_asked_at=tx.now)


def name_reviewer(tx: Transaction, task: Task, name: str) -> None:
    """Set who is to review the task, or clear that if `name` is empty. Only someone who oversees the task may."""
    if name == task.named_reviewer:
        return
    if not ownership.oversees(tx, tx.actor, task):
        raise ForbiddenError(
            f"Only a coordinator or the person names the reviewer of task #{task.id}. "
            "Its owner can propose one in complete_task."
        )
    is_binding = task.named_reviewer == HUMAN or (task.named_reviewer and worked_on(tx, tx.actor, task))
    if is_binding and tx.actor != HUMAN:
        raise ForbiddenError(f"{task.named_reviewer} is to review task #{task.id}. Ask the person to change that.")
    if name not in ("", HUMAN) and worked_on(tx, name, task):
        raise InvalidError(f"reviewer: {name} owns or has owned task #{task.id}, so cannot approve it. Name another.")
    task = tx.update(task, named_reviewer=name)
    tx.emit("task.updated", f"changed reviewer to {name or 'anyone'}", task, fields=["named_reviewer"])
    if task.status == "in_review" and name not in ("", task.reviewer):
        request_review(tx, task)


def passed_over(board: Board, task: Task, proposed: str = "") -> str:
    """Return a sentence on why the named or proposed reviewer was not asked. Empty if nobody was passed over."""
    wanted = one_line(board.present_name(proposed or task.named_reviewer), 60)
    if task.status != "in_review" or wanted in ("", task.reviewer):
        return ""
    if why := hindrance(board, wanted, task):
        return f"{wanted} was not asked: it {why}."
    return f"{wanted} was not asked: this task is for {task.reviewer} to review."


def replace(tx: Transaction, reviewer: Agent) -> None:
    """Ask others for the verdicts that this agent can no longer give."""
    for task in tx.tasks("in_review"):
        if task.reviewer == reviewer.name:
            request_review(tx, task)


def neglected(board: Board, now: float) -> list[Task]:
    """Return the tasks in review whose reviewing agent can no longer give a verdict, or has taken too long."""
    waiting = (task for task in board.tasks("in_review", limit=_MOST_FOLLOWED) if task.reviewer not in ("", HUMAN))
    return [task for task in waiting if _is_overdue(task, now) or hindrance(board, task.reviewer, task)]


def follow_up(tx: Transaction) -> None:
    """Find a new reviewer for each neglected task.

    An overdue review goes straight to the person, since trying all agents in turn could take hours.
    """
    for task in neglected(tx, tx.now):
        if _is_overdue(task, tx.now):
            _ask(tx, task, HUMAN, f"{task.reviewer} gave no verdict in {PATIENCE_MINUTES} minutes")
        else:
            request_review(tx, task)


def _is_overdue(task: Task, now: float) -> bool:
    return now - (task.review_asked_at or task.finished_at or now) > PATIENCE_MINUTES * 60
