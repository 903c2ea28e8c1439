"""What a host's `hooks.py` provides, as `HOOKS`, for `flybridge-hook`.

A hook runs around every tool call. So a `hooks.py` imports at its top only what every run needs, and never the board.
"""

from __future__ import annotations

import os
from abc import ABC, abstractmethod

from flybridge.hosts.step import STAMP, Origin, Room

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, ClassVar

    from flybridge.edits.rewrite import Write
    from flybridge.hosts.host import Host
    from flybridge.hosts.step import Answer, Effect, HostRequest, HostStatus, Json, Moment, Step, ToolCall, Verdict
    from flybridge.model.waits import Process


class HostHooks(ABC):
    """Translates between one host's hook payloads and our own types.

    The abstract methods are enough to show and steer agents. Each of the others has a default for a host that does not
    tell that fact.
    """

    host: Host
    events: ClassVar[dict[str, Moment]]  # the host's name for each event that is of interest
    effects: ClassVar[dict[str, Effect]]  # by the host's name for the tool; a tool that is missing may change anything
    project_variable = ""  # the environment variable that names the project, wherever the agent has gone with `cd`
    process_variable = ""  # the environment variable that holds the host's pid
    shell_variable = ""  # an environment variable that the host sets for its agents' commands
    timeout_seconds = 600  # the host's time limit for a hook whose settings give none
    mail_before_tool = False  # deliver mail before a call too, since some calls are followed by no hook
    reports_every_turn_end = False  # an event follows every turn, even one that the person interrupts
    reports_every_call_end = False  # an event follows every call or batch of calls, even a refused or failed one
    relays_prompts = False  # the prompt for an `Answer.question` comes to a hook, so a dashboard can answer it too
    needs_heartbeat = False  # a hook that holds a paused agent must print empty lines, or it is taken to hang
    context_room = Room(9_000)  # for a hook's context
    refusal_room = Room(9_000)  # for the reason of a refusal, and for the text with which a hook wakes a session
    finish_room: Room | None = None  # for the text that keeps a turn from ending, if that differs from a refusal's
    most_holds = 8  # how often in a row the host lets hooks keep a turn from ending
    plugin_takes_own_words = False  # our plugin in the host can give a session the person's message as its user's
    headless_arguments: tuple[str, ...] = ()  # any of these on the host's command line means that it has no terminal

    # Payloads in, output out

    @abstractmethod
    def read(self, payload: Json, board: str, event: str = "") -> Step | None:
        """Turn a payload into a step, or return None if it is of no interest or comes from another program.

        `event` is the hook's `--event` option, for a host whose payloads do not name their event.
        """

    @abstractmethod
    def output(self, step: Step, answer: Answer) -> Json:
        """Return what the hook prints to give the agent this answer. It must never approve a call."""

    @abstractmethod
    def decision(self, step: Step, request: HostRequest, verdict: Verdict) -> Json:
        """Return what the hook prints to pass on the person's verdict. Only this output may approve a call."""

    @abstractmethod
    def probe(self, moment: Moment, session: str, cwd: str) -> tuple[list[str], Json]:
        """Return extra arguments and a payload with which `flybridge doctor` runs the hook as if at that moment."""

    def event_at(self, moment: Moment) -> str:
        """Return the name of the host's first event for this moment."""
        return next(event for event, its_moment in self.events.items() if its_moment == moment)

    # Tool calls

    @abstractmethod
    def writes_in(self, call: ToolCall) -> list[Write]:
        """Return what an edit tool does to each of its files, under the paths that the host gives."""

    def can_ask(self, step: Step, process: Process | None) -> bool:
        """True if the host puts an `Answer.question` to the person in every mode, and never runs the call unanswered.

        `process` is the host's, if it is known.
        """
        return False

    def batch_omits(self, step: Step, call_id: str, key: str) -> bool:
        """True if the step lists a finished batch that lacks this call, which is then left from an earlier turn."""
        return False

    def went_to_background(self, step: Step, key: str) -> bool:
        """True if the call with this key has returned while its command goes on, as to let a message through."""
        return False

    def was_refused(self, step: Step, key: str) -> bool:
        """True if the step, which follows the call with this key, says that the call did not run."""
        return False

    # Agents

    @abstractmethod
    def origin(self, step: Step) -> Origin:
        """Return the parent and description of the step's agent. It is asked only of new agents, so may read files."""

    def child_origin(self, step: Step) -> Origin:
        """Return the parent and description of `step.child`, the sub-agent that the step's call starts."""
        return Origin(step.agent)

    @abstractmethod
    def transcript_of(self, step: Step, agent: str) -> str:
        """Return the path of the agent's transcript, or "". `agent` is the id of the step's agent or of its child."""

    def context_window(self, step: Step) -> int | None:
        """Return the size of the agent's context in tokens, for a host whose transcripts do not give it."""
        return None

    def was_typed(self, step: Step, prompt_id: str) -> bool:
        """True if the host has recorded that the person typed the earlier prompt with this `Step.prompt_id`."""
        return False

    def running_jobs(self, step: Step) -> list[tuple[str, str]]:
        """Return the background jobs that still run as a turn ends, each in the form of a `model.jobs.Job`."""
        return []

    def has_left(self, step: Step, teammate: str) -> bool:
        """True if this idle sub-agent of the step's session has been shut down, which no hook tells."""
        return False

    def can_be_woken(self, step: Step) -> bool:
        """True if a hook may wait beside the step's idle session, to wake it when the person sends a message."""
        return step.has_waker

    # Telling the MCP server which agent calls it. A host whose hooks can rewrite a call adds `stamp` to it instead.

    def announce_mcp_call(self, step: Step, board: str) -> None:  # noqa: B027 (most hosts need none)
        """Note on disk, for `mcp_caller`, that the step's agent is about to call one of our tools."""

    def mcp_caller(self, meta: Mapping[str, Any], board: str) -> tuple[str, str | None] | None:
        """Return the ids of the calling agent and of its parent, or None if this host did not send the call's `_meta`.

        The MCP server calls this, and not a hook.
        """
        return None

    def stamp(self, step: Step) -> Json:
        """Return an argument to add to a call of one of our tools, by which the server knows who calls."""
        return {STAMP: f"{self.host.name}:{step.agent}"}

    # The host's process

    def is_host_process(self, pid: int, command_line: list[str]) -> bool:
        """True if this process, which started the hook, is the host itself."""
        if os.environ.get(self.process_variable) == str(pid):
            return True
        names = [os.path.basename(word) for word in command_line if not word.startswith("-")]
        return any(name.startswith(self.host.program) for name in names[:2])  # the first may be `node`

    def is_headless(self, command_line: list[str]) -> bool:
        """True if a host that was started with this command line has nowhere to show a permission prompt."""
        return any(word in self.headless_arguments for word in command_line)

    def skips_tool_hooks(self, command_line: list[str]) -> bool:
        """True if a host that was started with this command line runs no hook before or after a tool call."""
        return False

    def settings_that_repeat(self) -> tuple[str, str] | None:
        """Return the user's and the project's file of hooks, if the host runs a hook once for each that lists it.

        The second path is relative to the checkout.
        """
        return None

    def status_file(self, pid: int) -> str:
        """Return the file in which the host's process says whether it is busy, waiting or idle, or "" if none."""
        return ""

    def parse_status(self, content: bytes, session: str) -> HostStatus | None:
        """Return what the `status_file` says of this session, or None. The board calls this, and not a hook."""
        return None
