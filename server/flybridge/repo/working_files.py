"""Reading and replacing files in a working tree, without ever overwriting an edit."""

import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from flybridge import system
from flybridge.model.contents import LINK, File
from flybridge.model.errors import ConflictError
from flybridge.repo.branching.worktrees import names


def read(file: Path) -> File | None:
    if file.is_symlink():
        return File(LINK, os.fsencode(os.readlink(file)))
    if not file.is_file():
        return None
    return File("100755" if file.stat().st_mode & stat.S_IXUSR else "100644", file.read_bytes())


def replace(checkout: Path, before: Mapping[str, File | None], after: Mapping[str, File | None]) -> None:
    """All or nothing. Each file is compared once more at the moment before it is replaced."""
    if changed := [path for path in after if read(checkout / path) != before[path]]:
        raise _edited_meanwhile(changed)
    done: list[str] = []
    try:
        for path in sorted(after, key=lambda path: after[path] is not None):  # a file may make way for a folder
            _swap(checkout, path, before[path], after[path])
            done.append(path)
    except BaseException:
        for path in reversed(done):
            with suppress(ConflictError):
                _swap(checkout, path, after[path], before[path])
        raise


def _swap(checkout: Path, path: str, old: File | None, new: File | None) -> None:
    file = checkout / path
    if file.parent.resolve() != file.parent:
        raise ConflictError(f"The folder of {names([path])} has become a link. Nothing was changed.")
    draft = file.with_name(f".flybridge-{os.urandom(4).hex()}")
    try:
        if new:
            file.parent.mkdir(parents=True, exist_ok=True)
            _write(draft, new, file.stat().st_mode if old and old.mode != LINK else None)
        if read(file) != old:
            raise _edited_meanwhile([path])
        if new:
            system.replace(draft, file)
        else:
            file.unlink()
            _remove_empty_folders(checkout, file)
    finally:
        draft.unlink(missing_ok=True)


def _write(draft: Path, file: File, permissions: int | None) -> None:
    if file.mode == LINK:
        draft.symlink_to(os.fsdecode(file.content))
        return
    draft.write_bytes(file.content)
    bits = stat.S_IMODE(draft.stat().st_mode if permissions is None else permissions)
    if bool(bits & stat.S_IXUSR) != (file.mode == "100755"):
        bits = bits & ~0o111 if bits & stat.S_IXUSR else bits | (bits & 0o444) >> 2
    draft.chmod(bits)


def _remove_empty_folders(checkout: Path, file: Path) -> None:
    with suppress(OSError):
        for folder in file.parents[: len(file.relative_to(checkout).parents) - 1]:
            folder.rmdir()


def _edited_meanwhile(paths: list[str]) -> ConflictError:
    return ConflictError(f"{names(paths)} changed after the preview, so nothing was changed. Try again.")
