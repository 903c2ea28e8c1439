"""Handing the terminal to the person's own editor."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from flybridge.model.errors import InvalidError

_EDITORS_WITH_LINE_ARGUMENT = ("vi", "vim", "nvim", "nano", "emacs", "emacsclient", "micro", "hx", "kak")  # as +N

Aside = Callable[[], AbstractContextManager[object]]  # suspends the dashboard while the editor runs


def open_in_editor(file: Path, line: int | None = None, aside: Aside = nullcontext) -> int:
    """Open the file in $VISUAL or $EDITOR, wait until the editor ends, and return its exit code."""
    if not (editor := os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()):
        raise InvalidError("Set $EDITOR to open an editor from here.")
    try:
        command = shlex.split(editor, posix=os.name == "posix")
    except ValueError as error:
        raise InvalidError(f"{editor} could not be started: {error}. Correct $VISUAL or $EDITOR.") from error
    if line and Path(command[0]).stem in _EDITORS_WITH_LINE_ARGUMENT:
        command.append(f"+{line}")
    with aside():
        try:
            return subprocess.run([*command, str(file)], check=False).returncode
        except OSError as error:
            failure = error.strerror  # raised below: raising inside `aside` would leave the dashboard suspended
    raise InvalidError(f"{editor} could not be started: {failure}. Correct $VISUAL or $EDITOR.")


def write_draft(text: str) -> Path:
    """Write the text to a temporary file that only the person can read, and return its path."""
    handle, name = tempfile.mkstemp(prefix="flybridge-task-", suffix=".md")
    with open(handle, "w", encoding="utf-8", errors="replace") as file:
        file.write(text)
    return Path(name)


def edited(text: str, aside: Aside = nullcontext) -> str:
    """Let the person edit the text in their editor, and return the result.

    Raises if the editor fails. If it had saved something by then, the temporary file is kept and the error names it.
    """
    file, is_kept = write_draft(text), False
    try:
        before = file.read_bytes()
        code = open_in_editor(file, aside=aside)
        if code:
            is_kept = file.exists() and file.read_bytes() != before
            problem = f"The editor ended with code {code}, so its text was not taken."
            if is_kept:
                problem += f" What it saved is in {file}."
            raise InvalidError(problem)
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InvalidError(f"The editor's file, {file}, cannot be read: {error.strerror}.") from error
    finally:
        if not is_kept:
            file.unlink(missing_ok=True)
