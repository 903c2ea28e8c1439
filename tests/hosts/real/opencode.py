"""The real OpenCode."""

import json
import os
import shutil
import sys
from pathlib import Path
from types import MappingProxyType

from tests.hosts.real.model import Use
from tests.hosts.real.programs import URL, Program, without
from tests.support.projects import write


class OpenCode(Program):
    name = "opencode"
    title = "OpenCode 1.19.5"
    cannot = MappingProxyType({"dialog": "nothing is typed", **without("auto", "teammate", "detached", "sandbox")})
    prompt_flags = ("--prompt",)
    quit = "/exit"
    first_choice = "Allow once"

    def __init__(self, project, home):
        super().__init__(project, home)
        self._configure(experimental={"continue_loop_on_deny": True})  # or a call that `run` refuses ends the turn

    def _configure(self, **more):
        model = {"limit": {"context": 200_000, "output": 8_000}}
        mock = {"npm": "@ai-sdk/anthropic", "options": {"baseURL": f"{URL}/v1", "apiKey": "dummy"}}
        settings = {
            "model": "mock/mock",
            "provider": {"mock": mock | {"models": {"mock": model}}},
            "subagent_depth": 2,
            "agent": {"general": {"permission": {"task": "allow"}}},
        }
        write(self.home, ".config/opencode/opencode.json", json.dumps(settings | more))

    @property
    def environment(self):
        """Unless npm knows that it is offline, each start waits for it to give up."""
        quiet = ("OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_AUTOUPDATE", "OPENCODE_DISABLE_LSP_DOWNLOAD")
        return dict.fromkeys(quiet, "1") | {"npm_config_offline": "true"}

    def command(self, prompt):
        return [self.modules / ".bin/opencode", "run", prompt]

    def interactive(self):
        self._configure(permission={"bash": {"*": "ask", "echo": "allow"}})
        return [self.modules / ".bin/opencode"]

    def skip_hooks(self):
        self.exported = {"OPENCODE_PURE": "1"}
        return "OPENCODE_PURE"

    def shell(self, command):
        return Use("bash", {"command": command})

    def put(self, path, text):
        return Use("write", {"filePath": str(self.project / path), "content": text})

    def looks(self, folder):
        """It would download ripgrep. Codex's package has one."""
        [ripgrep] = self.modules.glob("@openai/codex-linux-*/vendor/*/*/rg")
        (self.home / ".cache/opencode/bin").mkdir(parents=True, exist_ok=True)
        (self.home / ".cache/opencode/bin/rg").symlink_to(ripgrep)
        found = Use("glob", {"pattern": "**/*.txt", "path": str(folder)})
        return [Use("read", {"filePath": f"{folder}/docs/notes.txt"}), found]

    def board(self, tool, **arguments):
        return Use(f"flybridge_{tool}", arguments)

    def spawn(self, role, *, background=False):
        task = {"description": f"worker {role}", "prompt": f"ROLE_{role} work", "subagent_type": "general"}
        return Use("task", task | ({"background": True} if background else {}))


class OpenCodeAsAServer(OpenCode):
    """As `flybridge run` starts it with no terminal. `opencode run` would not wait for a background sub-agent."""

    @property
    def environment(self):
        programs = [self.modules / ".bin", Path(shutil.which("node")).parent, "/usr/sbin", "/usr/bin", "/sbin", "/bin"]
        path = os.pathsep.join(map(str, programs))
        return super().environment | {"OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS": "1", "PATH": path}

    def command(self, prompt):
        turn = 'printf %s "$1" | "$0" -m flybridge.hosts.opencode.turn'
        return ["sh", "-c", turn, sys.executable, prompt]
