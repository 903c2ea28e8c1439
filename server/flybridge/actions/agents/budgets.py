"""Holding a board's figures against its budgets, and raising one."""

from flybridge.actions.caller import Caller, transactional
from flybridge.actions.mail.notices import notify
from flybridge.model import budgets as rules
from flybridge.model.alert import Alert
from flybridge.model.workflow import Workflow
from flybridge.store.settings import write_budget
from flybridge.store.transaction import Transaction

_DAY = 86_400


@transactional
def check_spawn(tx: Transaction, parent: str | None, *, on_their_way: int = 0) -> None:
    """`on_their_way` counts children that a host was allowed to start and that have not appeared yet."""
    live = [agent for agent in tx.agents() if agent.live]
    siblings = sum(agent.parent == parent for agent in live)
    rules.check_spawn(
        tx.settings.budgets,
        depth=len(tx.ancestors(parent)) + 1 if parent else 0,
        agents=len(live) + on_their_way + 1,
        children=siblings + on_their_way + 1 if parent else 0,
    )
    if parent:
        check_tokens(tx, tx.current_workflow(parent))


def check_messages(tx: Transaction, workflow: Workflow | None) -> None:
    """Outside workflows the count is of the last day, or it would never start again."""
    workflow_id = workflow.id if workflow else None
    sent = tx.sent_count(tx.actor, workflow_id, 0 if workflow else tx.now - _DAY)
    rules.check_messages(rules.in_force(tx.settings.budgets, workflow), sent, workflow_id)


def check_tokens(tx: Transaction, workflow: Workflow | None) -> None:
    workflow_id = workflow.id if workflow else None
    rules.check_tokens(rules.in_force(tx.settings.budgets, workflow), tx.tokens(workflow_id), workflow_id)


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
