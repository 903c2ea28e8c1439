"""Committing one task's or one agent's lines, and nobody else's."""

from collections.abc import Collection
from contextlib import suppress

from flybridge.authorship import tree_recovery
from flybridge.authorship.grades import PERSON, Grade
from flybridge.authorship.weave_builder import EARLIER_WORK, Loom, Woven, loom_for
from flybridge.board.caller import Caller
from flybridge.changes import added_secrets
from flybridge.changes.added_secrets import SecretError
from flybridge.changes.commit.commit_message import FileVerb, message_for
from flybridge.changes.work import Uncertain, UncertainError, Work, work_of
from flybridge.masking import masked
from flybridge.model.agent import Agent
from flybridge.model.contents import File, file_of, lines_of
from flybridge.model.diff import FileDiff
from flybridge.model.errors import ConflictError, GitError, InvalidError, NotFoundError
from flybridge.model.task import UNDONE, Task
from flybridge.model.wording import counted, listing
from flybridge.repo.branches import partial_commits, worktrees
from flybridge.repo.branches.partial_commits import Contents
from flybridge.repo.branches.worktrees import names
from flybridge.repo.checkout import is_checkout
from flybridge.repo.deferred_signals import signals_deferred
from flybridge.repo.snapshots.file_contents import Files
from flybridge.store.store import Store

_LOWEST_TAKEN: dict[Uncertain | None, Grade] = {"leave": "sure", None: "likely", "take": "uncertain"}


def commit(
    person: Caller,
    subject: Task | Agent,
    message: str | None = None,
    uncertain: Uncertain | None = None,
    *,
    allow_secrets: bool = False,
) -> str:
    """Commit the lines of one task or agent, and return a report for the person.

    `uncertain` says whether to take or leave the lines that may be someone else's. Without `allow_secrets`, a
    secret in the lines raises SecretError.
    """
    if message is not None and not message.strip():
        raise InvalidError("The commit message is empty. Give some text, or leave -m out.")
    store = person.store
    work = _work_to_commit(store, subject)
    if not is_checkout(work.checkout):
        raise GitError(f"{work.checkout} is not a git repository, so there is nothing to commit to.")
    paths: list[str] = []
    with loom_for(store, work.checkout, work.journal) as loom:
        lines = Lines(loom, work, uncertain)

        def contents_on(head: str) -> Contents:
            committed = lines.uncommitted(head)
            if not allow_secrets:
                lines.refuse_secrets(head, committed)
            paths.extend(committed)
            return Contents(committed, lines.staged(head, committed))

        if isinstance(subject, Task):
            task, agent = subject, subject.owner
        else:
            task, agent = None, subject.name
        with signals_deferred():
            text = masked(message) if message else _default_message(work, lines)
            made = partial_commits.commit(work.checkout, store.folder.interrupted, contents_on, text)
            files = counted(partial_commits.count_files(work.checkout, made.id), "file")
            told = f"{work.label} as {made.id[:7]}: {files}"
            person.commit(lambda tx: tx.emit("work.committed", f"committed {told}", task, commit=made.id, agent=agent))
    report = f"Committed {told}.{lines.caveats(paths)}"
    if message and text != message:
        report += " A secret in the message was masked."
    if made.altered:
        report += (
            f" A git hook changed {names(made.altered)} in the commit, perhaps adding others' lines. See `git show`."
        )
    return report


def _default_message(work: Work, lines: "Lines") -> str:
    tasks = work.tasks
    if isinstance(work.subject, Task):
        tasks = [work.subject]
        if work.subject.piece:  # its turns have the closing words
            words = "\n".join(task.summary for task in work.tasks if task.parent_task_id == work.subject.id)
            tasks = [work.subject.model_copy(update={"summary": words})]
    return message_for(tasks, lines.verbs(partial_commits.head_of(work.checkout)))


def suggestion(
    store: Store, subject: Task | Agent, uncertain: Uncertain | None, *, allow_secrets: bool = False
) -> tuple[str, str]:
    """Return the default commit message, and a description of what the commit would hold. Raises as `commit` would."""
    work = _work_to_commit(store, subject)
    with loom_for(store, work.checkout, work.journal) as loom:
        lines = Lines(loom, work, uncertain)
        head = partial_commits.head_of(work.checkout)
        committed = lines.uncommitted(head)
        if not allow_secrets:
            lines.refuse_secrets(head, committed)
        files = sorted(committed)
        message = _default_message(work, lines)
    return message, f"Its lines in {names(files)}.{lines.caveats(files)}"


def _work_to_commit(store: Store, subject: Task | Agent) -> Work:
    """Return the work of a task or an agent. Raises ConflictError if the task is undone."""
    if isinstance(subject, Task) and subject.reason == UNDONE:
        raise ConflictError(f"#{subject.id} is undone. `flybridge redo {subject.id}` brings its lines back.")
    return work_of(store, subject)


class Lines:
    """The lines of one task or agent, which can be applied to a git tree without anybody else's changes."""

    def __init__(self, loom: Loom, work: Work, uncertain: Uncertain | None) -> None:
        self._loom, self._work, self._lowest = loom, work, _LOWEST_TAKEN[uncertain]
        self._woven, patches, self._doubts = work.parts(loom)
        if uncertain is None and (unsettled := [one for one in self._doubts.values() if one.grade == "uncertain"]):
            raise UncertainError(work.label, unsettled)
        self._patches = [file for _, file in patches if uncertain != "leave" or file.path not in self._doubts]
        self._gone: list[str] = []  # the files that no longer have the work's lines
        self._corrected: set[str] = set()  # the files where the person has changed those lines
        self._outdated: dict[str, tuple[str, ...]] = {}  # the files where others have, with their names if known

    def uncommitted(self, head: str) -> dict[str, File | None]:
        """Return the files that a commit on `head` would change, with their new contents. Raises if there are none.

        A file is left out if git ignores it, or if the working tree has it as committed: the person wants it that way.
        """
        if files := self.added_to(head, "the last commit", worktrees.changed_from(self._work.checkout, head)):
            self._gone = [path for path in sorted(self._woven.keys() - files.keys()) if self._has_lost_lines(path)]
            return files
        lines = "lines"
        if self._doubts and self._lowest == "sure":
            lines = "certain lines"
        raise NotFoundError(f"{self._work.label} has no {lines} in the working tree that are not committed yet.")

    def refuse_secrets(self, head: str, committed: Files) -> None:
        """Raise SecretError if these contents would bring a secret into a commit on `head`. A moved one is not new."""
        found = [
            one for path, file in committed.items() if file for one in added_secrets.in_content(path, file.content)
        ]
        if not found:
            return
        before = [file.content for path in committed if (file := self._file_in(head, path))]
        if new := [secret for secret in found if not any(secret.value in content for content in before)]:
            raise SecretError(self._work.label, sorted(new), "give --allow-secrets")

    def verbs(self, head: str) -> dict[str, FileVerb]:
        """Return what a commit on `head` would do to each file."""
        verbs: dict[str, FileVerb] = {}
        for path, file in self.uncommitted(head).items():
            if file is None:
                verbs[path] = "Remove"
            elif self._file_in(head, path):
                verbs[path] = "Update"
            else:
                verbs[path] = "Add"
        return verbs

    def _has_lost_lines(self, path: str) -> bool:
        """Return whether the work's lines were all taken out of this file again, as by a stash."""
        assert self._work.whose
        weave, own = self._woven[path].weave, self._woven[path].edits_of(self._work.whose, self._lowest)
        later = weave.overwriting(own)
        return bool(later) and weave.texts(weave.edits - later - own) == weave.texts()

    def caveats(self, paths: Collection[str]) -> str:
        """Return warnings for the person about the files that `added_to` has returned, each after a space."""
        text = ""
        if self._lowest == "likely" and (likely := sorted(self._doubts.keys() & paths)):
            text += f" Some lines in {names(likely)} are only likely its own: {self._doubts[likely[0]].why}."
        if self._gone:
            text += f" Its lines in {names(self._gone)} are no longer in the working tree, and are left out."
        if corrected := sorted(self._corrected.intersection(paths)):
            text += f" Your own later changes to its lines in {names(corrected)} go with them."
        if outdated := sorted(self._outdated.keys() & paths):
            by = listing(dict.fromkeys(name for path in outdated for name in self._outdated[path]))
            changed = f"changed by {by}" if by else "changed"
            text += f" Its lines in {names(outdated)} were since {changed}, and go in as it wrote them."
        return text

    def added_to(self, tree: str, place: str, only: Collection[str] | None = None) -> dict[str, File | None]:
        """Apply the lines to a git tree, and return the files that change.

        `tree` is empty in a repository with no commit. `place` names the tree in error messages, and `only` limits the
        paths.
        """
        paths = {*self._woven, *(path for file in self._patches for path in file.paths)}
        old = {path: self._file_in(tree, path) for path in paths if only is None or path in only}
        new = dict(old)
        for path in self._woven.keys() & old.keys():
            new[path] = self._with_edits(path, self._woven[path], old[path], place)
        for file in self._patches:
            if old.keys() >= set(file.paths):
                new |= self._with_patch(file, {path: new[path] for path in file.paths}, place)
        return {path: file for path, file in new.items() if file != old[path]}

    def staged(self, head: str, committed: Files) -> Files:
        """Return what the index should hold for the committed files afterwards.

        Changes that the person has staged in those files stay staged, on top of the commit.
        """
        if (index := self._loom.contents.staged_tree()) is None:
            raise ConflictError(f"{self._work.checkout} has conflicts. Resolve them and `git add` the files first.")
        differing = {path: self._file_in(index, path) for path in committed}
        differing = {path: file for path, file in differing.items() if file != self._file_in(head, path)}
        return {**committed, **differing, **self.added_to(index, "your staged changes", differing)}

    def _file_in(self, tree: str, path: str) -> File | None:
        """Return a file as a git tree has it, or None if it is not there."""
        if not tree:
            return None
        return self._loom.contents.in_tree(tree, path, tree_recovery.read(self._work.checkout, path))

    def _with_edits(self, path: str, woven: Woven, file: File | None, place: str) -> File | None:
        """Return `file` with the work's edits from the weave added, and the person's later corrections of them.

        Raises ConflictError if they build on, or cannot be separated from, changes that `file` lacks.
        """
        assert self._work.whose
        weave = woven.weave
        own = woven.edits_of(self._work.whose, self._lowest)
        persons = {edit for edit in weave.edits if edit.authorship.authors == (PERSON,)}
        if file is not None and not weave.texts():
            persons = set()  # they may have renamed the file, and its deletion is not this work's to commit
        if corrections := weave.overwriting(own, weave.rewriting(own, persons)):
            self._corrected.add(path)
            own |= corrections
        if later := weave.overwriting(own) & weave.rewriting(own, weave.edits):
            self._outdated[path] = self._loom.names(later)
        if (present := weave.edits_in(lines_of(file))) is None:
            after = weave.edits - weave.overwriting(own)
            try:
                return self._loom.contents.merged(file_of(weave.texts(after - own)), file, file_of(weave.texts(after)))
            except GitError as error:
                raise self._does_not_fit(path, place) from error
        if (own := own - present) and (clashes := weave.clashes(present | own, own)):
            authors = listing(self._loom.names(clashes)).replace(EARLIER_WORK, "whoever came before it")
            raise ConflictError(
                f"The lines of {self._work.label} in {names([path])} build on work by {authors}, "
                f"which is not in {place}. Commit that first."
            )
        return file_of(weave.texts(present | own))

    def _with_patch(self, file: FileDiff, old: Files, place: str) -> Files:
        """Return the `old` files with a saved patch applied. This is for a file that has no weave."""
        contents = self._loom.contents
        now = {path: tree_recovery.read(self._work.checkout, path) for path in file.paths}
        if file.masked:
            raise ConflictError(
                f"A secret was taken out of the patch of {names([file.path])}, so the lines of {self._work.label} "
                "there are not known. Commit the file with git."
            )
        if file.listed_only:
            if self._work.was_written_since(file.path):
                raise ConflictError(
                    f"{names([file.path])} was written again after {self._work.label} finished, and that version "
                    "was not stored. Commit the file with git."
                )
            return now
        try:
            without: Files | None = contents.patched(now, file.as_bytes(), reverse=True)
        except GitError:
            self._outdated[file.path], without = (), None
        with suppress(GitError):
            return contents.patched(old, file.as_bytes(), reverse=False)
        with suppress(GitError):
            contents.patched(old, file.as_bytes(), reverse=True)
            return old  # the patch is applied already
        with suppress(GitError):  # a part of it may be, so try a three-way merge
            if without:
                return {path: contents.merged(without[path] or old[path], old[path], now[path]) for path in now}
        raise self._does_not_fit(file.path, place)

    def _does_not_fit(self, path: str, place: str) -> ConflictError:
        return ConflictError(
            f"The lines of {self._work.label} in {names([path])} lie beside other changes, and do not fit {place} "
            "without them. `git add -p` lets you choose by hand."
        )
