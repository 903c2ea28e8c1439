"""What a hook's payload says, in words that are the same for every host.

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
        "start",
        "prompt",
        "before",
        "after",
        "ask",
        "allowed",
        "compacting",
        "compacted",
        "finish",
        "fail",
        "interrupt",
        "end",
    ]
    Effect = Literal["reads", "edits", "anything", "plans", "spawns", "board"]


class Use:
    """A tool call."""

    def __init__(self, tool: str, effect: Effect, target: str = "", paths: list[str] | None = None) -> None:
        self.tool = tool
        self.effect = effect
        self.target = target
        self.paths = paths or []  # that it edits, as the host wrote them
        self.id = ""  # the host's, or a digest of the call where it gives none
        self.key = ""  # the same in every event about this call, a permission prompt too
        self.arguments: Json = {}  # a shell call's has its `command`
        self.folder = os.curdir  # against which its paths count
        self.in_background = False  # it goes on after it has returned
        self._effects: Effects | None = None

    @property
    def effects(self) -> Effects | None:
        """What its shell command does, if it has one. The grammar is imported only when this is asked."""
        command = self.arguments.get("command")
        if self._effects is None and self.effect == "anything" and command and isinstance(command, str):
            from flybridge.shell.effects import effects_of

            self._effects = effects_of(command, os.path.abspath(self.folder))
        return self._effects

    @property
    def only_looks(self) -> bool:
        """True if it is known to change no file, so that it begins no observed task."""
        return self.effect in ("reads", "board") or (self.effects is not None and self.effects.only_looks)


class Ask:
    """A prompt for the person."""

    def __init__(self, kind: PromptKind, tool: str, arguments: Json, questions: list[Json] | None = None) -> None:
        self.id = os.urandom(16).hex()
        self.kind = kind
        self.tool = tool  # empty if the host says only that some agent of the session waits
        self.arguments = arguments
        self.questions = questions or []
        self.hides_dialog = True  # for as long as the hook waits
        self.outlasts_call = False
        self.why_unanswerable = ""
        self.is_patient = False

    def request(self, step: Step) -> Json:
        """As `model.waiting.Request` reads it."""
        use = {"target": step.use.target, "call": step.use.key} if step.use else {}
        return {"agent": step.agent, "time": step.time, "cwd": step.cwd} | use | vars(self)


class Verdict:
    """The person's, from a dashboard."""

    def __init__(self, *, allows: bool, reason: str, answers: list[str]) -> None:
        self.allows = allows
        self.reason = reason
        self.answers = answers  # one for each question


class Plan:
    """News of the host's own to-do list."""

    def __init__(self, owner: str, items: list[tuple[str, str, str]], *, whole: bool) -> None:
        self.owner = owner  # the host's id of the agent whose list it is
        self.items = items  # each one's id, text and status, as far as they are given
        self.whole = whole  # what it does not name is no longer on the list


class Origin:
    """Where an agent comes from."""

    def __init__(
        self, parent: str | None = None, description: str = "", *, final: bool = True, prompt: str = ""
    ) -> None:
        self.parent = parent  # the host's id
        self.description = description  # what to make its name from
        self.prompt = prompt  # where the spawn alone shows it
        self.final = final  # False while the host has yet to write down the truth


class Step:
    """One moment in the life of one agent."""

    def __init__(
        self, payload: Json, moment: Moment, session: str, agent: str, cwd: str, use: Use | None = None
    ) -> None:
        self.payload = payload
        self.moment = moment
        self.time = time.time()
        self.session = session  # the id of its root agent
        self.cwd = cwd
        self.agent = agent  # the host's id; empty when the host leaves it open
        self.use = use
        self.suspects: list[str] = []  # with no agent: those whose step it may be
        self.child = ""  # the id of the sub-agent that the call starts or has ended, where no event of its own says so
        self.takes_mail = True  # False where nothing that a hook answers would reach the agent
        self.lost_context = False  # it was compacted or cleared
        self.alone = False  # none of its sub-agents still runs
        self.has_waker = False  # a hook waits for its mail, in a host whose sessions do not all have one
        self.by_person = False  # the prompt was typed by the person
        self.prompt_id = ""  # of a prompt whose author the host has yet to write down
        self.prompt = ""  # unless the host itself wrote it
        self.words = ""  # with which the agent finishes or fails
        self.ask: Ask | None = None
        self.plans: list[Plan] = []
        self.clears = ""  # at the end and the start between which a context is cleared: what tells their process apart

    @property
    def is_root(self) -> bool:
        return self.agent == self.session


class Answer:
    """What the agent is to be told."""

    def __init__(self, *, context: str = "", refusal: str = "", for_child: str = "") -> None:
        self.context = context
        self.refusal = refusal  # why its call is not run, or why it may not finish yet
        self.for_child = for_child
