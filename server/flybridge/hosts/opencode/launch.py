"""Starting OpenCode."""

import sys
from collections.abc import Sequence

from flybridge.hosts import handover
from flybridge.hosts.host_launcher import HostLauncher
from flybridge.hosts.opencode import HOST

# -P keeps the project's own modules from being taken for Python's.
_HEADLESS = (sys.executable, "-P", "-m", "flybridge.hosts.opencode.turn")


class OpenCodeLauncher(HostLauncher):
    session_variables = ("OPENCODE", "OPENCODE_PID")

    def command(self, extra: Sequence[str], session: str, *, in_window: bool) -> list[str]:
        arguments = list(extra)
        if session:
            arguments.append(f"--session={session}")
        if not in_window:
            return [*_HEADLESS, *arguments]
        if session:
            arguments.append("--mini")  # only the small interface takes a prompt for a session that it resumes
        return [HOST.program, *arguments, f"--prompt={handover.OPENER}"]


LAUNCH = OpenCodeLauncher()
