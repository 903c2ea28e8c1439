"""Committing some tasks' or one agent's lines, or the lines that the person has picked, and no others."""

from collections.abc import Collection, Iterable, Sequence

from flybridge.authorship.weave_builder import Loom, loom_for
from flybridge.board.caller import Caller
from flybridge.board.task_state import pieces
from flybridge.changes.commit.commit_lines import Lines
from flybridge.changes.commit.commit_message import message_for
from flybridge.changes.diffs import joint_diffs, whole_tree
from flybridge.changes.picked_edits import PickedEdits, Picker
from flybridge.changes.work import Subject, Uncertain, Work, tasks_named, work_of
from flybridge.masking import masked
from flybridge.model.agent import Agent
from flybridge.model.errors import ConflictError, GitError, InvalidError
from flybridge.model.picked_lines import Pick
from flybridge.model.task import UNDONE, Task
from flybridge.model.wording import counted
from flybridge.repo.branches import partial_commits
from flybridge.repo.branches.partial_commits import Contents
from flybridge.repo.branches.worktrees import names
from flybridge.repo.checkout import is_checkout
from flybridge.repo.deferred_signals import signals_deferred
from flybridge.store.store import Store


def commit(
    person: Caller,
    subject: Subject | Pick,
    message: str | None = None,
    uncertain: Uncertain | None = None,
    *,
    allow_secrets: bool = False,
    paths: Collection[str] = (),
) -> str:
    """Commit the lines of some tasks or an agent, or the picked lines, and return a report for the person.

    `uncertain` says whether to take or leave the lines that may be someone else's. Without `allow_secrets`, a
    secret in the lines raises SecretError. `paths` limits the work to the files at or below them.
    """
    if message is not None and not message.strip():
        raise InvalidError("The commit message is empty. Give some text, or leave -m out.")
    store = person.store
    work = _work_to_commit(store, subject, paths)
    committed_paths: list[str] = []
    with loom_for(store, work.checkout, work.journal) as loom:
        lines, tasks = _lines_of(store, loom, work, subject, uncertain)

        def contents_on(head: str) -> Contents:
            committed = lines.uncommitted(head)
            if not allow_secrets:
                lines.refuse_secrets(head, committed)
            committed_paths.extend(committed)
            return Contents(committed, lines.staged(head, committed))

        with signals_deferred():
            text = masked(message) if message else _default_message(store, work, lines, tasks)
            made = partial_commits.commit(work.checkout, store.folder.interrupted, contents_on, text)
            told = _record(person, work, made.id, is_a_part=isinstance(subject, Pick) or bool(paths))
    report = f"Committed {told}.{lines.caveats(committed_paths)}"
    if message and text != message:
        report += " A secret in the message was masked."
    if made.altered:
        report += (
            f" A git hook changed {names(made.altered)} in the commit, perhaps adding others' lines. See `git show`."
        )
    return report


def suggestion(
    store: Store,
    subject: Subject | Pick,
    uncertain: Uncertain | None,
    *,
    allow_secrets: bool = False,
    paths: Collection[str] = (),
) -> tuple[str, str]:
    """Return the default commit message, and a description of what the commit would hold. Raises as `commit` would."""
    work = _work_to_commit(store, subject, paths)
    with loom_for(store, work.checkout, work.journal) as loom:
        lines, tasks = _lines_of(store, loom, work, subject, uncertain)
        head = partial_commits.head_of(work.checkout)
        committed = lines.uncommitted(head)
        if not allow_secrets:
            lines.refuse_secrets(head, committed)
        files = sorted(committed)
        message = _default_message(store, work, lines, tasks)
    whose = "Its lines"
    if isinstance(subject, Pick):
        whose = "The chosen changes"
    elif isinstance(work.subject, list):
        whose = "Their lines"
    return message, f"{whose} in {names(files)}.{lines.caveats(files)}"


def _work_to_commit(store: Store, subject: Subject | Pick, paths: Collection[str]) -> Work:
    """Return the work that has the lines. Raises if a task is undone, or if there is no repository."""
    whose = subject.subject if isinstance(subject, Pick) else subject
    for task in tasks_named(whose):
        if task.reason == UNDONE:
            raise ConflictError(f"#{task.id} is undone. `flybridge redo {task.id}` brings its lines back.")
    work = work_of(store, whose)
    if not is_checkout(work.checkout):
        raise GitError(f"{work.checkout} is not a git repository, so there is nothing to commit to.")
    if paths:
        return work.under(paths)
    return work


def _lines_of(
    store: Store, loom: Loom, work: Work, subject: Subject | Pick, uncertain: Uncertain | None
) -> tuple[Lines, list[Task]]:
    """Return the lines to commit, and the tasks that the default message is to speak of."""
    tasks = tasks_named(work.subject) or work.tasks
    if not isinstance(subject, Pick):
        return Lines.of_work(loom, work, uncertain), tasks
    picked = Picker(loom, work, "commit", "These lines cannot be committed").edits_of(subject.files)
    if work.is_whole_tree:
        tasks = _work_behind(store, loom, work, picked.values())
    return Lines.of_pick(loom, work, picked), tasks


def _work_behind(store: Store, loom: Loom, work: Work, picked: Iterable[PickedEdits]) -> list[Task]:
    """Return the pieces of work and the declared tasks that wrote these lines of the whole tree, oldest first."""
    board, task_ids = store.read(), set[int]()
    for one in picked:
        for span in whole_tree.spans_of(loom, work.checkout, one.diff):
            sign = "-" if span.removed else "+"
            is_picked = any((sign, number) in one.lines for number in range(span.first, span.last + 1))
            if is_picked or (span.is_of_file and not one.lines):
                task_ids.update(span.tasks)
    tasks = filter(None, (board.get(Task, task_id) for task_id in task_ids))
    return joint_diffs.outermost(store, [pieces.piece_above(board, task) or task for task in tasks])


def _default_message(store: Store, work: Work, lines: Lines, tasks: Sequence[Task]) -> str:
    told = []
    for task in tasks:
        if task.piece:  # its turns have the closing words
            words = "\n".join(turn.summary for turn in pieces.turns_of(store.read(), task))
            told.append(task.model_copy(update={"summary": words}))
        else:
            told.append(task)
    return message_for(told, lines.verbs(partial_commits.head_of(work.checkout)))


def _record(person: Caller, work: Work, commit_id: str, *, is_a_part: bool) -> str:
    """Log the commit, and return what the log says was committed.

    The event names a task or an agent only if all of its lines went in, since that freezes its evidence.
    """
    task, agent, what = None, "", work.label
    if work.is_whole_tree:
        what = "chosen changes"
    elif is_a_part:
        what = f"changes of {work.label}"
    elif isinstance(work.subject, Task):
        task, agent = work.subject, work.subject.owner
    elif isinstance(work.subject, Agent):
        agent = work.subject.name
    told = f"{what} as {commit_id[:7]}: {counted(partial_commits.count_files(work.checkout, commit_id), 'file')}"
    person.commit(lambda tx: tx.emit("work.committed", f"committed {told}", task, commit=commit_id, agent=agent))
    return told
