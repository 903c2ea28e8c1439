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
    content = _read(part.file)
    return _changed(part, content, adding=True) == content


def is_present(part: Part) -> bool:
    content = _read(part.file)
    return _changed(part, content, adding=False) != content


def add(part: Part) -> bool:
    """Whether the file changed."""
    before = _read(part.file)
    after = _changed(part, before, adding=True)
    if after == before:
        return False
    # Removal cannot know that, say, an empty "mcpServers" was there before us.
    if before is not None and not is_present(part) and _changed(part, after, adding=False) != before:
        _write(_original(part), before, mode=0o600)
    _write(part.file, after)
    return True


def remove(part: Part) -> bool:
    before, original = _read(part.file), _read(_original(part))
    after = _changed(part, before, adding=False)
    if after == before:
        return False
    if original is not None and _changed(part, original, adding=True) == before:
        after = original
    _write(part.file, after)
    _write(_original(part), None)
    if isinstance(part, HookFilePart):
        _remove_empty_folders(part.file)
    return True


def _remove_empty_folders(file: Path) -> None:
    """Up to the host's own, such as `.github`."""
    depth = next((number for number, folder in enumerate(file.parents[:3], 1) if folder.name.startswith(".")), 0)
    with suppress(OSError):
        for folder in file.parents[:depth]:
            folder.rmdir()


def _original(part: Part) -> Path:
    return data_folder() / stored_paths.HOST_SETTINGS / key_of(part.file / part.what)


def _changed(part: Part, content: bytes | None, *, adding: bool) -> bytes | None:
    """None is no file. A byte order mark and Windows line ends are kept."""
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
    return edited.replace("\n", "\r\n" if b"\r\n" in content else "\n").encode(encoding)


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
    """Atomically, through a symbolic link, and with the file's own permissions: settings may hold secrets."""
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
