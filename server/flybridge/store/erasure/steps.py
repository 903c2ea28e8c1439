"""Carrying out the orders to erase.

Every step can be repeated, so if a process is killed, the next holder of the lock finishes the erasure.
"""

import shutil
from contextlib import suppress
from pathlib import Path

from flybridge import stored_paths
from flybridge.store.disk import replace_file
from flybridge.store.erasure import contents, places
from flybridge.store.folder import Folder
from flybridge.store.index.database import discard_derived
from flybridge.store.json_files import Files
from flybridge.store.log.erasure_orders import Order, orders_in
from flybridge.store.log.segments import ERASURE_EVENT, Log
from flybridge.store.recovery import backups


def carry_out(folder: Folder, log: Log, files: Files) -> bool:
    """Carry out every committed order. True if there was one, so the index must be rebuilt. Call with the lock held."""
    if due := [order for order in orders_in(folder) if _was_committed(order, log)]:
        with backups.held_still():
            for order in due:
                _erase(folder, order, files)
    return bool(due)


def conclude(folder: Folder, *, has_erased: bool) -> None:
    """Delete the index and stale temporary files if anything was erased, and then delete the orders.

    On Windows, no process may have the index open.
    """
    if has_erased:
        discard_derived(folder.path)
        for draft in (*folder.path.glob(".*.tmp"), *folder.path.glob("*/.*.tmp")):  # of processes that were killed
            if draft.is_dir():
                shutil.rmtree(draft)
            else:
                draft.unlink(missing_ok=True)
    shutil.rmtree(folder.erasing)


def _was_committed(order: Order, log: Log) -> bool:
    if order.commit_at is None:
        return True
    _, line = next(log.read(order.commit_at), (None, b""))
    return ERASURE_EVENT in line


def _erase(folder: Folder, order: Order, files: Files) -> None:
    erasure = order.erasure
    if order.commit_at:
        for file, _, new in places.in_log(folder, erasure):
            replace_file(file, new, durable=True)
    for file, _, new in places.in_record_files(folder, erasure):
        task_id = contents.task_id_in(file.name)
        if file.stem in erasure.names or (task_id is not None and not files.unseen([task_id])):
            file.unlink()  # rebuilding the index writes it again
        else:
            replace_file(file, new)
    for rewrites in (places.in_patches, places.in_origins, places.in_comments):
        for file, _, new in rewrites(folder, erasure):
            replace_file(file, new, durable=True)
    for file, _, new in places.in_activity(folder, erasure):
        with suppress(FileNotFoundError), file.open("r+b") as stream:  # in place, since a hook may be adding to it
            stream.write(new)
    for old, new_name in erasure.names.items():
        for by_agent in (folder.path / stored_paths.ACTIVITY, folder.path / stored_paths.STEPS):
            with suppress(FileNotFoundError):
                (by_agent / f"{old}.jsonl").replace(by_agent / f"{new_name}.jsonl")
    for path in order.doomed:
        _delete(folder.path / path)
    shutil.rmtree(folder.spare_copies, ignore_errors=True)  # the next look makes them again, from what is left
    for file, _, new in places.in_copies(folder, erasure):
        with suppress(OSError):  # a backup that cannot be written must not stop the board. `forget` names it
            replace_file(file, new, durable=True)
            if file.stem in erasure.names:
                file.replace(file.with_stem(erasure.names[file.stem]))


def _delete(file: Path) -> None:
    with suppress(FileNotFoundError):
        file.chmod(0o600)  # git makes its objects read-only, and Windows then refuses
        file.unlink()
