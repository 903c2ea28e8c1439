"""What a hook is told and what it answers, in types that are the same for every host.

These are plain classes because hooks build them around every tool call, and `dataclasses` takes as long to import as
the rest of a hook takes to run.
"""

from __future__ import annotations

import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

    from flybridge.model.waits import PromptKind
    from flybridge.shell.effects import Effects

    Json = dict[str, Any]
    Moment = Literal[
        "start",  # of a session or a sub-agent
        "prompt",  # the agent gets a prompt
        "before",  # a tool call
        "after",  # a tool call, or a batch of them
        "ask",  # the host asks the person for permission, an answer or a verdict on a plan
        "allowed",  # the person said yes in the host's own dialog
        "compacting",
        "compacted",
        "finish",  # the agent's turn ends normally
        "fail",  # its turn ends with an error
        "interrupt",  # the person ends its turn
        "end",  # of the session
    ]
    Effect = Literal["reads", "edits", "anything", "plans", "spawns", "board"]  # "board" is one of our own tools

STAMP = "flybridge_caller"  # the argument that `HostHooks.stamp` adds to an MCP call. Its value is "HOST:AGENT"
HELD_BACK = "Mail came through Flybridge before this agent finished. A final report follows it, in full."


class ToolCall:
    """One call of a tool by an agent."""

    def __init__(self, tool: str, effect: Effect, target: str = "", paths: list[str] | None = None) -> None:
        self.tool = tool  # the host's name for it, or for one of our tools our own
        self.effect = effect
        self.target = target  # the file or the program, short enough to show and to store
        self.paths = paths or []  # the files that it edits, as the host wrote them
        self.id = ""  # the host's id, or a digest of the call if the host gives none
        self.key = ""  # the same in every event about this call, even in a permission prompt, which has no id
        self.arguments: Json = {}  # a shell command is under "command"
        self.folder = os.curdir  # relative paths start here
        self.in_background = False  # it goes on running after it has returned
        self._effects: Effects | None = None

    @property
    def effects(self) -> Effects | None:
        """Return what the call's shell command does, or None if it has none. This imports the shell grammar."""
        command = self.arguments.get("command")
        if self._effects is None and self.effect == "anything" and command and isinstance(command, str):
            from flybridge.shell.effects import effects_of

            self._effects = effects_of(command, os.path.abspath(self.folder))
        return self._effects

    @property
    def only_looks(self) -> bool:
        """True if the call is known to change no file, so that it begins no observed task."""
        return self.effect in ("reads", "board") or (self.effects is not None and self.effects.only_looks)


class HostRequest:
    """A permission prompt, a question or a plan that a host puts to the person. `request_parts` helps to build one."""

    def __init__(self, kind: PromptKind, tool: str, parts: list[Json], questions: list[Json] | None = None) -> None:
        self.id = os.urandom(16).hex()
        self.kind = kind
        self.tool = tool  # only shown; empty if the host says only that some agent of the session waits
        self.parts = parts  # each in the form of a `model.waits.RequestPart`
        self.questions = questions or []  # each in the form of a `model.waits.Question`
        self.hides_dialog = True  # the host shows no dialog of its own for as long as the hook waits
        self.outlasts_call = False  # the agent goes on working while the request is open
        self.why_unanswerable = ""  # set if the host takes no answer from a hook
        self.is_patient = False  # the hook waits for a dashboard to open, since the host has no terminal
        self.has_no_dialog = False  # it is the guard's, in a host that cannot ask: with no answer, the call is refused
        self.grants: list[Json] = []  # the host's own "always allow", each in the form of a `model.waits.Grant`
        self.covered_by = ""  # a rule of a grant that is certain to let this call through by itself

    def warn(self, warning: str) -> None:
        """Lead with what the call would destroy. No rule is then offered for it, and none covers it."""
        self.parts.insert(0, {"kind": "warning", "text": warning})
        self.grants, self.covered_by = [], ""

    def document(self, step: Step) -> Json:
        """Return the request in the form of a `model.waits.Request`, which is how a dashboard receives it."""
        agent = step.agent or step.session
        document: Json = {"agent": agent, "session": step.session, "time": step.time, "cwd": step.cwd}
        if step.call:
            document |= {"target": step.call.target, "call": step.call.key}
        return document | vars(self)


class Verdict:
    """The person's answer to a `HostRequest`, given in a dashboard."""

    def __init__(self, *, allows: bool, reason: str, answers: list[str], reach: str = "") -> None:
        self.allows = allows
        self.reason = reason  # for a denial; may be empty
        self.answers = answers  # one for each question
        self.reach = reach  # of the request's grant that the person chose; empty if only this call is allowed
        self.advice = ""  # the guard's, which follows the reason of a denial


class TodoUpdate:
    """A change to the to-do list that an agent keeps with its host's own tools."""

    def __init__(self, owner: str, items: list[tuple[str, str, str]], *, whole: bool) -> None:
        self.owner = owner  # the host's id of the agent whose list it is
        self.items = items  # each item's id, text and status; what the call does not give is empty
        self.whole = whole  # this is the whole list, so any other item has been removed


class Origin:
    """Which agent started an agent, and what for."""

    def __init__(
        self, parent: str | None = None, description: str = "", *, final: bool = True, prompt: str = ""
    ) -> None:
        self.parent = parent  # the host's id; None for a root agent
        self.description = description  # the agent's name is made from this
        self.prompt = prompt  # what a sub-agent was asked, if no event of its own or its description tells that
        self.final = final  # False if this is a guess, because the host has not yet written its files


class Room:
    """How much text a host passes on whole, by one of the ways in which a hook speaks to its agent."""

    def __init__(self, size: int, encoding: Literal["utf-8", "utf-16"] = "utf-8", *, altered: str = "") -> None:
        self.size = size
        self.encoding = encoding  # the host counts this encoding's units
        self.altered = altered  # the characters that it replaces by others

    def size_of(self, text: str) -> int:
        if self.encoding == "utf-16":
            return len(text.encode("utf-16-le", "replace")) // 2
        return len(text.encode("utf-8", "replace"))

    def alters(self, text: str) -> bool:
        return any(sign in text for sign in self.altered)


AMPLE_ROOM = Room(60_000)  # for the longest message


class HostStatus:
    """What a running host says about one of its sessions."""

    def __init__(self, state: str, since: float, waiting_for: str = "", *, opened_by_person: bool = False) -> None:
        self.state = state  # "busy", "waiting" for a dialog to close, or "idle"
        self.since = since
        self.waiting_for = waiting_for  # the host's words for the dialog
        self.opened_by_person = opened_by_person  # the dialog is one such as the settings, and not a prompt
        self.has_background_work = False  # it is idle, but a command that it started still runs


class Step:
    """One event in the life of one agent."""

    def __init__(
        self, payload: Json, moment: Moment, session: str, agent: str, cwd: str, call: ToolCall | None = None
    ) -> None:
        self.payload = payload  # only the host's own package may look inside
        self.moment = moment
        self.time = time.time()
        self.session = session  # the host's id of the root agent
        self.cwd = cwd
        self.agent = agent  # the host's id; empty if the payload does not show which agent it is about
        self.call = call
        self.suspects: list[str] = []  # if `agent` is empty, the agents whose step it may be
        self.child = ""  # the id of the sub-agent that the call starts or has ended, if no other event tells that
        self.takes_mail = True  # False if nothing that the hook prints would reach the agent
        self.has_ample_room = False  # this hook's entry lifts the host's limit on its context
        self.follows_hold = False  # the agent tries to finish again, after some hook kept it from that
        self.stays = False  # the sub-agent goes idle when it finishes, and does not end
        self.may_be_first = False  # the session's start may have been passed over, so this prompt stands for it
        self.moved_from = ""  # the session goes on from the one with this id, in another process
        self.lost_context = False  # the agent's context was compacted or cleared
        self.alone = False  # none of the agent's sub-agents still runs
        self.has_waker = False  # a hook waits for the agent's mail; for a host in which only some sessions have one
        self.by_person = False  # the person typed the prompt
        self.prompt_id = ""  # set if only `HostHooks.was_typed` can tell, later, who wrote the prompt
        self.turn = (
            ""  # the host's id of the root agent's turn, if it gives one. A queued prompt has the running turn's
        )
        self.is_queued = False  # the prompt came while calls of its turn were open, and ends none of them
        self.begins_turn = False  # the call is the first sign of a new turn, as when Esc lets a queued prompt through
        self.prompt = ""  # empty if the host itself wrote it
        self.whole_prompt = ""  # as the host gives it, whoever wrote it
        self.closing_words = ""  # the agent's last message, or the error with which it failed
        self.request: HostRequest | None = None
        self.todo_updates: list[TodoUpdate] = []
        self.clear_key = ""  # clearing a context ends one session and starts another; both steps get the same key

    @property
    def is_root(self) -> bool:
        return self.agent == self.session

    @property
    def comes_to_rest(self) -> bool:
        """True if a session may now be idle, with no hook beside it yet that could wake it."""
        return self.is_root and (self.moment in ("finish", "fail", "interrupt") or bool(self.moved_from))


class Answer:
    """What a hook tells the agent."""

    def __init__(self, *, context: str = "", refusal: str = "", question: str = "", for_child: str = "") -> None:
        self.context = context  # added to the model's context
        self.refusal = refusal  # why the call is not run, or why the agent may not finish yet
        self.question = question  # the host asks the person this before it runs the call; see `HostHooks.can_ask`
        self.for_child = for_child  # added to the prompt of the sub-agent that the call starts
