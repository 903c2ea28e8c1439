"""The real GitHub Copilot CLI."""

import json
import os
import tempfile
from types import MappingProxyType

from tests.hosts.real.model import Use
from tests.hosts.real.programs import URL, Program, replace_in, without
from tests.support.projects import write

_UNPACKED = os.path.join(tempfile.gettempdir(), f"flybridge-tests-copilot-{os.getuid()}")  # or 235 MB for each test


class Copilot(Program):
    name = "copilot"
    title = "Copilot CLI 1.0.102"
    cannot = MappingProxyType(
        {"diamond": "only in windows; headless it refuses what it would ask", **without("auto", "teammate", "detached")}
    )
    untested = ("sandbox",)
    shell_title = "bash"
    prompt_flags = ("-i",)
    run_args = ("--allow-tool=write",)

    def __init__(self, project, home):
        super().__init__(project, home)
        self._written = {}
        write(home, ".copilot/config.json", json.dumps({"trustedFolders": [str(project)]}))

    @property
    def environment(self):
        model = {"COPILOT_PROVIDER_BASE_URL": f"{URL}/v1", "COPILOT_MODEL": "mock"}
        return model | {"COPILOT_OFFLINE": "true", "COPILOT_CACHE_HOME": _UNPACKED}

    def command(self, prompt):
        return [*self.interactive(), "--allow-tool=shell", "--allow-tool=write", "-p", prompt]

    def interactive(self):
        return [self.modules / ".bin/copilot"]

    def skip_hooks(self):
        write(self.home, ".copilot/config.json", "{}")
        return "not trusted"

    def shell(self, command):
        return Use("bash", {"command": command, "description": "Run it"})

    def put(self, path, text):
        """Its tool for a new file refuses one that is there."""
        file = str(self.project / path)
        old, self._written[file] = self._written.get(file), text
        if old:
            return Use("edit", {"path": file, "old_str": old, "new_str": text})
        return Use("create", {"path": file, "file_text": text})

    def edit(self, old, new):
        return [Use("edit", {"path": str(self.project / "prices.py"), "old_str": old, "new_str": new})]

    def looks(self, folder):
        found = Use("glob", {"pattern": "**/*.txt", "paths": str(folder)})
        return [Use("view", {"path": f"{folder}/docs/notes.txt"}), found]

    def board(self, tool, **arguments):
        return Use(f"flybridge-{tool}", arguments)

    def spawn(self, role, *, background=False):
        return self._task(role, f"worker {role}", f"ROLE_{role} work", "background" if background else "sync")

    def ask(self, role, job):
        return self._task(role, job, f"{job}\nROLE_{role}", "sync")

    def _task(self, role, description, prompt, mode):
        task = {"name": f"helper-{role.lower()}", "description": description, "prompt": prompt}
        return Use("task", task | {"agent_type": "general-purpose", "mode": mode})


class CopilotWithItsExtension(Copilot):
    def after_init(self):
        """Experimental features are on, and the extension is allowed as its dialog's second choice does it."""
        write(self.home, ".copilot/settings.json", json.dumps({"experimental": True}))
        allowed = json.dumps({"kind": "extension-permission-access", "extensionName": "project:flybridge"})
        replace_in(self.home / ".copilot/permissions-config.json", "[", f"[{allowed},", 1)
