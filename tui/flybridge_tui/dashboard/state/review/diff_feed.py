"""Keeps the selected task's or agent's diff up to date, in a thread of its own, since git may be slow."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from flybridge.line_review.notebook import Notebook
from flybridge.model.agent import Agent
from flybridge.model.change_size import Rework
from flybridge.model.errors import FlybridgeError
from flybridge.model.evidence import Changes, TaskDiff
from flybridge.model.task import Task
from flybridge.model.work_evidence import Evidence
from flybridge.store.store import Store
from flybridge_tui.dashboard.state.picture import Picture
from flybridge_tui.dashboard.state.review.diff_rows import DiffRows, shown_files
from flybridge_tui.dashboard.state.review.shown_file import ShownFile
from flybridge_tui.dashboard.state.view import WHOLE_TREE

_SETTLE_SECONDS = 0.06  # a cursor that passes over a task starts no work
_MIN_PAUSE, _MAX_PAUSE = 1.0, 10.0  # seconds between reloads of a running task; doubles while nothing changes


class _Wanted(NamedTuple):
    """The diff to load, with the facts whose change calls for loading it again."""

    whose: Task | Agent | None  # None for the whole working tree
    live: bool
    running: bool
    active_at: float  # when an agent that works on it last acted
    past: object = None  # `Picture.past`, since an erasure changes saved patches
    head: int = 0  # for an agent, whose evidence any commit may change

    @property
    def subject(self) -> int | str:
        if isinstance(self.whose, Task):
            return self.whose.id
        if self.whose:
            return self.whose.name
        return WHOLE_TREE

    @property
    def may_run_git(self) -> bool:
        return not isinstance(self.whose, Task) or bool(self.whose.snapshot_id or self.whose.piece)

    @property
    def stage(self) -> object:
        """Return a value that changes when the diff must load at once: for another subject, or a new status."""
        if isinstance(self.whose, Task):
            return self.subject, self.live, self.whose.status
        return self.subject, self.live, self.running


def _wanted_in(picture: Picture) -> _Wanted | None:
    """Return the diff that this picture calls for, or None if nothing is selected."""
    if picture.diff_subject == WHOLE_TREE:
        return _Wanted(None, True, True, max((node.seen_at for node in picture.agent_tree.nodes), default=picture.head))
    if isinstance(picture.subject, str) and (node := picture.agent_tree.find(picture.subject)):
        return _Wanted(node.agent, picture.live, node.task is not None, node.seen_at, head=picture.head)
    if not (task := picture.task):
        return None
    workers = {task.owner, *(card.owner for card in picture.observed.under([task.id]))}
    times = (node.seen_at for node in picture.agent_tree.nodes if node.agent.name in workers and not task.finished_at)
    is_running = bool(task.snapshot_id or task.piece) and not task.finished_at
    return _Wanted(task, picture.live, is_running, max(times, default=0))


class DiffFeed:
    def __init__(self, store: Store, announce: Callable[[], object], prepare: Callable[[list[str]], None]) -> None:
        """Set up the feed. `prepare` runs off the UI thread, and loads what is needed to draw these paths."""
        self.diff_rows: DiffRows | None = None
        self._store = store
        self._notebook = Notebook(store.folder.path)
        self._announce = announce
        self._prepare = prepare
        self._wanted: _Wanted | None = None
        self._wake = threading.Event()
        self._skip_rest = threading.Event()

    def look(self, picture: Picture) -> None:
        """Ask for the diff of the picture's subject, unless nothing about it has changed."""
        if wanted := _wanted_in(picture):
            before, self._wanted = self._wanted, wanted._replace(past=picture.past)
            if not before or before.stage != wanted.stage:
                self._skip_rest.set()
            if self._wanted != before:
                self._wake.set()

    def look_again(self) -> None:
        """Load the diff again at once, for example after the person has changed the files or the last commit."""
        self._skip_rest.set()
        self._wake.set()

    def follow(self, stopped: threading.Event) -> None:
        """Load each wanted diff until `stopped` is set. Call `look_again` after setting it, to wake this loop."""
        pause: float | None = None
        while not stopped.is_set():
            self._wake.wait(pause)
            if self._wanted and self._wanted.may_run_git:
                time.sleep(_SETTLE_SECONDS)
            self._wake.clear()
            self._skip_rest.clear()
            if not (wanted := self._wanted) or stopped.is_set():
                continue
            started = time.monotonic()
            changed = self._load(wanted)
            if not (wanted.live and wanted.running):
                pause = None
            elif changed:
                pause = _MIN_PAUSE
            else:
                pause = min(2 * (pause or _MIN_PAUSE), _MAX_PAUSE)
            self._skip_rest.wait(max(_MIN_PAUSE / 2, 4 * (time.monotonic() - started)))

    def _load(self, wanted: _Wanted) -> bool:
        """Load the diff and publish its rows. Return whether it differs from the last one."""
        diff, before, notebook = self._diff(wanted), self.diff_rows, self._notebook
        files: Sequence[ShownFile] = ()
        if before and before.subject == wanted.subject:
            files = before.files
        try:
            notebook.refresh()
            notebook.close_committed(self._store.folder.checkout)
            if not before or (before.subject, before.diff) != (wanted.subject, diff):
                files = shown_files(self._store, wanted.whose, diff, files)
                self._prepare([file.path for file in files])
        except (FlybridgeError, OSError) as error:
            diff, files = _unavailable(str(error)), ()
        rework, evidence = self._rework_and_evidence(wanted)
        loaded = DiffRows(wanted.subject, diff, files, notebook, notebook.outside_changes, rework, evidence)
        if loaded == before:
            return False
        self.diff_rows = loaded
        self._announce()
        return True

    def _rework_and_evidence(self, wanted: _Wanted) -> tuple[Rework | None, Evidence | None]:
        """Return the rework of observed work or of an agent, and an agent's evidence. None is for what is unknown."""
        from flybridge.changes.diffs import agent_diffs, version_sync
        from flybridge.evidence import assessment
        from flybridge.evidence.rework import rework_of

        store, whose = self._store, wanted.whose
        with suppress(FlybridgeError, OSError):  # the diff reports a board that cannot be read
            if isinstance(whose, Agent):
                return rework_of(store, agent_diffs.tasks_of(store, whose)), assessment.of_agent(store, whose)
            if whose and whose.observed and wanted.live:
                return rework_of(store, version_sync.family_of(store.read(), whose)), None
        return None, None

    def _diff(self, wanted: _Wanted) -> TaskDiff:
        """Return the diff, or one that says why it is unavailable. The imports are late to speed up the first frame."""
        from flybridge.changes.diffs import agent_diffs, task_diffs, whole_tree

        try:
            if wanted.whose is None:
                return whole_tree.diff_of(self._store, self._store.folder.checkout)
            if isinstance(wanted.whose, Agent):
                return agent_diffs.diff_of(self._store, wanted.whose)
            task = wanted.whose
            if not wanted.live and (task.snapshot_id or task.piece):
                present = self._store.read().get(Task, task.id)
                if not (task.finished_at and present and present.finished_at == task.finished_at):
                    return _unavailable("History keeps only the diff with which a task last finished.")
            if wanted.live:
                return task_diffs.for_the_person(self._store, task)
            return task_diffs.diff_of(self._store, task)
        except (FlybridgeError, OSError) as error:
            return _unavailable(str(error))


def _unavailable(reason: str) -> TaskDiff:
    return TaskDiff(Changes(unavailable=reason), [])
