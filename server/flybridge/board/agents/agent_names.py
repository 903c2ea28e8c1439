"""Renaming an agent, or moving it under another parent."""

from flybridge.board import alerts
from flybridge.board.permissions import cap_permissions
from flybridge.model.agent import Agent, fold, lesser
from flybridge.store.live import activity
from flybridge.store.transaction import Transaction


def rename(tx: Transaction, agent: Agent, name: str, *, named: bool) -> Agent:
    """Rename an agent, and update the tasks, workflows, messages and children that refer to it.

    If an agent with the new name is on record, this agent replaces it and inherits its role, messages and claims.
    """
    old, before = agent.name, tx.get(Agent, name)
    renamed = agent.changed(name=name, named=named, aliases=(*agent.aliases, old))
    if before:
        renamed = renamed.changed(
            role=agent.role or before.role,
            groups=agent.groups or before.groups,
            permission=lesser(agent.permission, before.permission),
            asking=agent.asking or before.asking,
        )
        for task in tx.tasks("in_progress", owner=name):
            alerts.close_for_task(tx, task, "stale")
    tx.drop(agent)
    tx.put(renamed)

    def current(someone: str) -> str:
        return name if someone == old else someone

    for child in tx.children(old):
        tx.update(child, parent=name)
    cap_permissions(tx, renamed)
    for task in tx.tasks(owner=old, observed_too=True, pieces_too=True):
        tx.update(task, owner=name)
    for task in (*tx.tasks("in_review"), *tx.tasks("in_progress")):
        tx.update(task, reviewer=current(task.reviewer), past_owners=tuple(map(current, task.past_owners)))
    for workflow in tx.open_workflows(old):
        tx.update(workflow, coordinator=name)
    for message in tx.conversation(old):
        receipts = {current(recipient): receipt for recipient, receipt in message.receipts.items()}
        tx.update(message, sender=current(message.sender), to=current(message.to), receipts=receipts)
    tx.afterwards.append(lambda: activity.hand_over(str(tx.folder.path), old, name))
    tx.emit("agent.renamed", f"{old} is now {name}", agent=name, previous=old)
    return renamed


def free_earlier_name(tx: Transaction, name: str) -> None:
    """Remove a name from every agent's earlier names, so that it can refer to a new agent alone."""
    while (former := tx.find_agent(name)) and fold(name) not in (fold(former.name), fold(former.host_id)):
        tx.update(former, aliases=tuple(alias for alias in former.aliases if fold(alias) != fold(name)))


def move(tx: Transaction, agent: Agent, parent: Agent) -> Agent:
    """Put an agent under its true parent, whose permission it may not exceed."""
    if agent.parent == parent.name:
        return agent
    tx.emit("agent.moved", f"{agent.name} works under {parent.name}", agent=agent.name, parent=parent.name)
    tx.update(agent, parent=parent.name)
    cap_permissions(tx, parent)
    return tx.agent(agent.name)
