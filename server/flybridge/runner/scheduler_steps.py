"""What `run --ready` does next: pure functions from the facts to one step. `scheduler` carries it out."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from flybridge.model.agent import HUMAN
from flybridge.model.run import Run
from flybridge.model.task import Task


@dataclass(frozen=True)
class Facts:
    busy: int = 0  # started agents that go on with no verdict from anyone
    will_merge: bool = False  # a started agent's work is still to be merged unasked
    has_blocked_tasks: bool = False  # pending ones that are not ready
    has_open_work: bool = False  # someone's task runs, or waits for a verdict or a merge
    all_paused: bool = False
    left_branch: str = ""  # words for it, if the main checkout has left the branch to merge into


@dataclass(frozen=True)
class Candidate:
    """The task that is next in line."""

    task: Task
    parent: Task | None = None
    origin: Task | None = None  # the task of the started agent that added it
    was_started: bool = False  # by an earlier run
    is_heading: bool = False  # its subtasks were all that it asks for
    over_budget: bool = False


@dataclass(frozen=True)
class Memory:
    parallel: int
    most_retries: int
    last_task_id: int  # when the run began
    leftovers: tuple[int, ...] = ()  # unmerged tasks of earlier runs, whose supervisors are gone
    watched: tuple[tuple[str, int], ...] = ()  # the started agents, with their tasks
    crashes: tuple[int, ...] = ()  # a task's id for each of its crashes
    passed_over: frozenset[int] = frozenset()
    held: frozenset[int] = frozenset()  # added by agents, and left to the person
    halt: str = ""  # why nothing more is started
    over_budget: str = ""  # as the person was told
    pause_was_reported: bool = False

    @property
    def left_out(self) -> frozenset[int]:
        """The tasks that are no candidates."""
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
    """Remember who is at work now, and what follows from the watched runs that have ended."""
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
    """Return whether it is worth looking for a candidate."""
    return not (memory.halt or facts.left_branch) and facts.busy < memory.parallel


def next_step(facts: Facts, candidate: Candidate | None, memory: Memory) -> tuple[Step, Memory]:
    """Return the one thing to do now, and what to remember once it is done."""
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
    if candidate and not (candidate.over_budget and memory.over_budget):  # the refusal is what tells the person
        step = FinishHeading(candidate.task) if candidate.is_heading else Start(candidate.task)
        return step, replace(memory, over_budget="")
    if not candidate and has_room(facts, memory):
        memory = replace(memory, over_budget="")
    if facts.busy or _may_yet_have_work(facts, memory):
        return Wait(), memory
    return Finish(), memory


def needs_the_person(candidate: Candidate, last_task_id: int) -> bool:
    """Return whether the task is an agent's own idea, which a run would otherwise follow without end.

    A subtask of a wanted task is not, unless the agent that added it was itself started for such a subtask.
    """

    def is_wanted(task: Task) -> bool:
        if task.id <= last_task_id or task.created_by == HUMAN:
            return True
        is_from_a_started_agent = candidate.origin is not None and task.created_by == candidate.task.created_by
        return task.source is not None and not is_from_a_started_agent  # any other import is the person's

    if is_wanted(candidate.task) or candidate.was_started:
        return False
    if candidate.parent is None or not is_wanted(candidate.parent):
        return True
    return candidate.origin is not None and not is_wanted(candidate.origin)


def _may_yet_have_work(facts: Facts, memory: Memory) -> bool:
    """Return whether a verdict, a merge or another agent's work may yet give the run something to do."""
    if facts.will_merge:
        return True
    if memory.halt:
        return False
    return (facts.has_blocked_tasks or bool(memory.over_budget)) and facts.has_open_work
