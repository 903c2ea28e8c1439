"""Taking one task's or one agent's lines out of the working tree, and taking that back."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from flybridge.actions.caller import Caller, transactional
from flybridge.actions.evidence import diffs
from flybridge.actions.lines import recording, weaving
from flybridge.actions.lines.weaving import Loom, Woven
from flybridge.actions.lines.work import UNDONE, Uncertain, Work, work_of
from flybridge.actions.mail.notices import notify
from flybridge.actions.tasks.status import change_status
from flybridge.model.agent import Agent
from flybridge.model.contents import File, file_of
from flybridge.model.diff import FileDiff
from flybridge.model.errors import ConflictError, GitError, NotFoundError
from flybridge.model.event import Event
from flybridge.model.evidence import Changes
from flybridge.model.task import FINISHED, Status, Task
from flybridge.model.wording import counted, listing, task_numbers
from flybridge.repo import working_files
from flybridge.repo.branching import worktrees
from flybridge.repo.branching.worktrees import names
from flybridge.repo.snapshotting.file_contents import Files
from flybridge.store.live.journal import Switch, Whose
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction


class Plan(NamedTuple):
    """What the person is shown. It is carried out only on files that are still as they were then."""

    subject: Task | Agent
    label: str
    checkout: Path
    before: Files
    after: Files
    preview: list[FileDiff]
    switch: Switch
    tasks: Sequence[Task] = ()
    takes_back: Event | None = None
    consequences: str = ""  # beyond the files

    @property
    def extent(self) -> str:
        added, removed = sum(file.added for file in self.preview), sum(file.removed for file in self.preview)
        return f"{counted(len(self.preview), 'file')}, +{added:,} −{removed:,}"


def plan_undo(store: Store, subject: Task | Agent, uncertain: Uncertain | None = None) -> Plan:
    if isinstance(subject, Task) and subject.reason == UNDONE:
        raise NotFoundError(f"#{subject.id} is already undone. `flybridge redo {subject.id}` takes that back.")
    work = work_of(store, subject)
    switch = Switch(os.urandom(8).hex(), work.whose or Whose(frozenset()), uncertain_too=uncertain == "take")
    with weaving.loom(store, work.checkout, work.journal) as loom:
        woven, patches = work.parts(loom, uncertain)
        before, after = _switched(loom, woven, switch, f"{work.label} cannot be undone")
        for file in reversed(patches):
            present = {path: working_files.read(work.checkout / path) for path in file.paths if path not in after}
            before |= present
            after |= _reversed(loom, file, {path: (after | present)[path] for path in file.paths}, work)
        before, after = _differing(before, after)
        if not after:
            raise NotFoundError(f"{work.label} has no lines in the working tree, so there is nothing to undo.")
        tasks = [task for task in work.tasks if task.started_at and task.reason != UNDONE]
        plan = Plan(
            subject, work.label, work.checkout, before, after, loom.contents.compare(before, after), switch, tasks
        )
        return plan._replace(consequences=" ".join(_consequences(store, loom, plan)))


def _consequences(store: Store, loom: Loom, plan: Plan) -> Iterator[str]:
    board, ids = store.read(), {task.id for task in plan.tasks}
    if failing := [task.id for task in plan.tasks if not task.observed]:
        yield f"The work of {task_numbers(failing)} counts as not done."
    dependents = {one: board.task(one) for task in plan.tasks for one in task.blocks if one not in ids}
    if built := sorted(one.id for one in dependents.values() if one.started_at and one.reason != UNDONE):
        yield f"{task_numbers(built)} built on it, and that work stays."
    if worktrees.has_commit(plan.checkout):
        index = loom.contents.staged_tree()
        staged = {path: loom.contents.in_tree(index, path, file) for path, file in plan.before.items()}
        kept = [path for path, file in staged.items() if file != plan.after[path]]
        if kept := [path for path in kept if staged[path] != loom.contents.in_tree("HEAD", path, plan.before[path])]:
            yield f"What is staged of {names(sorted(kept))} stays staged: `git add` replaces it."


def plan_redo(store: Store, subject: Task | Agent) -> Plan:
    label = f"#{subject.id}" if isinstance(subject, Task) else subject.name
    if not (undo := last_undo(store, subject)):
        raise NotFoundError(f"{label} has no undo to take back.")
    checkout, label = store.folder.locate(undo.data["checkout"]), undo.data["of"]
    switch = Switch(os.urandom(8).hex(), Whose(undo=undo.data["undo"]), uncertain_too=True)
    with weaving.loom(store, checkout, recording.present(store.folder, checkout)) as loom:
        woven = {path: one for path in loom.journal.paths(switch.whose) if (one := loom.woven(path))}
        if len(woven) < undo.data["files"] or not all(switch.whose.undo in one.undone for one in woven.values()):
            raise NotFoundError(f"The files as they were before {label} was undone are no longer stored.")
        before, after = _differing(*_switched(loom, woven, switch, f"The undo of {label} cannot be taken back"))
        return Plan(subject, label, checkout, before, after, loom.contents.compare(before, after), switch, (), undo)


def last_undo(store: Store, subject: Task | Agent) -> Event | None:
    """The latest of this task or this agent that has not been taken back."""
    board = store.read()
    events = board.history.events(types=["work.undone", "work.redone"])
    taken_back = {event.data.get("undo") for event in events if event.type == "work.redone"}
    for event in reversed(events):
        if "files" in event.data and event.data["undo"] not in taken_back:
            of_agent = isinstance(subject, Agent) and board.present_name(event.data["agent"]) == subject.name
            if of_agent or (isinstance(subject, Task) and str(subject.id) in event.data["statuses"]):
                return event
    return None


def carry_out(person: Caller, plan: Plan) -> str:
    """Returns what to tell the person."""
    store = person.store
    running = {task.id: diffs.so_far(store, task, keep=True) for task in plan.tasks if not task.finished_at}
    with recording.held(store.folder, plan.checkout) as versions:
        versions.look(plan.after)
        if unstored := [path for path, file in plan.before.items() if file and not versions.has_stored(path)]:
            raise ConflictError(f"No copy of {names(unstored)} can be kept, so this could not be taken back.")
        versions.save()
        working_files.replace(plan.checkout, plan.before, plan.after)
        versions.look(plan.after, by=[{"kind": "undo", "id": plan.switch.id}], switch=plan.switch.document())
    if plan.takes_back:
        _note_redo(person, plan, plan.takes_back)
        return f"Took back the undo of {plan.label}: {plan.extent}."
    for task in plan.tasks:
        if task.id in running:
            diffs.save(store, task, running[task.id])
    _note_undo(person, plan, {task_id: diff.changes for task_id, diff in running.items()})
    return f"Undid {plan.label}: {plan.extent}. {plan.consequences}".strip()


def _switched(
    loom: Loom, woven: Mapping[str, Woven], switch: Switch, refusal: str
) -> tuple[dict[str, File | None], dict[str, File | None]]:
    before, after = {}, {}
    later: dict[str, tuple[str, ...]] = {}
    undone: dict[str, tuple[str, ...]] = {}
    for path, one in woven.items():
        weave, (off, on) = one.weave, one.switched(switch)
        wanted = weave.edits - off | on
        if (off or on) and (clashes := weave.clashes(wanted, off | on)):
            if not on and weave.texts(wanted - weave.overwriting(off)) == weave.texts():
                continue  # somebody has taken these lines out already
            (later if clashes & weave.edits else undone)[path] = loom.names(clashes & weave.edits or clashes)
        before[path], after[path] = file_of(weave.texts()), file_of(weave.texts(wanted))
    others = listing(dict.fromkeys(name for some in (later or undone).values() for name in some))
    if later:
        raise ConflictError(
            f"{refusal}: later work by {others} builds on its lines in {names(sorted(later))}. "
            "Nothing was changed. Undo that work first, or edit by hand."
        )
    if undone:
        raise ConflictError(
            f"{refusal}: its lines in {names(sorted(undone))} build on work by {others}, which is undone. "
            "Redo that first."
        )
    return before, after


def _reversed(loom: Loom, file: FileDiff, present: Files, work: Work) -> Files:
    refusal, name = f"{work.label} cannot be undone", names([file.path])
    if file.listed_only:
        if file.kind != "added":
            raise ConflictError(f"{refusal}: what {name} held before was not stored.")
        if work.was_written_since(file.path):
            raise ConflictError(f"{refusal}: {name} was written again after it finished. Nothing was changed.")
        return {file.path: None}
    try:
        return loom.contents.patched(present, file.as_bytes(), reverse=True)
    except GitError as error:
        raise ConflictError(
            f"{refusal}: {name} has changed around its lines since, and no hook saw by whom. Nothing was changed."
        ) from error


def _differing(before: Files, after: Files) -> tuple[dict[str, File | None], dict[str, File | None]]:
    paths = [path for path in after if before[path] != after[path]]
    return {path: before[path] for path in paths}, {path: after[path] for path in paths}


@transactional
def _note_undo(tx: Transaction, plan: Plan, changes: dict[int, Changes]) -> None:
    """A declared task fails, so that nothing is built on work that is not there."""
    tasks = [task for task in (tx.get(Task, one.id) for one in plan.tasks) if task and task.removed_in is None]
    told = {task.owner for task in tasks} | ({plan.subject.name} if isinstance(plan.subject, Agent) else set())
    for task in tasks:
        is_settled = any(above.status in FINISHED for above in tx.lineage(task)) or task.status == "cancelled"
        status: Status = "cancelled" if task.observed or is_settled else "failed"
        change_status(tx, task, status, None, reason=UNDONE, changes=changes.get(task.id, task.changes))
    tx.emit(
        "work.undone",
        f"undid {plan.label}: {plan.extent}",
        plan.subject if isinstance(plan.subject, Task) else None,
        undo=plan.switch.id,
        of=plan.label,
        agent=plan.subject.name if isinstance(plan.subject, Agent) else plan.subject.owner,
        checkout=tx.folder.name_of(plan.checkout),
        files=len(plan.after),
        statuses={str(task.id): [task.status, task.reason] for task in tasks},
    )
    for name in told:
        files = names(sorted(plan.after))
        notify(tx, name, f"The person undid the changes of {plan.label} in {files}. Do not make them again unasked.")


@transactional
def _note_redo(tx: Transaction, plan: Plan, undo: Event) -> None:
    """Work that was running has been told to stop, so it waits to be taken up."""
    subject = plan.subject if isinstance(plan.subject, Task) else None
    tx.emit("work.redone", f"took back the undo of {plan.label}", subject, undo=undo.data["undo"])
    for number, (status, reason) in reversed(undo.data["statuses"].items()):
        if (task := tx.get(Task, int(number))) and task.reason == UNDONE and task.removed_in is None:
            if status == "in_progress" and not task.observed:
                change_status(tx, task, "pending", None, owner="", interrupted=True)
            else:
                change_status(tx, task, "completed" if status == "in_progress" else status, None, reason=reason)
    notify(tx, undo.data["agent"], f"The person put the changes of {plan.label} back.")
