"""Reports a slow command's progress on stderr."""

import re
import shutil
import sys
from typing import Self

import click

from flybridge.model.wording import one_line

_ELAPSED = re.compile(r": \d+ s$")


class ProgressLine:
    """Progress on stderr. A terminal gets one line that is overwritten, and a file or pipe gets a line per step."""

    def __init__(self) -> None:
        self._shown = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def show(self, text: str) -> None:
        line = one_line(text, min(78, shutil.get_terminal_size().columns - 1))
        if sys.stderr.isatty():
            click.echo(f"\r{line:{len(self._shown)}}", err=True, nl=False)
        elif (line := _ELAPSED.sub("", line)) != self._shown:
            click.echo(line, err=True)
        self._shown = line

    def clear(self) -> None:
        if self._shown and sys.stderr.isatty():
            click.echo(f"\r{'':{len(self._shown)}}\r", err=True, nl=False)
        self._shown = ""
