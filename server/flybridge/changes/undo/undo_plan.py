"""Planning an undo, a drop or a redo of some lines, and carrying the plan out.

An undo takes out all of some work, and changes the status of its tasks. A drop takes out a part, and does not.
"""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from flybridge.authorship.grades import Whose
from flybridge.authorship.journal import Switch, Version
from flybridge.authorship.weave_builder import Loom, loom_for
from flybridge.board.caller import Caller
from flybridge.changes import working_tree
from flybridge.changes.diffs import task_diffs, version_sync
from flybridge.changes.undo import picked_removal, saved_diffs, staged_drops, undo_events
from flybridge.changes.undo.line_removal import Choices, Outcome, Removal, apply_switches
from flybridge.changes.undo.staged_drops import Restaging
from flybridge.changes.undo.undo_events import Note
from flybridge.changes.work import Doubt, Subject, Work, label_of, tasks_named, work_of
from flybridge.changes.working_tree import Replacement
from flybridge.model.agent import Agent
from flybridge.model.contents import File
from flybridge.model.diff import FileDiff
from flybridge.model.errors import ConflictError, NotFoundError, StorageError
from flybridge.model.event import Event
from flybridge.model.picked_lines import Pick
from flybridge.model.task import UNDONE, Task
from flybridge.model.wording import counted, task_numbers
from flybridge.repo.branches import worktrees
from flybridge.repo.branches.worktrees import names
from flybridge.repo.deferred_signals import signals_deferred
from flybridge.store.store import Store


class Plan(NamedTuple):
    """An undo, a drop or a redo, as it is previewed. It is carried out only if its files have not changed since."""

    id: str
    subject: Subject | None  # None for the whole tree, and for a redo with no id
    label: str
    checkout: Path
    replacements: list[Replacement]
    preview: list[FileDiff]
    tasks: Sequence[Task] = ()
    takes_back: Event | None = None
    consequences: str = ""  # what else the person should know, as sentences
    dropped: Mapping[str, Outcome] | None = None  # the files of a drop, or of the redo of one
    tells_authors: bool = True
    notice: str = ""  # what the authors of a drop are told, in place of the usual words
    restagings: Sequence[Restaging] = ()  # of a drop or its redo. An undo leaves the index alone

    @property
    def extent(self) -> str:
        added, removed = sum(file.added for file in self.preview), sum(file.removed for file in self.preview)
        return f"{counted(len(self.preview), 'file')}, +{added:,} −{removed:,}"


def plan_undo(store: Store, subject: Subject, choices: Choices = None, paths: Collection[str] = ()) -> Plan:
    """Work out an undo, and change none of the project's files. With `paths`, drop only the work at or below them.

    Raises UncertainError if some lines are not sure, and `choices` does not say what to do with their files.
    """
    work, undo_id = _work_to_undo(store, subject, paths), os.urandom(8).hex()
    with loom_for(store, work.checkout, work.journal) as loom:
        removal = Removal(loom, work, undo_id)
        outcomes = removal.outcomes(choices)
        if not outcomes:
            lines = "other lines" if removal.left else "lines"
            raise NotFoundError(
                f"{work.label} has no {lines} in the working tree, "
                f"so there is nothing to undo. {removal.what_stays()}".strip()
            )
        replacements = _replacements(loom, work.checkout, outcomes)
        plan = Plan(undo_id, work.subject, work.label, work.checkout, replacements, _preview(loom, outcomes))
        if paths:
            restagings = staged_drops.for_drop(loom.contents, work.checkout, replacements)
            plan = plan._replace(label=_label_of_part(work, outcomes), dropped=outcomes, restagings=restagings)
        else:
            plan = plan._replace(tasks=[task for task in work.tasks if task.started_at and task.reason != UNDONE])
        told = [removal.what_stays(), *_consequences(store, loom, plan)]
        return plan._replace(consequences=" ".join(filter(None, told)))


def plan_drop(store: Store, pick: Pick) -> Plan:
    """Work out how to take exactly the picked changes out of the working tree, and change none of its files.

    Raises ConflictError if a picked line has changed since it was shown. Carrying the plan out tells no agent.
    """
    _refuse_undone(pick.subject)
    work, drop_id = work_of(store, pick.subject, also_unmerged=True), os.urandom(8).hex()
    with loom_for(store, work.checkout, work.journal) as loom:
        if not (outcomes := picked_removal.outcomes(loom, work, pick.files, drop_id)):
            raise NotFoundError("These changes are not in the working tree, so there is nothing to drop.")
        return drop_of(store, loom, work, outcomes, drop_id)._replace(subject=pick.subject, tells_authors=False)


def drop_of(store: Store, loom: Loom, work: Work, outcomes: Mapping[str, Outcome], drop_id: str) -> Plan:
    """Return the plan that gives these files their outcomes, and changes no task's status."""
    label, replacements = _label_of_part(work, outcomes), _replacements(loom, work.checkout, outcomes)
    plan = Plan(drop_id, work.subject, label, work.checkout, replacements, _preview(loom, outcomes))
    plan = plan._replace(restagings=staged_drops.for_drop(loom.contents, work.checkout, replacements))
    return plan._replace(consequences=" ".join(_consequences(store, loom, plan)), dropped=outcomes)


def lines_in_doubt(store: Store, subject: Subject, doubts: Sequence[Doubt]) -> dict[str, list[FileDiff]]:
    """Return, for each of these files, the changes that the person is asked about."""
    work = work_of(store, subject, also_unmerged=True)
    with loom_for(store, work.checkout, work.journal) as loom:
        removal = Removal(loom, work, "")
        return {doubt.path: removal.lines_in_doubt(doubt.path) for doubt in doubts}


def plan_redo(store: Store, subject: Task | Agent) -> Plan:
    """Work out how to take back the latest undo or drop of a task or an agent. None of the project's files change."""
    if not (undo := last_undo(store, subject)):
        raise NotFoundError(f"{label_of(subject)} has no undo to take back.")
    return _plan_to_take_back(store, undo, subject)


def plan_redo_of_drop(store: Store) -> Plan:
    """Work out how to take back the latest drop on this machine that stands. None of the project's files change."""
    for event in _standing_undos(store):
        if event.data.get("dropped_on") == store.log.machine:
            return _plan_to_take_back(store, event, None)
    raise NotFoundError("No dropped lines are left to put back.")


def last_undo(store: Store, subject: Task | Agent) -> Event | None:
    """Return the latest undo or drop of this task's or this agent's lines that has not been taken back."""
    board = store.read()
    tasks: list[Task] = []
    if isinstance(subject, Task):
        tasks = [subject]
        if subject.piece:
            tasks = board.descendants(subject.id, observed_too=True)
    for event in _standing_undos(store):
        of_agent = isinstance(subject, Agent) and board.present_name(event.data["agent"]) == subject.name
        its_tasks = {*map(int, event.data["statuses"]), *event.data.get("tasks", ())}
        if of_agent or any(task.id in its_tasks for task in tasks):
            return event
    return None


def carry_out(person: Caller, plan: Plan) -> str:
    """Change the files, record that on the board, and return a report for the person."""
    store = person.store
    note = _note_for(store, plan)
    awaiting_review = saved_diffs.unchanged_since_finish(store, note.revisions)
    with signals_deferred():
        working_tree.change_in(store.folder, plan.checkout, plan.id, plan.replacements, note.model_dump(mode="json"))
        try:
            undo_events.tell_board(store)
        except StorageError as error:
            raise StorageError(f"The files were changed, and the next command tells the board. {error}") from error
        saved_diffs.renew_snapshots(person, plan.checkout, awaiting_review)
    if undo_events.index_lags_behind(store, plan.id):
        raise StorageError("The files were changed, but git's index cannot be written. The next command tries again.")
    if plan.takes_back and plan.dropped is not None:
        return f"Put back {plan.label}: {plan.extent}."
    if plan.takes_back:
        return f"Took back the undo of {plan.label}: {plan.extent}."
    verb = "Undid" if plan.dropped is None else "Dropped"
    return f"{verb} {plan.label}: {plan.extent}. {plan.consequences}".strip()


def _refuse_undone(subject: Subject | None) -> None:
    for task in tasks_named(subject):
        if task.reason == UNDONE:
            raise NotFoundError(f"#{task.id} is already undone. `flybridge redo {task.id}` takes that back.")


def _work_to_undo(store: Store, subject: Subject, paths: Collection[str]) -> Work:
    _refuse_undone(subject)
    if paths:
        return work_of(store, subject, also_unmerged=True).under(paths)
    return work_of(store, subject)


def _label_of_part(work: Work, paths: Collection[str]) -> str:
    if work.is_whole_tree:
        return f"changes in {names(sorted(paths))}"
    return f"changes of {work.label} in {names(sorted(paths))}"


def _standing_undos(store: Store) -> list[Event]:
    """Return the undos and drops that have not been taken back, the latest first."""
    events = store.read().history.events(types=["work.undone", "work.redone"])
    taken_back = {event.data.get("undo") for event in events if event.type == "work.redone"}
    return [event for event in reversed(events) if "files" in event.data and event.data["undo"] not in taken_back]


def _plan_to_take_back(store: Store, undo: Event, subject: Task | Agent | None) -> Plan:
    checkout, label = store.folder.locate(undo.data["checkout"]), undo.data["of"]
    is_drop = "dropped_on" in undo.data
    refusal = f"The undo of {label} cannot be taken back"
    if is_drop:
        refusal = f"The dropped {label} cannot be put back"
    for task in filter(None, (store.read().get(Task, task_id) for task_id in undo.data.get("tasks", ()))):
        if task.reason == UNDONE and not task.piece:
            raise ConflictError(f"{refusal}: #{task.id} is undone. Run `flybridge redo {task.id}` first.")
    if not checkout.is_dir():
        raise NotFoundError(f"{refusal}: the folder {checkout} is gone.")
    switch = Switch(os.urandom(8).hex(), Whose(undo=undo.data["undo"]), "uncertain")
    with loom_for(store, checkout, version_sync.present(store.folder, checkout)) as loom:
        paths = loom.journal.paths(switch.whose)
        woven = {path: (one, switch) for path in paths if (one := loom.fullest(path, switch.whose))}
        if len(woven) < undo.data["files"]:
            raise NotFoundError(f"{refusal}: the files as they were before are no longer stored.")
        outcomes = apply_switches(loom, woven, refusal)
        replacements = _replacements(loom, checkout, outcomes)
        plan = Plan(switch.id, subject, label, checkout, replacements, _preview(loom, outcomes), (), undo)
        if is_drop:
            restagings = staged_drops.for_redo(loom.contents, checkout, replacements, undo.data.get("unstaged", ()))
            return plan._replace(dropped=outcomes, restagings=restagings)
    return plan


def _note_for(store: Store, plan: Plan) -> Note:
    """Return what the board is to record. The diffs of running tasks that are about to be undone are saved."""
    running = {task.id: task_diffs.so_far(store, task, keep=True) for task in plan.tasks if not task.finished_at}
    for task in plan.tasks:
        if task.id in running:
            task_diffs.save(store, task, running[task.id])
    subject_id, agent, takes_back = None, "", ""
    if isinstance(plan.subject, Task):
        subject_id, agent = plan.subject.id, plan.subject.owner
    elif isinstance(plan.subject, Agent):
        agent = plan.subject.name
    if plan.takes_back:
        takes_back, subject_id = plan.takes_back.data["undo"], subject_id or plan.takes_back.task_id
    note = Note(
        label=plan.label,
        extent=plan.extent,
        task_id=subject_id,
        agent=agent,
        task_ids=tuple(task.id for task in plan.tasks),
        changes={task_id: diff.changes for task_id, diff in running.items()},
        takes_back=takes_back,
        tells_authors=plan.tells_authors,
        notice=plan.notice,
        swaps=staged_drops.swaps_for(plan.checkout, plan.restagings),
    )
    if plan.dropped is None:
        return note
    named = [task.id for task in tasks_named(plan.subject)]
    if plan.takes_back:
        named = plan.takes_back.data["tasks"]
    task_ids, revisions = saved_diffs.effect_of(store, plan.checkout, plan.dropped, named)
    return note.model_copy(update={"is_drop": True, "task_ids": tuple(sorted(task_ids)), "revisions": revisions})


def _replacements(loom: Loom, checkout: Path, outcomes: Mapping[str, Outcome]) -> list[Replacement]:
    """Turn the outcomes into replacements, each with the permissions that its file had before the work."""
    replacements = []
    for path, (before, after, switch) in outcomes.items():
        permissions = working_tree.permissions_of(checkout, path)
        for version in reversed(_versions_taken_out(loom, path, outcomes[path])):
            if version.permissions[1] == permissions:  # otherwise somebody has changed them since, and they stay
                permissions = version.permissions[0]
        facts = {"by": [{"kind": "undo", "id": switch.id}], "switch": switch.document()}
        replacements.append(Replacement(path, before, after, permissions, facts))
    return replacements


def _versions_taken_out(loom: Loom, path: str, outcome: Outcome) -> list[Version]:
    """Return the versions whose changes to a file's permissions go. Dropping only lines leaves those as they are."""
    before, after, switch = outcome
    if switch.picked_from and before and after and before.mode == after.mode:
        return []
    if switch.picked_from == "tree":
        versions = loom.journal.files.get(path, [])
        return [version for version in versions if version.permissions[0] != version.permissions[1]][-1:]
    return loom.journal.versions_by(switch.whose, path, switch.lowest)


def _preview(loom: Loom, outcomes: Mapping[str, Outcome]) -> list[FileDiff]:
    before = {path: outcome.before for path, outcome in outcomes.items()}
    return loom.contents.compare(before, {path: outcome.after for path, outcome in outcomes.items()})


def _consequences(store: Store, loom: Loom, plan: Plan) -> Iterator[str]:
    """Yield a sentence for each side effect of an undo: on tasks, on conflict markers and on staged changes."""
    board, ids = store.read(), {task.id for task in plan.tasks}
    if failing := [task.id for task in plan.tasks if not task.observed]:
        yield f"The work of {task_numbers(failing)} counts as not done."
    dependents = {one: board.task(one) for task in plan.tasks for one in task.blocks if one not in ids}
    if built := sorted(one.id for one in dependents.values() if one.started_at and one.reason != UNDONE):
        yield f"{task_numbers(built)} built on it, and that work stays."
    if conflicted := sorted(
        one.path for one in plan.replacements if _conflicts_in(one.after) > _conflicts_in(one.before)
    ):
        yield f"The conflict markers in {names(conflicted)} come back."
    if restaged := {one.path for one in plan.restagings}:
        yield f"These changes to {names(sorted(restaged))} are staged, and leave the index too."
    if worktrees.has_commit(plan.checkout) and (index := loom.contents.staged_tree()):
        staged = loom.contents.differing_between(index, "HEAD") - restaged
        changed = (one for one in plan.replacements if one.path in staged)
        if kept := sorted(
            one.path for one in changed if loom.contents.in_tree(index, one.path, one.after) != one.after
        ):
            yield f"What is staged of {names(kept)} stays staged for the next commit. `git restore --staged` drops it."


def _conflicts_in(file: File | None) -> int:
    """Return how many merge conflicts are marked in a file."""
    if file is None:
        return 0
    return (b"\n" + file.content).count(b"\n<<<<<<< ")
