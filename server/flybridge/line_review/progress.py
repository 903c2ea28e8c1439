"""The parts of a diff that the person has seen, and those that they have not."""

from collections.abc import Container

from flybridge.line_review.notebook import Notebook
from flybridge.model.diff import FileDiff
from flybridge.model.evidence import TaskDiff
from flybridge.model.fingerprints import ITSELF, fingerprints_of
from flybridge.model.hunks import Hunk, Place, hunks_of
from flybridge.model.patch import with_only
from flybridge.model.picked_lines import PickedFile
from flybridge.store.store import Store


def marks_on(store: Store) -> set[str]:
    notebook = Notebook(store.folder.path)
    notebook.refresh()
    return notebook.seen


def unseen_part(diff: TaskDiff, seen: Container[str]) -> TaskDiff:
    """Return the diff with only the hunks and the files that have something unseen."""
    entries, files = [], []
    for entry, file in zip(diff.changes.files, diff.files, strict=False):
        hunks, unseen = _unseen_in(file, seen)
        if unseen:
            part = with_only(file, {index for index, hunk in enumerate(hunks) if not _is_seen(hunk, unseen)})
            entries.append(entry.model_copy(update={"added": part.added, "removed": part.removed}))
            files.append(part)
    return diff._replace(changes=diff.changes.model_copy(update={"files": tuple(entries)}), files=files)


def seen_part(diff: TaskDiff, seen: Container[str]) -> list[PickedFile]:
    """Return the hunks that are seen whole, as picked lines. Half a hunk would seldom be working code."""
    picked = []
    for file in diff.files:
        hunks, unseen = _unseen_in(file, seen)
        lines = (line for hunk in hunks if _is_seen(hunk, unseen) for line in hunk.lines)
        places = frozenset(line.place for line in lines if line.sign != " ")
        if not unseen:
            picked.append(PickedFile(file))
        elif places and ITSELF not in unseen:
            picked.append(PickedFile(file, places))
    return picked


def _unseen_in(file: FileDiff, seen: Container[str]) -> tuple[list[Hunk], set[Place]]:
    hunks = hunks_of(file)
    return hunks, {place for place, one in fingerprints_of(file, hunks).items() if not one.is_in(seen)}


def _is_seen(hunk: Hunk, unseen: set[Place]) -> bool:
    return unseen.isdisjoint(line.place for line in hunk.lines)
