"""Working out the evidence of tasks and of agents, from the facts and by the rules."""

import math
from collections.abc import Sequence
from pathlib import Path
from zlib import crc32

from flybridge.changes.diffs import task_diffs, version_sync
from flybridge.evidence import freezing, line_flags
from flybridge.evidence.freezing import Freeze
from flybridge.evidence.memory import Memory, stamp_of
from flybridge.evidence.rules.suite_state import worst_of
from flybridge.evidence.run_log import RunLog
from flybridge.evidence.work_facts import WorkFacts, start_of
from flybridge.model.agent import Agent
from flybridge.model.erasure import MARK
from flybridge.model.task import UNDONE, Task
from flybridge.model.work_evidence import Evidence, Flag, SuiteState
from flybridge.repo.checkout import head_moved_at
from flybridge.store.store import Store

_ERASED = (MARK, "-")
_KEPT_SECONDS = version_sync.KEPT_DAYS * 86_400


class Assessor:
    """Assesses some tasks, which must come after the tasks beneath them. It reads a diff only if its lines changed."""

    def __init__(self, store: Store, tasks: Sequence[Task], memory: Memory, *, reads_every_diff: bool = False) -> None:
        self._store, self._board, self._memory, self._reads_every_diff = store, store.read(), memory, reads_every_diff
        self._families = {task.id: version_sync.family_of(self._board, task) for task in tasks}
        self._log = RunLog(store, start_of([one for family in self._families.values() for one in family]))
        self._found: dict[int, Evidence] = {}

    def assess(self, task: Task) -> Evidence:
        family = self._families[task.id]
        begun = [one for one in family if one.started_at]
        if not begun:
            return Evidence(tests=SuiteState(state="none", needed=False, why="it has not started"))
        checkout = self._store.folder.checkout_of(task)
        here = [one for one in family if one is task or self._is_in(one, checkout)]
        owners = {self._board.present_name(name) for one in here for name in (one.owner, *one.past_owners) if name}
        since = min(one.started_at or 0 for one in begun)
        work = WorkFacts(self._store, self._log, checkout, here, owners, since)

        freeze = self._freeze_of(task, work)
        until = freeze.time if freeze else math.inf
        tests = self._tests_of(task, work, freeze)
        flags = self._line_flags_of(task, work)
        if task.reason != UNDONE:
            flags += work.alarms(until)
        elsewhere = [one for one in begun if one not in here and one.parent_task_id in work.ids]
        # A declared subtask may have ended before its parent's diff began.
        declared = [one for one in family if one.parent_task_id == task.id and not one.observed]
        for below in filter(None, map(self._evidence_of, [*elsewhere, *declared])):
            flags += below.flags
        if elsewhere and not freeze:
            tests = self._with_other_checkouts(tests, elsewhere)
        evidence = self._found[task.id] = Evidence(tests=tests, flags=line_flags.in_order(flags))
        self._memory.watch(checkout / flag.file for flag in evidence.alarms if flag.file)
        return evidence

    def _is_in(self, task: Task, checkout: Path) -> bool:
        is_on_this_machine = task.machine == self._store.log.machine or not task.started_at
        return is_on_this_machine and self._store.folder.checkout_of(task) == checkout

    def _evidence_of(self, task: Task) -> Evidence | None:
        return self._found.get(task.id, task.evidence)

    def _with_other_checkouts(self, tests: SuiteState, elsewhere: list[Task]) -> SuiteState:
        """Return the worst state of a task and its subtasks. Its own run speaks for the subtasks merged before it."""
        states = [tests]
        for below in filter(None, map(self._evidence_of, elsewhere)):
            if (below.tests.frozen_at or math.inf) > (tests.time or 0):
                states.append(below.tests)
        return worst_of(states).model_copy(update={"frozen_at": None})

    def _freeze_of(self, task: Task, work: WorkFacts) -> Freeze | None:
        if task.has_frozen_evidence and task.evidence and task.evidence.tests.frozen_at:
            return Freeze(task.evidence.tests.frozen_at)
        line = [task, *self._board.lineage(task)]
        if freeze := freezing.by_next_turn(self._store, line) or freezing.by_flybridge(self._log, line, work):
            return freeze
        moved_at = head_moved_at(work.checkout) or 0
        is_news = self._memory.is_new(task.id, "commits", f"{moved_at} {task.finished_at}")
        return freezing.by_git(self._store, line, may_search=is_news and moved_at > (task.started_at or 0))

    def _tests_of(self, task: Task, work: WorkFacts, freeze: Freeze | None) -> SuiteState:
        stored = task.evidence.tests if task.evidence else None
        if stored and freeze and stored.frozen_at == freeze.time:
            return stored
        if freeze:
            tests = work.tests(freeze.time, is_merged=freeze.is_merge).model_copy(update={"frozen_at": freeze.time})
        else:
            tests = work.tests()
        if tests.state == "passed" and self._store.now() - (tests.time or 0) > _KEPT_SECONDS:
            if stored and stored.time == tests.time and stored.state == "stale":
                return stored
            why = f"they passed over {version_sync.KEPT_DAYS} days ago, and what changed then is no longer known"
            return tests.model_copy(update={"state": "unknown", "why": why})
        return tests

    def _line_flags_of(self, task: Task, work: WorkFacts) -> list[Flag]:
        if not task.started_at:
            return []
        stored = []
        if task.evidence:
            stored = [flag for flag in task.evidence.flags if flag.kind in line_flags.KINDS]
        if not (self._has_new_lines(task, work, stored) or self._reads_every_diff):
            return stored
        if task.reason == UNDONE or not (task.finished_at or work.own_versions or stored or self._reads_every_diff):
            return line_flags.secrets_of(work, [])
        diff = task_diffs.diff_of(self._store, task)
        if diff.changes.unavailable:
            return [*line_flags.secrets_of(work, []), *line_flags.still_standing(work, stored)]
        marks = line_flags.marks_in(diff.files)
        parts = filter(None, (self._evidence_of(one) for one in work.tasks if one.id != task.id))
        marks += line_flags.weakened_along_the_way(diff.files, [flag for one in parts for flag in one.flags], marks)
        if task.subject in _ERASED:  # a mark quotes its line, which `forget` has taken off the board
            marks = [mark.model_copy(update={"text": MARK}) for mark in marks]
        return [*line_flags.secrets_of(work, diff.files), *marks]

    def _has_new_lines(self, task: Task, work: WorkFacts, stored: list[Flag]) -> bool:
        """True if the task's diff, or a file that may hold a secret of its, has changed since the last refresh."""
        paths = {*line_flags.ignored_files_of(work), *(flag.file or "" for flag in stored if flag.identity)}
        files = [work.checkout / path for path in sorted(paths)]
        self._memory.watch(files)
        members = [
            (one.id, one.finished_at, one.reason == UNDONE, one.changes and one.changes.lines) for one in work.tasks
        ]
        own_paths = {path for path, _ in work.own_versions}
        undos = sum(1 for path in own_paths for version in work.journal.files[path] if version.switch)
        facts = len(work.own_versions), undos, members, list(map(stamp_of, files))
        return self._memory.is_new(task.id, "lines", f"{crc32(repr(facts).encode()):x}")


def of_agent(store: Store, agent: Agent) -> Evidence:
    """Return the evidence for an agent's work and its sub-agents', from their tasks' stored flags. No git runs.

    It covers what is not committed yet, or else the work that was committed last.
    """
    board, team = store.read(), [agent]
    for member in team:
        team += [child for child in board.children(member.name) if child not in team]
    names = {member.name for member in team}
    owned = [task for name in names for task in board.tasks(owner=name, observed_too=True, pieces_too=True)]
    owned = [task for task in owned if task.started_at and not task.todo]
    ids = {task.id for task in owned}
    tops = sorted((task for task in owned if task.parent_task_id not in ids), key=lambda task: task.started_at or 0)
    evidence = {task.id: task.evidence for task in tops if task.evidence}
    current = [task for task in tops if not (task.id in evidence and evidence[task.id].tests.frozen_at)]
    frozen = [evidence[task.id] for task in tops if task not in current]
    since = max([0.0, *(one.tests.frozen_at or 0 for one in frozen)])

    places: dict[Path, list[Task]] = {}
    for task in current:
        for part in version_sync.family_of(board, task):
            if part.started_at and part.machine == store.log.machine:
                places.setdefault(store.folder.checkout_of(part), []).append(part)
    log = RunLog(store, min(since, start_of(current) if current else since))
    places = places or {store.folder.locate(agent.checkout): []}
    works = [WorkFacts(store, log, checkout, tasks, names, since) for checkout, tasks in places.items()]
    states = [work.tests() for work in works]
    states += [evidence[task.id].tests for task in current if task.machine != store.log.machine and task.evidence]
    tests = worst_of(states)
    flags = [flag for task in current if task.evidence for flag in task.evidence.flags if flag.kind in line_flags.KINDS]
    flags += [flag for work in works for flag in work.alarms()]
    if frozen and tests.state == "none" and not tests.needed:
        return Evidence(tests=frozen[-1].tests, flags=line_flags.in_order([*flags, *frozen[-1].flags]))
    if tests.state == "none" and not (tops or agent.hooks):
        tests = SuiteState(state="unknown", why=f"{agent.name} has had no task, and its runs cannot be seen")
    return Evidence(tests=tests, flags=line_flags.in_order([*flags, *(flag for one in frozen for flag in one.alarms)]))
