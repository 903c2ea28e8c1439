"""Adopting task files that someone edited, added or deleted. That may have been the person or an agent."""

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
    writer: str  # the agent that hooks saw write it, or else FLYBRIDGE, who only found it so


def adopt_all(store: Store) -> None:
    if store.exists():
        _adopt_if_possible(store, Files(store.folder, store.read()).scan())


def adopt_recent(store: Store, reference: int | str | None = None, *, scan_up_to: int = 100) -> None:
    """Before a call: every file of a small board, else the one concerned. The background upkeep sees to the rest."""
    store.refresh()
    board = store.read()
    if board.count() <= scan_up_to:
        adopt_all(store)
    elif (number := str(reference).removeprefix("#")).isdecimal() and len(number) < 16:
        _adopt_if_possible(store, Files(store.folder, board).unseen([int(number)]))


def adopt_named(store: Store, file_names: Sequence[str]) -> None:
    """Of these files in the board's folder, the task files that someone else changed."""
    if ids := [int(match[1]) for name in file_names if (match := TASK_FILE.fullmatch(name))]:
        adopt(store, Files(store.folder, store.read()).unseen(ids))


def _adopt_if_possible(store: Store, task_ids: Sequence[int]) -> None:
    """A board that takes no writes serves what its log has, unless it would then pass for empty."""
    try:
        adopt(store, task_ids)
    except StorageError:
        if not store.read().count():
            raise


def adopt(store: Store, task_ids: Sequence[int]) -> None:
    ids = set(task_ids if len(task_ids) <= _BATCH else _without_copies(store, task_ids))
    while ids:
        try:
            with store.write(FLYBRIDGE) as tx:
                _adopt(tx, sorted(ids))
                tell_assignees(tx)
            return
        except UnseenEditsError as more:
            ids.update(more.task_ids)


def _without_copies(store: Store, task_ids: Sequence[int]) -> Iterator[int]:
    """After a board was copied, every file looks edited. Those that are not need no long transaction."""
    for start in range(0, len(task_ids), _BATCH):
        with store.write(FLYBRIDGE) as tx:
            files = Files(tx.folder, tx)
            known = {task_id: tx.get(Task, task_id) for task_id in task_ids[start : start + _BATCH]}
            others = [task_id for task_id, task in known.items() if not (task and files.recognise(task))]
        yield from others
        time.sleep(0.003)  # longer than a waiter's poll


def _adopt(tx: Transaction, task_ids: list[int]) -> None:
    files = [file for task_id in task_ids if (file := _read(tx, task_id))]
    known = {file.task.id: tx.get(Task, file.task.id) for file in files}
    _add(tx, [file for file in files if not known[file.task.id]])
    for file in files:
        old = known[file.task.id]
        if old is None or _try_edit(tx, old, file):
            alerts.close(tx, "damaged", file.name)


def _try_edit(tx: Transaction, old: Task, file: _File) -> bool:
    edited = edited_fields(old, file.task)
    try:
        if edited:
            with tx.attempt(), tx.acting_as(file.writer):
                _edit(tx, old, file.task, edited)
    except StorageError:
        raise
    except FlybridgeError as error:
        _report(tx, old.id, file.content, f"{place_of(file.name, file.content, edited)}: {error}")
        return False
    return True


def _read(tx: Transaction, task_id: int) -> _File | None:
    """The file, if it holds something to adopt."""
    path, known, files = tx.folder.task_file(task_id), tx.get(Task, task_id), Files(tx.folder, tx)
    if not path.exists():
        tx.files_seen[task_id] = ""
        tx.files_to_rewrite.update([task_id] if known else [])
        alerts.close(tx, "damaged", path.name)
        return None
    if not files.unseen([task_id]):  # another process was first, or the file is ours and could not be replaced
        tx.files_to_rewrite.update([task_id] if files.is_behind(task_id) else [])
        return None
    if (content := _content(tx, task_id)) is None:
        return None
    try:
        task = parse_task(content, path.name, task_id)
    except InvalidError as error:
        _report(tx, task_id, content, str(error))
        return None
    if known and known.removed_in is not None:
        _outdated(tx, known, content, f"belongs to a removed task (`flybridge restore {known.removed_in}`)")
    elif known and "rev" in task.model_fields_set and task.rev < known.rev:
        _outdated(tx, known, content, f"was an older copy (rev {task.rev}, not {known.rev}) and was rewritten")
    else:
        writer = activity.take_writer(str(tx.folder.path), path.name, path.stat().st_mtime)
        return _File(path.name, content, task, writer or FLYBRIDGE)
    return None


def _content(tx: Transaction, task_id: int) -> bytes | None:
    """What cannot be read, and so cannot be copied, is moved out of the way whole."""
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
    tx.files_to_rewrite.update([task_id] if tx.get(Task, task_id) else [])
    return None


def _outdated(tx: Transaction, known: Task, content: bytes, problem: str) -> None:
    name = tx.folder.task_file(known.id).name
    text = f"{name} {problem}. The copy is damaged/{keep_damaged(tx.folder.path, name, content).name}."
    tx.emit("file.outdated", text, known)
    alerts.raise_alert(tx, "damaged", name, text)
    tx.files_to_rewrite.add(known.id)


def _report(tx: Transaction, task_id: int, content: bytes, problem: str) -> None:
    """Leave the file, which someone may be in the middle of editing, and keep its bytes against our next write."""
    name = tx.folder.task_file(task_id).name
    kept = keep_damaged(tx.folder.path, name, content)
    text = f"{problem} Its bytes are kept in damaged/{kept.name}."
    earlier = tx.last_alert("damaged", name)
    if not earlier or earlier.text != text:
        tx.emit("file.damaged", text, tx.get(Task, task_id), file=name)
        alerts.raise_alert(tx, "damaged", name, text)


def _add(tx: Transaction, files: list[_File]) -> None:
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
        path = tx.folder.task_file(one if one in ids else other)
        kept = keep_damaged(tx.folder.path, path.name, path.read_bytes())
        text = f"{path.name}: #{one} cannot wait for #{other}, a missing task or a cycle. See damaged/{kept.name}."
        alerts.raise_alert(tx, "damaged", f"edge {one} {other}", text)


def _without_edges(tx: Transaction, task: Task) -> Task:
    has_workflow = task.workflow_id is not None and tx.get(Workflow, task.workflow_id)
    return task.changed(
        **dict.fromkeys(("dependencies", "blockedBy", "blocks", "inherited_blockers"), ()),
        open_subtasks=0,
        parent_task_id=None,
        removed_in=None,
        workflow_id=task.workflow_id if has_workflow else None,
        interrupted=task.status == "in_progress",
        created_at=task.created_at or tx.now,
        updated_at=task.updated_at or tx.now,
        rev=task.rev + 1,
    )


def _edit(tx: Transaction, old: Task, new: Task, edited: list[str]) -> None:
    """Take the edit, except what would lift a gate. A finish goes through the gates; the rest waits in the queue."""
    held = held_edits.lifting_a_gate(tx, old, new, edited)
    if free := [name for name in edited if name not in held]:
        apply(tx, old, new, free)
    tx.files_to_rewrite.update([old.id] if held else [])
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
    """Give the task these fields as `new` has them. The person acts here only by confirming an edit that was held."""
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
    notice = (
        f"Your task's file was edited: {listing(edited)}. get_task_detail shows it." if old.status in ACTIVE else ""
    )
    news = News("task.edited", f"{what}: {listing(edited)}", {"fields": edited}, notice)
    if "status" not in edited:
        tx.emit(news.event, news.summary, task, fields=edited)
        if news.to_owner:
            notify(tx, old.owner, news.to_owner, task)
        return
    news = news._replace(to_coordinator=f"#{task.id} was set to {new.status} in its file.")
    fields = {"interrupted": new.status == "in_progress"} | {n: typed[n] for n in plain if n in Task.model_fields}
    change_status(tx, task, new.status, news, new.owner if "owner" in edited else None, **fields)


def _edit_edges(tx: Transaction, old: Task, new: Task, edited: list[str]) -> None:
    """An id that was added to any of the lists, or taken from it, adds or removes that edge."""

    def difference(name: str) -> tuple[list[int], set[int]]:
        was, now = getattr(old, name), getattr(new if name in edited else old, name)
        return [task_id for task_id in now if task_id not in was], set(was) - set(now)

    (added, dropped), (added_open, dropped_open) = difference("dependencies"), difference("blockedBy")
    listed = (*tx.task(old.id).dependencies, *added, *added_open)
    wanted = {old.id: [needed for needed in listed if needed not in dropped | dropped_open]}
    now_blocks, no_longer_blocks = difference("blocks")
    for waiter in no_longer_blocks:
        wanted[waiter] = [needed for needed in tx.task(waiter).dependencies if needed != old.id]
    for waiter in now_blocks:
        wanted[waiter] = [*tx.task(waiter).dependencies, old.id]
    edges.rewire(tx, wanted, {old.id: new.parent_task_id} if "parent_task_id" in edited else {})
