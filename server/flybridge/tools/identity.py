"""Who is calling, when several agents share one connection.

The host's word wins. Without it, the first name used is the connection's own agent, and later new names are its
children. A connection that starts with no name gets a made-up one, which is a placeholder until it writes.
"""

import threading

from flybridge.board.agents import presence, registration
from flybridge.board.agents.registration import HostIdentity
from flybridge.board.caller import Caller
from flybridge.model.agent import FLYBRIDGE, Agent, checked_name
from flybridge.store.live.servers import ServerLock
from flybridge.store.store import Store

_UNNAMED = "agent"
_UNNAMED_IN_A_SHELL = "cli"


class Callers:
    def __init__(self, store: Store, *, has_process: bool) -> None:
        self._store = store
        self._process = ServerLock(store.folder.path) if has_process else None
        self._server = self._process.id if self._process else ""
        self._turn = threading.RLock()
        self._own: str | None = None
        self._placeholder: str | None = None  # the own agent, for as long as the first real name would replace it

    def close(self) -> None:
        if self._process:
            self._process.release()

    def expected(self, label: str | None) -> str:
        """Return a name for a caller that cannot join the board, because there is none yet or it is read-only."""
        label = label and checked_name(label)
        self._own = self._own or label
        return label or self._own or _UNNAMED

    def identify(self, label: str | None, host: HostIdentity | None, *, only_reads: bool = False) -> Agent:
        """Return the calling agent. A new one is registered, and one that was gone is made active again."""
        with self._turn:
            if host:
                agent = self._from_host(host, label)
            else:
                agent = self._from_label(label) if label else self._own_agent()
                self._own = self._own or agent.name
                if not only_reads:
                    self._placeholder = None
            return agent

    def identify_registering(self, name: str, parent: str | None, host: HostIdentity | None) -> Agent:
        """Return the agent that calls `register_agent`.

        A caller that has no name yet takes the given one, unless it is registering its own child.
        """
        with self._turn:
            board = self._store.read()
            known_as = host.id if host else self._own
            caller = board.find_agent(known_as) if known_as else None
            if caller and (caller.named or self._is_to_be_below(caller, name, parent)):
                return self.identify(None, host)
            if host:
                return self.identify(name, host)
            if parent and self._own == self._placeholder and not board.find_agent(name):
                return self._join_a_team(name, parent)
            if caller and not parent:
                self._placeholder = caller.name  # it may have written already: the name takes that along
            return self.identify(name if self._own == self._placeholder else None, None)

    def _is_to_be_below(self, caller: Agent, name: str, parent: str | None) -> bool:
        board = self._store.read()
        registered = board.find_agent(name)
        parent = parent or (registered.parent if registered else None)
        above = board.find_agent(parent) if parent else None
        return above is not None and registration.is_under(board, above.name, caller.name)

    def _from_host(self, host: HostIdentity, label: str | None) -> Agent:
        board = self._store.read()
        agent = board.find_agent(host.id)
        if agent is None or not self._is_present(agent):
            agent = registration.arrive_from_host(self._newcomer(), host, self._server)
        if label and not agent.named and board.find_agent(label) != agent:
            presence.refresh(self._store)
            agent = registration.take_name(Caller(self._store, agent.name), agent.name, label)
        return agent

    def _own_agent(self) -> Agent:
        if self._own:
            return self._arrive(self._own, parent=None)
        if not self._process:
            return registration.arrive_unnamed(self._newcomer(), _UNNAMED_IN_A_SHELL)
        agent = registration.arrive_unnamed(self._newcomer(), _UNNAMED, self._server)
        self._placeholder = agent.name
        return agent

    def _from_label(self, label: str) -> Agent:
        if self._placeholder:
            self._replace_placeholder(self._placeholder, label)
        if self._own is None or self._store.read().find_agent(label):
            return self._arrive(label, parent=None)
        # Its own agent may not be on the board yet, if it has only read from before there was one.
        own = self._store.read().find_agent(self._own) or self._own_agent()
        return self._arrive(label, parent=own.name)

    def _replace_placeholder(self, placeholder: str, label: str) -> None:
        caller, holder = Caller(self._store, placeholder), self._store.read().find_agent(label)
        if holder is None:
            self._own = registration.take_name(caller, placeholder, label).name
        elif placeholder not in (holder.name, holder.parent):
            presence.end(caller, placeholder)
            self._own = None
        self._placeholder = None

    def _join_a_team(self, name: str, parent: str) -> Agent:
        """Register this connection's own agent under a parent that runs in another process."""
        agent = self._arrive(name, parent=self._store.read().agent(parent).name)
        if self._placeholder:
            presence.end(Caller(self._store, self._placeholder), self._placeholder)
        self._own, self._placeholder = agent.name, None
        return agent

    def _arrive(self, name: str, *, parent: str | None) -> Agent:
        """Return the agent with this name, and register it if need be. `parent` counts only if the name is new."""
        agent = self._store.read().find_meant(name)
        if agent and self._is_present(agent):
            return agent
        name = agent.name if agent else checked_name(name)
        return registration.arrive(self._newcomer(name), name, parent=parent, server=self._server)

    def _is_present(self, agent: Agent) -> bool:
        """True if the board already has the agent as live, and as calling this server process."""
        return agent.live and (self._process is None or agent.server == self._server)

    def _newcomer(self, actor: str = FLYBRIDGE) -> Caller:
        """Return a caller that can register an agent.

        This creates the board if need be, records this process on it, and ends the agents whose processes are gone.
        """
        caller = Caller(self._store, actor)
        if process := self._process:
            caller.commit(lambda _: process.hold())
        presence.refresh(self._store)
        return caller
