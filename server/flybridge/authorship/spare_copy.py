"""A spare copy of a checkout's versions in its git folder, because `git clean -fdx` deletes the board's folder.

The copy is made of hard links where the disk has them, so it takes no room, and it holds nothing that the board does
not. It also has the records of the open commands, one of which may be the one that deletes the board.

Hooks run this around every call that can change a file, so it imports little.
"""

from __future__ import annotations

import os

from flybridge import stored_paths, system
from flybridge.repo.checkout import git_folder_of, is_checkout
from flybridge.store.live import activity

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable

CALLS, ACTIVITY = "calls", "activity"  # in the copy's folder


def folder_of(board: str, checkout: str, versions_folder: str) -> str | None:
    """Return the folder of a checkout's spare copy, or None if git cannot delete the board from there."""
    if not (board.startswith(os.path.join(checkout, "")) and is_checkout(checkout)):
        return None
    return os.path.join(git_folder_of(checkout), stored_paths.SPARE_COPIES, os.path.basename(versions_folder))


def update(board: str, folder: str, spare: str, stored: Collection[str], callers: Iterable[str]) -> None:
    """Bring the spare copy of a folder of versions up to date.

    `stored` are the contents that were stored since the last update. `callers` are the agents with an open command.
    """
    if not os.path.exists(os.path.join(folder, stored_paths.CHECKOUT_STATE)):
        return
    contents, spare_contents = (os.path.join(top, stored_paths.CONTENTS) for top in (folder, spare))
    is_new = not os.path.exists(os.path.join(spare, stored_paths.CHECKOUT_STATE))
    if is_new:
        system.make_folders(os.path.dirname(os.path.dirname(spare)), spare_contents)
    changed = os.stat(contents).st_mtime_ns
    if is_new or (not stored and changed != os.stat(spare_contents).st_mtime_ns):
        mirror_folder(contents, spare_contents, set(os.listdir(contents)) - {"draft"})
    else:
        for name in stored:
            mirror(os.path.join(contents, name), os.path.join(spare_contents, name))
    os.utime(spare_contents, ns=(changed, changed))
    calls = os.path.join(board, stored_paths.CALLS)
    if os.path.isdir(calls):
        mirror_folder(calls, os.path.join(spare, CALLS), {name for name in os.listdir(calls) if name[0] != "."})
    names = {os.path.basename(activity.calls_file(board, name)) for name in callers}
    mirror_folder(os.path.join(board, stored_paths.ACTIVITY), os.path.join(spare, ACTIVITY), names)
    mirror(os.path.join(board, stored_paths.HEADER), os.path.join(spare, stored_paths.HEADER))
    for name in (stored_paths.JOURNAL, stored_paths.CHECKOUT_STATE):  # the state last, since it makes the rest count
        mirror(os.path.join(folder, name), os.path.join(spare, name))


def mirror_folder(original: str, copy: str, names: set[str]) -> None:
    """Make the folder `copy` hold these files of the folder `original`, and no others."""
    if not os.path.isdir(copy):
        os.mkdir(copy)
    for name in set(os.listdir(copy)) - names:
        os.remove(os.path.join(copy, name))
    for name in names:
        mirror(os.path.join(original, name), os.path.join(copy, name))


def mirror(original: str, copy: str) -> None:
    """Make `copy` a hard link to a file, or else a copy of it. Do nothing if the file is gone."""
    draft = f"{copy}.draft"
    try:
        if os.path.exists(copy) and os.path.samefile(original, copy):
            return
        if os.path.exists(draft):
            os.remove(draft)
        try:
            os.link(original, draft)
        except OSError:
            import shutil

            shutil.copyfile(original, draft)
    except FileNotFoundError:
        return
    system.replace(draft, copy)
