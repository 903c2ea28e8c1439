"""Starting Codex."""

from collections.abc import Sequence

from flybridge.hosts import handover
from flybridge.hosts.codex import HOST
from flybridge.hosts.host_launcher import HostLauncher


class CodexLauncher(HostLauncher):
    session_variables = ("CODEX_THREAD_ID",)

    def command(self, extra: Sequence[str], session: str, *, in_window: bool) -> list[str]:
        resume, session_id = [], []
        if session:
            resume, session_id = ["resume"], [session]
        if in_window:
            # A session in Codex's daemon would have neither our environment nor a process that we can end.
            return [HOST.program, *resume, "--no-daemon", *extra, "--", *session_id, handover.OPENER]
        return [HOST.program, "exec", *extra, *resume, "--", *session_id, "-"]


LAUNCH = CodexLauncher()
