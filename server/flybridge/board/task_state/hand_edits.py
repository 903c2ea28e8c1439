"""Adopting task files that the person or an agent edited, added or deleted: bringing those changes into the log."""

import os
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from flybridge.board import alerts
from flybridge.board.notices import notify
from flybridge.board.task_state import edges, held_edits, ownership
from flybridge.board.task_state.status import News, change_status, tell_assignees
from flybridge.model.agent import FLYBRIDGE, HUMAN
from flybridge.model.errors import FlybridgeError, InvalidError, StorageError
from flybridge.model.task import ACTIVE, Task
from flybridge.model.wording import listing
from flybridge.model.workflow import Workflow
from flybridge.store.disk import keep_damaged, move_to_damaged, stamp
from flybridge.store.folder import TASK_FILE
from flybridge.store.json_files import Files
from flybridge.store.live import activity
from flybridge.store.store import Store, UnseenEditsError
from flybridge.store.task_files import edited_fields, parse_task, place_of
from flybridge.store.transaction import Transaction

_LARGEST_FILE = 8 * 1024 * 1024
_BATCH = 250
_EDGES = {"dependencies", "blockedBy", "blocks", "parent_task_id"}


class _File(NamedTuple):
    name: str
    content: bytes
    task: Task
    writer: str  # the agent that hooks saw write the file, or FLYBRIDGE if the writer is unknown


def adopt_all(store: Store) -> None:
    if store.exists():
        _adopt_if_possible(store, Files(store.folder, store.read()).scan())


def adopt_recent(store: Store, reference: int | str | None = None, *, scan_up_to: int = 100) -> None:
    """Adopt edited task files before a call: all on a small board, else only the file of the task `reference`.

    The background upkeep adopts the rest.
    """
    store.refresh()
    board = store.read()
    if board.count() <= scan_up_to:
        adopt_all(store)
    elif (number := str(reference).removeprefix("#")).isdecimal() and len(number) < 16:
        _adopt_if_possible(store, Files(store.folder, board).unseen([int(number)]))


def adopt_named(store: Store, file_names: Sequence[str]) -> None:
    """Adopt those of the named files in the board's folder that are task files and were changed from outside."""
    if ids := [int(match[1]) for name in file_names if (match := TASK_FILE.fullmatch(name))]:
        adopt(store, Files(store.folder, store.read()).unseen(ids))


def _adopt_if_possible(store: Store, task_ids: Sequence[int]) -> None:
    """Adopt these tasks' files, ignoring a board that cannot be written, whose log can still be read.

    If the log has no tasks, the error is raised, since the board would otherwise seem empty.
    """
    try:
        adopt(store, task_ids)
    except StorageError:
        if not store.read().count():
            raise


def adopt(store: Store, task_ids: Sequence[int]) -> None:
    if len(task_ids) > _BATCH:
        task_ids = list(_without_copies(store, task_ids))
    ids = set(task_ids)
    while ids:
        try:
            with store.write(FLYBRIDGE) as tx:
                _adopt(tx, sorted(ids))
                tell_assignees(tx)
            return
        except UnseenEditsError as more:
            ids.update(more.task_ids)


def _without_copies(store: Store, task_ids: Sequence[int]) -> Iterator[int]:
    """Yield the ids of the tasks whose file really differs from the log.

    After a board was copied, every file looks edited. Short transactions sort those out, so that the lock is not held
    for long.
    """
    for start in range(0, len(task_ids), _BATCH):
        with store.write(FLYBRIDGE) as tx:
            files = Files(tx.folder, tx)
            known = {task_id: tx.get(Task, task_id) for task_id in task_ids[start : start + _BATCH]}
            others = [task_id for task_id, task in known.items() if not (task and files.recognise(task))]
        yield from others
        time.sleep(0.003)  # longer than a waiter's poll


def _adopt(tx: Transaction, task_ids: list[int]) -> None:
    files = [file for task_id in task_ids if (file := _read_file(tx, task_id))]
    known = {file.task.id: tx.get(Task, file.task.id) for file in files}
    _add_tasks(tx, [file for file in files if not known[file.task.id]])
    for file in files:
        old = known[file.task.id]
        if old is None or _try_edit(tx, old, file):
            alerts.close(tx, "damaged", file.name)


def _try_edit(tx: Transaction, old: Task, file: _File) -> bool:
    """Apply a file's edits to its task. If they are refused, report the file as damaged and return False."""
    edited = edited_fields(old, file.task)
    try:
        if edited:
            with tx.attempt(), tx.acting_as(file.writer):
                _apply_or_hold(tx, old, file.task, edited)
    except StorageError:
        raise
    except FlybridgeError as error:
        _report_damaged(tx, old.id, file.content, f"{place_of(file.name, file.content, edited)}: {error}")
        return False
    return True


def _read_file(tx: Transaction, task_id: int) -> _File | None:
    """Read and parse a task's file. None if it is missing, unchanged, damaged or outdated."""
    path, known, files = tx.folder.task_file(task_id), tx.get(Task, task_id), Files(tx.folder, tx)
    if not path.exists():
        tx.files_seen[task_id] = ""
        if known:
            tx.files_to_rewrite.add(task_id)
        alerts.close(tx, "damaged", path.name)
        return None
    if not files.unseen([task_id]):  # another process was first, or the file is ours and could not be replaced
        if files.is_behind(task_id):
            tx.files_to_rewrite.add(task_id)
        return None
    if (content := _read_bytes(tx, task_id)) is None:
        return None
    try:
        task = parse_task(content, path.name, task_id)
    except InvalidError as error:
        _report_damaged(tx, task_id, content, str(error))
        return None
    if known and known.removed_in is not None:
        _report_outdated(tx, known, content, f"belongs to a removed task (`flybridge restore {known.removed_in}`)")
    elif known and "rev" in task.model_fields_set and task.rev < known.rev:
        _report_outdated(tx, known, content, f"was an older copy (rev {task.rev}, not {known.rev}) and was rewritten")
    else:
        writer = activity.take_writer(str(tx.folder.path), path.name, path.stat().st_mtime)
        return _File(path.name, content, task, writer or FLYBRIDGE)
    return None


def _read_bytes(tx: Transaction, task_id: int) -> bytes | None:
    """Return the bytes of a task's file. If it is unreadable, move it to `damaged/`, raise an alert and return None."""
    path = tx.folder.task_file(task_id)
    status = path.stat()
    tx.files_seen[task_id] = stamp(status)
    if not path.is_file():
        problem = "is not a file"
    elif status.st_size > _LARGEST_FILE:
        problem = "is over 8 MB"
    else:
        try:
            return path.read_bytes()
        except PermissionError:
            if os.name == "nt":
                raise  # an editor has it open, which passes
            problem = "cannot be read"
    text = f"{path.name} {problem}. It was moved to damaged/{move_to_damaged(tx.folder.path, path).name}/."
    tx.emit("file.damaged", text, tx.get(Task, task_id), file=path.name)
    alerts.raise_alert(tx, "damaged", path.name, text)
    tx.files_seen[task_id] = ""
    if tx.get(Task, task_id):
        tx.files_to_rewrite.add(task_id)
    return None


def _report_outdated(tx: Transaction, known: Task, content: bytes, problem: str) -> None:
    name = tx.folder.task_file(known.id).name
    text = f"{name} {problem}. The copy is damaged/{keep_damaged(tx.folder.path, name, content).name}."
    tx.emit("file.outdated", text, known)
    alerts.raise_alert(tx, "damaged", name, text)
    tx.files_to_rewrite.add(known.id)


def _report_damaged(tx: Transaction, task_id: int, content: bytes, problem: str) -> None:
    """Alert the person to an invalid task file, and copy its bytes to `damaged/` before a later write replaces them.

    The file stays in place, since someone may be in the middle of editing it.
    """
    name = tx.folder.task_file(task_id).name
    kept = keep_damaged(tx.folder.path, name, content)
    text = f"{problem} Its bytes are kept in damaged/{kept.name}."
    earlier = tx.last_alert("damaged", name)
    if not earlier or earlier.text != text:
        tx.emit("file.damaged", text, tx.get(Task, task_id), file=name)
        alerts.raise_alert(tx, "damaged", name, text)


def _add_tasks(tx: Transaction, files: list[_File]) -> None:
    for file in files:
        with tx.acting_as(file.writer):
            tx.emit(
                "task.adopted", f"{file.name} was added: {file.task.subject}", tx.put(_without_edges(tx, file.task))
            )
    found = [file.task for file in files]
    wanted = [(task.id, needed) for task in found for needed in task.dependencies + task.blockedBy]
    wanted += [(waiter, task.id) for task in found for waiter in task.blocks]
    nested = [(task.id, task.parent_task_id) for task in found if task.parent_task_id is not None]
    ids = {task.id for task in found}
    for one, other in edges.add_where_possible(tx, list(dict.fromkeys(wanted)), nested):
        added_id = one if one in ids else other
        path = tx.folder.task_file(added_id)
        kept = keep_damaged(tx.folder.path, path.name, path.read_bytes())
        text = f"{path.name}: #{one} cannot wait for #{other}, a missing task or a cycle. See damaged/{kept.name}."
        alerts.raise_alert(tx, "damaged", f"edge {one} {other}", text)


def _without_edges(tx: Transaction, task: Task) -> Task:
    workflow_id = task.workflow_id
    if workflow_id is not None and not tx.get(Workflow, workflow_id):
        workflow_id = None
    return task.changed(
        **dict.fromkeys(("dependencies", "blockedBy", "blocks", "inherited_blockers"), ()),
        open_subtasks=0,
        parent_task_id=None,
        removed_in=None,
        workflow_id=workflow_id,
        interrupted=task.status == "in_progress",
        created_at=task.created_at or tx.now,
        updated_at=task.updated_at or tx.now,
        rev=task.rev + 1,
    )


def _apply_or_hold(tx: Transaction, old: Task, new: Task, edited: list[str]) -> None:
    """Apply the edited fields, except those that would get the task past a gate.

    An edit that finishes the task becomes a request to run its checks and review. Other such edits wait for the person.
    """
    held = held_edits.lifting_a_gate(tx, old, new, edited)
    if free := [name for name in edited if name not in held]:
        apply(tx, old, new, free)
    if held:
        tx.files_to_rewrite.add(old.id)
    task, name = tx.task(old.id), tx.folder.task_file(old.id).name
    is_request = "status" in held and new.status != "cancelled" and old.status not in ("in_review", "completed")
    lacks_patch = "status" in free and task.status == "completed" and task.snapshot_id and not old.finished_at
    if is_request or lacks_patch:
        held = [field for field in held if field != "status"]
        summary = f"{name} was set to {new.status}"
        tx.emit("task.finish_requested", summary, task, status=task.status, wanted=new.status, machine=tx.machine)
    if held:
        tx.emit(
            "task.edited", f"{name} was edited, which waits for the person: {listing(held)}", task, held=held, fields=[]
        )
        held_edits.hold(tx, task, new.model_dump(mode="json", include=set(held)))


def apply(tx: Transaction, old: Task, new: Task, edited: list[str]) -> None:
    """Copy the `edited` fields from `new` to the task, and tell its owner.

    The actor is the person only when they confirm an edit that was held.
    """
    if "workflow_id" in edited and new.workflow_id is not None:
        tx.workflow(new.workflow_id)
    latest, typed = tx.task(old.id), dict(new)
    if "owner" in edited and "status" not in edited:
        latest = ownership.hand_to(tx, latest, new.owner)
    plain = {name for name in edited if name not in _EDGES and name != "status"}
    if "status" in edited:
        plain -= {"owner", "reviewer"}  # the change of status needs them as they were
    values = {name: value for name, value in latest if name not in plain}
    values |= {name: typed[name] for name in plain if name in typed}
    task = tx.put(Task.model_validate(values | {"rev": max(old.rev, new.rev) + 1, "updated_at": tx.now}))
    _edit_edges(tx, old, new, edited)
    edges.settle_around(tx, tx.task(task.id))
    name = tx.folder.task_file(old.id).name
    what = f"confirmed the edit of {name}" if tx.actor == HUMAN else f"{name} was edited"
    notice = ""
    if old.status in ACTIVE:
        notice = f"Your task's file was edited: {listing(edited)}. get_task_detail shows it."
    news = News("task.edited", f"{what}: {listing(edited)}", {"fields": edited}, notice)
    if "status" not in edited:
        tx.emit(news.event, news.summary, task, fields=edited)
        if news.to_owner:
            notify(tx, old.owner, news.to_owner, task)
        return
    news = news._replace(to_coordinator=f"#{task.id} was set to {new.status} in its file.")
    fields = {"interrupted": new.status == "in_progress"} | {n: typed[n] for n in plain if n in Task.model_fields}
    owner = new.owner if "owner" in edited else None
    change_status(tx, task, new.status, news, owner, **fields)


def _edit_edges(tx: Transaction, old: Task, new: Task, edited: list[str]) -> None:
    """Add or remove an edge for each id that was added to or removed from `dependencies`, `blockedBy` or `blocks`."""

    def difference(name: str) -> tuple[list[int], set[int]]:
        if name not in edited:
            return [], set()
        was, now = getattr(old, name), getattr(new, name)
        return [task_id for task_id in now if task_id not in was], set(was) - set(now)

    (added, dropped), (added_open, dropped_open) = difference("dependencies"), difference("blockedBy")
    listed = (*tx.task(old.id).dependencies, *added, *added_open)
    wanted = {old.id: [needed for needed in listed if needed not in dropped | dropped_open]}
    now_blocks, no_longer_blocks = difference("blocks")
    for waiter in no_longer_blocks:
        wanted[waiter] = [needed for needed in tx.task(waiter).dependencies if needed != old.id]
    for waiter in now_blocks:
        wanted[waiter] = [*tx.task(waiter).dependencies, old.id]
    parents = {}
    if "parent_task_id" in edited:
        parents[old.id] = new.parent_task_id
    edges.rewire(tx, wanted, parents)
