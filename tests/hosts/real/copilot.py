"""The real GitHub Copilot CLI."""

from tests.hosts.real.programs import URL, Program


class Copilot(Program):
    name = "copilot"
    title = "Copilot CLI 1.0.102"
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

    @property
    def environment(self):
        return {"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1", "COPILOT_MODEL": "mock"}

    def command(self, prompt):
        return [self.modules / ".bin/copilot", "--trust-folder", "--allow-tool", "shell(touch)", "-p", prompt]
