"""Running a command of tmux.

It goes to the server that this process runs in or, outside tmux, to the user's default server. The address of any other
would have to come from the board, which agents can write, and a tmux server can make its clients run commands.
"""

import subprocess

from flybridge.model.errors import ConflictError
from flybridge.model.wording import one_line


def run(*arguments: str, timeout: float, text: str = "") -> list[str]:
    """Run tmux with `text` as its input, and return the lines of its output. Raises ConflictError if it fails."""
    try:
        done = subprocess.run(
            ["tmux", "-u", *arguments], input=text.encode(), capture_output=True, timeout=timeout, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ConflictError(f"tmux could not be asked: {error}") from error
    if done.returncode:
        raise ConflictError(f"tmux refused: {one_line(done.stderr.decode(errors='replace'))}")
    return done.stdout.decode(errors="replace").splitlines()
