"""The one way in which Flybridge changes files in a working tree: all of them or none, whatever ends the process.

1. The present contents and the new ones are stored, and the intent is written to `activity/interrupted/`.
2. The new files are made in a hidden folder in the checkout, so a full disk shows before any file is touched.
3. Each old file is renamed into that folder, compared with what was expected, and the new one is renamed into place.
4. Saving the checkout's state makes the change count.

Whoever next takes the checkout's lock and finds the intent calls `tree_recovery.settle`. Before step 4 that renames the
old files back, which needs no room on the disk. After it, the intent stays as `applied-ID` until the
board has been told.
"""

import json
import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from flybridge import system
from flybridge.authorship.tree_recovery import read, read_file, remove_empty_folders, scratch_of
from flybridge.authorship.versions import Versions
from flybridge.changes.diffs import version_sync
from flybridge.model.contents import LINK, File
from flybridge.model.errors import ConflictError, StorageError
from flybridge.repo.branches.worktrees import names
from flybridge.repo.deferred_signals import signals_deferred
from flybridge.repo.path_case import Spelling
from flybridge.store.disk import replace_file, sync_folder
from flybridge.store.folder import Folder


class Replacement(NamedTuple):
    """One file to replace. None for `before` or `after` means that there is no file."""

    path: str
    before: File | None
    after: File | None
    permissions: int | None  # of the new file; None keeps the present ones
    facts: Mapping[str, object]  # for its line in the journal


def permissions_of(checkout: Path, path: str) -> int | None:
    """Return the permission bits of a regular file, or None for a link or a missing file."""
    file = checkout / path
    is_regular = Spelling(checkout).is_exact(path) and file.is_file() and not file.is_symlink()
    if not is_regular:
        return None
    return stat.S_IMODE(file.stat().st_mode)


def change_in(
    folder: Folder, checkout: Path, change_id: str, replacements: list[Replacement], note: Mapping[str, Any]
) -> None:
    """Lock a checkout, and make a `change` in it. Raises StorageError if the files cannot be written."""
    with version_sync.locked_versions(folder, checkout) as versions:
        try:
            change(versions, change_id, replacements, note)
        except OSError as error:
            if versions.state.last_change != change_id:
                raise StorageError(f"The files cannot be written, so nothing was changed: {error}.") from error
            raise


def change(versions: Versions, change_id: str, replacements: list[Replacement], note: Mapping[str, Any]) -> None:
    """Replace all of these files or none. Raises ConflictError if one is no longer as its `before` has it.

    `note` is stored with the intent, for the board to record afterwards.
    """
    checkout = Path(versions.checkout)
    versions.look([one.path for one in replacements])
    versions.save()
    if changed := [one.path for one in replacements if read(checkout, one.path) != one.before]:
        raise _edited_meanwhile(changed)
    ordered = sorted(replacements, key=lambda one: one.after is not None)  # a file may make way for a folder
    steps = [[one.path, _store(versions, one.before), _store(versions, one.after)] for one in ordered]
    intent = {"id": change_id, "checkout": os.path.relpath(checkout, versions.board), "steps": steps, "note": note}
    with signals_deferred():
        try:
            replace_file(versions.intent_file, json.dumps(intent).encode(), durable=True)
            _replace_all(versions, scratch_of(checkout, change_id), ordered, steps)
            versions.state.last_change = change_id
            versions.save(durable=True)
        except BaseException:
            versions.load()
            raise
        finally:
            if os.path.exists(versions.intent_file):
                versions.settle_change()


def _replace_all(versions: Versions, scratch: Path, ordered: list[Replacement], steps: list[list[str]]) -> None:
    """Write the new files into the scratch folder, swap each into place, and note its version (steps 2 and 3)."""
    checkout = Path(versions.checkout)
    scratch.mkdir()
    (scratch / ".gitignore").write_bytes(b"*\n")
    present = [permissions_of(checkout, one.path) for one in ordered]
    given: list[int | None] = []
    for number, one in enumerate(ordered):
        if one.after is None:
            given.append(None)
            continue
        permissions = present[number] if one.permissions is None else one.permissions
        given.append(_write(scratch / f"new-{number}", one.after, permissions))
    (scratch / "ready").touch()
    sync_folder(scratch)
    for number, (one, (path, before, after)) in enumerate(zip(ordered, steps, strict=True)):
        _replace(checkout, scratch, number, one)
        versions.state.files[path] = ["", after, given[number]]
        versions.note(path=path, old=before, new=after, permissions=[present[number], given[number]], **one.facts)
    for folder in {(checkout / one.path).parent for one in ordered}:
        with suppress(OSError):  # it may have been removed
            sync_folder(folder)


def _replace(checkout: Path, scratch: Path, number: int, one: Replacement) -> None:
    """Move one old file into the scratch folder, check that it is as expected, and move the new file into place."""
    file = checkout / one.path
    if file.parent.resolve() != file.parent:
        raise ConflictError(f"The folder of {names([one.path])} has become a link. Nothing was changed.")
    if one.before:
        try:
            system.replace(file, scratch / f"old-{number}")
        except FileNotFoundError:
            raise _edited_meanwhile([one.path]) from None
        if read_file(scratch / f"old-{number}") != one.before:
            raise _edited_meanwhile([one.path])
    if one.after is None:
        remove_empty_folders(checkout, one.path)
        return
    with suppress(OSError):
        file.rmdir()  # an empty folder may have taken the file's name
    if os.path.lexists(file) or any(folder.is_file() for folder in file.parents):
        raise ConflictError(f"Something else is in the place of {names([one.path])}. Nothing was changed.")
    file.parent.mkdir(parents=True, exist_ok=True)
    system.replace(scratch / f"new-{number}", file)


def _store(versions: Versions, file: File | None) -> str:
    """Store a file whatever its size, flush it to the disk, and return the name of its version."""
    if file is None:
        return ""
    name = versions.contents.store(file.content)
    versions.contents.sync(name)
    return f"{file.mode} {name}"


def _write(draft: Path, file: File, permissions: int | None) -> int | None:
    """Make a new file, and return its permissions."""
    if file.mode == LINK:
        draft.symlink_to(os.fsdecode(file.content))
        return None
    with draft.open("wb") as stream:
        bits = stat.S_IMODE(draft.stat().st_mode) if permissions is None else permissions
        if file.mode == "100755" and not bits & stat.S_IXUSR:
            bits |= (bits & 0o444) >> 2  # whoever may read it may run it
        elif file.mode != "100755" and bits & stat.S_IXUSR:
            bits &= ~0o111
        draft.chmod(bits)
        stream.write(file.content)
        stream.flush()
        system.sync(stream.fileno())
    return bits


def _edited_meanwhile(paths: list[str]) -> ConflictError:
    return ConflictError(f"{names(paths)} changed after the preview, so nothing was changed. Try again.")
