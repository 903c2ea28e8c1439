"""Applying some work's lines, or the lines that the person has picked, to a git tree."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple, Self

from flybridge.authorship import tree_recovery, weave_fitting
from flybridge.authorship.grades import PERSON, Grade
from flybridge.authorship.weave import Edit, Weave
from flybridge.authorship.weave_builder import EARLIER_WORK, Loom
from flybridge.changes import added_secrets
from flybridge.changes.added_secrets import SecretError
from flybridge.changes.commit.commit_message import FileVerb
from flybridge.changes.picked_edits import PickedEdits
from flybridge.changes.work import Doubt, Uncertain, UncertainError, Work
from flybridge.model.contents import File, file_of, lines_of
from flybridge.model.diff import FileDiff
from flybridge.model.errors import ConflictError, GitError, NotFoundError
from flybridge.model.wording import listing
from flybridge.repo.branches import worktrees
from flybridge.repo.branches.worktrees import names
from flybridge.repo.snapshots.file_contents import Files

_LOWEST_TAKEN: dict[Uncertain | None, Grade] = {"leave": "sure", None: "likely", "take": "uncertain"}


class _OwnEdits(NamedTuple):
    weave: Weave
    edits: set[Edit]


class Lines:
    """The lines of some work, which can be applied to a git tree without anybody else's changes."""

    def __init__(self, loom: Loom, work: Work, lowest: Grade = "uncertain") -> None:
        self._loom, self._work, self._lowest = loom, work, lowest
        self._woven: dict[str, _OwnEdits] = {}
        self._patches: list[FileDiff] = []
        self._doubts: dict[str, Doubt] = {}
        self._in_trees: dict[tuple[str, str], File | None] = {}  # by a tree's id and a path
        self._gone: list[str] = []  # the files that no longer have the work's lines
        self._corrected: set[str] = set()  # the files where the person has changed those lines
        self._outdated: dict[str, tuple[str, ...]] = {}  # the files where others have, with their names if known

    @classmethod
    def of_work(cls, loom: Loom, work: Work, uncertain: Uncertain | None) -> Self:
        """Take all of a work's lines. Raises UncertainError if `uncertain` is needed to settle some."""
        lines = cls(loom, work, _LOWEST_TAKEN[uncertain])
        woven, patches, lines._doubts = work.parts(loom)
        if uncertain is None and (unsettled := [one for one in lines._doubts.values() if one.grade == "uncertain"]):
            raise UncertainError(work.label, unsettled)
        for path, one in woven.items():
            assert work.whose
            lines._woven[path] = _OwnEdits(one.weave, one.edits_of(work.whose, lines._lowest))
        lines._patches = [file for _, file in patches if uncertain != "leave" or file.path not in lines._doubts]
        return lines

    @classmethod
    def of_pick(cls, loom: Loom, work: Work, picked: Mapping[str, PickedEdits]) -> Self:
        """Take exactly the picked edits, whatever their grade."""
        lines = cls(loom, work)
        lines._woven = {path: _OwnEdits(one.weave, one.edits) for path, one in picked.items()}
        return lines

    def uncommitted(self, head: str) -> dict[str, File | None]:
        """Return the files that a commit on `head` would change, with their new contents. Raises if there are none.

        A file is left out if git ignores it, or if the working tree has it as committed: the person wants it that way.
        """
        if files := self.added_to(head, "the last commit", worktrees.changed_from(self._work.checkout, head)):
            self._gone = [path for path in sorted(self._woven.keys() - files.keys()) if self._has_lost_lines(path)]
            return files
        if self._work.is_whole_tree:
            raise NotFoundError("These lines are committed already.")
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
        weave, own = self._woven[path]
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
        if (tree, path) not in self._in_trees:
            like = tree_recovery.read(self._work.checkout, path)
            self._in_trees[tree, path] = self._loom.contents.in_tree(tree, path, like)
        return self._in_trees[tree, path]

    def _with_edits(self, path: str, woven: _OwnEdits, file: File | None, place: str) -> File | None:
        """Return `file` with the work's edits from the weave added, and the person's later corrections of them.

        Raises ConflictError if they build on, or cannot be separated from, changes that `file` lacks.
        """
        weave, own = woven.weave, set(woven.edits)
        persons = {edit for edit in weave.edits if edit.authorship.authors == (PERSON,)}
        if file is not None and not weave.texts():
            persons = set()  # they may have renamed the file, and its deletion is not this work's to commit
        if corrections := weave.overwriting(own, weave.rewriting(own, persons)):
            self._corrected.add(path)
            own |= corrections
        if later := weave.overwriting(own) & weave.rewriting(own, weave.edits):
            self._outdated[path] = self._loom.names(later)
        if (fit := weave_fitting.find(weave, lines_of(file))) is None:
            after = weave.edits - weave.overwriting(own)
            try:
                return self._loom.contents.merged(file_of(weave.texts(after - own)), file, file_of(weave.texts(after)))
            except GitError as error:
                raise self._does_not_fit(path, place) from error
        weave, present, own = fit.weave, fit.edits, fit.with_halves(own) - fit.edits
        if own and (clashes := weave.clashes(present | own, own)):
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
