"""Agents joining a board, and their roles, groups and permissions."""

import os
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, Literal, NamedTuple

from flybridge.board import budgets
from flybridge.board.agents import agent_names, presence
from flybridge.board.budget_rules import check_role
from flybridge.board.caller import transactional
from flybridge.board.permissions import PermissionDeniedError, cap_permissions
from flybridge.model.agent import Agent, Permission, Role, allows, checked_name, fold, lesser, name_from
from flybridge.model.errors import ConflictError, ForbiddenError
from flybridge.store.board import Board
from flybridge.store.location import TOKEN_VARIABLE
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction


class HostIdentity(NamedTuple):
    """An agent as its host knows it."""

    host: str
    id: str
    parent_id: str | None = None
    description: str = ""  # what to make its name from


class Profile(NamedTuple):
    """The changes that an agent asks for when it registers. None means "leave as it is"."""

    role: Role | None = None
    groups: Sequence[str] | None = None
    permission: Permission | None = None
    state: Literal["working", "idle", "ended"] | None = None


def free_name(board: Board, stem: str, reusable: Callable[[Agent], bool] = lambda _: False) -> str:
    """Return the first of `stem`, `stem-2`, `stem-3` and so on that no agent has, or whose holder is `reusable`."""
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if (holder := board.find_agent(name)) is None or reusable(holder))


def owner_of_this_shell(store: Store) -> str | None:
    """Return the name of the started agent in whose shell this process runs, if there is one."""
    token = os.environ.get(TOKEN_VARIABLE)
    if token and (agent := started_with(store.read(), token)):
        return agent.name
    return None


def started_with(board: Board, token: str) -> Agent | None:
    """Return the started agent whose processes carry this token in their environment, if it still runs."""
    return next((agent for agent in board.agents() if agent.started and agent.started.token == token), None)


def is_under(board: Board, name: str, head: str) -> bool:
    """True if the named agent is `head` or one of its descendants."""
    return name == head or any(ancestor.name == head for ancestor in board.ancestors(name))


def _join(tx: Transaction, name: str, parent: Agent | None, **fields: Any) -> Agent:
    permission: Permission
    if parent:
        parent_name, permission = parent.name, lesser(parent.permission, "write")
        summary = f"{name} joined under {parent.name}"
    else:
        parent_name, permission = None, "destructive"
        summary = f"{name} joined"
    agent = Agent(
        name=name,
        parent=parent_name,
        permission=permission,
        machine=tx.machine,
        created_at=tx.now,
        seen_at=tx.now,
        presence="idle",
    ).changed(**fields)
    tx.emit("agent.joined", summary, agent=name, parent=agent.parent)
    return tx.put(agent)


@transactional
def arrive(tx: Transaction, name: str, *, parent: str | None = None, server: str = "") -> Agent:
    """Return the agent that calls under this name.

    A new name is registered, if the budgets allow it. A stale or ended agent becomes live again.
    """
    if agent := tx.find_meant(name):
        return presence.welcome_back(tx, agent, server)
    name = checked_name(name)
    if not parent:
        budgets.check_spawn(tx, None)
        return _join(tx, name, None, server=server)
    above = tx.agent(parent)
    budgets.check_spawn(tx, above.name)
    return _join(tx, name, above, server=server)


@transactional
def arrive_unnamed(tx: Transaction, stem: str, server: str = "") -> Agent:
    """Return the agent for a connection that gives no name, under a name made from `stem`.

    It takes the place of an earlier unnamed agent that is gone, and so gets that agent's messages.
    """
    name = free_name(tx, stem, lambda holder: not holder.named and not holder.host_id and not (server and holder.live))
    if agent := tx.find_agent(name):
        return presence.welcome_back(tx, agent, server)
    return _join(tx, name, None, server=server, named=False)


@transactional
def arrive_from_host(tx: Transaction, /, identity: HostIdentity, server: str = "", **fields: Any) -> Agent:
    """Return the agent with this id in its host, registering it and its parent if they are new.

    The host has already started the agent, so no budget can refuse it.
    """
    if agent := tx.find_agent(identity.id):
        return tx.update(presence.welcome_back(tx, agent, server), **fields)
    parent = None
    if identity.parent_id:
        parent = tx.find_agent(identity.parent_id) or arrive_from_host(
            tx, HostIdentity(identity.host, identity.parent_id)
        )
    name = free_name(tx, name_from(identity.description or identity.host))
    fields = {"presence": "active", "named": False, "server": server} | fields
    return _join(tx, name, parent, host=identity.host, host_id=identity.id, **fields)


@transactional
def take_name(tx: Transaction, current: str, wanted: str) -> Agent:
    """Rename an agent that has a made-up name to the name that it asks for, and return the agent.

    It keeps the made-up name while another agent is live under the wanted name, or was started under that name and can
    be resumed.
    """
    agent, holder = tx.agent(current), tx.find_agent(wanted)
    if agent.named:
        return agent
    if holder is None:
        return agent_names.rename(tx, agent, checked_name(wanted), named=True)
    if holder.name == agent.name or holder.run or holder in tx.ancestors(agent.name):
        return agent
    expected = holder.parent is not None and not holder.host_id and not holder.server  # registered ahead by its parent
    if expected or not holder.live:
        return agent_names.rename(tx, agent, holder.name, named=True)
    return agent


@transactional
def register(tx: Transaction, name: str, profile: Profile, parent: str | None = None) -> Agent:
    """Create or update the caller or one of its descendants."""
    agent = tx.find_meant(name)
    above = tx.agent(parent or tx.actor)
    if agent is None:
        agent = _spawn(tx, checked_name(name), above)
    elif not agent.live and profile.state != "ended":
        if parent is None and agent.parent and is_under(tx, agent.name, tx.actor):
            above = tx.agent(agent.parent)
        agent = _spawn_again(tx, agent, above)
    _guard_descendant(tx, agent)
    if parent and above.name not in (agent.parent, agent.name):
        place = f"a child of {agent.parent}" if agent.parent else "top-level"
        raise ConflictError(f"{agent.name} is {place}, and stays so. Leave parent out.")
    return _apply_profile(tx, agent, profile)


def _spawn(tx: Transaction, name: str, parent: Agent) -> Agent:
    _guard_descendant(tx, parent)
    budgets.check_spawn(tx, parent.name)
    return _join(tx, name, parent)


def _spawn_again(tx: Transaction, agent: Agent, parent: Agent) -> Agent:
    """Register an agent that is stale or ended again, under the parent that starts it this time."""
    _guard_descendant(tx, parent)
    budgets.check_spawn(tx, parent.name)
    if not is_under(tx, parent.name, agent.name):
        tx.update(agent, parent=parent.name)
        cap_permissions(tx, parent)
    return presence.welcome_back(tx, tx.agent(agent.name), "")


def _guard_descendant(tx: Transaction, agent: Agent) -> None:
    if not is_under(tx, agent.name, tx.actor):
        raise ForbiddenError(
            f"{agent.name} is neither {tx.actor} nor one of its descendants. "
            f"If you are {agent.name}, pass that as agent."
        )


def _apply_profile(tx: Transaction, agent: Agent, profile: Profile) -> Agent:
    check_role(tx.settings.budgets, profile.role)
    fields: dict[str, Any] = {"role": profile.role or agent.role}
    if profile.groups is not None:
        fields["groups"] = tuple(dict.fromkeys(fold(checked_name(group, "group")) for group in profile.groups))
    if profile.permission:
        _guard_permission(tx, agent, profile.permission)
        fields["permission"] = profile.permission
    if profile.state == "working":
        fields["presence"] = "active"
    elif profile.state == "idle":
        fields["presence"] = "idle"
    updated = tx.update(agent, **fields)
    if updated != agent:
        cap_permissions(tx, updated)
        summary = f"{agent.name}: {updated.role or 'no role'}, {updated.permission} permission, {updated.state}"
        tx.emit("agent.updated", summary, agent=agent.name)
    if profile.state == "ended" and not agent.started:  # a started agent ends with its task
        return presence.end(tx, agent.name)
    return updated


def _guard_permission(tx: Transaction, agent: Agent, wanted: Permission) -> None:
    ceiling = agent
    if agent.name != tx.actor and agent.parent is not None:
        ceiling = tx.agent(agent.parent)
    if not allows(ceiling.permission, wanted):
        raise PermissionDeniedError(
            f"{agent.name} cannot have the {wanted} permission: {ceiling.name} has {ceiling.permission}. "
            "No agent raises its own, and a child never has more than its parent."
        )
