"""Handing the terminal to the person's own editor."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from flybridge.model.errors import InvalidError

_TAKE_A_LINE = ("vi", "vim", "nvim", "nano", "emacs", "emacsclient", "micro", "hx", "kak")  # as +N

Aside = Callable[[], AbstractContextManager[object]]  # takes a dashboard off the screen meanwhile


def open_in_editor(file: Path, line: int | None = None, aside: Aside = nullcontext) -> int:
    """Returns the editor's exit code."""
    if not (editor := os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()):
        raise InvalidError("Set $EDITOR to open an editor from here.")
    try:
        command = shlex.split(editor, posix=os.name == "posix")
    except ValueError as error:
        raise InvalidError(f"{editor} could not be started: {error}. Correct $VISUAL or $EDITOR.") from error
    place = [f"+{line}"] if line and Path(command[0]).stem in _TAKE_A_LINE else []
    with aside():
        try:
            return subprocess.run([*command, *place, str(file)], check=False).returncode
        except OSError as error:
            failure = error.strerror  # an exception would leave the dashboard suspended
    raise InvalidError(f"{editor} could not be started: {failure}. Correct $VISUAL or $EDITOR.")


def write_draft(text: str) -> Path:
    """A file that only the person can read."""
    handle, name = tempfile.mkstemp(prefix="flybridge-task-", suffix=".md")
    with open(handle, "w", encoding="utf-8", errors="replace") as file:
        file.write(text)
    return Path(name)


def edited(text: str, aside: Aside = nullcontext) -> str:
    """The text as the editor left it. What a failing editor had saved is kept in its file."""
    file, is_kept = write_draft(text), False
    try:
        before = file.read_bytes()
        code = open_in_editor(file, aside=aside)
        if code:
            is_kept = file.exists() and file.read_bytes() != before
            kept = f" What it saved is in {file}." if is_kept else ""
            raise InvalidError(f"The editor ended with code {code}, so its text was not taken.{kept}")
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InvalidError(f"The editor's file, {file}, cannot be read: {error.strerror}.") from error
    finally:
        if not is_kept:
            file.unlink(missing_ok=True)
