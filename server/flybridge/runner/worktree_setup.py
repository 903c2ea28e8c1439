"""Prepares a worktree for a host: copies the settings that git does not track, and runs the set-up command."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from flybridge.hosts import registry
from flybridge.hosts.host import Host
from flybridge.model.errors import ConflictError
from flybridge.model.wording import one_line
from flybridge.repo.branches import leftovers
from flybridge.repo.commands import run_command
from flybridge.repo.git import git
from flybridge.store.folder import Folder

_SET_UP_SECONDS = 1_800


def copy_host_settings(host: Host, folder: Folder, worktree: Path) -> None:
    """Copy the host's project settings from the main checkout into the worktree.

    Only files that git ignores there are copied, so that none becomes part of the task's changes.
    """
    setup = registry.setup_of(host.name)
    slots = setup.server_slots(str(folder.root)) + setup.hook_slots()
    slots += setup.extension_slots() + setup.extension_list_slots()
    with leftovers.noting_what_is_made(worktree):
        for name in {slot.file for slot in slots if (folder.root / slot.file).is_file()}:
            copy = worktree / name
            if copy.resolve().is_relative_to(worktree) and git(worktree, "check-ignore", "--", name, ok=(0, 1)):
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(folder.root / name, copy)


def set_up(command: str, folder: Folder, worktree: Path, tick: Callable[[float], None]) -> None:
    os.environ["FLYBRIDGE_PROJECT"] = str(folder.root)
    with leftovers.noting_what_is_made(worktree):
        done = run_command(command, worktree, _SET_UP_SECONDS, tick=tick)
    if done.exit_code != 0:
        how = "timed out" if done.exit_code is None else f"failed with exit {done.exit_code}"
        raise ConflictError(f"run.setup {how}. Its output ends: {one_line(done.tail[-400:], 400) or 'with nothing'}")
