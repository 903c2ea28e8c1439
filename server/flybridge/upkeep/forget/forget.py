"""Showing what an erasure would change, and making it."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from flybridge import stored_paths
from flybridge.board.caller import Caller, transactional
from flybridge.board.task_state import hand_edits
from flybridge.board.task_state.status import News, change_status
from flybridge.model.erasure import Erasure
from flybridge.model.errors import GitError
from flybridge.model.task import Task
from flybridge.model.wording import task_numbers
from flybridge.repo.git import entries, git
from flybridge.store.erasure import contents, places
from flybridge.store.live import runtime_dir
from flybridge.store.log.erasure_orders import Order, place_order
from flybridge.store.log.segments import Patch, Position
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction
from flybridge.store.user.user_data import data_folder
from flybridge.upkeep.forget import stored_code

_KINDS = {
    stored_paths.LOG: "the log",
    stored_paths.DIFFS: "patches",
    stored_paths.WORKTREES: "patches",
    stored_paths.ACTIVITY: "agents' activity",
    stored_paths.DAMAGED: "damaged/",
}


class Extent(NamedTuple):
    """How much an erasure would change."""

    files: Counter[str]  # how many files would change, by their kind
    without_patch: list[int]  # the tasks whose patch is erased or masked
    without_versions: list[int]  # the others that lose a stored version


def extent_of(store: Store, erasure: Erasure) -> Extent:
    """Return what an erasure would change, without erasing anything."""
    hand_edits.adopt_all(store)
    folder, doomed = store.folder, stored_code.to_delete(store.folder, erasure)
    files = [rewrite.file for rewrite in places.everywhere(folder, erasure)]
    kinds = Counter(_kind_of(folder.path, file) for file in files)
    kinds["stored versions and snapshots"] = len(doomed.files)
    patched = {contents.task_id_in(file.name) or 0 for file in files if file.parent == folder.path / stored_paths.DIFFS}
    return Extent(+kinds, sorted(patched), sorted(doomed.task_ids - patched))


def forget(person: Caller, erasure: Erasure) -> None:
    """Carry out an erasure on this machine and in a shared database, all or nothing."""
    store = person.store
    hand_edits.adopt_all(store)
    doomed = stored_code.to_delete(store.folder, erasure).files  # before the lock, since it reads every stored version
    _hold_unstarted(person, erasure)
    try:
        _commit(person, store, erasure, tuple(file.relative_to(store.folder.path).as_posix() for file in doomed))
    finally:
        store.finish_erasing()
    store.log.compact()


@transactional
def _hold_unstarted(tx: Transaction, erasure: Erasure) -> None:
    """Block the erased tasks that are still pending, so that no agent gets a task that no longer says what to do."""
    for task in (tx.get(Task, task_id) for task_id in erasure.tasks):
        if task and task.status == "pending" and task.open:
            change_status(tx, task, "blocked", News("task.held", "its text is erased"), reason="Its text is erased.")


@transactional
def _commit(tx: Transaction, store: Store, erasure: Erasure, doomed: tuple[str, ...]) -> None:
    """Write the order to erase, rewrite a shared database's copy, and commit the `board.erased` event.

    The commit must hold nothing but that event, since its own line in the log is not rewritten.
    """
    end, lines = tx.index.head().end, list[tuple[Position, bytes]]()
    if store.log.machine:
        erased = ((start, old, contents.of_log(erasure, old)) for start, old in store.log.read(Position()))
        lines = [(start, new) for start, old, new in erased if new != old]
        store.log.rewrite(lines, _shared_patches(store, erasure))
    place_order(tx.folder, Order(erasure=erasure, doomed=doomed, commit_at=end))
    what = "a text"
    if erasure.tasks:
        what = f"the text and the patches of {task_numbers(erasure.tasks)}"
    since = lines[0][0] if lines else end
    tx.emit("board.erased", f"erased {what}", tasks=[*map(list, erasure.tasks.items())], since=list(since))


def _shared_patches(store: Store, erasure: Erasure) -> list[Patch]:
    """Return the patches that the erasure changes, as the shared database is to store them."""
    patches = []
    for file, _, new in places.in_patches(store.folder, erasure):
        if file.parent.name == stored_paths.DIFFS and (task_id := contents.task_id_in(file.name)) is not None:
            patches.append(Patch(task_id, file.suffix == ".json" and task_id not in erasure.tasks, new))
    return patches


def still_holding(store: Store, erasure: Erasure) -> list[Path]:
    """Return the files that still hold an erased text: the person's own, and any that could not be rewritten."""
    if not erasure.texts:
        return []
    files = [*_in_working_tree(store.folder.root, erasure)]
    folders = [store.folder.path, store.folder.spare_copies, data_folder()]
    with suppress(OSError):
        folders.append(Path(runtime_dir.folder(str(store.folder.path))))  # it has each prompt that waits for an answer
    for file in (file for folder in folders for file in folder.rglob("*")):
        is_a_worktree = file.is_relative_to(store.folder.worktrees) and ".kept" not in str(file)
        with suppress(OSError):
            if not is_a_worktree and file.is_file() and any(text in file.read_bytes() for text in erasure.as_bytes):
                files.append(file)
    for worktree in store.folder.worktrees.glob("*/.git"):
        files += _in_working_tree(worktree.parent, erasure)
    return files


def sessions_that_may_know(store: Store) -> list[str]:
    """Return the names of the open sessions. The erased text may be in their context, so they may repeat it."""
    return [agent.name for agent in store.read().agents() if agent.live and agent.host_id and not agent.parent]


def files_written_by(store: Store, erasure: Erasure) -> list[Path]:
    """Return the person's files in which the erased tasks have written lines."""
    tasks = (store.read().get(Task, task_id) for task_id in erasure.tasks)
    files = (
        store.folder.checkout_of(task) / one.path
        for task in tasks
        if task and task.changes
        for one in task.changes.files
    )
    return [file for file in dict.fromkeys(files) if file.exists()]


def _in_working_tree(checkout: Path, erasure: Erasure) -> list[Path]:
    """Return the checkout's files that hold an erased text, apart from those that git ignores.

    The texts go to `git grep` on stdin, since other users can read a process's arguments.
    """
    lines = "".join(f"{max(text.splitlines(), key=len)}\n" for text in erasure.texts).encode()
    with suppress(GitError):
        found = git(checkout, "grep", "-lzF", "--untracked", "-f", "-", stdin=lines, ok=(0, 1))
        return [checkout / path for path in entries(found)]
    return []


def _kind_of(board: Path, file: Path) -> str:
    if file.is_relative_to(data_folder() / stored_paths.REVIEWS):
        return "comments"
    if not file.is_relative_to(board):
        return "backups"
    return _KINDS.get(file.relative_to(board).parts[0], "JSON files")
