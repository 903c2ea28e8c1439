"""The person merges or discards an isolated task's worktree."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from flybridge.board.caller import Caller, Progress, no_progress, transactional
from flybridge.board.task_state.status import News, change_status
from flybridge.changes import dependency_base
from flybridge.changes.diffs import task_diffs, version_sync
from flybridge.masking import masked
from flybridge.model.errors import ConflictError, FlybridgeError, GitError, InvalidError, SentBackError
from flybridge.model.evidence import Changes
from flybridge.model.task import Status, Task, TaskReference
from flybridge.model.wording import listing, one_line, task_numbers
from flybridge.repo.branches import leftovers, main_merge, trial_merge, worktrees
from flybridge.repo.branches.leftovers import Leftovers
from flybridge.repo.branches.trial_merge import Trial
from flybridge.repo.branches.worktrees import Worktree
from flybridge.repo.checkout import is_checkout
from flybridge.review import checks, verdicts, worktree_guards
from flybridge.review.merge import last_steps, merge_findings, merge_secrets
from flybridge.review.merge.merge_findings import Findings
from flybridge.store.board import Board
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction

_ATTEMPTS = 3
_LANDING_SECONDS = 120


class Merge(NamedTuple):
    task: Task
    unblocked: list[int]
    was_empty: bool
    left_behind: Path | None  # the worktree, if it is still there
    unjudged: task_diffs.Drift  # what came in besides the saved patch
    set_aside: list[Path]  # patches of what was written in the worktree during a trial merge
    rests_on: list[int]  # the dependencies whose code is not committed
    kept: Leftovers  # what git did not carry

    def report(self) -> str:
        number = f"#{self.task.id}"
        text = f"{number} had nothing to merge." if self.was_empty else f"Merged {number}."
        if self.unblocked:
            text += f" Now ready: {task_numbers(self.unblocked)}."
        if self.rests_on:
            text += f" It builds on code that is not committed yet. {dependency_base.way_out(self.rests_on)}"
        if self.set_aside:
            text += f" What was written in its worktree meanwhile is only in {listing(map(str, self.set_aside))}."
        if account := merge_findings.of_leftovers(self.kept):
            text += f" {account}"
        if self.left_behind:
            text += f" Git would not remove its worktree. `git worktree remove {self.left_behind}` says why."
            text += " Look at its ignored files before you force that."
        return text


def merge(
    person: Caller,
    reference: TaskReference,
    message: str | None = None,
    progress: Progress = no_progress,
    before_landing: Callable[[], None] = lambda: None,
    *,
    allow_secrets: bool = False,
) -> Merge:
    """Merge a completed task's branch into the main checkout, and remove its worktree.

    The main checkout is touched only once the checks pass on the merged result. After a conflict or a failed check, the
    task is sent back and SentBackError is raised. `before_landing` is called after the checks, and calls the merge off
    if it raises. Without `allow_secrets`, a secret in the task's lines raises SecretError.
    """
    if message is not None and not message.strip():
        raise InvalidError("The commit message is empty. Give some text, or leave -m out.")
    store = person.store
    task, _ = _to_merge(person, reference)
    with worktree_guards.turn(store, lambda: progress("waiting for another merge")):
        last_steps.finish_in_turn(store, but=task.id)
        task, worktree = _to_merge(person, task.id)
        set_aside = [worktree_guards.end_trial(task, worktree)]
        rests_on = dependency_base.uncommitted(store, task)
        last_steps.mark(store, task.id)
        try:
            has_commits, unjudged = _commit_and_merge(
                person, task, worktree, message, progress, before_landing, set_aside, allow_secrets=allow_secrets
            )
        except FlybridgeError:
            if not worktree_guards.is_in_trial(store.read().find_task(task.id) or task, worktree):
                last_steps.unmark(store, task.id)
            raise
        empty = not has_commits and worktree_guards.changed_nothing(task)
        noted, kept = last_steps.conclude(person, task, worktree, empty=empty)
    left_behind = worktree.path if worktree.path.exists() else None
    return Merge(*noted, empty, left_behind, unjudged, [patch for patch in set_aside if patch], rests_on, kept)


def preview(store: Store, reference: TaskReference) -> str:
    """Return a sentence that names the work which a merge or a discard would leave out of the branch, if any."""
    worktree = worktree_guards.worktree_of(store, store.read().task(reference))
    return merge_findings.of_leftovers(leftovers.survey(worktree.root, worktree.path)._replace(has_more=False))


def discard(person: Caller, reference: TaskReference) -> Task:
    """Remove a task's worktree without merging it. The work stays on a renamed branch.

    The task fails, unless it is cancelled, so that nothing is built on work that is not there.
    """
    store = person.store
    task = store.read().task(reference)
    merge_lock = worktree_guards.turn(store) if task.awaits_merge else nullcontext()
    with merge_lock, worktree_guards.discard_turn(store, lambda: None):
        task = store.read().task(task.id)
        worktree = worktree_guards.worktree_of(store, task)
        worktree_guards.end_trial(task, worktree)
        worktrees.reveal_edits(worktree)
        diff = task_diffs.diff_of(store, task)
        task_diffs.save(store, task, diff)
        unsaved = worktrees.uncommitted(worktree)
        branch = worktrees.prepare_discard(worktree)
        reason = _reason_for_discard(worktree, branch, unsaved)
        last_steps.mark(store, task.id)
        changes = None if diff.changes.unavailable else diff.changes
        task = _note_discard(person, task, changes, reason, branch)
        worktrees.discard(worktree)
        last_steps.unmark(store, task.id)
    return task


def _reason_for_discard(worktree: Worktree, branch: str | None, unsaved: list[str]) -> str:
    was_there = is_checkout(worktree.path)
    reason = "Its worktree was discarded." if was_there else "Its worktree was already gone."
    if branch and not was_there:
        reason += f" Branch {branch} has only what was committed there."
    elif branch and unsaved:
        reason += f" The work is kept on branch {branch}, with what was not committed: {worktrees.names(unsaved)}."
    elif branch:
        reason += f" The work is kept on branch {branch}."
    return f"{reason} {merge_findings.of_leftovers(leftovers.survey(worktree.root, worktree.path))}".rstrip()


def _to_merge(person: Caller, reference: TaskReference) -> tuple[Task, Worktree]:
    task = person.store.read().task(reference)
    worktree = worktree_guards.worktree_of(person.store, task)
    if task.status != "completed":
        advice = {"in_review": f"Approve it first: `flybridge approve {task.id}`.", "in_progress": "Wait for it."}
        way_out = advice.get(task.status, f"`flybridge discard {task.id}` removes its worktree.")
        raise ConflictError(f"Task #{task.id} is {task.status}, and only completed work is merged. {way_out}")
    return task, worktree


def _commit_and_merge(
    person: Caller,
    task: Task,
    worktree: Worktree,
    message: str | None,
    progress: Progress,
    before_landing: Callable[[], None],
    set_aside: list[Path | None],
    *,
    allow_secrets: bool,
) -> tuple[bool, task_diffs.Drift]:
    """Commit, check and merge the work. Returns whether there was any, and what came in besides the saved patch."""
    for _ in range(_ATTEMPTS):
        if not allow_secrets:
            merge_secrets.refuse(person.store, task, worktree)
        unjudged = task_diffs.changed_since_finish(person.store, task)
        if not _commit_work(person, task, worktree, message):
            return False, unjudged
        if _merge_if_checks_pass(person, task, worktree, message, progress, before_landing, set_aside):
            return True, unjudged
    raise ConflictError(
        f"Task #{task.id} was not merged: new commits came in each of the {_ATTEMPTS} times that its checks "
        "ran. Merge again when the branch is quiet."
    )


def _commit_work(person: Caller, task: Task, worktree: Worktree, message: str | None) -> bool:
    """Commit what the agent left uncommitted in the worktree. Returns whether the branch has anything to merge.

    Raises if the uncommitted work is not in the patch that was judged.
    """
    worktrees.reveal_edits(worktree)
    worktree_guards.refuse_unsaved_work(person.store, task, worktree)
    worktree_guards.refuse_missing_work(person.store, task, worktree)
    main_merge.refuse_unready(worktree)
    if not is_checkout(worktree.path):
        if not worktrees.is_unmerged(worktree):
            return False
        main_merge.refuse_unreachable_submodules(worktree)  # while git still has the deleted worktree's submodules
        worktrees.restore(worktree)
    if unresolved := trial_merge.unresolved(worktree):
        raise _send_back(person, task, merge_findings.of_markers(worktree, unresolved))
    main_merge.refuse_changed_hooks(worktree)
    worktrees.commit(worktree, masked(message or _title(task)))
    if task.foundation:
        try:
            leftovers.hide(worktree.root, worktree.path)  # a rebase overwrites ignored files
            dependency_base.take_out(person, task, worktree)
        finally:
            leftovers.put_back(worktree.path)
        worktree_guards.refuse_missing_work(person.store, task, worktree)
    return worktrees.is_unmerged(worktree)


def _merge_if_checks_pass(
    person: Caller,
    task: Task,
    worktree: Worktree,
    message: str | None,
    progress: Progress,
    before_landing: Callable[[], None],
    set_aside: list[Path | None],
) -> bool:
    """Merge on trial in the worktree and run the checks there. If they pass, merge into the main checkout.

    Returns False, with nothing merged, if either branch moved while the checks ran.
    """
    due = checks.approved_for(person.store, task)
    main_merge.refuse_edits_in_the_way(worktree)
    main_merge.refuse_unreachable_submodules(worktree)
    try:
        if hidden := leftovers.hide(worktree.root, worktree.path):
            progress(f"leaving out {worktrees.names(hidden)}, which git ignores")
        trial = trial_merge.begin(worktree, worktree_guards.hand_in_of(task))
        if trial.conflicts:
            raise _send_back_with_trial(person, task, worktree, trial, merge_findings.of_conflict(worktree, trial))
        if failed := [result for result in checks.run_approved(person, task, due, progress) if not result.passed]:
            if rests_on := dependency_base.uncommitted(person.store, task):  # which its owner cannot mend
                raise ConflictError(
                    f"Task #{task.id} was not merged: check {failed[0].name} failed, perhaps because the code of "
                    f"{task_numbers(rests_on)} is not committed. {dependency_base.way_out(rests_on)} "
                    f"Its output ends: {one_line(failed[0].output[-300:]) or 'with nothing'}"
                )
            raise _send_back_with_trial(
                person, task, worktree, trial, merge_findings.of_checks(worktree, trial, failed, hidden)
            )
        set_aside.append(trial_merge.take_back(worktree, trial))
        _refuse_changed(person.store.read(), task)
        before_landing()
        if not trial_merge.is_current(worktree, trial):
            return False
        trial_merge.note_landing(worktree, trial)
        with version_sync.as_work_of(person.store.folder, worktree.root, None, _LANDING_SECONDS):
            main_merge.land(worktree, masked(message or f"Merge {_title(task)}"))
        return True
    finally:
        with suppress(GitError):  # the next command tries again
            set_aside.append(worktree_guards.end_trial(person.store.read().find_task(task.id) or task, worktree))


def _title(task: Task) -> str:
    return f"{one_line(task.subject, 60)} (task #{task.id})"


def _refuse_changed(board: Board, task: Task) -> Task:
    """Return the task's latest record, or raise if it no longer awaits a merge or was handed in anew."""
    latest = board.task(task.id)
    if not latest.awaits_merge or worktree_guards.hand_in_of(latest) != worktree_guards.hand_in_of(task):
        raise ConflictError(f"Task #{task.id} changed while its checks ran, and was not merged. Look at it again.")
    return latest


def _send_back_with_trial(
    person: Caller, task: Task, worktree: Worktree, trial: Trial, findings: Findings
) -> SentBackError:
    """Send the task back with the trial merge left in its worktree, and return the error to raise.

    The worktree then holds the main branch's work too, so the task's diff starts from the main branch.
    """
    return _send_back(person, task, findings, snapshot_id=trial_merge.tree_of_main(worktree, trial))


@transactional
def _send_back(tx: Transaction, /, task: Task, findings: Findings, **fields: object) -> SentBackError:
    news = News(
        "task.rejected",
        findings.text,
        {"score": None, "findings": findings.text},
        to_owner=f"{tx.actor} sent your task back: {findings.text}",
        to_coordinator=f"#{task.id} was not merged, and is open again: {findings.cause}.",
    )
    task = verdicts.send_back(tx, _refuse_changed(tx, task), findings.text, news, None, **fields)
    whereto = "It is pending; its next owner gets the findings."
    if task.owner:
        whereto = f"It went back to {task.owner}."
    return SentBackError(f"#{task.id} was not merged: {findings.cause}. {whereto}", task.id, findings.output)


@transactional
def _note_discard(tx: Transaction, task: Task, changes: Changes | None, reason: str, kept: str | None) -> Task:
    news = News(
        "task.discarded",
        reason,
        {"branch": kept},
        to_owner="The person discarded your task's worktree. Stop work on it.",
        to_coordinator=f"The person discarded the worktree of #{task.id}.",
    )
    status: Status = "cancelled" if tx.task(task.id).status == "cancelled" else "failed"
    cleared = {"branch": "", "snapshot_id": "", "foundation": None}
    return change_status(tx, task, status, news, reason=reason, changes=changes, **cleared).task
