"""Who is calling, when several agents share one connection."""

import threading

from flybridge.actions import agents, presence
from flybridge.actions.agents import HostIdentity
from flybridge.actions.caller import Caller
from flybridge.model.agent import FLYBRIDGE, Agent, checked_name
from flybridge.store.servers import ServerLock
from flybridge.store.store import Store


class Callers:
    """The host's word wins. Otherwise the first name is the connection's own agent, and later ones are its children."""

    def __init__(self, store: Store, *, has_process: bool) -> None:
        self._store = store
        self._process = ServerLock(store.folder.path) if has_process else None
        self._server = self._process.id if self._process else ""
        self._turn = threading.Lock()
        self._own: str | None = None
        self._own_is_spare = False  # it has a made-up name and has only read, so the first real name replaces it
        self._bound: set[str] = set()  # agents on record as calling this process

    def close(self) -> None:
        if self._process:
            self._process.release()

    def expected(self, label: str | None) -> str:
        """A name for a caller on a board that it cannot join, because there is none yet or it is read-only."""
        label = label and checked_name(label)
        self._own = self._own or label
        return label or self._own or "agent"

    def identify(self, label: str | None, host: HostIdentity | None, *, only_reads: bool = False) -> Agent:
        """Registers a new caller, and welcomes back one that was gone."""
        with self._turn:
            agent = self._from_host(host, label) if host else self._from_name(label, only_reads)
        presence.renew(self._store, agent.name)
        return agent

    def identify_registering(self, name: str, parent: str | None, host: HostIdentity | None) -> Agent:
        """For `register_agent`: a caller that has no name yet is naming itself, unless it speaks of its own child."""
        board = self._store.read()
        known_as = host.id if host else self._own
        caller, named = board.find_agent(known_as) if known_as else None, board.find_agent(name)
        if known_as is None and parent and not named:  # a process of its own joins a team
            with self._turn:
                above = board.agent(parent).name
                agent = agents.arrive(self._newcomer(checked_name(name)), name, parent=above, server=self._server)
                self._own = self._bind(agent).name
            return agent
        if caller is None:
            return self.identify(name if host or known_as is None else None, host)
        above_it = board.find_agent(parent or (named and named.parent) or "")
        if caller.named or (above_it and caller in (above_it, *board.ancestors(above_it.name))):
            return self.identify(None, host)
        self._own_is_spare = host is None and parent is None
        return self.identify(name if host or parent is None else None, host)

    def _from_host(self, host: HostIdentity, label: str | None) -> Agent:
        board = self._store.read()
        agent = board.find_agent(host.id)
        if agent is None or not self._is_present(agent):
            agent = self._bind(agents.arrive_from_host(self._newcomer(), host, self._server))
        if label and not agent.named and board.find_agent(label) != agent:
            presence.refresh(self._store)
            agent = self._bind(agents.take_name(Caller(self._store, agent.name), agent.name, label))
        return agent

    def _from_name(self, label: str | None, only_reads: bool) -> Agent:
        if label and self._own and self._own_is_spare:
            self._replace_spare(self._own, label)
        board, name = self._store.read(), label or self._own
        agent = board.find_agent(name) if name else None
        if name is None:
            agent = self._bind(
                agents.arrive_unnamed(self._newcomer(), "agent" if self._process else "cli", self._server)
            )
            self._own_is_spare = self._process is not None
        elif agent is None or not self._is_present(agent):
            name = agent.name if agent else checked_name(name)
            parent = None if agent or self._own in (None, name) else self._own
            if parent and board.find_agent(parent) is None:
                self._from_name(parent, only_reads)  # it has only read so far, before there was a board
            agent = self._bind(agents.arrive(self._newcomer(name), name, parent=parent, server=self._server))
        self._own = self._own or agent.name
        self._own_is_spare &= only_reads
        return agent

    def _replace_spare(self, spare: str, label: str) -> None:
        caller, holder = Caller(self._store, spare), self._store.read().find_agent(label)
        if holder is None:
            self._own = agents.take_name(caller, spare, label).name
        elif holder.name != spare and holder.parent != spare:
            presence.end(caller, spare)
            self._own = None
        self._own_is_spare = False

    def _is_present(self, agent: Agent) -> bool:
        return agent.live and agent.name in self._bound

    def _newcomer(self, actor: str = FLYBRIDGE) -> Caller:
        """Get ready for an arrival: a board, this process's sign of life in it, and who else is still there."""
        caller = Caller(self._store, actor)
        if process := self._process:
            caller.commit(lambda _: process.hold())
        presence.refresh(self._store)
        return caller

    def _bind(self, agent: Agent) -> Agent:
        self._bound.add(agent.name)
        return agent
