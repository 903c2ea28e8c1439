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
    """Meanwhile, waits for the lock and long jobs show. On a terminal a job has one line, which is cleared."""
    line = ProgressLine()

    def tell(text: str) -> None:
        line.clear()
        remark(text)

    def redraw(text: str) -> None:
        if text:
            line.show(text)
        else:
            line.clear()

    return telling_of_waits(tell, redraw if sys.stderr and sys.stderr.isatty() else None)
