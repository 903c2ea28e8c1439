"""Starting Claude Code."""

from collections.abc import Sequence

from flybridge.hosts.claude import HOST
from flybridge.hosts.host_launcher import HostLauncher


class ClaudeLauncher(HostLauncher):
    reads_stdin_in_window = True
    session_variables = (
        *("CLAUDECODE", "CLAUDE_PID", "CLAUDE_PROJECT_DIR"),
        *("CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SESSION_ATTENDED"),
    )

    def command(self, extra: Sequence[str], session: str, *, in_window: bool) -> list[str]:
        command = [HOST.program, *extra]
        if session:
            command += ["--resume", session]
        if not in_window:
            command.append("-p")
        return command


LAUNCH = ClaudeLauncher()
