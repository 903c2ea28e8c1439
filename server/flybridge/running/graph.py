"""Working the graph: starting each task as it becomes ready."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from flybridge.actions.caller import Caller
from flybridge.actions.evidence import checks, merging
from flybridge.actions.running import handing_in, runs, shifts
from flybridge.model.agent import Agent
from flybridge.model.errors import BlockedError, BudgetExceededError, FlybridgeError, NotFoundError, SentBackError
from flybridge.model.run import Order
from flybridge.model.task import ACTIVE, Task
from flybridge.model.wording import counted, task_numbers
from flybridge.running import choosing, following, starting
from flybridge.running.starting import OpenWindow
from flybridge.store.board import Board
from flybridge.store.store import Store


class Outcome(NamedTuple):
    summary: str
    went_well: bool


def refuse_unready(store: Store, order: Order, *, in_window: bool) -> None:
    """What would stand in the way of every task."""
    if not store.read().count(workflow_id=order.workflow_id):
        raise NotFoundError("There are no tasks. `flybridge add` makes one, and `flybridge import` reads a plan.")
    choosing.refuse_unready(choosing.named(order.host), store.folder, in_window=in_window)
    runs.refuse_place(store, isolate=order.isolate)
    checks.approved_for(store, None)


def progress(board: Board, workflow_id: int | None) -> str:
    tally = board.tally(workflow_id)
    done = tally.count("completed") - sum(workflow_id in (None, task.workflow_id) for task in board.unmerged())
    return f"{done:,} of {counted(tally.total - tally.count('cancelled'), 'task')} done"


class Graph:
    def __init__(
        self, person: Caller, order: Order, open_window: OpenWindow | None, say: Callable[[str], None]
    ) -> None:
        self._person, self._order, self._open_window, self._say = person, order, open_window, say
        self._machine = person.store.log.machine
        self._retries = choosing.trusted_settings(person.store.folder).retries
        self._watched: dict[str, int] = {}  # agents, with their tasks
        self._crashes = Counter[int]()
        self._passed_over: set[int] = set()
        self._halt = ""  # why nothing more is started
        self._over_budget = ""

    def work(self, tick: Callable[[], None]) -> Outcome:
        person = self._person
        shift = shifts.begin(person, self._order)
        try:
            self._merge_leftovers()
            for board in following.changes(person, tick):
                if (now := board.shift(self._machine)) != shift:
                    return Outcome("Another run has taken over." if now else "It was ended elsewhere.", now is not None)
                if not self._step():
                    break
        except BaseException as error:
            is_meant = isinstance(error, KeyboardInterrupt)
            with suppress(FlybridgeError):
                cause = "Ctrl-C was pressed" if is_meant else str(error)
                shifts.end(person, f"no more tasks are started: {cause}", only=shift, needs_person=not is_meant)
            raise
        tick()
        outcome = self._outcome()
        shifts.end(
            Caller.upkeep(person.store),
            outcome.summary,
            only=shift,
            needs_person=bool(self._halt) and not outcome.went_well,
        )
        return outcome

    def _step(self) -> bool:
        """False once nothing is left that could change without a new plan."""
        store, order = self._person.store, self._order
        board = store.read()
        with board.held_still():
            agents = shifts.at_work(board, self._machine, order.workflow_id)
            self._note_endings(board, agents)
            busy = sum(runs.is_busy(board, agent) for agent in agents)
            has_hope = self._has_hope(board, agents)
            head = board.head().number
        if order.merge_into:
            self._halt = self._halt or runs.left_branch(store, order.merge_into)
        if not self._halt and busy < order.parallel and self._start_next():
            return True
        return bool(busy) or has_hope or store.read().head().number != head

    def _note_endings(self, board: Board, agents: list[Agent]) -> None:
        present = {agent.name: agent.started.task_id for agent in agents if agent.started}
        for name, task_id in self._watched.items():
            run = None if name in present else board.agent(name).run
            if run and run.ending == "crashed":
                self._crashes[task_id] += 1
            if run and run.ending == "unfit":
                self._halt = self._halt or run.cause
            if run and run.ending != "done" and (run.ending != "crashed" or self._crashes[task_id] > self._retries):
                self._passed_over.add(task_id)
        self._watched = present

    def _start_next(self) -> bool:
        person = self._person
        if not (
            found := shifts.next_task(person, self._order.workflow_id, {*self._passed_over, *self._watched.values()})
        ):
            self._over_budget = ""
            return False
        task = found.task
        if found.over_budget and self._over_budget:
            return False  # the person has been told
        self._over_budget = ""
        try:
            if shifts.is_only_a_heading(person.store.read(), task):
                handing_in.finish_heading(Caller.upkeep(person.store), task)
            else:
                self._watched[starting.start(person, task.id, self._order, self._open_window).name] = task.id
        except BudgetExceededError as refusal:
            self._over_budget = refusal.cause
            self._say(f"#{task.id} waits. {refusal.cause} The dashboard's queue offers to raise it.")
        except FlybridgeError as refusal:
            self._note_refusal(task, refusal)
        return True

    def _note_refusal(self, task: Task, refusal: FlybridgeError) -> None:
        latest = self._person.store.read().find_task(task.id)
        if isinstance(refusal, BlockedError) or not latest or latest.owner not in ("", task.owner):
            return  # someone was quicker
        self._passed_over.add(task.id)
        self._say(f"#{task.id} was not started. {refusal}")
        shifts.call_person(self._person, task, f"#{task.id} was not started. {refusal}")

    def _has_hope(self, board: Board, agents: list[Agent]) -> bool:
        """Whether a verdict, a merge or another agent's work may yet give it something to do."""
        if any(agent.started and agent.started.merge_into for agent in agents):
            return True
        if self._halt:
            return False
        workflow_id = self._order.workflow_id
        tally = board.tally(workflow_id)
        under_way = [task for status in ACTIVE for task in board.tasks(status, workflow_id=workflow_id, limit=200)]
        under_way += [task for task in board.unmerged() if workflow_id in (None, task.workflow_id)]
        waiting = tally.count("pending") > tally.ready or bool(self._over_budget)
        return waiting and any(not task.interrupted or task.offered for task in under_way)

    def _merge_leftovers(self) -> None:
        """Of an earlier run, whose supervisors are gone."""
        store = self._person.store
        for task in (
            sorted(store.read().unmerged(), key=lambda task: task.finished_at or 0) if self._order.merge_into else ()
        ):
            agent = runs.agent_on(store.read(), task)
            if agent and not agent.started and self._order.workflow_id in (None, task.workflow_id):
                try:
                    with suppress(SentBackError):
                        merging.merge(Caller.upkeep(store), task.id)
                except FlybridgeError as refusal:
                    self._say(f"#{task.id}: {refusal}")

    def _outcome(self) -> Outcome:
        board, workflow_id = self._person.store.read(), self._order.workflow_id
        tally = board.tally(workflow_id)
        unmerged = [task.id for task in board.unmerged() if workflow_id in (None, task.workflow_id)]
        undone = [task_id for task_id in sorted(self._passed_over) if (task := board.find_task(task_id)) and task.open]
        left = {
            "To merge": unmerged,
            "In review": [task.id for task in board.tasks("in_review", workflow_id=workflow_id)],
            "Failed": [task.id for task in board.tasks("failed", workflow_id=workflow_id)],
            "Held": [task.id for task in board.tasks("blocked", workflow_id=workflow_id)],
        }
        left["Not finished"] = [task_id for task_id in undone if not any(task_id in ids for ids in left.values())]
        sentences = [f"{progress(board, workflow_id)}."]
        sentences += [f"{words}: {task_numbers(ids)}." for words, ids in left.items() if ids]
        if cause := (self._halt or self._over_budget) * bool(tally.count("pending")):
            sentences.append(f"No more were started: {cause}")
        elif pending := tally.count("pending") - len(left["Not finished"]):
            sentences.append(f"{pending:,} more cannot start yet.")
        return Outcome(" ".join(sentences), not (cause or undone or (unmerged and self._order.merge_into)))
