"""Every file of a board that an erasure changes, in its folder and among its backups.

Each function yields a `Rewrite` for every file that would change, and writes nothing. The index is left out, since
it is rebuilt. Nor are stored versions and snapshots, which are deleted and never changed.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from flybridge import stored_paths
from flybridge.model.erasure import Erasure
from flybridge.store.erasure import contents
from flybridge.store.folder import TASK_FILE, Folder, Header
from flybridge.store.recovery import backups
from flybridge.store.user import review_files


class Rewrite(NamedTuple):
    file: Path
    old: bytes
    new: bytes


def everywhere(folder: Folder, erasure: Erasure) -> Iterator[Rewrite]:
    for places in (in_log, in_record_files, in_patches, in_origins, in_comments, in_activity, in_copies):
        yield from places(folder, erasure)


def in_log(folder: Folder, erasure: Erasure) -> Iterator[Rewrite]:
    for segment in sorted(folder.path.glob(f"{stored_paths.LOG}/*.jsonl")):
        yield from _rewrite(segment, partial(contents.of_log, erasure))


def in_record_files(folder: Folder, erasure: Erasure) -> Iterator[Rewrite]:
    task_files = [file for file in folder.path.iterdir() if TASK_FILE.fullmatch(file.name)]
    for file in (
        *task_files,
        *folder.path.glob(f"{stored_paths.AGENTS}/*.json"),
        *folder.path.glob(f"{stored_paths.WORKFLOWS}/*.json"),
    ):
        yield from _rewrite(file, partial(contents.of_record_file, erasure, _table_of(file), file.name))


def in_patches(folder: Folder, erasure: Erasure) -> Iterator[Rewrite]:
    for file in (*folder.path.glob(f"{stored_paths.DIFFS}/task_*"), *folder.worktrees.glob("task_*.patch")):
        yield from _rewrite(file, partial(contents.of_patch, erasure, file.name))


def in_origins(folder: Folder, erasure: Erasure) -> Iterator[Rewrite]:
    for file in folder.path.glob(f"{stored_paths.ORIGINS}/*.jsonl"):
        yield from _rewrite(file, partial(contents.of_origins, erasure))


def in_activity(folder: Folder, erasure: Erasure) -> Iterator[Rewrite]:
    """Yield the rewrites of the files that hooks write without the board's lock. Each file keeps its length."""
    patterns = [f"{stored_paths.ACTIVITY}/*.{ending}" for ending in ("jsonl", "tmp", "writer")]
    patterns += [f"{stored_paths.CALLS}/*", f"{stored_paths.LINES}/*/*.json*"]
    patterns += [f"{calls}/*" for calls in stored_paths.CALLS_OF_FORMAT_2]
    for pattern in patterns:
        for file in folder.path.glob(pattern):
            yield from _rewrite(file, partial(contents.of_json_lines, erasure))


def in_comments(folder: Folder, erasure: Erasure) -> Iterator[Rewrite]:
    for file in review_files.comment_files(folder.path):
        yield from _rewrite(file, partial(contents.of_comment, erasure))


def in_copies(folder: Folder, erasure: Erasure) -> Iterator[Rewrite]:
    """Yield the rewrites of the files in `damaged/` and in the backups.

    A copy of an earlier board uses the same ids for other tasks, so no task is erased from it by id.
    """
    header = folder.header() or Header("")
    for copy in (*folder.path.glob(f"{stored_paths.DAMAGED}/*"), *backups.folders_of(folder, header.id)):
        fitting = erasure
        if not _may_hold_the_tasks(copy, erasure):
            fitting = erasure.of_another_board()
        files = [copy]
        if copy.is_dir():
            files = sorted(copy.rglob("*"))
        for file in files:
            yield from _rewrite(file, _rule_for(fitting, file))


def _rule_for(erasure: Erasure, file: Path) -> Callable[[bytes], bytes]:
    if ".jsonl" in file.name:
        return partial(contents.of_log, erasure)
    if file.parent.name == stored_paths.DIFFS:
        return partial(contents.of_patch, erasure, file.name)
    if file.name == stored_paths.HEADER:
        return lambda content: content
    return partial(contents.of_record_file, erasure, _table_of(file), file.name)


def _may_hold_the_tasks(copy: Path, erasure: Erasure) -> bool:
    if not (erasure.tasks and (segments := sorted(copy.glob(f"{stored_paths.LOG}/*.jsonl")))):
        return True
    creations = [b'"created_at":%r' % time for time in erasure.tasks.values()]
    return any(creation in content for content in map(Path.read_bytes, segments) for creation in creations)


def _table_of(file: Path) -> str:
    if file.name.startswith("task_"):
        return "tasks"
    if file.name.startswith("workflow_"):
        return "workflows"
    return "agents"


def _rewrite(file: Path, rule: Callable[[bytes], bytes]) -> Iterator[Rewrite]:
    with suppress(FileNotFoundError, IsADirectoryError, PermissionError):  # `forget` names what it could not reach
        old = file.read_bytes()
        if (new := rule(old)) != old:
            yield Rewrite(file, old, new)
