"""One start of a host: in this terminal, or with none."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from flybridge.hosts import handover, registry
from flybridge.hosts.host import Host
from flybridge.model.run import Run
from flybridge.model.wording import one_line, without_escapes
from flybridge.runner.agent_prompts import as_data
from flybridge.store.live import processes
from flybridge.store.location import TOKEN_VARIABLE, UNATTENDED_VARIABLE

_TAIL_BYTES = 4_000
_PLAIN_SCREEN = "\x1b[?1049l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?2004l\x1b[?25h\x1b[0m\x1b[J\n"


class Launch:
    def __init__(self, process: subprocess.Popen[bytes], output: IO[bytes] | None, began: float) -> None:
        self._process, self._output, self.began = process, output, began

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    @property
    def was_killed(self) -> bool:
        return self.exit_code is not None and not 0 <= self.exit_code <= 128

    def account(self) -> str:
        """Return how the host exited, in words that follow its name."""
        code = self.exit_code or 0
        how = f"exited with {code}" if code else "exited"
        with suppress(ValueError):
            how = f"was killed by {signal.Signals(abs(code) % 128).name}" if self.was_killed else how
        return f"{how}: {words}" if not self.was_killed and (words := self._last_words()) else how

    def _last_words(self) -> str:
        if not self._output:
            return ""
        self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - _TAIL_BYTES))
        lines = [line for line in without_escapes(self._output.read().decode(errors="replace")).splitlines() if line]
        errors = [line for line in lines if "error" in line[:40].lower()]
        return one_line(errors[-1] if errors else " ".join(lines[-3:]), 400)


@contextmanager
def launched(
    host: Host, extra: Sequence[str], board: Path, checkout: Path, session: str, prompt: str, run: Run
) -> Iterator[Launch]:
    """Start the host. It and what it has started are gone afterwards."""
    prompt, in_window = as_data(prompt), run.in_window
    launcher = registry.launchers()[host.name]
    handover.drop(run.token)  # a supervisor that was killed may have left one
    with ExitStack() as stack:
        given = output = None
        if in_window:
            stack.enter_context(_terminal_restored())
        else:
            output = stack.enter_context(tempfile.TemporaryFile())
        if in_window and not launcher.reads_stdin_in_window:
            stack.callback(handover.drop, run.token)
            handover.leave(str(board), run.token, prompt)
        else:
            given = stack.enter_context(tempfile.TemporaryFile())
            given.write(prompt.encode())
            given.seek(0)
        command = launcher.command(extra, session, in_window=in_window)
        variables = os.environ | {"PWD": str(checkout), TOKEN_VARIABLE: run.token}
        variables |= {} if in_window else {UNATTENDED_VARIABLE: "1"}
        began = time.time()
        process = subprocess.Popen(command, cwd=checkout, env=variables, stdin=given, stdout=output, stderr=output)
        try:
            yield Launch(process, output, began)
        finally:
            if process.poll() is None:
                processes.end_tree(process.pid)
            process.wait()


@contextmanager
def _terminal_restored() -> Iterator[None]:
    """Restore the terminal's modes after the block, since a host that is killed leaves its own on."""
    if sys.platform == "win32":
        raise OSError("Windows has no tmux, so no agent runs in a window there.")
    import termios

    modes = termios.tcgetattr(0)
    try:
        yield
    finally:
        with suppress(termios.error, OSError):  # the window may be gone
            termios.tcsetattr(0, termios.TCSAFLUSH, modes)
            print(_PLAIN_SCREEN, flush=True)
