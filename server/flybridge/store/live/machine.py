"""Identifying this machine and its current boot. The host name is not enough, since a network may change it."""

import hashlib
import os
import socket
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path


@cache
def identity() -> str:
    """Return an id that two processes share only if a pid means the same to both.

    It is a digest, since the system's own id is not meant to be passed on, and a board may be shared.
    """
    own = _system_id() or boot() or socket.gethostname()
    return hashlib.sha256(f"flybridge {own} {_pid_namespace()}".encode()).hexdigest()[:16]


@cache
def boot() -> str:
    """Return Linux's id of the current boot, from which processes' start times count. Empty on other systems."""
    return _text_of("/proc/sys/kernel/random/boot_id")


def name() -> str:
    """Return the machine's present name, with the pid namespace where there is one."""
    return f"{socket.gethostname()} {_pid_namespace()}".strip()


def _system_id() -> str:
    """Return the id that the system has for the machine. Empty if it has none, as in many containers."""
    if sys.platform == "darwin":
        import ctypes

        found, patience = ctypes.create_string_buffer(16), (ctypes.c_long * 2)(1, 0)
        if ctypes.CDLL(None).gethostuuid(found, patience) != 0:
            return ""
        return found.raw.hex()
    if sys.platform == "win32":
        import winreg

        with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, r"SOFTWARE\Microsoft\Cryptography") as key:
            return str(winreg.QueryValueEx(key, "MachineGuid")[0])
        return ""
    return _text_of("/etc/machine-id") or _text_of("/var/lib/dbus/machine-id")


def _pid_namespace() -> str:
    with suppress(OSError):
        return os.readlink("/proc/self/ns/pid")
    return ""


def _text_of(file: str) -> str:
    with suppress(OSError):
        return Path(file).read_text(encoding="ascii", errors="replace").strip()
    return ""
