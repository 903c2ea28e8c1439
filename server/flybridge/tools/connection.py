"""One client's calls: the rules that hold for every tool, from the raw arguments to the reply and its mail."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from flybridge.board import delivery, permissions, standing_rules
from flybridge.board.agents import agent_controls, presence
from flybridge.board.agents.registration import HostIdentity
from flybridge.board.caller import Caller, Progress, no_progress
from flybridge.board.task_state import hand_edits
from flybridge.board.tasks import journal
from flybridge.masking import masked
from flybridge.model.agent import HUMAN, Agent, fold
from flybridge.model.errors import FlybridgeError, NotFoundError, PausedError, StorageError
from flybridge.model.message import render
from flybridge.model.record import Document
from flybridge.model.wording import nearest, one_line
from flybridge.store.store import Store
from flybridge.tools.arguments import Arguments
from flybridge.tools.families import every_tool, team
from flybridge.tools.hosts import host_identity
from flybridge.tools.identity import Callers
from flybridge.tools.replies import PLAIN_TEXT, compact, fitted
from flybridge.tools.tool import Call, Tool


class Reply(NamedTuple):
    text: str  # one JSON object
    is_error: bool = False
    mail: str = ""
    plain_text: str = ""

    @property
    def blocks(self) -> list[str]:
        """Return the reply's texts. Mail comes before the plain text, which a host may cut short."""
        return [block for block in (self.text, self.mail, self.plain_text) if block]


class Connection:
    """Answers one client's tool calls, which may come from several threads at once."""

    def __init__(self, store: Store, tools: Sequence[Tool] | None = None, *, has_process: bool = True) -> None:
        """Set up a connection. With no `tools` it offers all, and imports only as many as a call needs."""
        self.store = store
        self._tools = tools
        self._said_of_above = ""
        self._callers = Callers(store, has_process=has_process)

    def close(self) -> None:
        self._callers.close()

    def call(
        self,
        name: str,
        arguments: Mapping[str, Any],
        meta: Mapping[str, Any] | None = None,
        progress: Progress = no_progress,
        cancelled: threading.Event | None = None,
    ) -> Reply:
        raw, cancelled = dict(arguments), cancelled or threading.Event()
        host = host_identity(self.store.folder.path, meta or {}, raw)
        agent = None
        try:
            try:
                tool = self._tool(name)
                given = tool.arguments.parse(raw, self._has_task_zero)
            except FlybridgeError as refusal:
                if agent := self._known_caller(raw.get("agent"), host):
                    presence.renew(self.store, agent.name)
                    if agent.started and _gives_up(name, raw):  # or the end of its turn would count as a success
                        journal.log_refusal(Caller(self.store, agent.name), name, str(refusal))
                raise
            if agent := self._caller(tool, given, host):
                presence.note_call(self.store, agent, tool.name)
            call = Call(self.store, agent.name if agent else self._callers.expected(given.agent), progress, cancelled)
            reply = self._shaped(tool, given, self._run(call, tool, given, agent))
        except FlybridgeError as refusal:
            reply = _refused(refusal)
        except Exception as fault:
            from flybridge.store import error_log

            error_log.record(self.store.folder.path, "server", fault)
            cause = one_line(masked(repr(fault)))
            reply = _refused(StorageError(f"Flybridge failed in {name}: {cause}. Run `flybridge doctor`."))
        has_its_mail = name == team.read_inbox.name and not reply.is_error
        if agent is None or cancelled.is_set():
            return reply
        return reply._replace(mail=self._mail(agent, host, rules_only=has_its_mail))

    def _shaped(self, tool: Tool, given: Arguments, result: Document) -> Reply:
        if "guidance" in result and self._tools:
            from flybridge.tools.catalog import keeping_to

            result["guidance"] = keeping_to({one.name for one in self._tools}, result["guidance"])
        if trouble := self.store.log.trouble or self._board_above():
            result = {"warning": trouble} | result
        # Mail and whole tasks are never cut: neither could be asked for again.
        whole = tool in (team.read_inbox, team.ask_human) or getattr(given, "full", False)
        plain = result.pop(PLAIN_TEXT, "")
        return Reply(compact(result) if whole else fitted(result), plain_text=plain)

    def _board_above(self) -> str:
        """Return the warning that a folder above has a board too, or "" if that very warning was just given."""
        words, said = self.store.board_above(), self._said_of_above
        self._said_of_above = words
        return "" if words == said else words

    def _mail(self, agent: Agent, host: HostIdentity | None, *, rules_only: bool) -> str:
        if agent.hooks and host:
            return ""  # its hook delivers it
        caller, news, mail = Caller(self.store, agent.name), "", []
        with suppress(FlybridgeError):
            news = standing_rules.news(caller)
            mail = [] if rules_only else delivery.deliver(caller, "reply", beside=news)
        return "\n".join(filter(None, [news, render(mail)]))

    def _tool(self, name: str) -> Tool:
        others = []
        for tool in self._tools or every_tool():
            if tool.name == name:
                return tool
            others.append(tool.name)
        raise NotFoundError(f"There is no tool '{one_line(name, 60)}' in this set.{nearest(name, others)}")

    def _has_task_zero(self) -> bool:
        with suppress(StorageError):
            hand_edits.adopt_recent(self.store, 0)  # its file may be new to the board
        board = self.store.read()
        return any(task and task.removed_in is None for task in (board.find_task("0"), *board.named("0")))

    def _caller(self, tool: Tool, given: Arguments, host: HostIdentity | None) -> Agent | None:
        if tool.only_reads and not self.store.exists():
            return None
        try:
            if isinstance(given, team.RegisterAgent) and self._speaks_for_no_one_yet(given, host):
                return self._callers.identify_registering(given.name, given.parent, host)
            return self._callers.identify(given.agent, host, only_reads=tool.only_reads)
        except StorageError:
            if tool.only_reads:
                return None  # a board that takes no writes can still be read
            raise

    def _speaks_for_no_one_yet(self, given: team.RegisterAgent, host: HostIdentity | None) -> bool:
        """True if the call names no caller, or the caller is the new sub-agent that it registers.

        Such a sub-agent must be put under the `parent` that it gives, and not under the connection's own agent.
        """
        if not given.agent:
            return True
        is_new = fold(given.agent) == fold(given.name) and not self.store.read().find_agent(given.name)
        return is_new and given.parent is not None and host is None

    def _known_caller(self, label: object, host: HostIdentity | None) -> Agent | None:
        """Return the agent behind a call that was not understood, so that the error still carries its mail."""
        with suppress(FlybridgeError):
            if self.store.exists() and (label is None or isinstance(label, str)):
                return self._callers.identify(label, host, only_reads=True)
        return None

    def _run(self, call: Call, tool: Tool, given: Arguments, agent: Agent | None) -> Document:
        with suppress(StorageError):
            hand_edits.adopt_recent(self.store, getattr(given, "task_id", None))
        try:
            if agent:
                _obey_the_person(call, agent, tool, given)
                permissions.require(agent, tool.permission, tool.name)
            return tool.run(call, given)
        except permissions.PermissionDeniedError as refusal:
            journal.log_refusal(call, tool.name, str(refusal))
            raise


def _gives_up(tool: str, arguments: Mapping[str, Any]) -> bool:
    """Return whether a call says that a task's work is not all done, even if the rest of it cannot be understood."""
    if tool == "complete_task":
        return arguments.get("status") not in (None, "", "success", "completed", "done")
    return tool == "update_task" and arguments.get("status") in ("cancelled", "canceled", "failed")


def _obey_the_person(call: Call, agent: Agent, tool: Tool, given: Arguments) -> None:
    """Raise if the agent is paused, stopped or redirected.

    A paused or stopped agent can still read its mail, write to the person, and end.
    """
    ends = isinstance(given, team.RegisterAgent) and given.state == "ended" and fold(given.name) == fold(agent.name)
    if tool is team.read_inbox or ends:
        return
    to_the_person = tool is team.ask_human or (isinstance(given, team.SendMessage) and fold(given.to) == HUMAN)
    if agent.control and not to_the_person:
        wait = " read_inbox with wait_seconds returns when that happens." if agent.control == "paused" else ""
        agent_controls.note_told(call, agent)
        raise PausedError(agent_controls.REFUSALS[agent.control] + wait, agent.control)
    if redirects := delivery.deliver(call, "reply", lambda message: message.kind == "redirect"):
        raise PausedError(f"{agent_controls.REDIRECTED}\n{render(redirects)}", "redirected")


def _refused(refusal: FlybridgeError) -> Reply:
    message = str(refusal).encode(errors="replace").decode()
    state = {"state": refusal.state} if isinstance(refusal, PausedError) else {}
    return Reply(compact({"error": True, "code": refusal.code, "message": message} | state), is_error=True)
