"""Working out what an import adds to a board, without changing it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import count

from flybridge.board.task_state.edges import Edge
from flybridge.formats.imports.batch import (
    NATIVE,
    Batch,
    DroppedEdge,
    ImportReport,
    Incoming,
    LogEntry,
    entry_id_of,
    identity_of,
)
from flybridge.formats.imports.cycles import cut_nesting_loops, cycle_closers
from flybridge.formats.imports.revisions import Earlier, earlier_import
from flybridge.formats.imports.updates import Updates
from flybridge.model.errors import InvalidError
from flybridge.model.graph import Links
from flybridge.model.limits import TASKS_PER_BOARD
from flybridge.model.task import Task
from flybridge.model.wording import counted, one_line
from flybridge.model.workflow import Workflow
from flybridge.store.board import Board
from flybridge.store.progress import each

_LARGEST_KEPT_ID = 999_999  # a larger old id is probably a timestamp, and keeping it would make every later id as long
_NO_LINKS = Links((), (), None)
_MISSING, _CYCLE = "does not exist", "would make a cycle"


class Plan:
    """The tasks, edges, workflows and log entries that an import will add.

    Tasks from an earlier import can gain edges to new tasks. They change in other ways only if they came from a
    Markdown plan, and `updates` holds those changes.
    """

    def __init__(self, board: Board, batch: Batch, first_free_id: int) -> None:
        self._board = board
        self._batch = batch
        self.new: dict[int, Incoming] = {}
        self.ids: dict[str, int] = {}  # task ids by key, both for new tasks and for those that are already here
        self.dependencies: list[Edge] = []
        self.parents: dict[int, int] = {}
        self.dropped: list[DroppedEdge] = []
        self._removed: list[Task] = []
        self._earlier = Earlier(None, {}, [])
        if batch.document:
            self._earlier = earlier_import(board, batch)
        self.updates = Updates(board, batch, self._earlier)
        self._assign_ids(first_free_id)
        self._link()
        self.workflow_ids, self.workflows = self._workflows()
        self.log = self._unseen_log()

    def report(self, *, dry_run: bool) -> ImportReport:
        warnings = list(self._batch.warnings)
        if self._batch.whole_board and self.new:
            warnings.append("This board has a history of its own, so the export's agents and messages were left out.")
        for backup, tasks in Counter(task.removed_in for task in self._removed).items():
            warnings.append(
                f"Left out: {counted(tasks, 'task')} removed from this board. See `flybridge restore {backup}`."
            )
        warnings += self.updates.warnings()
        return ImportReport(
            format=self._batch.format,
            dry_run=dry_run,
            statuses=Counter(incoming.task.status for incoming in self.new.values()),
            edges=len(self.dependencies) + len(self.parents),
            workflows=len(self.workflows),
            log_entries=len(self.log),
            already_here=len(self._batch.tasks) - len(self.new) - len(self._removed),
            deleted=self._batch.deleted,
            dropped_edges=self.dropped,
            warnings=warnings,
            revised=self.updates.count,
            revisions=list(self.updates.remarks()),
        )

    def _assign_ids(self, first_free_id: int) -> None:
        """Give each new task an id. A task keeps its old id if that is a number above all that this board has used."""
        unnumbered = []
        earlier = self._earlier_tasks()
        for incoming in self._batch.tasks:
            known = earlier.get(incoming.key)
            number = _as_number(incoming.task.old_id)
            if known and known.removed_in is not None:
                self._removed.append(known)
            elif known:
                self.ids[incoming.key] = known.id
            elif first_free_id <= number <= _LARGEST_KEPT_ID and number not in self.new:
                self.new[number] = incoming
            else:
                unnumbered.append(incoming)
        self.new.update(zip(count(max(self.new, default=first_free_id - 1) + 1), unnumbered, strict=False))
        self.ids.update((incoming.key, task_id) for task_id, incoming in self.new.items())
        if self._board.count() + len(self.new) > TASKS_PER_BOARD:
            raise InvalidError(
                f"With these {len(self.new):,} tasks the board would hold more than {TASKS_PER_BOARD:,}. "
                "Import them into another with --board PATH."
            )

    def _earlier_tasks(self) -> Mapping[str, Task | None]:
        if not self._board.last_id(Task) and not self._board.get(Task, 0):
            return {}
        if self._batch.document:
            return self._earlier.tasks
        identities = (
            (incoming.key, incoming.task.identity) for incoming in each("Comparing", self._batch.tasks, "tasks")
        )
        return {key: self._board.imported(same) or _task_created_here(self._board, same) for key, same in identities}

    def _link(self) -> None:
        keys = {task_id: key for key, task_id in self.ids.items()}
        for task_id, incoming in self.new.items():
            if incoming.parent is not None:
                found = self._resolve_keys(task_id, "is a subtask of", [incoming.parent])
                self.parents.update((task_id, parent) for parent in found)
        for task_id, parent in cut_nesting_loops(self.parents):
            self._drop(task_id, "is a subtask of", keys[parent], _CYCLE)

        wanted = dict.fromkeys(edge for edge in self._named_dependencies() if not self.new.keys().isdisjoint(edge))
        # Most plans have no subtasks and depend only on their own earlier tasks. Those need no search for cycles.
        is_in_order = not self.parents and all(
            needed < waiter and needed in self.new and waiter in self.new for waiter, needed in wanted
        )
        cut: set[Edge] = set()
        if not is_in_order:
            cut = cycle_closers(wanted, self.parents, self._links_on_board)
        self.dependencies = [edge for edge in wanted if edge not in cut]
        for waiter, needed in sorted(cut):
            if waiter in self.new:
                self._drop(waiter, "depends on", keys[needed], _CYCLE)
            else:
                self._drop(needed, "blocks", keys[waiter], _CYCLE)

    def _named_dependencies(self) -> Iterator[Edge]:
        """Yield each dependency that the batch states, whether by the waiter's `needs` or the other task's `blocks`."""
        present = [(self.ids[incoming.key], incoming) for incoming in self._batch.tasks if incoming.key in self.ids]
        for task_id, incoming in each("Linking", present, "tasks"):
            yield from ((task_id, needed) for needed in self._resolve_keys(task_id, "depends on", incoming.needs))
        for task_id, incoming in present:
            yield from ((waiter, task_id) for waiter in self._resolve_keys(task_id, "blocks", incoming.blocks))

    def _resolve_keys(self, task_id: int, relation: str, keys: Iterable[str]) -> Iterator[int]:
        for key in dict.fromkeys(keys):
            if key in self.ids:
                yield self.ids[key]
            elif task_id in self.new:
                self._drop(task_id, relation, key, _MISSING)

    def _drop(self, task_id: int, relation: str, key: str, cause: str) -> None:
        old_id = one_line(key.removeprefix(self.new[task_id].key_prefix), 100)
        other = f"'{old_id}'"
        if key in self.ids:
            other = f"#{self.ids[key]}"
        self.dropped.append(DroppedEdge(task_id, relation, other, cause))

    def _links_on_board(self, task_id: int) -> Links:
        if task_id in self.new:
            return _NO_LINKS
        return self._board.links(task_id)

    def _workflows(self) -> tuple[dict[str, int], list[Workflow]]:
        """Return a map from each workflow's source to its id on this board, and the workflows that must be added."""
        here = self._board.every(Workflow) if self._batch.workflows else []
        ids = {identity_of(workflow): workflow.id for workflow in here}
        free_ids = count(max((workflow.id for workflow in here), default=0) + 1)
        if document := self._batch.document:
            if self._earlier.workflow:
                return {document: self._earlier.workflow.id}, []
            number = next(free_ids)
            source = document
            if document in ids:  # the same file held a different plan before
                source = f"{document}/{number}"
            return {document: number}, [self._batch.workflows[0].changed(id=number, source=source)]
        # Skip the workflows whose tasks are all here already, since they would stay empty.
        superfluous = {task.workflow for task in self._batch.tasks} - {task.workflow for task in self.new.values()}
        new = []
        for workflow in self._batch.workflows:
            if workflow.source not in ids and workflow.source not in superfluous:
                ids[workflow.source] = next(free_ids)
                new.append(workflow.changed(id=ids[workflow.source]))
        return ids, new

    def _unseen_log(self) -> list[LogEntry]:
        seen = set(map(entry_id_of, self._board.history.events())) if self._batch.log else set()
        return [entry for entry in self._batch.log if entry.id not in seen]


def _as_number(old_id: str) -> int:
    """Return the old id as a number, or -1 if it is not a plain number of at most 15 digits."""
    if old_id.isascii() and old_id.isdigit() and len(old_id) < 16:
        return int(old_id)
    return -1


def _task_created_here(board: Board, identity: str) -> Task | None:
    """Return the task with this identity if it was created on this board, as when an export is imported back."""
    origin, _, rest = identity.partition(":")
    if origin != NATIVE:
        return None
    task = board.get(Task, _as_number(rest.partition(":")[0]))
    if task and identity_of(task) == identity:
        return task
    return None
