"""The loop of `run --ready`: gather the facts, ask `scheduler_steps` for the next step, and carry it out."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from flybridge.board import scheduler_lease
from flybridge.board.caller import Caller
from flybridge.model.errors import (
    BlockedError,
    BudgetExceededError,
    FlybridgeError,
    NotFoundError,
    PausedError,
    SentBackError,
)
from flybridge.model.run import Order
from flybridge.model.task import ACTIVE, Task
from flybridge.model.wording import counted, one_line, task_numbers
from flybridge.review import checks
from flybridge.runner import agent_start, board_watch, scheduler_steps, startable_hosts
from flybridge.runner.agent_start import OpenWindow
from flybridge.runner.records import hand_in, ready_tasks, runs, unasked_merge
from flybridge.runner.scheduler_steps import Candidate, Facts, Memory
from flybridge.store import error_log
from flybridge.store.board import Board
from flybridge.store.store import Store


class Outcome(NamedTuple):
    summary: str
    went_well: bool


def refuse_unready(store: Store, order: Order, *, in_window: bool) -> None:
    """Raise an error if something would prevent every task from starting, such as a host that is not set up."""
    if not store.read().count(workflow_id=order.workflow_id):
        raise NotFoundError("There are no tasks. `flybridge add` makes one, and `flybridge import` reads a plan.")
    startable_hosts.refuse_unready(startable_hosts.named(order.host), store.folder, in_window=in_window)
    runs.require_commit_for_worktree(store, isolate=order.isolate)
    checks.approved_for(store, None)


def progress(board: Board, workflow_id: int | None) -> str:
    tally = board.tally(workflow_id)
    done = tally.count("completed") - sum(workflow_id in (None, task.workflow_id) for task in board.unmerged())
    return f"{done:,} of {counted(tally.total - tally.count('cancelled'), 'task')} done"


class Scheduler:
    def __init__(
        self, person: Caller, order: Order, open_window: OpenWindow | None, say: Callable[[str], None]
    ) -> None:
        self._person, self._order, self._open_window, self._say = person, order, open_window, say
        self._store, self._machine = person.store, person.store.log.machine

    def work(self, tick: Callable[[], None]) -> Outcome:
        person, board = self._person, self._store.read()
        retries = startable_hosts.trusted_settings(self._store.folder).retries
        memory = Memory(self._order.parallel, retries, board.last_id(Task), self._leftovers(board))
        shift = ready_tasks.begin(person, self._order)
        try:
            changes = board_watch.changes(person, tick)
            board = next(changes)
            while (now := board.shift(self._machine)) == shift:
                head = board.head().number
                facts, memory = self._gather_facts(board, memory)
                candidate = None
                if scheduler_steps.has_room(facts, memory):
                    candidate = self._candidate(memory)
                step, memory = scheduler_steps.next_step(facts, candidate, memory)
                if step == scheduler_steps.Finish() and self._store.read().head().number == head:
                    break
                memory = self._carry_out(step, memory)
                if isinstance(step, scheduler_steps.MergeLeftover):
                    board = self._store.read()  # a refused merge changes nothing, so do not wait for a change
                    continue
                board = next(changes)
            else:
                if now:
                    return Outcome("Another run has taken over.", went_well=True)
                return Outcome("It was ended elsewhere.", went_well=False)
        except BaseException as error:
            is_meant = isinstance(error, KeyboardInterrupt)
            if isinstance(error, Exception) and not isinstance(error, FlybridgeError):
                error_log.record(self._store.folder.path, "scheduler", error)
            with suppress(FlybridgeError):
                cause = "Ctrl-C was pressed" if is_meant else str(error)
                scheduler_lease.end(
                    person, f"no more tasks are started: {cause}", only=shift, needs_person=not is_meant
                )
            raise
        tick()
        outcome = self._outcome(memory)
        needs_person = bool(memory.halt) and not outcome.went_well
        scheduler_lease.end(Caller.upkeep(self._store), outcome.summary, only=shift, needs_person=needs_person)
        return outcome

    def _unmerged(self, board: Board) -> list[Task]:
        return [task for task in board.unmerged() if self._order.workflow_id in (None, task.workflow_id)]

    def _leftovers(self, board: Board) -> tuple[int, ...]:
        """Return the ids of the tasks that earlier runs left unmerged, oldest first, if this run merges."""
        if not self._order.merge_into:
            return ()
        tasks = sorted(self._unmerged(board), key=lambda task: task.finished_at or 0)
        return tuple(task.id for task in tasks if (agent := runs.agent_on(board, task)) and not agent.started)

    def _gather_facts(self, board: Board, memory: Memory) -> tuple[Facts, Memory]:
        workflow_id, into = self._order.workflow_id, self._order.merge_into
        with board.held_still():
            agents = ready_tasks.at_work(board, self._machine, workflow_id)
            at_work = {agent.name: agent.started.task_id for agent in agents if agent.started}
            ended = [run for name, _ in memory.watched if name not in at_work and (run := board.agent(name).run)]
            tally = board.tally(workflow_id)
            active = [task for status in ACTIVE for task in board.tasks(status, workflow_id=workflow_id, limit=200)]
            left_branch = runs.describe_left_branch(self._store, into) if into else ""
            facts = Facts(
                busy=sum(runs.is_busy(board, agent) for agent in agents),
                will_merge=any(agent.started and agent.started.merge_into for agent in agents),
                has_blocked_tasks=tally.count("pending") > tally.ready,
                has_open_work=any(task.offered or not task.interrupted for task in (*active, *self._unmerged(board))),
                all_paused=board.all_paused(),
                left_branch=left_branch,
            )
        return facts, scheduler_steps.note_agents(memory, at_work, ended)

    def _candidate(self, memory: Memory) -> Candidate | None:
        if not (found := ready_tasks.next_task(self._person, self._order.workflow_id, memory.left_out)):
            return None
        board, task = self._store.read(), found.task
        parent = None
        if task.parent_task_id is not None:
            parent = board.find_task(task.parent_task_id)
        return Candidate(
            task,
            parent=parent,
            origin=ready_tasks.origin_of(board, task),
            was_started=runs.agent_on(board, task) is not None,
            is_heading=ready_tasks.is_only_a_heading(board, task),
            over_budget=found.over_budget,
        )

    def _carry_out(self, step: scheduler_steps.Step, memory: Memory) -> Memory:
        match step:
            case scheduler_steps.Start() | scheduler_steps.FinishHeading():
                return self._begin(step, memory)
            case scheduler_steps.MergeLeftover(task_id):
                return self._merge(task_id, memory)
            case scheduler_steps.Hold(task):
                self._alert_person(
                    task,
                    f"#{task.id} waits for you, since {task.created_by or 'someone'} added it during the run: "
                    f"{one_line(task.subject, 120)}. `flybridge run {task.id}` starts it.",
                )
            case scheduler_steps.ReportPause():
                ready_tasks.report_pause(Caller.upkeep(self._store))
        return memory

    def _begin(self, step: scheduler_steps.Start | scheduler_steps.FinishHeading, memory: Memory) -> Memory:
        task = step.task
        try:
            if isinstance(step, scheduler_steps.FinishHeading):
                hand_in.finish_without_agent(Caller.upkeep(self._store), task)
                return memory
            agent = agent_start.start(self._person, task.id, self._order, self._open_window)
            return replace(memory, watched=(*memory.watched, (agent.name, task.id)))
        except BudgetExceededError as refusal:
            self._say(f"#{task.id} waits. {refusal.cause} The dashboard's queue offers to raise it.")
            return replace(memory, over_budget=refusal.cause)
        except FlybridgeError as refusal:
            latest = self._store.read().find_task(task.id)
            if isinstance(refusal, BlockedError | PausedError) or not latest or latest.owner not in ("", task.owner):
                return memory  # someone changed or claimed the task, or paused, since it was picked
            self._alert_person(task, f"#{task.id} was not started. {refusal}")
            return scheduler_steps.pass_over(memory, task.id)

    def _merge(self, task_id: int, memory: Memory) -> Memory:
        task = self._store.read().find_task(task_id)
        try:
            if task and task.awaits_merge:
                unasked_merge.merge(self._store, task_id, self._order.merge_into)
        except SentBackError:
            pass  # the task was reopened, so it will be a candidate again
        except FlybridgeError as refusal:
            if isinstance(refusal, PausedError) and self._store.read().all_paused():
                return replace(memory, leftovers=(task_id, *memory.leftovers))
            self._say(f"#{task_id}: {refusal}")
        return memory

    def _alert_person(self, task: Task, text: str) -> None:
        self._say(text)
        ready_tasks.alert_person(self._person, task, text)

    def _outcome(self, memory: Memory) -> Outcome:
        board, workflow_id = self._store.read(), self._order.workflow_id
        unmerged = [task.id for task in self._unmerged(board)]
        tried = [task for task in map(board.find_task, sorted(memory.passed_over)) if task]
        undone = [task.id for task in tried if task.open or task.status == "cancelled"]
        added = [task_id for task_id in sorted(memory.held) if (task := board.find_task(task_id)) and task.ready]
        left = {
            "To merge": unmerged,
            "In review": [task.id for task in board.tasks("in_review", workflow_id=workflow_id)],
            "Failed": [task.id for task in board.tasks("failed", workflow_id=workflow_id)],
            "Held": [task.id for task in board.tasks("blocked", workflow_id=workflow_id)],
        }
        left["Cancelled"] = [task.id for task in tried if task.status == "cancelled"]
        left["Not finished"] = [task_id for task_id in undone if not any(task_id in ids for ids in left.values())]
        sentences = [f"{progress(board, workflow_id)}."]
        sentences += [f"{words}: {task_numbers(ids)}." for words, ids in left.items() if ids]
        if added:
            sentences.append(f"Added by agents, and left for your next run: {task_numbers(added)}.")
        pending = board.tally(workflow_id).count("pending")
        cause = ""
        if pending:
            cause = memory.halt or memory.over_budget
        if cause:
            sentences.append(f"No more were started: {cause}")
        elif (blocked := pending - len(left["Not finished"]) - len(added)) > 0:
            sentences.append(f"{blocked:,} more cannot start yet.")
        return Outcome(" ".join(sentences), not (cause or undone or (unmerged and self._order.merge_into)))
