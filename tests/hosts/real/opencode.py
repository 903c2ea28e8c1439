"""The real OpenCode."""

from tests.hosts.real.programs import Program


class OpenCode(Program):
    name = "opencode"
    title = "OpenCode 1.19.5"
    untested = (
        "tools",
        "skipped_hooks",
        "subfolder",
        "message",
        "nesting",
        "redirect",
        "pause",
        "stop",
        "budget",
        "background",
        "waking",
        "rule",
        "compaction",
        "panels",
        "tokens",
        "stuck",
        "lines",
        "worktree",
        "states",
        "answering",
        "question",
        "window",
        "diamond",
        "refused",
    )
