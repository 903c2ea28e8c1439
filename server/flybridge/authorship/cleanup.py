"""Deleting the versions and the call records that are no longer needed."""

import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from flybridge import stored_paths
from flybridge.authorship import calls, journal, slow_git, stored_contents
from flybridge.authorship.checkout_folder import HeldFolder, as_lines, folder_of
from flybridge.store.disk import replace_file

CAP_BYTES = 256 * 1024 * 1024  # of one checkout's stored contents
_CALL_SECONDS = 86_400  # after which the record of a call that nothing has closed is deleted


def prune(board: Path, checkouts: Collection[Path], is_needed: Callable[[int], bool], oldest: float) -> None:
    """Delete old versions, the folders of checkouts that are gone, and stale call records.

    A journal keeps everything from the start of the first task that `is_needed`, and everything after the time
    `oldest`.
    """
    present = {Path(folder_of(str(board), str(checkout))): checkout for checkout in checkouts}
    for folder in board.glob(journal.FOLDERS):
        if folder in present:
            with HeldFolder(str(board), str(present[folder])) as held:
                _prune_checkout(held, is_needed, oldest)
        else:
            shutil.rmtree(folder, ignore_errors=True)
            slow_git.forget(str(board), str(folder))
    for file in Path(calls.folder_of(str(board))).glob("*"):
        with suppress(FileNotFoundError):
            if time.time() - file.stat().st_mtime > _CALL_SECONDS:
                file.unlink()
    for of_format_2 in stored_paths.CALLS_OF_FORMAT_2:
        shutil.rmtree(board / of_format_2, ignore_errors=True)


def _prune_checkout(held: HeldFolder, is_needed: Callable[[int], bool], oldest: float) -> None:
    """Drop the old lines of one checkout's journal, and the stored contents that are not to be kept."""
    held.save()
    file = Path(held.folder, stored_paths.JOURNAL)
    lines = []
    if file.exists():
        lines = list(journal.lines_in(file))
    wanted = (
        n for n, one in enumerate(lines) if one.get("time", 0) >= oldest or any(map(is_needed, one.get("begins", ())))
    )
    if first := next(wanted, len(lines)):
        lines = lines[first:]
        held.state.journal_bytes = replace_file(file, as_lines(lines)).st_size
    sizes = {content.name: content.stat().st_size for content in Path(held.contents.folder).iterdir()}
    present = {_content_file_of(known[1]) for known in held.state.files.values()}
    for name in sizes.keys() - _contents_to_keep(lines, present, sizes):
        Path(held.contents.folder, name).unlink()


def _contents_to_keep(lines: list[dict[str, Any]], present: set[str], sizes: dict[str, int]) -> set[str]:
    """Return the names of the stored contents to keep, within `CAP_BYTES`.

    The files whose versions take the most room lose all of them, and other files lose none. Present contents always
    stay. So does whatever an undo replaced, so that the undo can be taken back.
    """
    kept = set(present)
    by_path = defaultdict[str, set[str]](set)
    for line in lines:
        if "path" in line:
            names = {_content_file_of(line.get(side, "")) for side in ("old", "new")}
            if "switch" in line:
                kept |= names
            else:
                by_path[line["path"]] |= names

    def room_for(names: set[str]) -> int:
        return sum(sizes.get(name, 0) for name in names)

    room = CAP_BYTES - room_for(kept)
    for names in sorted(by_path.values(), key=room_for):
        if (needed := room_for(names - kept)) <= room:
            kept |= names
            room -= needed
    return kept


def _content_file_of(version: str) -> str:
    """Return the name of the file in `contents/` that holds a version."""
    return stored_contents.file_of(version.partition(" ")[2])
