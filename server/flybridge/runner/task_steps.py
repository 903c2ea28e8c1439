"""Pure functions that choose the next step for a started task from the facts. `task_runner` carries the step out."""

from dataclasses import dataclass, replace
from typing import Literal

from flybridge.model.agent import Agent
from flybridge.model.run import Ending, Run
from flybridge.model.task import ACTIVE, Task
from flybridge.model.wording import counted, one_line

SETTLING_SECONDS = 2  # how long a turn must stay ended, since another of the host's hooks may continue it
EXIT_SECONDS = 10  # how long a host with no terminal gets to exit by itself
UNHEARD_SECONDS = 30


@dataclass(frozen=True)
class Exit:
    """How a host's process ended."""

    code: int
    account: str  # such as "exited with 1: Not logged in"
    was_killed: bool = False
    made_calls: bool = False


@dataclass(frozen=True)
class Facts:
    """The current state of the board, the host and the clock."""

    agent: Agent
    run: Run
    task: Task
    now: float = 0.0
    mail: int = 0  # the id of the person's latest message that the agent has not read, or 0
    all_paused: bool = False
    is_anyone_active: bool = False  # the agent or one of its sub-agents is active
    checkout_is_gone: bool = False
    prompt_is_waiting: bool = False  # no hook has passed the prompt to the host yet
    exit: Exit | None = None


# The steps


@dataclass(frozen=True)
class Wait:
    pass


@dataclass(frozen=True)
class Prepare:
    """Copy the host's settings into the worktree, and run the set-up command."""


@dataclass(frozen=True)
class StartHost:
    occasion: Literal["opening", "rejection", "refusal", "mail"] = "opening"
    why: str = ""  # the reason to resume, for the board's log
    findings: str = ""  # why the task was not accepted, after a refusal
    new_session: bool = False  # send the same prompt to a new session, since the host has lost the old one


@dataclass(frozen=True)
class CloseHost:
    pass


@dataclass(frozen=True)
class ReportSilence:
    """Alert the person that the host's hooks have not been heard from, or close that alert."""

    is_silent: bool


@dataclass(frozen=True)
class ReportPause:
    """Tell the person that the task waits for `resume all`."""


@dataclass(frozen=True)
class InspectWork:
    """Find out whether the agent changed a file, and pass the answer to `inspected`."""


@dataclass(frozen=True)
class AwaitReply:
    """Put the agent's closing message in the person's queue. The agent's window stays open."""


@dataclass(frozen=True)
class TakeBack:
    """Reopen a task that was handed in, and call `taken_back`. Without `mail`, do so only if its files have changed."""

    mail: int = 0


@dataclass(frozen=True)
class HandIn:
    """Finish the task for its agent, and then call `handed_in` or `refused`."""

    words: tuple[str, ...]


@dataclass(frozen=True)
class Merge:
    into: str


@dataclass(frozen=True)
class Rest:
    """Show the agent as idle."""


@dataclass(frozen=True)
class End:
    ending: Ending
    cause: str = ""


Step = (
    Wait | Prepare | StartHost | CloseHost | ReportSilence | ReportPause | InspectWork | AwaitReply | TakeBack | HandIn
    | Merge | Rest | End
)  # fmt: skip


# What is remembered from one step to the next


@dataclass(frozen=True)
class Lull:
    """A period in which the host is still running although its turn has ended."""

    since: float
    run: Run  # the run's record when the period began. It differs from the current one after another turn
    has_worked: bool | None = None
    person_was_asked: bool = False


@dataclass(frozen=True)
class Turn:
    """The state of a host process that has been started and not yet closed."""

    start: StartHost
    began: float
    is_resumed: bool
    is_silent: bool = False  # whether the person has an alert that the host is silent
    lull: Lull | None = None


@dataclass(frozen=True)
class Memory:
    host_title: str
    most_retries: int
    reworks: int = 0  # how many of the task's reopenings the agent has been told about, or need not be
    mail: int = 0  # the last message for which the agent was resumed
    retries: int = 0
    words: tuple[str, ...] = ()  # the closing message of each turn since the task was last handed in
    is_prepared: bool = False
    pause_was_reported: bool = False
    due: StartHost | TakeBack | End | None = StartHost()
    turn: Turn | None = None


def interruption(token: str, agent: Agent, task: Task | None) -> End | None:
    """Return an `End` step if the agent was stopped or its task was taken from it, or else None."""
    run = agent.started
    if run is None or run.token != token or agent.control == "stopped":
        return End("stopped", f"{agent.name} was stopped")
    is_its_own = task is not None and task.removed_in is None and task.owner == agent.name
    if task and is_its_own and (task.status in (*ACTIVE, "completed") or task.result == "failed"):
        return None
    return End("stopped", f"#{run.task_id} was taken from {agent.name}")


def next_step(facts: Facts, memory: Memory) -> tuple[Step, Memory]:
    """Return the next step, and the memory to keep once that step is done."""
    if not facts.all_paused:
        memory = replace(memory, pause_was_reported=False)
    if memory.turn:
        return _during_turn(facts, memory, memory.turn)
    if isinstance(memory.due, StartHost):
        return _before_turn(facts, memory, memory.due)
    if memory.due:
        return memory.due, replace(memory, due=None)
    return _between_turns(facts, memory)


def inspected(memory: Memory, *, has_worked: bool) -> Memory:
    assert memory.turn and memory.turn.lull
    return replace(memory, turn=replace(memory.turn, lull=replace(memory.turn.lull, has_worked=has_worked)))


def taken_back(memory: Memory, task: Task) -> Memory:
    """Remember that the supervisor reopened the task itself, so that this is not mistaken for a rejection."""
    return replace(memory, reworks=task.reworks)


def handed_in(memory: Memory) -> Memory:
    return replace(memory, words=())


def refused(memory: Memory, cause: str, findings: str) -> Memory:
    """Schedule a retry, or the end of the run, because the task could not be handed in, as after a failed check."""
    return _retry(memory, cause, StartHost("refusal", findings=findings))


def _retry(memory: Memory, cause: str, start: StartHost) -> Memory:
    attempts = memory.retries + 1
    if attempts > memory.most_retries:
        return replace(memory, due=End("gave_up", f"given up after {counted(attempts, 'attempt')}: {cause}"))
    why = f"{cause} (retry {attempts} of {memory.most_retries})"
    return replace(memory, retries=attempts, due=replace(start, why=why))


def _before_turn(facts: Facts, memory: Memory, start: StartHost) -> tuple[Step, Memory]:
    if facts.agent.control == "paused":
        return _paused(facts, memory)
    if not memory.is_prepared:
        return Prepare(), replace(memory, is_prepared=True)
    is_resumed = bool(facts.agent.host_id != facts.run.token and not start.new_session)
    return start, replace(memory, due=None, turn=Turn(start, facts.now, is_resumed))


def _paused(facts: Facts, memory: Memory) -> tuple[Step, Memory]:
    if facts.all_paused and not memory.pause_was_reported:
        return ReportPause(), replace(memory, pause_was_reported=True)
    return Wait(), memory


# While the host runs


def _during_turn(facts: Facts, memory: Memory, turn: Turn) -> tuple[Step, Memory]:
    """Choose the next step while the host runs: wait until it exits, or until its turn has been over for a while.

    A host in a window, or one with a background command, never exits by itself.
    """
    if facts.exit or _was_decided(facts):
        return _close(facts, memory, turn)
    is_silent = not facts.run.prompts and facts.now - turn.began > UNHEARD_SECONDS
    if is_silent != turn.is_silent:
        return ReportSilence(is_silent), replace(memory, turn=replace(turn, is_silent=is_silent))
    has_ended = facts.run.words is not None or facts.agent.phase in ("failed", "interrupted")
    if facts.is_anyone_active or not has_ended:
        return Wait(), replace(memory, turn=replace(turn, lull=None))
    lull = turn.lull
    if lull is None or lull.run != facts.run:
        return Wait(), replace(memory, turn=replace(turn, lull=Lull(facts.now, facts.run)))
    grace_seconds = SETTLING_SECONDS if facts.run.in_window else EXIT_SECONDS
    if facts.now - lull.since <= grace_seconds:
        return Wait(), memory
    if not facts.run.in_window:
        return _close(facts, memory, turn)
    return _in_quiet_window(facts, memory, turn, lull)


def _in_quiet_window(facts: Facts, memory: Memory, turn: Turn, lull: Lull) -> tuple[Step, Memory]:
    """Choose the next step for a host in a window whose turn is over.

    The window stays open for a reply if the person has typed in it, or if the agent asked something or changed no file.
    """
    agent, task = facts.agent, facts.task
    needs_resuming = task.reworks > memory.reworks or (facts.mail > memory.mail and not agent.wakeable)
    if task.status != "in_progress" or needs_resuming or facts.prompt_is_waiting:
        return _close(facts, memory, turn)
    is_with_the_person = facts.run.prompts > 1 or agent.asking or agent.turn == "interrupted"
    if not is_with_the_person:
        if agent.state == "failed" or lull.has_worked:
            return _close(facts, memory, turn)
        if lull.has_worked is None:
            return InspectWork(), memory
    if lull.person_was_asked:
        return Wait(), memory
    return AwaitReply(), replace(memory, turn=replace(turn, lull=replace(lull, person_was_asked=True)))


def _was_decided(facts: Facts) -> bool:
    """True if someone else approved the task, or closed it and removed its checkout.

    Any further work by the agent would then be lost, or never reviewed.
    """
    task = facts.task
    if task.status == "completed" and task.verdicts:
        verdict = task.verdicts[-1]
        if verdict.approved and verdict.by != task.owner:
            return True
    return not task.open and facts.checkout_is_gone


def _close(facts: Facts, memory: Memory, turn: Turn) -> tuple[Step, Memory]:
    task, ended = facts.task, facts.exit
    words: tuple[str, ...] = ()
    if task.status == "in_progress":
        words = (*memory.words, facts.run.words or "")
    due: StartHost | TakeBack | End | None = None
    if turn.is_resumed and ended and ended.code and not (facts.run.prompts or ended.was_killed):
        due = replace(turn.start, new_session=True)
    elif task.status == "in_progress":
        due = _failure(facts, memory.host_title)
    elif (task.status == "in_review" or task.awaits_merge) and not _was_decided(facts):
        due = TakeBack()  # the agent handed the task in itself, and may have changed files afterwards
    return CloseHost(), replace(memory, turn=None, words=words, due=due)


def _failure(facts: Facts, title: str) -> End | None:
    """Return an `End` step if the host failed or exited before it finished its turn, or else None."""
    run, ended = facts.run, facts.exit
    if cause := next((wait.text for wait in facts.agent.waits if wait.kind == "failure"), ""):
        return End("unfit", f"{title} failed: {cause}")
    if run.words is not None and facts.prompt_is_waiting:
        return End("crashed", f"{title} never got its prompt, since a hook failed. See `flybridge doctor`.")
    if run.words is not None or ended is None:
        return None
    if ended.code == 0 and run.in_window:
        return End("stopped", f"{title} was closed before it had finished")
    if ended.code == 0 and not run.prompts:  # no hook reported anything, so the person must review the result
        return None
    if ended.made_calls or ended.was_killed:
        return End("crashed", f"{title} {ended.account}")
    return End("unfit", f"{title} {ended.account}")


# While the host is closed


def _between_turns(facts: Facts, memory: Memory) -> tuple[Step, Memory]:
    agent, task = facts.agent, facts.task
    if task.status == "failed":
        return End("gave_up", task.reason), memory
    if not task.open:
        return End("done"), memory
    if task.status == "in_progress" and task.reworks > memory.reworks:
        cause = one_line(task.verdicts[-1].summary.partition(". ")[0])
        return next_step(facts, _retry(replace(memory, reworks=task.reworks), cause, StartHost("rejection")))
    if facts.mail > memory.mail and task.status != "in_progress":
        return TakeBack(facts.mail), memory
    if facts.mail > memory.mail:
        start = StartHost("mail", "the person wrote to it")
        return next_step(facts, replace(memory, mail=facts.mail, retries=0, due=start))
    if task.status == "in_progress" and not (agent.asking or agent.control or task.waits_for):
        return HandIn(memory.words), memory
    wants_merge = task.awaits_merge and bool(facts.run.merge_into)
    if wants_merge and not (agent.control or facts.all_paused):
        return Merge(facts.run.merge_into), memory
    if agent.presence == "active":
        return Rest(), memory
    if wants_merge:
        return _paused(facts, memory)
    return Wait(), memory
