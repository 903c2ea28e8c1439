"""Starting Gemini CLI."""

from collections.abc import Sequence

from flybridge.hosts import handover
from flybridge.hosts.gemini import HOST
from flybridge.hosts.host_launcher import HostLauncher


class GeminiLauncher(HostLauncher):
    runs_headless = False  # with no terminal it drops every tool that would ask for permission
    session_variables = ("GEMINI_CLI",)

    def command(self, extra: Sequence[str], session: str, *, in_window: bool) -> list[str]:
        command = [HOST.program, *extra]
        if session:
            command += ["--resume", session]
        return [*command, f"--prompt-interactive={handover.OPENER}"]


LAUNCH = GeminiLauncher()
