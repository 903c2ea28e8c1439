"""Planning an undo or a redo of one task's or one agent's lines, and carrying the plan out."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from flybridge.authorship.grades import Whose
from flybridge.authorship.journal import Switch
from flybridge.authorship.weave_builder import Loom, loom_for
from flybridge.board.caller import Caller
from flybridge.changes import working_tree
from flybridge.changes.diffs import task_diffs, version_sync
from flybridge.changes.undo import undo_events
from flybridge.changes.undo.line_removal import Choices, Outcome, Removal, apply_switches
from flybridge.changes.undo.undo_events import Note
from flybridge.changes.work import Doubt, work_of
from flybridge.changes.working_tree import Replacement
from flybridge.model.agent import Agent
from flybridge.model.contents import File
from flybridge.model.diff import FileDiff
from flybridge.model.errors import NotFoundError, StorageError
from flybridge.model.event import Event
from flybridge.model.task import UNDONE, Task
from flybridge.model.wording import counted, task_numbers
from flybridge.repo.branches import worktrees
from flybridge.repo.branches.worktrees import names
from flybridge.repo.deferred_signals import signals_deferred
from flybridge.store.store import Store


class Plan(NamedTuple):
    """An undo or a redo as the person previews it. It is carried out only if its files have not changed since."""

    id: str
    subject: Task | Agent
    label: str
    checkout: Path
    replacements: list[Replacement]
    preview: list[FileDiff]
    tasks: Sequence[Task] = ()
    takes_back: Event | None = None
    consequences: str = ""  # what else the person should know, as sentences

    @property
    def extent(self) -> str:
        added, removed = sum(file.added for file in self.preview), sum(file.removed for file in self.preview)
        return f"{counted(len(self.preview), 'file')}, +{added:,} −{removed:,}"


def plan_undo(store: Store, subject: Task | Agent, choices: Choices = None) -> Plan:
    """Work out an undo, and change none of the project's files.

    Raises UncertainError if some lines are not sure, and `choices` does not say what to do with their files.
    """
    if isinstance(subject, Task) and subject.reason == UNDONE:
        raise NotFoundError(f"#{subject.id} is already undone. `flybridge redo {subject.id}` takes that back.")
    work, undo_id = work_of(store, subject), os.urandom(8).hex()
    with loom_for(store, work.checkout, work.journal) as loom:
        removal = Removal(loom, work, undo_id)
        outcomes = removal.outcomes(choices)
        if not outcomes:
            lines = "other lines" if removal.left else "lines"
            raise NotFoundError(
                f"{work.label} has no {lines} in the working tree, "
                f"so there is nothing to undo. {removal.what_stays()}".strip()
            )
        tasks = [task for task in work.tasks if task.started_at and task.reason != UNDONE]
        replacements = _replacements(loom, work.checkout, outcomes)
        plan = Plan(undo_id, subject, work.label, work.checkout, replacements, _preview(loom, outcomes), tasks)
        told = [removal.what_stays(), *_consequences(store, loom, plan)]
        return plan._replace(consequences=" ".join(filter(None, told)))


def lines_in_doubt(store: Store, subject: Task | Agent, doubts: Sequence[Doubt]) -> dict[str, list[FileDiff]]:
    """Return, for each of these files, the changes that the person is asked about."""
    work = work_of(store, subject)
    with loom_for(store, work.checkout, work.journal) as loom:
        removal = Removal(loom, work, "")
        return {doubt.path: removal.lines_in_doubt(doubt.path) for doubt in doubts}


def plan_redo(store: Store, subject: Task | Agent) -> Plan:
    """Work out how to take back the latest undo of a task or an agent, and change none of the project's files."""
    label = f"#{subject.id}" if isinstance(subject, Task) else subject.name
    if not (undo := last_undo(store, subject)):
        raise NotFoundError(f"{label} has no undo to take back.")
    checkout, label = store.folder.locate(undo.data["checkout"]), undo.data["of"]
    switch = Switch(os.urandom(8).hex(), Whose(undo=undo.data["undo"]), "uncertain")
    with loom_for(store, checkout, version_sync.present(store.folder, checkout)) as loom:
        paths = loom.journal.paths(switch.whose)
        woven = {path: (one, switch) for path in paths if (one := loom.fullest(path, switch.whose))}
        if len(woven) < undo.data["files"]:
            raise NotFoundError(f"The files as they were before {label} was undone are no longer stored.")
        outcomes = apply_switches(loom, woven, f"The undo of {label} cannot be taken back")
        replacements = _replacements(loom, checkout, outcomes)
        return Plan(switch.id, subject, label, checkout, replacements, _preview(loom, outcomes), (), undo)


def last_undo(store: Store, subject: Task | Agent) -> Event | None:
    """Return the latest undo of this task or this agent that has not been taken back."""
    board = store.read()
    events = board.history.events(types=["work.undone", "work.redone"])
    taken_back = {event.data.get("undo") for event in events if event.type == "work.redone"}
    tasks: list[Task] = []
    if isinstance(subject, Task):
        tasks = [subject]
        if subject.piece:
            tasks = board.descendants(subject.id, observed_too=True)
    for event in reversed(events):
        if "files" in event.data and event.data["undo"] not in taken_back:
            of_agent = isinstance(subject, Agent) and board.present_name(event.data["agent"]) == subject.name
            if of_agent or any(str(task.id) in event.data["statuses"] for task in tasks):
                return event
    return None


def carry_out(person: Caller, plan: Plan) -> str:
    """Change the files, record that on the board, and return a report for the person."""
    store = person.store
    running = {task.id: task_diffs.so_far(store, task, keep=True) for task in plan.tasks if not task.finished_at}
    for task in plan.tasks:
        if task.id in running:
            task_diffs.save(store, task, running[task.id])
    if isinstance(plan.subject, Task):
        subject_id, agent = plan.subject.id, plan.subject.owner
    else:
        subject_id, agent = None, plan.subject.name
    takes_back = ""
    if plan.takes_back:
        takes_back = plan.takes_back.data["undo"]
    note = Note(
        label=plan.label,
        extent=plan.extent,
        task_id=subject_id,
        agent=agent,
        task_ids=tuple(task.id for task in plan.tasks),
        changes={task_id: diff.changes for task_id, diff in running.items()},
        takes_back=takes_back,
    )
    with signals_deferred():
        with version_sync.locked_versions(store.folder, plan.checkout) as versions:
            try:
                working_tree.change(versions, plan.id, plan.replacements, note.model_dump(mode="json"))
            except OSError as error:
                if versions.state.last_change != plan.id:
                    raise StorageError(f"The files cannot be written, so nothing was changed: {error}.") from error
                raise
        try:
            undo_events.tell_board(store)
        except StorageError as error:
            raise StorageError(f"The files were changed, and the next command tells the board. {error}") from error
    if plan.takes_back:
        return f"Took back the undo of {plan.label}: {plan.extent}."
    return f"Undid {plan.label}: {plan.extent}. {plan.consequences}".strip()


def _replacements(loom: Loom, checkout: Path, outcomes: Mapping[str, Outcome]) -> list[Replacement]:
    """Turn the outcomes into replacements, each with the permissions that its file had before the work."""
    replacements = []
    for path, (before, after, switch) in outcomes.items():
        permissions = working_tree.permissions_of(checkout, path)
        for version in reversed(loom.journal.versions_by(switch.whose, path, switch.lowest)):
            if version.permissions[1] == permissions:  # otherwise somebody has changed them since, and they stay
                permissions = version.permissions[0]
        facts = {"by": [{"kind": "undo", "id": switch.id}], "switch": switch.document()}
        replacements.append(Replacement(path, before, after, permissions, facts))
    return replacements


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
    if worktrees.has_commit(plan.checkout) and (index := loom.contents.staged_tree()):
        staged = loom.contents.differing_between(index, "HEAD")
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
