"""Finishing or rolling back a change to a working tree. `changes/working_tree.py` describes the steps."""

import json
import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from flybridge import system
from flybridge.authorship.stored_contents import StoredContents
from flybridge.model.contents import LINK, File
from flybridge.repo.path_case import Spelling

APPLIED = "applied-"


def read(checkout: Path, path: str) -> File | None:
    """Return a file of the checkout, or None if there is none whose path has exactly this upper and lower case."""
    if not Spelling(checkout).is_exact(path):
        return None
    return read_file(checkout / path)


def settle(intent_file: str, checkout: Path, contents: StoredContents, last_change: str) -> None:
    """Finish the change that the intent file describes if it is `last_change`, and otherwise roll it back.

    If the process is killed in here, running this again is safe.
    """
    intent = json.loads(Path(intent_file).read_bytes())
    scratch = scratch_of(checkout, intent["id"])
    is_applied = last_change == intent["id"]
    if not is_applied:
        for number, (path, before, after) in reversed(list(enumerate(intent["steps"]))):
            _take_back(checkout, contents, scratch, number, path, before, after)
    _remove_scratch(scratch)
    if is_applied:
        system.replace(intent_file, Path(intent_file).with_name(APPLIED + intent["id"]))
    else:
        for path, before, _ in intent["steps"]:
            if not before:
                remove_empty_folders(checkout, path)
        os.remove(intent_file)


def _take_back(
    checkout: Path, contents: StoredContents, scratch: Path, number: int, path: str, before: str, after: str
) -> None:
    """Put one old file back. A file that somebody has saved in the meantime stays as it is."""
    file, old, new = checkout / path, scratch / f"old-{number}", scratch / f"new-{number}"
    was_placed = after and (scratch / "ready").exists() and not os.path.lexists(new)
    if was_placed and read(checkout, path) == _content_of(contents, after):
        system.replace(file, new)
        if not before:
            remove_empty_folders(checkout, path)
    if not os.path.lexists(old):
        return
    if not os.path.lexists(file) and not any(folder.is_file() for folder in file.parents):
        file.parent.mkdir(parents=True, exist_ok=True)
        system.replace(old, file)
    elif read_file(old) != _content_of(contents, before):  # it was saved twice, and no other copy of the first exists
        system.replace(old, checkout / f"{file.name}.{scratch.name.removeprefix('.')}")


def _remove_scratch(scratch: Path) -> None:
    """Remove the scratch folder. Its `.gitignore` goes last, so that git never lists the files in it."""
    if scratch.is_dir():
        (scratch / "ready").unlink(missing_ok=True)
        for file in [*scratch.glob("old-*"), *scratch.glob("new-*")]:
            file.unlink()
        shutil.rmtree(scratch)


def scratch_of(checkout: Path, change_id: str) -> Path:
    """Return the hidden folder that holds a change's old and new files while they are swapped."""
    return checkout / f".flybridge-{change_id}"


def _content_of(contents: StoredContents, version: str) -> File:
    mode, name = version.split()
    return File(mode, contents.read(name))


def read_file(file: Path) -> File | None:
    if file.is_symlink():
        return File(LINK, os.fsencode(os.readlink(file)))
    if not file.is_file():
        return None
    mode = "100755" if file.stat().st_mode & stat.S_IXUSR else "100644"
    return File(mode, file.read_bytes())


def remove_empty_folders(checkout: Path, path: str) -> None:
    """Remove the folders above a path for as long as they are empty, but never the checkout."""
    with suppress(OSError):
        for folder in Path(path).parents[:-1]:
            (checkout / folder).rmdir()
