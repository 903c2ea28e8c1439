"""An earlier release's commands, server and hook, as real processes."""

import json
import subprocess
import sys

from tests.support.servers import Server


class Release:
    def __init__(self, python=sys.executable, paths=()):
        self._python, self.paths = python, paths
        self._start = f"import sys; sys.path[:0] = {list(map(str, paths))!r}"

    def run(self, project, *arguments, exit_code=0, module="flybridge_tui.commands", **options):
        command = [*self._command(module), *map(str, arguments)]
        done = subprocess.run(
            command, cwd=project, capture_output=True, encoding="utf-8", timeout=120, check=False, **options
        )
        assert done.returncode == exit_code, done.stdout + done.stderr
        return done

    def serve(self, project):
        return Server(project, "serve", command=self._command("flybridge_tui.commands"))

    def hook(self, session, event, **fields):
        payload = json.dumps(session.payload(event, **fields))
        done = self.run(session.project, session.host, module="flybridge.hosts.hook", input=payload)
        return done.stdout + done.stderr

    def _command(self, module):
        return [self._python, "-c", f"{self._start}; from {module} import main; main()"]
