"""Enforcing agents' permissions."""

from flybridge.model.agent import Agent, Permission, allows, lesser
from flybridge.model.errors import ForbiddenError
from flybridge.store.transaction import Transaction


class PermissionDeniedError(ForbiddenError):
    """A refusal by permission, which is logged."""


def require(agent: Agent | None, needed: Permission, what: str) -> None:
    """Raise PermissionDeniedError if the agent lacks the permission that the action `what` needs.

    `agent` is None for the person and for Python programs, which may do everything.
    """
    if agent and not allows(agent.permission, needed):
        raise PermissionDeniedError(
            f"{what} needs the {needed} permission, and {agent.name} has {agent.permission}. "
            f"Ask {agent.parent or 'the person'} to do it."
        )


def cap_permissions(tx: Transaction, parent: Agent) -> None:
    """Lower the permission of each descendant of `parent` to at most that of its own parent."""
    for child in tx.children(parent.name):
        cap_permissions(tx, tx.update(child, permission=lesser(child.permission, parent.permission)))
