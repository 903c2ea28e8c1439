"""Taking a drop out of the index too, where nothing else that is staged would be lost, and putting it back there."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from flybridge.changes.working_tree import Replacement
from flybridge.model.contents import File
from flybridge.repo.branches import index_entries, worktrees
from flybridge.repo.snapshots.file_contents import FileContents


class Restaging(NamedTuple):
    """One file whose staged version follows the working tree."""

    path: str
    entry: str  # in the index, at the time of the plan
    file: File | None  # what the index is to hold


def for_drop(contents: FileContents, checkout: Path, replacements: Sequence[Replacement]) -> list[Restaging]:
    """Return the files whose staged version is exactly the one that the drop takes out of the working tree."""
    present = index_entries.entries_of(checkout, [one.path for one in replacements])
    if not (worktrees.has_commit(checkout) and (index := contents.staged_tree())):
        return []
    staged = contents.differing_between(index, "HEAD")
    changed = (one for one in replacements if one.path in staged)
    following = [one for one in changed if contents.in_tree(index, one.path, one.before) == one.before]
    moved = {one.before for one in following if one.after is None}
    found = []
    for one in following:
        file = one.after
        if one.before is None and file not in moved:  # it may come back with lines that were never staged
            file = contents.in_tree("HEAD", one.path, one.after)
        found.append(Restaging(one.path, present[one.path], file))
    return found


def for_redo(
    contents: FileContents, checkout: Path, replacements: Sequence[Replacement], unstaged: Collection[str]
) -> list[Restaging]:
    """Return the files that the drop has `unstaged`, by their quoted paths, unless other work is staged there now."""
    wanted = [one for one in replacements if index_entries.quoted(one.path) in unstaged]
    if not wanted:
        return []
    present = index_entries.entries_of(checkout, [one.path for one in wanted])
    if not (worktrees.has_commit(checkout) and (index := contents.staged_tree())):
        return []
    staged = contents.differing_between(index, "HEAD")
    found = []
    for one in wanted:
        is_plain_deletion = one.after is None and one.path not in staged
        if is_plain_deletion or contents.in_tree(index, one.path, one.before) == one.before:
            found.append(Restaging(one.path, present[one.path], one.after))
    return found


def swaps_for(checkout: Path, restagings: Sequence[Restaging]) -> tuple[index_entries.Swap, ...]:
    """Store the new versions in git, and return the swaps that stage them. Raises if the index is locked."""
    if restagings:
        index_entries.refuse_if_locked(checkout)
    return tuple(index_entries.prepare(checkout, *one) for one in restagings)
