"""What a command says beside its output: remarks, waits and progress."""

import sys
from contextlib import AbstractContextManager

import click

from flybridge.board.lock_waits import telling_of_waits
from flybridge.model.wording import one_line
from flybridge_tui.cli.progress import ProgressLine


def remark(text: str) -> None:
    click.echo(f"flybridge: {one_line(text, 2000)}", err=True)


def telling_on_stderr() -> AbstractContextManager[None]:
    """Return a context in which lock waits and long jobs are reported on stderr.

    On a terminal, a job's progress takes one line, which is cleared afterwards.
    """
    line = ProgressLine()

    def tell(text: str) -> None:
        line.clear()
        remark(text)

    def redraw(text: str) -> None:
        if text:
            line.show(text)
        else:
            line.clear()

    if sys.stderr and sys.stderr.isatty():
        return telling_of_waits(tell, redraw)
    return telling_of_waits(tell, None)
