"""Adopting task files that someone edited, added or deleted by hand."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import ValidationError

from flybridge.actions import alerts, edges, ownership
from flybridge.actions.post import notify
from flybridge.model.agent import HUMAN
from flybridge.model.errors import FlybridgeError, InvalidError, StorageError
from flybridge.model.record import Document
from flybridge.model.task import ACTIVE, FINISHED, Task
from flybridge.model.wording import explain, listing
from flybridge.model.workflow import Workflow
from flybridge.store.disk import keep_damaged, move_to_damaged, parse_json, stamp
from flybridge.store.files import Files
from flybridge.store.store import Store, UnseenEditsError
from flybridge.store.transaction import Transaction

_LARGEST_FILE = 8 * 1024 * 1024
_EDGES = {"dependencies", "blockedBy", "blocks", "parent_task_id"}
_DERIVED = {"id", "rev", "updated_at", "inherited_blockers", "open_subtasks", "removed_in"}


class _File(NamedTuple):
    name: str
    content: bytes
    task: Task


def adopt_all(store: Store) -> None:
    if store.exists():
        adopt(store, Files(store.folder, store.read()).scan())


def adopt_recent(store: Store, reference: int | str | None = None, *, scan_up_to: int = 100) -> None:
    """Before a call: every file of a small board, else the one concerned. The caretaker sees to the rest."""
    board = store.read()
    if board.count() <= scan_up_to:
        adopt_all(store)
    elif (number := str(reference).removeprefix("#")).isdecimal() and len(number) < 16:
        adopt(store, Files(store.folder, board).unseen([int(number)]))


def adopt(store: Store, task_ids: Sequence[int]) -> None:
    if store.read_only:
        return  # serve what the log has
    ids = set(task_ids)
    while ids:
        try:
            with store.write(HUMAN) as tx:
                _adopt(tx, sorted(ids))
            return
        except UnseenEditsError as more:
            ids.update(more.task_ids)


def _adopt(tx: Transaction, task_ids: list[int]) -> None:
    files = [file for task_id in task_ids if (file := _read(tx, task_id))]
    known = {file.task.id: tx.get(Task, file.task.id) for file in files}
    _add(tx, [file.task for file in files if not known[file.task.id]])
    for file in files:
        if old := known[file.task.id]:
            try:
                with tx.attempt():
                    _edit(tx, old, file.task)
            except StorageError:
                raise
            except FlybridgeError as error:
                _report(
                    tx, old.id, file.content, f"{file.name}{_line_of(file.content, _edited(old, file.task))}: {error}"
                )
                continue
        alerts.close(tx, "damaged", file.name)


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
        task = _parse(content, path.name, task_id)
    except InvalidError as error:
        _report(tx, task_id, content, str(error))
        return None
    if known and known.removed_in is not None:
        _outdated(tx, known, content, f"belongs to a removed task (`flybridge restore {known.removed_in}`)")
    elif known and "rev" in task.model_fields_set and task.rev < known.rev:
        _outdated(tx, known, content, f"was an older copy (rev {task.rev}, not {known.rev}) and was rewritten")
    else:
        return _File(path.name, content, task)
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


def _parse(content: bytes, name: str, task_id: int) -> Task:
    document = parse_json(content, name)
    if not isinstance(document, dict):
        raise InvalidError(f"{name}, line 1: a task file holds one JSON object.")
    try:
        task = Task.model_validate({"id": task_id} | _as_people_type_it(document))
        task.model_dump_json()
    except ValidationError as error:
        fields = [str(problem["loc"][0]) for problem in error.errors() if problem["loc"]]
        raise InvalidError(f"{name}{_line_of(content, fields)}: {explain(error)}.") from error
    except ValueError as error:
        raise InvalidError(f"{name} holds text that is not valid Unicode.") from error
    if task.id != task_id:
        raise InvalidError(
            f"{name}{_line_of(content, ['id'])}: its id is {task.id}, and must be {task_id} as in its name."
        )
    return task


def says_the_same(content: bytes, task: Task) -> bool:
    """Whether a file differs from a task only in its layout."""
    return not _edited(task, _parse(content, "", task.id))


def _as_people_type_it(document: Document) -> Document:
    if isinstance(status := document.get("status"), str):
        status = "_".join(status.lower().replace("-", " ").split())
        document["status"] = "completed" if status == "done" else status
    return {name: value for name, value in document.items() if value is not None or name not in Task.model_fields}


def _line_of(content: bytes, fields: Sequence[str]) -> str:
    starts = [start for field in fields if (start := content.find(f'"{field}"'.encode())) >= 0]
    return f", line {len(content[: starts[0] + 1].splitlines())}" if starts else ""


def _report(tx: Transaction, task_id: int, content: bytes, problem: str) -> None:
    """Leave the file, which someone may be in the middle of editing, and keep its bytes against our next write."""
    name = tx.folder.task_file(task_id).name
    kept = keep_damaged(tx.folder.path, name, content)
    text = f"{problem} Its bytes are kept in damaged/{kept.name}."
    earlier = tx.last_alert("damaged", name)
    if not earlier or earlier.text != text:
        tx.emit("file.damaged", text, tx.get(Task, task_id), file=name)
        alerts.raise_alert(tx, "damaged", name, text)


def _add(tx: Transaction, found: list[Task]) -> None:
    for task in found:
        blank = {"dependencies": (), "blockedBy": (), "blocks": (), "inherited_blockers": (), "open_subtasks": 0}
        task = tx.put(
            task.model_copy(
                update=blank
                | {
                    "parent_task_id": None,
                    "removed_in": None,
                    "workflow_id": task.workflow_id
                    if task.workflow_id and tx.get(Workflow, task.workflow_id)
                    else None,
                    "interrupted": task.status == "in_progress",
                    "created_at": task.created_at or tx.now,
                    "updated_at": task.updated_at or tx.now,
                    "rev": task.rev + 1,
                }
            )
        )
        tx.emit("task.adopted", f"added by hand: {task.subject}", task)
    wanted = [(task.id, needed) for task in found for needed in task.dependencies + task.blockedBy]
    wanted += [(waiter, task.id) for task in found for waiter in task.blocks]
    nested = [(task.id, task.parent_task_id) for task in found if task.parent_task_id is not None]
    ids = {task.id for task in found}
    for one, other in edges.add_where_possible(tx, list(dict.fromkeys(wanted)), nested):
        path = tx.folder.task_file(one if one in ids else other)
        kept = keep_damaged(tx.folder.path, path.name, path.read_bytes())
        text = f"{path.name}: #{one} cannot wait for #{other}, a missing task or a cycle. See damaged/{kept.name}."
        alerts.raise_alert(tx, "damaged", f"edge {one} {other}", text)


def _edited(old: Task, new: Task) -> list[str]:
    """A file from another tool lacks most of our keys. Without `rev`, a missing key is no edit."""
    was, now = dict(old), dict(new)
    names = was.keys() | now.keys() if "rev" in new.model_fields_set else new.model_fields_set
    return sorted(name for name in names - _DERIVED if was.get(name) != now.get(name))


def _edit(tx: Transaction, old: Task, new: Task) -> None:
    edited = _edited(old, new)
    if not edited:
        return
    if "workflow_id" in edited and new.workflow_id is not None:
        tx.workflow(new.workflow_id)
    latest, typed = tx.task(old.id), dict(new)
    if "owner" in edited:
        latest = ownership.hand_to(tx, latest, new.owner)
    kept = {name: value for name, value in latest if name not in edited or name in _EDGES}
    changed = kept | {name: typed[name] for name in edited if name in typed and name not in _EDGES}
    if "status" in edited:
        changed["finished_at"] = new.finished_at or tx.now if new.status in FINISHED else None
        changed["interrupted"] = new.status == "in_progress"
    task = tx.put(Task.model_validate(changed | {"rev": max(old.rev, new.rev) + 1, "updated_at": tx.now}))

    def difference(name: str) -> tuple[list[int], set[int]]:
        was, now = getattr(old, name), getattr(new if name in edited else old, name)
        return [task_id for task_id in now if task_id not in was], set(was) - set(now)

    (added, dropped), (added_open, dropped_open) = difference("dependencies"), difference("blockedBy")
    wanted = {task.id: [n for n in (*task.dependencies, *added, *added_open) if n not in dropped | dropped_open]}
    now_blocks, no_longer_blocks = difference("blocks")
    for waiter in (*now_blocks, *no_longer_blocks):
        others = [needed for needed in tx.task(waiter).dependencies if needed != task.id]
        wanted[waiter] = others + [task.id] * (waiter in now_blocks)
    edges.rewire(tx, wanted, {task.id: new.parent_task_id} if "parent_task_id" in edited else {})
    edges.settle_around(tx, tx.task(task.id))
    ownership.show_workload(tx, task.owner)
    tx.emit("task.edited", f"edited by hand: {listing(edited)}", task, fields=edited)
    if old.status in ACTIVE:
        notify(tx, old.owner, f"The person edited {listing(edited)} of your task. get_task_detail shows it.", task)
