"""Pure functions that choose the next step of `run --ready` from the facts. `scheduler` carries the step out."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from flybridge.model.agent import HUMAN
from flybridge.model.run import Run
from flybridge.model.task import Task


@dataclass(frozen=True)
class Facts:
    busy: int = 0  # how many started agents will continue without waiting for anyone
    will_merge: bool = False  # some started agent's work is still to be merged automatically
    has_blocked_tasks: bool = False  # some pending task is not ready
    has_open_work: bool = False  # some task is running, or waits for a verdict or a merge
    all_paused: bool = False
    left_branch: str = ""  # a phrase that says so, if the main checkout has left the branch to merge into


@dataclass(frozen=True)
class Candidate:
    """The task that is next in line."""

    task: Task
    parent: Task | None = None
    origin: Task | None = None  # the task of the started agent that added it
    was_started: bool = False  # an agent was started on it before
    is_heading: bool = False  # it asks for nothing beyond its subtasks
    over_budget: bool = False


@dataclass(frozen=True)
class Memory:
    parallel: int
    most_retries: int
    last_task_id: int  # the highest task id when the run began
    leftovers: tuple[int, ...] = ()  # unmerged tasks of earlier runs, whose supervisors are gone
    watched: tuple[tuple[str, int], ...] = ()  # the started agents, with their tasks
    crashes: tuple[int, ...] = ()  # a task's id appears once for each of its crashes
    passed_over: frozenset[int] = frozenset()
    held: frozenset[int] = frozenset()  # added by agents, and left to the person
    halt: str = ""  # why nothing more is started
    over_budget: str = ""  # the budget refusal that the person was last told about
    pause_was_reported: bool = False

    @property
    def left_out(self) -> frozenset[int]:
        """Return the ids of the tasks that must not be picked next."""
        return self.passed_over | self.held | {task_id for _, task_id in self.watched}


@dataclass(frozen=True)
class Start:
    task: Task


@dataclass(frozen=True)
class FinishHeading:
    task: Task


@dataclass(frozen=True)
class Hold:
    """Tell the person that a task which an agent added waits for them."""

    task: Task


@dataclass(frozen=True)
class MergeLeftover:
    task_id: int


@dataclass(frozen=True)
class ReportPause:
    pass


@dataclass(frozen=True)
class Wait:
    pass


@dataclass(frozen=True)
class Finish:
    pass


Step = Start | FinishHeading | Hold | MergeLeftover | ReportPause | Wait | Finish


def note_agents(memory: Memory, at_work: Mapping[str, int], ended: list[Run]) -> Memory:
    """Return the memory with the agents that are at work now, and with the results of the runs that have ended.

    A crashed task is retried up to the limit, and any other unfinished task is passed over. After the ending `unfit`,
    nothing more is started.
    """
    for run in ended:
        if run.ending == "crashed":
            memory = replace(memory, crashes=(*memory.crashes, run.task_id))
        if run.ending == "unfit":
            memory = replace(memory, halt=memory.halt or run.cause)
        is_tried_again = run.ending == "crashed" and memory.crashes.count(run.task_id) <= memory.most_retries
        if run.ending != "done" and not is_tried_again:
            memory = pass_over(memory, run.task_id)
    return replace(memory, watched=tuple(at_work.items()))


def pass_over(memory: Memory, task_id: int) -> Memory:
    return replace(memory, passed_over=memory.passed_over | {task_id})


def has_room(facts: Facts, memory: Memory) -> bool:
    """True if another agent may be started now."""
    return not (memory.halt or facts.left_branch) and facts.busy < memory.parallel


def next_step(facts: Facts, candidate: Candidate | None, memory: Memory) -> tuple[Step, Memory]:
    """Return the next step, and the memory to keep once that step is done."""
    memory = replace(memory, halt=memory.halt or facts.left_branch)
    if facts.all_paused and (candidate or memory.leftovers):
        if memory.pause_was_reported:
            return Wait(), memory
        return ReportPause(), replace(memory, pause_was_reported=True)
    if not facts.all_paused:
        memory = replace(memory, pause_was_reported=False)
    if memory.leftovers:
        return MergeLeftover(memory.leftovers[0]), replace(memory, leftovers=memory.leftovers[1:])
    if candidate and needs_the_person(candidate, memory.last_task_id):
        return Hold(candidate.task), replace(memory, held=memory.held | {candidate.task.id})
    # Try to start a task that is over budget once, because the refusal is what informs the person.
    if candidate and not (candidate.over_budget and memory.over_budget):
        memory = replace(memory, over_budget="")
        if candidate.is_heading:
            return FinishHeading(candidate.task), memory
        return Start(candidate.task), memory
    if not candidate and has_room(facts, memory):
        memory = replace(memory, over_budget="")
    if facts.busy or _may_yet_have_work(facts, memory):
        return Wait(), memory
    return Finish(), memory


def needs_the_person(candidate: Candidate, last_task_id: int) -> bool:
    """True if an agent added the task during the run, so that only the person may start it.

    Otherwise agents could keep a run going forever. A new subtask of a task that the person wanted may start, unless
    the agent that added it was itself started on a task that an agent added.
    """

    def is_wanted(task: Task) -> bool:
        if task.id <= last_task_id or task.created_by == HUMAN:
            return True
        is_from_a_started_agent = candidate.origin is not None and task.created_by == candidate.task.created_by
        return task.source is not None and not is_from_a_started_agent  # other imports count as the person's wish

    if is_wanted(candidate.task) or candidate.was_started:
        return False
    if candidate.parent is None or not is_wanted(candidate.parent):
        return True
    return candidate.origin is not None and not is_wanted(candidate.origin)


def _may_yet_have_work(facts: Facts, memory: Memory) -> bool:
    """True if a verdict, a merge or another agent's work may still give the run something to do."""
    if facts.will_merge:
        return True
    if memory.halt:
        return False
    return (facts.has_blocked_tasks or bool(memory.over_budget)) and facts.has_open_work
