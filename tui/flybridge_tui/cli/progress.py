"""Telling on stderr what a slow command is at."""

import re
import shutil
import sys
from typing import Self

import click

from flybridge.model.wording import one_line

_ELAPSED = re.compile(r": \d+ s$")


class ProgressLine:
    """On a terminal, one line that is written over. Elsewhere, a line for each step."""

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
