"""Putting a part into its file and taking it out, so that the file ends up byte for byte as it was."""

import codecs
import os
from contextlib import suppress
from pathlib import Path

from tomlkit.exceptions import TOMLKitError

from flybridge import stored_paths, system
from flybridge.model.errors import InvalidError
from flybridge.model.wording import one_line
from flybridge.setup.parts import HookFilePart, Part
from flybridge.store.user.user_data import data_folder, key_of


def text_of(part: Part) -> str:
    return _decode(part, _read(part.file))


def is_current(part: Part) -> bool:
    """True if adding the part would change nothing."""
    content = _read(part.file)
    return _edited(part, content, adding=True) == content


def is_present(part: Part) -> bool:
    """True if the file holds the part, in this or another version."""
    content = _read(part.file)
    return _edited(part, content, adding=False) != content


def add(part: Part) -> bool:
    """Put the part into its file, and return True if the file changed."""
    before = _read(part.file)
    after = _edited(part, before, adding=True)
    if after == before:
        return False
    # Keep a copy if removing the part would not restore the file, say because it had an empty "mcpServers".
    if before is not None and not is_present(part) and _edited(part, after, adding=False) != before:
        _write(_backup_file(part), before, mode=0o600)
    _write(part.file, after)
    return True


def remove(part: Part) -> bool:
    """Take the part out of its file, and return True if the file changed."""
    before, original = _read(part.file), _read(_backup_file(part))
    after = _edited(part, before, adding=False)
    if after == before:
        return False
    if original is not None and _edited(part, original, adding=True) == before:
        after = original
    _write(part.file, after)
    _write(_backup_file(part), None)
    if isinstance(part, HookFilePart):
        _remove_empty_folders(part.file)
    return True


def _remove_empty_folders(file: Path) -> None:
    """Remove the empty folders above a file, up to and including the host's own, such as `.github`."""
    for depth, hosts_folder in enumerate(file.parents[:3], 1):
        if hosts_folder.name.startswith("."):
            with suppress(OSError):
                for folder in file.parents[:depth]:
                    folder.rmdir()
            return


def _backup_file(part: Part) -> Path:
    """Return where a copy of the part's file, from before the part was added, is kept."""
    return data_folder() / stored_paths.HOST_SETTINGS / key_of(part.file / part.what)


def _edited(part: Part, content: bytes | None, *, adding: bool) -> bytes | None:
    """Return a file's content with the part added or removed. None stands for no file.

    A byte order mark and Windows line ends are kept.
    """
    text = _decode(part, content)
    try:
        edited = part.added_to(text) if adding else part.removed_from(text)
    except (ValueError, TypeError, RecursionError, TOMLKitError) as error:
        raise InvalidError(f"{part.file} cannot be understood: {one_line(str(error)).rstrip('.')}.") from error
    if edited == text:
        return content
    if not edited:
        return None
    content = content or b""
    encoding = "utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8"
    if b"\r\n" in content:
        edited = edited.replace("\n", "\r\n")
    return edited.encode(encoding)


def _decode(part: Part, content: bytes | None) -> str:
    try:
        return (content or b"").decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise InvalidError(f"{part.file} is not UTF-8 text.") from error


def _read(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InvalidError(f"{file} cannot be read: {error.strerror}.") from error


def _write(file: Path, content: bytes | None, mode: int = 0o666) -> None:
    """Replace the file atomically, or delete it if `content` is None.

    A symbolic link is followed. The file keeps its permissions, since settings may hold secrets.
    """
    target = file.resolve()
    if content is None:
        target.unlink(missing_ok=True)
        if target.parent.name.startswith("."):
            with suppress(OSError):
                target.parent.rmdir()  # only if it is empty
        return
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(mode)
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.write_bytes(content)
        system.replace(draft, target)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise InvalidError(f"{file} cannot be written: {error.strerror}.") from error
