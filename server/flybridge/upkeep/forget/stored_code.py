"""The stored copies of the project's files that hold what is to be erased: line versions, and snapshots' objects.

They are deleted whole. With a mark in the secret's place, an undo would write that mark into the person's code.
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


class Doomed(NamedTuple):
    files: list[Path]
    task_ids: set[int]  # that have a version among them


def doomed_by(folder: Folder, erasure: Erasure) -> Doomed:
    doomed = Doomed([], set())
    if erasure.spares_code:
        return doomed
    written = list(_lines_in_patches(folder, erasure))  # by the tasks, for each file
    for versions in map(journal.read_folder, folder.path.glob(journal.FOLDERS)):
        contents = Path(StoredContents(str(versions.folder)).folder)
        names = {file.name for file in contents.glob("*") if _holds_a_text(_read(file), erasure)}
        for path in versions.files:
            lines, holding = _work_in(versions, path, erasure)
            written.append(lines)
            names |= holding
        doomed.files.extend(contents / name for name in sorted(names))
        doomed.task_ids.update(_tasks_with(versions, names))
    doomed.files.extend(_objects(folder, erasure, [lines for lines in written if lines]))
    return doomed


def _work_in(versions: Journal, path: str, erasure: Erasure) -> tuple[Lines, set[str]]:
    """Return the lines that the tasks added to a file, and the stored contents of that file which have any of them."""
    own = versions.versions_by(Whose(frozenset(erasure.tasks)), path)
    if not own:
        return Lines(), set()
    contents = StoredContents(str(versions.folder))

    def lines_of(version: str) -> Lines:
        return _telling(contents.read_if_whole(_name_of(version)) or b"")

    added = Lines().union(*(lines_of(version.new) - lines_of(version.old) for version in own))
    later = {side for version in versions.since(path, own[0].number - 1) for side in (version.old, version.new)}
    holding = {version.new for version in own} | {side for side in later if added & lines_of(side)}
    return added, {file_of(_name_of(side)) for side in holding} - {""}


def _lines_in_patches(folder: Folder, erasure: Erasure) -> Iterator[Lines]:
    for task_id in erasure.tasks:
        for file in parse_patch(_read(folder.patch_file(task_id)).decode(errors="surrogateescape")):
            hunks = file.as_bytes().partition(b"\n@@")[2].split(b"\n")
            yield _telling(b"\n".join(line[1:] for line in hunks if line.startswith(b"+")))


def _tasks_with(versions: Journal, names: set[str]) -> set[int]:
    def is_lost(version: Version) -> bool:
        return not names.isdisjoint(file_of(_name_of(side)) for side in (version.old, version.new))

    lost = (version for of_a_file in versions.files.values() for version in of_a_file if is_lost(version))
    return {task_id for version in lost for author in version.authors for task_id in author.tasks}


def _objects(folder: Folder, erasure: Erasure, written: list[Lines]) -> list[Path]:
    """Return the objects that hold a text, or all that a task added to one file. Git keeps each compressed."""
    home, found = folder.path / stored_paths.SNAPSHOTS, []
    for file in (*home.glob("objects/??/*"), *home.glob("scratch-*/objects/??/*")):
        with suppress(zlib.error):  # git is still writing it
            content = zlib.decompress(_read(file)).partition(b"\0")[2]
            lines = _telling(content) if written else Lines()
            if _holds_a_text(content, erasure) or any(some <= lines for some in written):
                found.append(file)
    index = home / "git" / "index"  # of a project with no repository. It would take those objects for stored
    return [*found, index] if found and index.exists() else found


def _holds_a_text(content: bytes, erasure: Erasure) -> bool:
    return any(text in content for text in erasure.as_bytes)


def _telling(content: bytes) -> Lines:
    return frozenset(line for line in map(bytes.strip, content.splitlines()) if len(line) > TRIVIAL_BYTES)


def _name_of(version: str) -> str:
    """Return the name of a version's stored content, or nothing if it has none."""
    mode, _, name = version.partition(" ")
    return name if mode.isdigit() else ""


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except FileNotFoundError:  # it was pruned meanwhile
        return b""
