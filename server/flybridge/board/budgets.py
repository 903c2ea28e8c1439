"""Holding a board's figures against its budgets, and raising one."""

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
    """What is shown of a budget is what its check counts."""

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
    """Outside workflows the count is of the last day, or it would never start again."""
    sent = board.sent_count(sender, workflow.id, 0) if workflow else board.sent_count(sender, None, now - _DAY)
    return Use("messages", sent, rules.in_force(budgets, workflow).messages)


def token_use(board: Board, budgets: Budgets, workflow: Workflow | None, now: float) -> Use:
    """Outside workflows, what was measured counts for a day."""
    if workflow:
        measured = workflow.effort.tokens.fresh if workflow.effort and workflow.effort.tokens else 0
    else:
        hour = int(now // 3600)
        measured = board.counted(_hour_mark(hour - 23), _hour_mark(hour))
    used = measured + board.tokens(workflow.id if workflow else None)
    return Use("tokens", used, rules.in_force(budgets, workflow).tokens)


def count_outside_workflows(tx: Transaction, hour: int, tokens: int) -> None:
    name = _hour_mark(hour)
    tx.put(Mark(name=name, count=tx.counted(name, name) + tokens))


def _hour_mark(hour: int) -> str:
    return f"tokens in hour {hour:07}"


def _live_agents(board: Board) -> list[Agent]:
    return [agent for agent in board.agents() if agent.live]


def _depth_below(board: Board, parent: str | None) -> int:
    return len(board.ancestors(parent)) + 1 if parent else 0


@transactional
def check_spawn(tx: Transaction, parent: str | None, *, on_their_way: int = 0) -> None:
    """`on_their_way` counts children that a host was allowed to start and that have not appeared yet."""
    live, workflow = _live_agents(tx), tx.current_workflow(parent) if parent else None
    siblings = sum(agent.parent == parent for agent in live)
    rules.check_spawn(
        tx.settings.budgets,
        workflow,
        depth=_depth_below(tx, parent),
        agents=len(live) + on_their_way + 1,
        children=siblings + on_their_way + 1 if parent else 0,
    )
    if parent:
        check_tokens(tx, workflow)


def check_run(tx: Transaction, task: Task) -> None:
    """An agent that Flybridge starts is top-level, and works in its task's workflow."""
    workflow = None if task.workflow_id is None else tx.workflow(task.workflow_id)
    rules.check_spawn(tx.settings.budgets, workflow, depth=0, agents=len(_live_agents(tx)) + 1, children=0)
    check_tokens(tx, workflow)


def check_messages(tx: Transaction, workflow: Workflow | None) -> None:
    use = message_use(tx, tx.settings.budgets, tx.actor, workflow, tx.now)
    rules.check_messages(use.used, use.limit, workflow.id if workflow else None)


def check_tokens(tx: Transaction, workflow: Workflow | None) -> None:
    use = token_use(tx, tx.settings.budgets, workflow, tx.now)
    rules.check_tokens(use.used, use.limit, workflow.id if workflow else None)


def suggested_limit(alert: Alert) -> int | str:
    """A step that gives real room: one more level, or half as much again."""
    if isinstance(alert.needed, str) or alert.budget == "depth":
        return alert.needed
    return max(alert.needed, (alert.needed - 1) * 3 // 2)


def raise_budget(person: Caller, alert: Alert, limit: int | str) -> None:
    """For the alert's workflow if it has one, else in `flybridge.toml`. A string is a role to allow."""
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
