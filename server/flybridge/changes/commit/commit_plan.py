"""Committing one task's or one agent's lines, and nobody else's."""

from collections.abc import Collection
from contextlib import suppress

from flybridge.authorship import tree_recovery
from flybridge.authorship.grades import PERSON, Grade
from flybridge.authorship.weave_builder import EARLIER_WORK, Loom, Woven, loom_for
from flybridge.board.caller import Caller
from flybridge.changes.commit.commit_message import FileVerb, message_for
from flybridge.changes.work import UNDONE, Uncertain, UncertainError, Work, work_of
from flybridge.masking import masked
from flybridge.model.agent import Agent
from flybridge.model.contents import File, file_of, lines_of
from flybridge.model.diff import FileDiff
from flybridge.model.errors import ConflictError, GitError, InvalidError, NotFoundError
from flybridge.model.task import Task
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
    person: Caller, subject: Task | Agent, message: str | None = None, uncertain: Uncertain | None = None
) -> str:
    """Returns what to tell the person."""
    if message is not None and not message.strip():
        raise InvalidError("The commit message is empty. Give some text, or leave -m out.")
    store = person.store
    work = _to_commit(store, subject)
    if not is_checkout(work.checkout):
        raise GitError(f"{work.checkout} is not a git repository, so there is nothing to commit to.")
    paths: list[str] = []
    with loom_for(store, work.checkout, work.journal) as loom:
        lines = Lines(loom, work, uncertain)

        def contents_on(head: str) -> Contents:
            committed = lines.uncommitted(head)
            paths.extend(committed)
            return Contents(committed, lines.staged(head, committed))

        task, agent = (subject, subject.owner) if isinstance(subject, Task) else (None, subject.name)
        with signals_deferred():
            text = masked(message) if message else _default_message(work, lines)
            made = partial_commits.commit(work.checkout, store.folder.interrupted, contents_on, text)
            told = (
                f"{work.label} as {made.id[:7]}: {counted(partial_commits.count_files(work.checkout, made.id), 'file')}"
            )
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
    tasks = [work.subject] if isinstance(work.subject, Task) else work.tasks
    return message_for(tasks, lines.verbs(partial_commits.head_of(work.checkout)))


def suggestion(store: Store, subject: Task | Agent, uncertain: Uncertain | None) -> tuple[str, str]:
    """The message of the commit that would be made, and what it would hold."""
    work = _to_commit(store, subject)
    with loom_for(store, work.checkout, work.journal) as loom:
        lines = Lines(loom, work, uncertain)
        files = sorted(lines.uncommitted(partial_commits.head_of(work.checkout)))
        message = _default_message(work, lines)
    return message, f"Its lines in {names(files)}.{lines.caveats(files)}"


def _to_commit(store: Store, subject: Task | Agent) -> Work:
    if isinstance(subject, Task) and subject.reason == UNDONE:
        raise ConflictError(f"#{subject.id} is undone. `flybridge redo {subject.id}` brings its lines back.")
    return work_of(store, subject)


class Lines:
    """Some work's lines, to be added to versions of its files that may lack everybody else's."""

    def __init__(self, loom: Loom, work: Work, uncertain: Uncertain | None) -> None:
        self._loom, self._work, self._lowest = loom, work, _LOWEST_TAKEN[uncertain]
        self._woven, patches, self._doubts = work.parts(loom)
        if uncertain is None and (unsettled := [one for one in self._doubts.values() if one.grade == "uncertain"]):
            raise UncertainError(work.label, unsettled)
        self._patches = [file for _, file in patches if uncertain != "leave" or file.path not in self._doubts]
        self._gone: list[str] = []  # the files that no longer have its lines
        self._corrected: set[str] = set()  # by the person
        self._outdated: dict[str, tuple[str, ...]] = {}  # by others, who may be unknown

    def uncommitted(self, head: str) -> dict[str, File | None]:
        """A file that git ignores, or that is as it was committed, is as the person wants it."""
        if files := self.added_to(head, "the last commit", worktrees.changed_from(self._work.checkout, head)):
            self._gone = [path for path in sorted(self._woven.keys() - files.keys()) if self._has_lost_lines(path)]
            return files
        certain = "certain " if self._doubts and self._lowest == "sure" else ""
        raise NotFoundError(f"{self._work.label} has no {certain}lines in the working tree that are not committed yet.")

    def verbs(self, head: str) -> dict[str, FileVerb]:
        """Return what a commit on `head` would do to each file."""
        verbs: dict[str, FileVerb] = {}
        for path, file in self.uncommitted(head).items():
            if file is None:
                verbs[path] = "Remove"
            else:
                verbs[path] = "Update" if self._in(head, path) else "Add"
        return verbs

    def _has_lost_lines(self, path: str) -> bool:
        """Return whether the work's lines were all taken out of this file again, as by a stash."""
        assert self._work.whose
        weave, own = self._woven[path].weave, self._woven[path].edits_of(self._work.whose, self._lowest)
        later = weave.overwriting(own)
        return bool(later) and weave.texts(weave.edits - later - own) == weave.texts()

    def caveats(self, paths: Collection[str]) -> str:
        """On the files that `added_to` has given."""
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
        """The files that change. An empty `tree` has none yet."""
        paths = {*self._woven, *(path for file in self._patches for path in file.paths)}
        old = {path: self._in(tree, path) for path in paths if only is None or path in only}
        new = dict(old)
        for path in self._woven.keys() & old.keys():
            new[path] = self._with_edits(path, self._woven[path], old[path], place)
        for file in self._patches:
            if old.keys() >= set(file.paths):
                new |= self._with_patch(file, {path: new[path] for path in file.paths}, place)
        return {path: file for path, file in new.items() if file != old[path]}

    def staged(self, head: str, committed: Files) -> Files:
        """Where the person has staged changes to one of these files, those stay staged on top of the commit."""
        if (index := self._loom.contents.staged_tree()) is None:
            raise ConflictError(f"{self._work.checkout} has conflicts. Resolve them and `git add` the files first.")
        differing = {path: self._in(index, path) for path in committed}
        differing = {path: file for path, file in differing.items() if file != self._in(head, path)}
        return {**committed, **differing, **self.added_to(index, "your staged changes", differing)}

    def _in(self, tree: str, path: str) -> File | None:
        return self._loom.contents.in_tree(tree, path, tree_recovery.read(self._work.checkout, path)) if tree else None

    def _with_edits(self, path: str, woven: Woven, file: File | None, place: str) -> File | None:
        assert self._work.whose
        weave = woven.weave
        own = woven.edits_of(self._work.whose, self._lowest)
        persons = {edit for edit in weave.edits if edit.authorship.authors == (PERSON,)}
        if file is not None and not weave.texts():
            persons = set()  # they may have renamed the file, and its deletion is not this work's to commit
        if corrections := weave.overwriting(own, persons):
            self._corrected.add(path)
            own |= corrections
        if later := weave.overwriting(own):
            self._outdated[path] = self._loom.names(later)
        if (present := weave.edits_in(lines_of(file))) is None:
            after = weave.edits - weave.overwriting(own)
            try:
                return self._loom.contents.merged(file_of(weave.texts(after - own)), file, file_of(weave.texts(after)))
            except GitError as error:
                raise self._misfit(path, place) from error
        if (own := own - present) and (clashes := weave.clashes(present | own, own)):
            authors = listing(self._loom.names(clashes)).replace(EARLIER_WORK, "whoever came before it")
            raise ConflictError(
                f"The lines of {self._work.label} in {names([path])} build on work by {authors}, "
                f"which is not in {place}. Commit that first."
            )
        return file_of(weave.texts(present | own))

    def _with_patch(self, file: FileDiff, old: Files, place: str) -> Files:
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
            return old  # it is there already
        with suppress(GitError):  # or a part of it
            if without:
                return {path: contents.merged(without[path] or old[path], old[path], now[path]) for path in now}
        raise self._misfit(file.path, place)

    def _misfit(self, path: str, place: str) -> ConflictError:
        return ConflictError(
            f"The lines of {self._work.label} in {names([path])} lie beside other changes, and do not fit {place} "
            "without them. `git add -p` lets you choose by hand."
        )
