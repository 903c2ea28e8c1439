"""What Linux, macOS and Windows do differently with files and command lines. Light enough for hooks."""

import os
import sys
import time

_APPEND_ONLY, _SHARED_WITH_ALL, _OPEN_ALWAYS = 0x4, 0x7, 4  # of Windows' CreateFile
_PLAIN_SIGNS = "_-.:/~+"  # inside a word, these have no special meaning to cmd, PowerShell or bash


def replace(draft: str | os.PathLike[str], file: str | os.PathLike[str]) -> None:
    """Rename `draft` over `file`. It retries briefly, since Windows refuses while a reader has the file open."""
    for pause in (0.001, 0.005, 0.02, 0.1, 0.5):
        try:
            return os.replace(draft, file)
        except PermissionError:
            time.sleep(pause)
    return os.replace(draft, file)


def make_folders(top: str | os.PathLike[str], folder: str | os.PathLike[str]) -> None:
    """Make a folder and its parents below `top`. Raises if `top` is missing, so a deleted board is not made again."""
    path = os.fspath(top)
    for name in os.path.relpath(folder, top).split(os.sep):
        path = os.path.join(path, name)
        try:  # noqa: SIM105 (contextlib is too slow to import here)
            os.mkdir(path)
        except FileExistsError:
            pass


def sync(descriptor: int) -> None:
    """Flush an open file to the storage medium. On macOS that takes F_FULLFSYNC: fsync stops at the drive's cache."""
    if sys.platform == "darwin":
        import errno
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):  # the file system lacks F_FULLFSYNC
                raise
    os.fsync(descriptor)


def appending(file: str, flags: int) -> int:
    """Open a file so that several processes can append to it without a lock. Pass this to `open` as its `opener`.

    On Windows O_APPEND seeks and then writes, so two writers could overwrite each other.
    """
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        return msvcrt.open_osfhandle(_winapi.CreateFile(file, _APPEND_ONLY, _SHARED_WITH_ALL, 0, _OPEN_ALWAYS, 0, 0), 0)
    return os.open(file, flags, 0o666)


def real_path(path: str | os.PathLike[str]) -> str:
    """Return the canonical path of a file, with links resolved and letter case as it is on disk.

    `os.path.realpath` does that on Linux and Windows, but on macOS it keeps the case that was typed.
    """
    real = os.path.realpath(path)
    return _as_listed(real) if sys.platform == "darwin" else real


def _as_listed(path: str) -> str:
    """Return an absolute path with each part that exists in the letter case that its folder lists."""
    folder, name = os.path.split(path)
    if not name:
        return path
    names = []
    try:
        if os.path.lexists(path):
            names = os.listdir(folder)
    except OSError:
        pass
    if name not in names:
        name = next((listed for listed in names if listed.casefold() == name.casefold()), name)
    return os.path.join(_as_listed(folder), name)


def command_line(words: list[str]) -> str:
    """Join words into a command line that both a host's shell and `shlex.split` can read.

    On Windows the shell may be cmd, PowerShell or bash, which share no way of quoting. So a path with a space is
    written with its folder's short (8.3) name. Raises ValueError, with the word, if a word would still need quotes.
    """
    if sys.platform == "win32":
        return " ".join(map(_unquoted, words))
    import shlex

    return shlex.join(words)


if sys.platform == "win32":

    def _unquoted(word: str) -> str:
        """Return a spelling of the word that needs no quotes in any Windows shell. Raises ValueError if none exists."""
        import ctypes

        def is_plain(text: str) -> bool:
            return all(sign.isalnum() or sign in _PLAIN_SIGNS for sign in text)

        if is_plain(word := word.replace("\\", "/")):
            return word
        folder, name = os.path.split(word)
        short = ctypes.create_unicode_buffer(32_768)
        ctypes.windll.kernel32.GetShortPathNameW(os.path.normpath(folder), short, len(short))
        if short.value and is_plain(plain := os.path.join(short.value, name).replace("\\", "/")):
            return plain
        raise ValueError(word)
