"""Telling a version that only throws earlier changes away from one that works on its file."""

from functools import lru_cache
from pathlib import Path

from flybridge.authorship.journal import Journal, Version
from flybridge.authorship.stored_contents import StoredContents
from flybridge.model.contents import File
from flybridge.model.errors import GitError
from flybridge.repo.snapshots import file_contents


def only_discards(board: Path, checkout: Path, journal: Journal, path: str, version: Version) -> bool:
    """True if a call has deleted a changed file, or put it back as it once was, and has written nothing of its own."""
    earlier = [one for one in journal.files[path] if one.number < version.number]
    if not (version.exposure and earlier):
        return False
    if not version.new:
        return not _was_moved(journal, path, version)
    if any(version.new == one.old for one in earlier):
        return True
    return _is_as_committed(board, checkout, journal.folder, version.exposure.head, path, version.new)


def _was_moved(journal: Journal, path: str, deletion: Version) -> bool:
    elsewhere = (one for other, versions in journal.files.items() if other != path for one in versions)
    return any(one.new == deletion.old and one.authors == deletion.authors for one in elsewhere)


@lru_cache(maxsize=4096)
def _is_as_committed(board: Path, checkout: Path, folder: Path, head: str, path: str, version: str) -> bool:
    mode, _, name = version.partition(" ")
    if not (head and mode.isdecimal()):
        return False
    try:
        file = File(mode, StoredContents(str(folder)).read(name))
        with file_contents.opened(board, checkout) as contents:
            return contents.in_tree(head, path, file) == file
    except (OSError, GitError):
        return False
