"""Reading and replacing single files safely."""

import json
import os
import re
import threading
import time
from contextlib import suppress
from pathlib import Path

from flybridge import stored_paths, system
from flybridge.model.errors import InvalidError
from flybridge.model.nesting import NESTING, too_deep
from flybridge.model.wording import one_line

DRAFT = re.compile(r"\.\d+-\d+\.tmp")
_TICK_NS = 20_000_000
_TO_WRITE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0)


def read_json(file: Path) -> object:
    return parse_json(file.read_bytes(), str(file))


def parse_json(content: bytes | str, name: str, *, unique_keys: bool = False, is_a_line: bool = False) -> object:
    """Parse JSON, or raise an InvalidError that gives `name`, the line and the cause.

    With `unique_keys`, a repeated key is an error. With `is_a_line`, the content is one line of a file and `name`
    already says which, so the error gives no line number.
    """
    pairs_hook = _without_repeats if unique_keys else None
    try:
        value = json.loads(content, object_pairs_hook=pairs_hook)
    except KeyError as error:
        raise InvalidError(f"{name} has the key '{one_line(error.args[0], 60)}' twice. Keep one.") from error
    except json.JSONDecodeError as error:
        if not content.strip():
            cause = "the file is empty"
        elif is_a_line:
            cause = error.msg
        else:
            cause = f"line {error.lineno}: {error.msg}"
        raise InvalidError(f"{name} is not valid JSON: {cause}.") from error
    except UnicodeDecodeError as error:
        place = ""
        if not is_a_line:
            line = error.object[: error.start].count(b"\n") + 1
            place = f" (line {line})"
        raise InvalidError(f"{name} is not UTF-8 text{place}. Save it as UTF-8.") from error
    except ValueError as error:
        raise InvalidError(f"{name} holds a number that is too long to read.") from error
    except RecursionError:
        pass
    else:
        if not too_deep(value):
            return value
    raise InvalidError(f"{name} is nested more than {NESTING} levels deep.")


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    document = {}
    for key, value in pairs:
        if key in document:
            raise KeyError(key)
        document[key] = value
    return document


def stamp(status: os.stat_result) -> str:
    """Return a file's modification time, size and inode as a text, which shows a change without reading the file."""
    return f"{status.st_mtime_ns}:{status.st_size}:{status.st_ino}"


def replace_file(file: Path | str, content: bytes, *, durable: bool = False) -> os.stat_result:
    """Replace a file atomically, and return the new file's status. With `durable`, also sync it to disk."""
    folder = os.path.dirname(file) or "."
    draft = f"{folder}{os.sep}.{os.getpid()}-{threading.get_ident()}.tmp"
    try:
        descriptor = _create(draft, folder)
        try:
            rest = memoryview(content)
            while rest:
                rest = rest[os.write(descriptor, rest) :]
            if durable:
                system.sync(descriptor)
            written = None
            if os.utime in os.supports_fd:
                written = _backdate(descriptor)
        finally:
            os.close(descriptor)
        written = written or _backdate(draft)
        system.replace(draft, file)
    except OSError:
        with suppress(OSError):
            os.unlink(draft)
        raise
    if durable:
        sync_folder(Path(folder))
    return written


def _backdate(file: int | str) -> os.stat_result:
    """Set the file's time back by one clock tick, and return its status.

    File times advance only every few milliseconds, so an edit that follows at once could otherwise get the same time.
    """
    earlier = time.time_ns() - _TICK_NS
    os.utime(file, ns=(earlier, earlier))
    return os.stat(file)


def _create(draft: str, folder: str) -> int:
    try:
        return os.open(draft, _TO_WRITE, 0o666)
    except FileNotFoundError:
        Path(folder).mkdir(exist_ok=True)
        return os.open(draft, _TO_WRITE, 0o666)


def sync_folder(folder: Path) -> None:
    """Make a new file's name survive a power cut. Windows cannot open a folder, and journals names by itself."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            system.sync(descriptor)
        finally:
            os.close(descriptor)


def keep_damaged(board: Path, name: str, content: bytes) -> Path:
    """Save bytes that are about to be replaced in `damaged/`, and return the file. Equal bytes are saved only once."""
    import hashlib

    kept = board / stored_paths.DAMAGED / f"{name}.{hashlib.sha256(content).hexdigest()[:10]}"
    if not kept.exists():
        replace_file(kept, content, durable=True)
    return kept


def move_to_damaged(board: Path, *paths: Path) -> Path:
    """Move files and folders into a new folder in `damaged/` that is named after the time, and return that folder."""
    import tempfile

    (board / stored_paths.DAMAGED).mkdir(exist_ok=True)
    kept = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S."), dir=board / stored_paths.DAMAGED))
    for path in paths:
        with suppress(FileNotFoundError):
            path.rename(kept / path.name)
    return kept
