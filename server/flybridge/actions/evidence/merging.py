"""The person merges or discards an isolated task's worktree."""

from contextlib import nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from flybridge.actions.caller import Caller, Progress, no_progress, transactional
from flybridge.actions.evidence import checks, diffs, foundations, isolated, merge_findings, review
from flybridge.actions.evidence.merge_findings import Findings
from flybridge.actions.lines import recording
from flybridge.actions.tasks.status import News, StatusChange, change_status
from flybridge.model.agent import HUMAN
from flybridge.model.errors import ConflictError, GitError, InvalidError, SentBackError
from flybridge.model.evidence import Changes
from flybridge.model.task import Status, Task, TaskReference
from flybridge.model.wording import listing, one_line, task_numbers
from flybridge.repo.branching import landing, trials, worktrees
from flybridge.repo.branching.trials import Trial
from flybridge.repo.branching.worktrees import Worktree
from flybridge.repo.checkout import is_checkout
from flybridge.store.board import Board
from flybridge.store.transaction import Transaction

_ATTEMPTS = 3
_LANDING_SECONDS = 120


class Merge(NamedTuple):
    task: Task
    unblocked: list[int]
    was_empty: bool
    left_behind: Path | None  # the worktree, if it is still there
    unjudged: diffs.Drift  # what came in besides the saved patch
    set_aside: list[Path]  # patches of what was written in the worktree during a trial merge
    rests_on: list[int]  # the dependencies whose code is not committed

    def report(self) -> str:
        number = f"#{self.task.id}"
        text = f"{number} had nothing to merge." if self.was_empty else f"Merged {number}."
        if self.unblocked:
            text += f" Now ready: {task_numbers(self.unblocked)}."
        if self.rests_on:
            text += f" It builds on code that is not committed yet. {foundations.way_out(self.rests_on)}"
        if self.set_aside:
            text += f" What was written in its worktree meanwhile is only in {listing(map(str, self.set_aside))}."
        if self.left_behind:
            text += f" Git would not remove its worktree. `git worktree remove {self.left_behind}` says why."
        return text


def merge(
    person: Caller,
    reference: TaskReference,
    message: str | None = None,
    progress: Progress = no_progress,
) -> Merge:
    """The main checkout is touched only once the checks pass on the merged result. Raises SentBackError if not."""
    if message is not None and not message.strip():
        raise InvalidError("The commit message is empty. Give some text, or leave -m out.")
    store = person.store
    task, _ = _to_merge(person, reference)
    with isolated.turn(store, lambda: progress("waiting for another merge")):
        task, worktree = _to_merge(person, task.id)
        set_aside = [isolated.end_trial(task, worktree)]
        rests_on = foundations.uncommitted(store, task)
        for _ in range(_ATTEMPTS):
            unjudged = diffs.changed_since_finish(store, task)
            if not (has_commits := _commit_work(person, task, worktree, message)):
                break
            if _merge_if_sound(person, task, worktree, message, progress, set_aside):
                break
        else:
            raise ConflictError(
                f"Task #{task.id} was not merged: new commits came in each of the {_ATTEMPTS} times that its checks "
                "ran. Merge again when the branch is quiet."
            )
        empty = not has_commits and task.changes is not None and not (task.changes.files or task.changes.unavailable)
        noted = _note_merge(person, task, empty)  # first, since the branch is what shows a repeated merge its work
        with suppress(GitError):  # the merge stands, even if git will not remove the worktree
            worktrees.remove(worktree)
    left_behind = worktree.path if worktree.path.exists() else None
    return Merge(*noted, empty, left_behind, unjudged, [patch for patch in set_aside if patch], rests_on)


def discard(person: Caller, reference: TaskReference) -> Task:
    """The work stays on a renamed branch. The task fails, so that nothing is built on work that is not there."""
    task = person.store.read().task(reference)
    with isolated.turn(person.store) if task.awaits_merge else nullcontext():
        task = person.store.read().task(task.id)
        worktree = isolated.worktree_of(person.store, task)
        isolated.end_trial(task, worktree)
        worktrees.reveal_edits(worktree)
        diff = diffs.diff_of(person.store, task)
        diffs.save(person.store, task, diff)
        unsaved = worktrees.uncommitted(worktree)
        was_there = is_checkout(worktree.path)
        reason = "Its worktree was discarded." if was_there else "Its worktree was already gone."
        kept = worktrees.discard(worktree)
        if kept and not was_there:
            reason += f" Branch {kept} has only what was committed there."
        elif kept:
            reason += f" The work is kept on branch {kept}"
            reason += f", with what was not committed: {worktrees.names(unsaved)}." if unsaved else "."
        return _note_discard(person, task, None if diff.changes.unavailable else diff.changes, reason, kept)


def _to_merge(person: Caller, reference: TaskReference) -> tuple[Task, Worktree]:
    task = person.store.read().task(reference)
    worktree = isolated.worktree_of(person.store, task)
    if task.status != "completed":
        advice = {"in_review": f"Approve it first: `flybridge approve {task.id}`.", "in_progress": "Wait for it."}
        way_out = advice.get(task.status, f"`flybridge discard {task.id}` removes its worktree.")
        raise ConflictError(f"Task #{task.id} is {task.status}, and only completed work is merged. {way_out}")
    return task, worktree


def _commit_work(person: Caller, task: Task, worktree: Worktree, message: str | None) -> bool:
    """What the agent left uncommitted, if it is in the patch that was judged. Returns whether main lacks anything."""
    worktrees.reveal_edits(worktree)
    isolated.refuse_unsaved_work(person.store, task, worktree)
    isolated.refuse_missing_work(person.store, task, worktree)
    landing.refuse_unready(worktree)
    if not is_checkout(worktree.path):
        if not worktrees.is_unmerged(worktree):
            return False
        worktrees.restore(worktree)
    if unresolved := trials.unresolved(worktree):
        raise _send_back(person, task, merge_findings.of_markers(worktree, unresolved))
    worktrees.commit(worktree, message or _title(task))
    if task.foundation:
        foundations.take_out(person, task, worktree)
        isolated.refuse_missing_work(person.store, task, worktree)
    return worktrees.is_unmerged(worktree)


def _merge_if_sound(
    person: Caller,
    task: Task,
    worktree: Worktree,
    message: str | None,
    progress: Progress,
    set_aside: list[Path | None],
) -> bool:
    """False if either branch moved while the checks ran."""
    due = checks.approved_for(person.store, task)
    landing.refuse_edits_in_the_way(worktree)
    try:
        trial = trials.begin(worktree, isolated.hand_in_of(task))
        if trial.conflicts:
            raise _hand_over(person, task, worktree, trial, merge_findings.of_conflict(worktree, trial))
        if failed := [result for result in checks.run_approved(person, task, due, progress) if not result.passed]:
            if rests_on := foundations.uncommitted(person.store, task):  # which its owner cannot mend
                raise ConflictError(
                    f"Task #{task.id} was not merged: check {failed[0].name} failed, perhaps because the code of "
                    f"{task_numbers(rests_on)} is not committed. {foundations.way_out(rests_on)} "
                    f"Its output ends: {one_line(failed[0].output[-300:]) or 'with nothing'}"
                )
            raise _hand_over(person, task, worktree, trial, merge_findings.of_checks(worktree, trial, failed))
        set_aside.append(trials.take_back(worktree, trial))
        _refuse_changed(person.store.read(), task)
        if not trials.is_current(worktree, trial):
            return False
        with recording.as_work_of(person.store.folder, worktree.root, None, _LANDING_SECONDS):
            landing.land(worktree, message or f"Merge {_title(task)}")
        return True
    finally:
        with suppress(GitError):  # the next merge tries again
            set_aside.append(isolated.end_trial(person.store.read().find_task(task.id) or task, worktree))


def _title(task: Task) -> str:
    return f"{one_line(task.subject, 60)} (task #{task.id})"


def _refuse_changed(board: Board, task: Task) -> Task:
    latest = board.task(task.id)
    if not latest.awaits_merge or isolated.hand_in_of(latest) != isolated.hand_in_of(task):
        raise ConflictError(f"Task #{task.id} changed while its checks ran, and was not merged. Look at it again.")
    return latest


def _hand_over(person: Caller, task: Task, worktree: Worktree, trial: Trial, findings: Findings) -> SentBackError:
    """The worktree now holds the main branch's work too, so the task's diff starts there."""
    return _send_back(person, task, findings, snapshot_id=trials.tree_of_main(worktree, trial))


@transactional
def _send_back(tx: Transaction, /, task: Task, findings: Findings, **fields: object) -> SentBackError:
    news = News(
        "task.rejected",
        findings.text,
        {"score": None, "findings": findings.text},
        to_owner=f"{tx.actor} sent your task back: {findings.text}",
        to_coordinator=f"#{task.id} was not merged, and is open again: {findings.cause}.",
    )
    task = review.send_back(tx, _refuse_changed(tx, task), findings.text, news, None, **fields)
    whereto = f"It went back to {task.owner}." if task.owner else "It is pending; its next owner gets the findings."
    return SentBackError(f"#{task.id} was not merged: {findings.cause}. {whereto}", task.id, findings.output)


@transactional
def _note_merge(tx: Transaction, task: Task, empty: bool) -> StatusChange:
    merged = f"The person merged #{task.id}." if tx.actor == HUMAN else f"#{task.id} was merged."
    notice = f"#{task.id} had nothing to merge." if empty else merged
    summary = f"found nothing to merge on {task.branch}" if empty else f"merged {task.branch}"
    news = News("task.merged", summary, {"branch": task.branch}, to_coordinator=notice)
    return change_status(tx, task, "completed", news, branch="", foundation=None)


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
