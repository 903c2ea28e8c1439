"""Starting Copilot CLI."""

from collections.abc import Sequence

from flybridge.hosts import handover
from flybridge.hosts.copilot import HOST
from flybridge.hosts.host_launcher import HostLauncher


class CopilotLauncher(HostLauncher):
    session_variables = ("COPILOT_CLI", "COPILOT_PROJECT_DIR", "COPILOT_AGENT_SESSION_ID")

    def command(self, extra: Sequence[str], session: str, *, in_window: bool) -> list[str]:
        command = [HOST.program, *extra]
        if session:
            command.append(f"--resume={session}")
        if in_window:
            command.append(f"--interactive={handover.OPENER}")
        return command


LAUNCH = CopilotLauncher()
