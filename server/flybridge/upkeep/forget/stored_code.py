"""Finding the stored copies of the project's files that hold what is to be erased: versions and snapshot objects.

They are deleted whole. If the secret were replaced by a mark, an undo would write that mark into the person's code.
"""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from flybridge import stored_paths
from flybridge.authorship import journal
from flybridge.authorship.grades import Whose
from flybridge.authorship.journal import Journal, Version
from flybridge.authorship.predictions import TRIVIAL_BYTES
from flybridge.authorship.stored_contents import StoredContents, file_of
from flybridge.model.erasure import Erasure
from flybridge.model.patch import parse_patch
from flybridge.store.folder import Folder

Lines = frozenset[bytes]


class Deletions(NamedTuple):
    files: list[Path]
    task_ids: set[int]  # the tasks that have a version among those files


def to_delete(folder: Folder, erasure: Erasure) -> Deletions:
    """Return the stored versions and snapshot objects that an erasure must delete, and the tasks that lose one."""
    deletions = Deletions([], set())
    if erasure.spares_code:
        return deletions
    written = list(_lines_in_patches(folder, erasure))  # for each file, the lines that the tasks added
    for versions in map(journal.read_folder, folder.path.glob(journal.FOLDERS)):
        contents = Path(StoredContents(str(versions.folder)).folder)
        names = {file.name for file in contents.glob("*") if _holds_a_text(_read(file), erasure)}
        for path in versions.files:
            lines, holding = _work_in(versions, path, erasure)
            written.append(lines)
            names |= holding
        deletions.files.extend(contents / name for name in sorted(names))
        deletions.task_ids.update(_tasks_with(versions, names))
    deletions.files.extend(_objects(folder, erasure, [lines for lines in written if lines]))
    return deletions


def _work_in(versions: Journal, path: str, erasure: Erasure) -> tuple[Lines, set[str]]:
    """Return the lines that the erased tasks added to a file, and the file's stored contents that have any of them."""
    own = versions.versions_by(Whose(frozenset(erasure.tasks)), path)
    if not own:
        return Lines(), set()
    contents = StoredContents(str(versions.folder))

    def lines_of(version: str) -> Lines:
        return _distinctive_lines(contents.read_if_whole(_name_of(version)) or b"")

    added = Lines().union(*(lines_of(version.new) - lines_of(version.old) for version in own))
    later = {side for version in versions.since(path, own[0].number - 1) for side in (version.old, version.new)}
    holding = {version.new for version in own} | {side for side in later if added & lines_of(side)}
    return added, {file_of(_name_of(side)) for side in holding} - {""}


def _lines_in_patches(folder: Folder, erasure: Erasure) -> Iterator[Lines]:
    """Yield the added lines of each file in the erased tasks' saved patches."""
    for task_id in erasure.tasks:
        for file in parse_patch(_read(folder.patch_file(task_id)).decode(errors="surrogateescape")):
            hunks = file.as_bytes().partition(b"\n@@")[2].split(b"\n")
            yield _distinctive_lines(b"\n".join(line[1:] for line in hunks if line.startswith(b"+")))


def _tasks_with(versions: Journal, names: set[str]) -> set[int]:
    """Return the tasks that have a version in one of these stored contents."""

    def is_lost(version: Version) -> bool:
        return not names.isdisjoint(file_of(_name_of(side)) for side in (version.old, version.new))

    lost = (version for of_a_file in versions.files.values() for version in of_a_file if is_lost(version))
    return {task_id for version in lost for author in version.authors for task_id in author.tasks}


def _objects(folder: Folder, erasure: Erasure, written: list[Lines]) -> list[Path]:
    """Return the snapshots' git objects that hold an erased text, or all the lines that a task added to one file."""
    home, found = folder.path / stored_paths.SNAPSHOTS, []
    for file in (*home.glob("objects/??/*"), *home.glob("scratch-*/objects/??/*")):
        with suppress(zlib.error):  # git is still writing it
            content = zlib.decompress(_read(file)).partition(b"\0")[2]
            lines = _distinctive_lines(content) if written else Lines()
            if _holds_a_text(content, erasure) or any(some <= lines for some in written):
                found.append(file)
    index = home / "git" / "index"  # of a project with no repository
    if found and index.exists():
        found.append(index)  # with it, git would assume that the deleted objects are still stored
    return found


def _holds_a_text(content: bytes, erasure: Erasure) -> bool:
    return any(text in content for text in erasure.as_bytes)


def _distinctive_lines(content: bytes) -> Lines:
    """Return the content's stripped lines, without those that are too short to identify anything."""
    return frozenset(line for line in map(bytes.strip, content.splitlines()) if len(line) > TRIVIAL_BYTES)


def _name_of(version: str) -> str:
    """Return the name of a version's stored content, or nothing if it has none."""
    mode, _, name = version.partition(" ")
    if not mode.isdigit():
        return ""
    return name


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except FileNotFoundError:  # it was pruned meanwhile
        return b""
