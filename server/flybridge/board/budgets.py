"""Measuring a board's use of its budgets, checking that use, and raising a budget."""

from typing import Literal, NamedTuple

from flybridge.board import budget_rules as rules
from flybridge.board.caller import Caller, transactional
from flybridge.board.notices import notify
from flybridge.model.agent import Agent
from flybridge.model.alert import Alert
from flybridge.model.record import Mark
from flybridge.model.settings import Budgets
from flybridge.model.task import Task
from flybridge.model.workflow import Workflow
from flybridge.store.board import Board
from flybridge.store.settings import write_budget
from flybridge.store.transaction import Transaction

_DAY = 86_400


class Use(NamedTuple):
    """How much of a budget is used. The dashboard shows the same figure that the budget's check counts."""

    budget: Literal["agents", "depth", "tokens", "messages"]
    used: int
    limit: int | None


def team_use(board: Board, budgets: Budgets, workflow: Workflow | None) -> list[Use]:
    live = _live_agents(board)
    depth = max((_depth_below(board, parent) for parent in {agent.parent for agent in live}), default=0)
    return [
        Use("agents", len(live), rules.team_limit(budgets, "agents", workflow)),
        Use("depth", depth, rules.team_limit(budgets, "depth", workflow)),
    ]


def message_use(board: Board, budgets: Budgets, sender: str, workflow: Workflow | None, now: float) -> Use:
    """Return how many messages the sender has sent in the workflow, with the limit.

    Outside workflows, only the last 24 hours count, or the count would never start again.
    """
    since = 0 if workflow else now - _DAY
    sent = board.sent_count(sender, _id_of(workflow), since)
    return Use("messages", sent, rules.in_force(budgets, workflow).messages)


def token_use(board: Board, budgets: Budgets, workflow: Workflow | None, now: float) -> Use:
    """Return how many tokens the workflow has used, with the limit.

    Outside workflows, measured tokens count for 24 hours.
    """
    if workflow is None:
        hour = int(now // 3600)
        measured = board.counted(_hour_mark(hour - 23), _hour_mark(hour))
    elif workflow.effort and workflow.effort.tokens:
        measured = workflow.effort.tokens.fresh
    else:
        measured = 0
    used = measured + board.tokens(_id_of(workflow))
    return Use("tokens", used, rules.in_force(budgets, workflow).tokens)


def count_outside_workflows(tx: Transaction, hour: int, tokens: int) -> None:
    """Add tokens that were used outside any workflow to the count for that hour."""
    name = _hour_mark(hour)
    tx.put(Mark(name=name, count=tx.counted(name, name) + tokens))


def _id_of(workflow: Workflow | None) -> int | None:
    return workflow.id if workflow else None


def _hour_mark(hour: int) -> str:
    return f"tokens in hour {hour:07}"


def _live_agents(board: Board) -> list[Agent]:
    return [agent for agent in board.agents() if agent.live]


def _depth_below(board: Board, parent: str | None) -> int:
    if not parent:
        return 0
    return len(board.ancestors(parent)) + 1


@transactional
def check_spawn(tx: Transaction, parent: str | None, *, on_their_way: int = 0) -> None:
    """Raise BudgetExceededError if the budgets forbid a new agent under `parent`.

    `on_their_way` counts children that a host was allowed to start and that have not appeared yet.
    """
    live = _live_agents(tx)
    workflow, children = None, 0
    if parent:
        workflow = tx.current_workflow(parent)
        children = sum(agent.parent == parent for agent in live) + on_their_way + 1
    rules.check_spawn(
        tx.settings.budgets,
        workflow,
        depth=_depth_below(tx, parent),
        agents=len(live) + on_their_way + 1,
        children=children,
    )
    if parent:
        check_tokens(tx, workflow)


def check_run(tx: Transaction, task: Task) -> None:
    """Raise BudgetExceededError if the budgets forbid Flybridge to start an agent on this task.

    Such an agent is top-level, and works in its task's workflow.
    """
    workflow = None if task.workflow_id is None else tx.workflow(task.workflow_id)
    rules.check_spawn(tx.settings.budgets, workflow, depth=0, agents=len(_live_agents(tx)) + 1, children=0)
    check_tokens(tx, workflow)


def check_messages(tx: Transaction, workflow: Workflow | None) -> None:
    use = message_use(tx, tx.settings.budgets, tx.actor, workflow, tx.now)
    rules.check_messages(use.used, use.limit, _id_of(workflow))


def check_tokens(tx: Transaction, workflow: Workflow | None) -> None:
    use = token_use(tx, tx.settings.budgets, workflow, tx.now)
    rules.check_tokens(use.used, use.limit, _id_of(workflow))


def suggested_limit(alert: Alert) -> int | str:
    """Return the value to offer for an exceeded budget: the missing role, one more level of depth, or 50% more."""
    if isinstance(alert.needed, str) or alert.budget == "depth":
        return alert.needed
    return max(alert.needed, (alert.needed - 1) * 3 // 2)


def raise_budget(person: Caller, alert: Alert, limit: int | str) -> None:
    """Raise the budget that the alert names: for the alert's workflow if it has one, else in `flybridge.toml`.

    A `limit` that is a string is a role to allow.
    """
    if isinstance(limit, str):
        write_budget(person.store.folder.root, "roles", [*person.store.settings().budgets.roles, limit])
    elif alert.workflow_id is None:
        write_budget(person.store.folder.root, alert.budget, limit)
    _note_raise(person, alert, limit)


@transactional
def _note_raise(tx: Transaction, alert: Alert, limit: int | str) -> None:
    if alert.workflow_id is not None:
        workflow = tx.workflow(alert.workflow_id)
        tx.update(workflow, budgets=workflow.budgets | {alert.budget: limit})
    tx.update(alert, open=False)
    shown = f"allow {limit}" if isinstance(limit, str) else limit
    text = f"raised the {alert.budget} budget to {shown}"
    tx.emit("budget.raised", text, workflow_id=alert.workflow_id, budget=alert.budget, limit=limit)
    notify(tx, alert.agent or "", f"The person {text}. The refused call can be made again.")
