"""Finding out from git whether a piece of work's lines are committed, whoever made the commit."""

from collections.abc import Collection
from pathlib import Path
from typing import Literal, NamedTuple

from flybridge.authorship import tree_recovery, weave_fitting
from flybridge.authorship.grades import Whose
from flybridge.authorship.weave import Edit, Weave
from flybridge.authorship.weave_builder import Loom, loom_for, path_of
from flybridge.changes.diffs import own_lines, version_sync
from flybridge.model.contents import is_text, lines_of
from flybridge.model.evidence import TaskDiff
from flybridge.model.piece import Fate
from flybridge.model.task import Task
from flybridge.repo.branches import worktrees
from flybridge.repo.checkout import head_moved_at
from flybridge.repo.git import git
from flybridge.store.store import Store

_MOST_COMMITS = 20  # that are searched for lines which have left the working tree
_MOST_PATHS = 200  # on one command line
_COMMITTED, _STASHED = ("--branches", "HEAD"), ("--ignore-missing", "refs/stash")
_FileFate = Fate | Literal["unknown"]


class Finding(NamedTuple):
    fate: Fate
    commit: str = ""  # the last one that changed the piece's files, if any of its lines are committed
    open_edits: Collection[Edit] = ()  # all that is left to commit. Empty if that is not known line by line


def find(store: Store, piece: Task, diff: TaskDiff) -> Finding:
    """Compare a piece's diff with the commits of its checkout. Raises GitError if git fails."""
    checkout = store.folder.checkout_of(piece)
    moved_at = head_moved_at(checkout)
    finding = _find_once(store, checkout, piece, diff)
    if head_moved_at(checkout) != moved_at:  # a stash in mid-look makes files look clean, as a commit does
        return _find_once(store, checkout, piece, diff)
    return finding


def _find_once(store: Store, checkout: Path, piece: Task, diff: TaskDiff) -> Finding:
    if not (diff.files and worktrees.has_commit(checkout)):
        return Finding("uncommitted")
    journal = version_sync.present(store.folder, checkout)
    paths = sorted({path_of(path, journal.files) for file in diff.files for path in file.paths})
    with loom_for(store, checkout, journal) as loom:
        files = _Files(loom, checkout, piece, own_lines.whose_if_followed(store, piece, journal))
        fates = {files.fate_of(path) for path in paths} - {"unknown"}
    if fates == {"discarded"}:
        return Finding("discarded")
    if fates.isdisjoint({"committed", "partly_committed"}):
        return Finding("uncommitted")
    commit = next(iter(files.commits_of(paths[:_MOST_PATHS], _COMMITTED)), "")
    if fates <= {"committed", "discarded"}:
        return Finding("committed", commit)
    if not commit and len(paths) <= _MOST_PATHS:  # some files are only as HEAD has always had them
        return Finding("uncommitted")
    if files.has_open_wholes:
        return Finding("partly_committed", commit)
    return Finding("partly_committed", commit, files.open_edits)


class _Files:
    """Tells the fate of a piece's lines file by file, and gathers what is left to commit."""

    def __init__(self, loom: Loom, checkout: Path, piece: Task, whose: Whose | None) -> None:
        self._loom, self._checkout, self._piece, self._whose = loom, checkout, piece, whose
        self._dirty = worktrees.changed_from(checkout, "")
        self.open_edits: set[Edit] = set()
        self.has_open_wholes = False  # a file with no weave is left to commit

    def fate_of(self, path: str) -> _FileFate:
        if not (self._whose and (woven := self._loom.fullest(path, self._whose))):
            return self._fate_of_whole(path)
        weave, own = woven.weave, woven.edits_of(self._whose, "uncertain")
        later = weave.overwriting(own)
        is_gone = weave.texts(weave.edits - later - own) == weave.texts()
        if path not in self._dirty and not is_gone:
            return "committed"
        missing = self._missing_from("HEAD", path, weave, own)
        if not missing:
            return "committed"
        if is_gone:  # as after a switch to another branch, a stash or a reset
            if any(not self._missing_from(one, path, weave, own) for one in self.commits_of([path], _COMMITTED)):
                return "committed"
            if not self._may_be_stashed(path):
                return "discarded"
        self.open_edits |= missing
        if missing == own:
            return "uncommitted"
        return "partly_committed"

    def commits_of(self, paths: list[str], references: tuple[str, ...]) -> list[str]:
        """Return the commits that changed these files since the piece began, the newest first."""
        options = "--full-history", f"--max-count={_MOST_COMMITS}", f"--max-age={int(self._piece.started_at or 0)}"
        return git(self._checkout, "--literal-pathspecs", "rev-list", *options, *references, "--", *paths).split()

    def _may_be_stashed(self, path: str) -> bool:
        return bool(self.commits_of([path], (*_STASHED, "--not", "--branches")))

    def _fate_of_whole(self, path: str) -> _FileFate:
        if path in self._dirty:
            self.has_open_wholes = True
            return "uncommitted"
        if self.commits_of([path], _COMMITTED):
            return "committed"
        return "unknown"  # such as a file in a sub-agent's own worktree

    def _missing_from(self, commit: str, path: str, weave: Weave, own: set[Edit]) -> set[Edit]:
        """Return those of the piece's edits that a commit lacks, or none if they would not change its file."""
        lines = lines_of(self._loom.contents.in_tree(commit, path, tree_recovery.read(self._checkout, path)))
        if fit := weave_fitting.find(weave, lines):
            if fit.weave.texts(fit.edits | fit.with_halves(own)) == fit.weave.texts(fit.edits):
                return set()
            # Of an edit that is partly in the commit only a half is returned, so that it is not all of `own`.
            return {fit.halves.get(edit, edit) for edit in own - fit.edits}
        # The commit has lines that were never in the working tree, as after a git hook that formats.
        added = [line for line in weave.shown() if line.added in own and is_text(line.text)]
        if not added:
            return own
        committed = set(lines)
        return {line.added for line in added if line.added and line.text not in committed}
