"""What the system says of a host's process now: its terminal, its folder, and whether keys go to it."""

import subprocess
import sys
from pathlib import Path

import psutil

from flybridge.hosts.host_input import NoWayInError

_HAS_QUIT = "its host has quit"


def terminal_and_folder(pid: int) -> tuple[str, str]:
    """Return the process's terminal device, or "" if it has none, and its working directory."""
    try:
        process = psutil.Process(pid)
        if sys.platform == "win32":
            return "", process.cwd()
        return process.terminal() or "", process.cwd()
    except (psutil.Error, SystemError) as error:
        raise NoWayInError(_HAS_QUIT) from error


def is_in_front(pid: int) -> bool:
    """True if the process runs, and is in the group that reads its terminal."""
    if sys.platform == "linux":
        try:
            state, _, group, _, _, front_group, *_ = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        except OSError as error:
            raise NoWayInError(_HAS_QUIT) from error
    else:
        listed = subprocess.run(["ps", "-o", "stat=,pgid=,tpgid=", "-p", str(pid)], capture_output=True, check=False)
        if listed.returncode:
            raise NoWayInError(_HAS_QUIT)
        state, group, front_group = listed.stdout.split()
    return group == front_group and not state.startswith((b"T", b"Z"))  # stopped, or a zombie
