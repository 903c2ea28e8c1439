"""The last steps of a merge or a discard, and finishing them for a process that was killed.

An empty file, `activity/interrupted/merge-<task id>`, is on the board for as long as a kill would leave work to do.
"""

from contextlib import suppress

from flybridge import system
from flybridge.board.caller import Caller, transactional
from flybridge.board.notices import tell_the_person
from flybridge.board.task_state.status import News, StatusChange, change_status
from flybridge.model.agent import HUMAN
from flybridge.model.errors import ConflictError, FlybridgeError, GitError
from flybridge.model.task import Task
from flybridge.repo.branches import leftovers, main_merge, worktrees
from flybridge.repo.branches.leftovers import Leftovers
from flybridge.repo.branches.worktrees import Worktree
from flybridge.review import worktree_guards
from flybridge.review.merge import merge_findings
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction


def mark(store: Store, task_id: int) -> None:
    """Create the marker file which tells later processes that the task's merge or discard has begun."""
    with store.named_failures():
        system.make_folders(store.folder.path, store.folder.interrupted)
        (store.folder.interrupted / f"merge-{task_id}").touch()


def unmark(store: Store, task_id: int) -> None:
    """Delete the task's marker file, once nothing of its merge or discard is left half done."""
    with store.named_failures():
        (store.folder.interrupted / f"merge-{task_id}").unlink(missing_ok=True)


def conclude(person: Caller, task: Task, worktree: Worktree, *, empty: bool) -> tuple[StatusChange, Leftovers]:
    """Record that the task is merged, and remove its worktree.

    Returns the change of status, and the files that git did not carry and that were kept.
    """
    kept = leftovers.survey(worktree.root, worktree.path)
    # Record the merge before the branch goes: a repeated merge needs the branch to find the work.
    noted = _note_merge(person, task, empty, kept)
    with suppress(GitError):  # the merge stands, even if git will not remove the worktree
        worktrees.remove(worktree)
    unmark(person.store, task.id)
    return noted, kept


def finish_interrupted(store: Store) -> None:
    """Finish or undo the merges and discards whose process was killed. Does nothing while another merge runs."""
    if _marked(store):
        with suppress(FlybridgeError), worktree_guards.turn(store):
            finish_in_turn(store)


def finish_in_turn(store: Store, *, but: int | None = None) -> None:
    """Finish or undo killed merges and discards, for a caller that already holds the merge lock.

    The task `but` is skipped, since the caller deals with it.
    """
    for task_id in _marked(store):
        if task_id != but:
            # After a failure the marker stays, and the next command tries again.
            with suppress(FlybridgeError), worktree_guards.discard_turn(store):
                _finish(store, task_id)
                unmark(store, task_id)


def _marked(store: Store) -> list[int]:
    numbers = (file.name.removeprefix("merge-") for file in store.folder.interrupted.glob("merge-*"))
    return sorted(int(number) for number in numbers if number.isdecimal())


def _finish(store: Store, task_id: int) -> None:
    task = store.read().find_task(task_id)
    if task is None or task.machine != store.log.machine:
        return
    if not task.branch:
        _finish_removal(store, task)
        return
    upkeep, worktree = Caller.upkeep(store), worktree_guards.worktree_of(store, task)
    if patch := worktree_guards.end_trial(task, worktree):
        text = f"The merge of #{task.id} was interrupted. What was written in its worktree since is only in {patch}."
        upkeep.commit(lambda tx: tell_the_person(tx, text, task))
    if task.awaits_merge and _has_landed(store, task, worktree):
        conclude(upkeep, task, worktree, empty=worktree_guards.changed_nothing(task))


def _has_landed(store: Store, task: Task, worktree: Worktree) -> bool:
    """True if all of the task's work is already in the main checkout's branch."""
    if worktrees.is_unmerged(worktree) or worktrees.has_work(worktree):
        return False
    try:
        main_merge.refuse_unready(worktree)
        worktree_guards.refuse_missing_work(store, task, worktree)
    except ConflictError:
        return False
    return True


def _finish_removal(store: Store, task: Task) -> None:
    """Remove the worktree of a task that the board already has as merged or discarded."""
    events = store.read().history.events(
        task_id=task.id, types=["task.merged", "task.discarded", "task.started"], last=1
    )
    path = store.folder.checkout_of(task)
    if not events or events[0].type == "task.started" or path.parent != store.folder.worktrees:
        return  # it has been started again, so that path may be in use
    branch = str(events[0].data.get("branch") or "")
    store.folder.reconnect(path)
    with suppress(GitError, ConflictError):  # a worktree that holds new work stays
        if events[0].type == "task.merged":
            worktrees.remove(Worktree(store.folder.root, path, branch))
        elif branch:
            worktrees.discard(Worktree(store.folder.root, path, worktrees.name_before_discard(branch)))


@transactional
def _note_merge(tx: Transaction, task: Task, empty: bool, kept: Leftovers) -> StatusChange:
    summary = f"merged {task.branch}"
    if empty:
        summary = f"found nothing to merge on {task.branch}"
        notice = f"#{task.id} had nothing to merge."
    elif tx.actor == HUMAN:
        notice = f"The person merged #{task.id}."
    else:
        notice = f"#{task.id} was merged."
    data = {"branch": task.branch}
    if account := merge_findings.of_leftovers(kept):
        data["kept"] = account
    if (kept.work or kept.histories) and tx.actor != HUMAN:  # nobody may be reading this process's output
        tell_the_person(tx, f"{notice} {account}", task)
    news = News("task.merged", summary, data, to_coordinator=notice)
    return change_status(tx, task, "completed", news, branch="", foundation=None)
