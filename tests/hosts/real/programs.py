"""The real hosts from npm: how each is started against the mock model, and what it calls its tools.

Each starts as it does for a person after `flybridge init`. Its own tools may be allowed ahead, but never Flybridge's.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import MappingProxyType

from tests.hosts.real.model import Model, Use
from tests.support.projects import write

PORT = 8400
URL = f"http://127.0.0.1:{PORT}"


def replace_in(file, old, new, count=-1):
    file.write_text(file.read_text(encoding="utf-8").replace(old, new, count), encoding="utf-8")


def without(*scenarios):
    """For the scenarios about a mode that only another host has."""
    return dict.fromkeys(scenarios, "not its mode")


class Program:
    cannot = MappingProxyType({})  # scenarios that the host does not allow, each with the reason
    untested = ()
    prompt_flags = ()  # before the first prompt of the interactive program
    allowing_echo = ()  # flags with which the interactive program runs `echo` unasked
    quit = "/quit"
    first_choice = "1. "  # in its dialog for a permission, where enter allows
    shell_title = "Bash"  # in a prompt for its shell tool
    run_args = ()  # for `flybridge run`: with these it writes files unasked, and asks for a shell command

    def __init__(self, project, home):
        self.project = project
        self.home = home
        self.modules = Path(os.environ["FLYBRIDGE_TEST_HOSTS"]).resolve() / "node_modules"
        self.folder = project  # in which it is started
        self.exported = {}  # by the person's shell
        self.output = home / "host-output.txt"

    def after_init(self):
        """What `init` leaves to the person."""

    def finish(self, role):
        return f"{role} is done"

    def write(self, path):
        return self.put(path, "FILE_CONTENT\n")

    def asking(self, command):
        """A shell call for which it asks, unless it was started with its own tools allowed."""
        return self.shell(command)

    def run(self, model):
        with self.running(model, self.command("ROLE_ROOT go")) as host:
            host.wait(240)
        assert host.returncode == 0, self.output.read_text(encoding="utf-8")

    @contextmanager
    def running(self, model, command, stdin=subprocess.DEVNULL, stdout=None):
        """The host sees no network but the mock, and nothing of this environment: not even Flybridge on its PATH."""
        scratch = self.home / "tmp"
        scratch.mkdir(exist_ok=True)
        path = os.pathsep.join([str(Path(shutil.which("node")).parent), "/usr/sbin", "/usr/bin", "/sbin", "/bin"])
        folders = dict.fromkeys(("TMPDIR", "XDG_RUNTIME_DIR", "CLAUDE_CODE_TMPDIR"), str(scratch))
        ours, theirs = socket.socketpair()
        unshare = ["unshare", *(["-r"] if os.getuid() else []), "-n", "-p", "-f", "--mount-proc", "--kill-child"]
        sealed = [sys.executable, Path(__file__).with_name("sealed.py"), str(theirs.fileno()), str(PORT)]
        with ours, theirs, self.output.open("wb") as output:
            host = subprocess.Popen(
                [*unshare, *sealed, *command],
                cwd=self.folder,
                env={"HOME": str(self.home), "PATH": path} | folders | self.environment | self.exported,
                stdin=stdin,
                stdout=stdout or output,
                stderr=output,
                pass_fds=[theirs.fileno()],
            )
            theirs.close()
            listeners = socket.recv_fds(ours, 1, 1)[1]
        assert listeners, self.output.read_text(encoding="utf-8")
        with host, model.serve(socket.socket(fileno=listeners[0])) as server:
            try:
                yield host
            finally:
                host.kill()
                server.shutdown()
        if model.failures:
            raise model.failures[0]


class Claude(Program):
    name = "claude"
    title = "Claude Code 2.1.358"
    cannot = MappingProxyType({"acp": "only through an adapter", "once": "it runs such a hook once"})
    quit = "/exit"
    run_args = ("--permission-mode", "default", "--allowedTools", "Write")

    def skip_hooks(self):
        """Returns a word of the cause."""
        replace_in(self.project / ".claude/settings.local.json", "{", '{"disableAllHooks": true,', 1)
        return "disableAllHooks"

    def looks(self, folder):
        """Calls that read docs/notes.txt there, and find it by a pattern."""
        return [Use("Read", {"file_path": f"{folder}/docs/notes.txt"}), self.shell(f"find {folder} -name '*.txt'")]

    @property
    def environment(self):
        quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER")
        return {"ANTHROPIC_BASE_URL": URL, "ANTHROPIC_API_KEY": "dummy"} | dict.fromkeys(quiet, "1")

    def command(self, prompt):
        [program] = self.modules.glob("@anthropic-ai/claude-code-linux-*[0-9]/claude")
        return [program, "--allowedTools", "Bash,Write,Agent", "--permission-mode", "default", "-p", prompt]

    def interactive(self):
        """The interactive program, with the questions of a first start already answered."""
        answers = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["dummy"]},
            "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
        }
        write(self.home, ".claude.json", json.dumps(answers))
        write(self.home, ".claude/settings.json", json.dumps({"enabledMcpjsonServers": ["flybridge"]}))
        return [self.command("")[0], "--permission-mode", "default"]

    @contextmanager
    def on_a_terminal(self, model):
        self.interactive()
        screen, terminal = os.openpty()
        self._keyboard = screen
        watcher = threading.Thread(target=self._watch, args=[screen], daemon=True)
        watcher.start()
        try:
            command = [word for word in self.command("ROLE_ROOT go") if word != "-p"]
            with self.running(model, command, terminal, terminal):
                yield
        finally:
            os.close(terminal)
            watcher.join(30)

    @contextmanager
    def on_a_stream(self, model):
        """Driven through its stdin. It must exit when its input ends."""
        command = [*self.command("--verbose"), "--input-format", "stream-json", "--output-format", "stream-json"]
        with self.running(model, command, subprocess.PIPE) as host:
            prompt = {"type": "user", "message": {"role": "user", "content": "ROLE_ROOT go"}}
            host.stdin.write(json.dumps(prompt).encode() + b"\n")
            host.stdin.flush()
            yield
            host.stdin.close()
            assert host.wait(120) == 0

    def type(self, line):
        """Enter that comes with the text would be taken for a part of a paste."""
        for keys in (line, "\r"):
            time.sleep(1.5)
            os.write(self._keyboard, keys.encode())

    def _watch(self, screen):
        with open(screen, "rb", buffering=0) as shown, (self.home / "screen.txt").open("wb") as copy, suppress(OSError):
            shutil.copyfileobj(shown, copy)

    def shell(self, command):
        return Use("Bash", {"command": command})

    def put(self, path, text):
        return Use("Write", {"file_path": str(self.project / path), "content": text})

    def board(self, tool, **arguments):
        return Use(f"mcp__flybridge__{tool}", arguments)

    def spawn(self, role, *, background=False):
        task = {"description": f"worker {role}", "prompt": f"ROLE_{role} work"}
        return Use("Agent", task | {"subagent_type": "general-purpose", "run_in_background": background})


class Codex(Program):
    name = "codex"
    title = "Codex 0.177.3"
    cannot = MappingProxyType(
        {
            "dialog": "nothing is typed",
            "always": "its hook can grant no rule",
            "acp": "only through an adapter",
            **without("auto", "teammate", "detached"),
        }
    )
    untested = ("background", "compaction")
    model_setting = 'model = "mock-model"'

    @property
    def environment(self):
        return {"MOCK_KEY": "dummy"}

    def __init__(self, project, home):
        super().__init__(project, home)
        settings = f"""
            {self.model_setting}
            model_provider = "mock"
            check_for_update_on_startup = false
            analytics.enabled = false
            features = {{ plugins = false, apps = false }}
            agents.max_depth = 2
            projects.{json.dumps(str(project))}.trust_level = "trusted"
            [model_providers.mock]
            name = "mock"
            base_url = "{URL}/v1"
            wire_api = "responses"
            env_key = "MOCK_KEY"
        """
        write(home, ".codex/config.toml", settings)

    def command(self, prompt):
        return [self.modules / ".bin/codex", "exec", "-s", "workspace-write", prompt]

    def interactive(self):
        return [self.modules / ".bin/codex", "-s", "workspace-write", "-a", "on-request"]

    def after_init(self):
        """Trust the hooks as /hooks does: Codex lists them with their digests, and those go into its settings."""
        requests = [
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "tests", "version": "1"}}},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.project)]}},
        ]
        command = [self.modules / ".bin/codex", "app-server"]
        with self.running(Model({}), command, subprocess.PIPE, subprocess.PIPE) as codex:
            codex.stdin.write("".join(f"{json.dumps(request)}\n" for request in requests).encode())
            codex.stdin.flush()
            answer = next(line for line in map(json.loads, codex.stdout) if line.get("id") == 2)
        with (self.home / ".codex/config.toml").open("a", encoding="utf-8") as settings:
            for hook in answer["result"]["data"][0]["hooks"]:
                if hook["trustStatus"] == "trusted":
                    continue
                settings.write(f'\n[hooks.state.{json.dumps(hook["key"])}]\ntrusted_hash = "{hook["currentHash"]}"\n')

    def shell(self, command):
        return Use("exec_command", {"cmd": command})

    def asking(self, command):
        return Use("exec_command", {"cmd": command, "sandbox_permissions": "require_escalated", "justification": "?"})

    def put(self, path, text):
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        return self.shell(f"apply_patch <<'END'\n*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\nEND")

    def skip_hooks(self):
        replace_in(self.home / ".codex/config.toml", "sha256:", "sha256:0")
        return "not trusted"

    def looks(self, folder):
        return [self.shell(f"cat {folder}/docs/notes.txt"), self.shell(f"find {folder} -name '*.txt'")]

    def board(self, tool, **arguments):
        return Use(tool, arguments, "mcp__flybridge")

    def spawn(self, role):
        return Use("spawn_agent", {"message": f"ROLE_{role} work"}, "multi_agent_v1")


class CodexWithItsOwnModel(Codex):
    """The default model calls tools from JavaScript, and has another spawn tool."""

    model_setting = ""

    def shell(self, command):
        return Use("exec", f"text(await tools.exec_command({json.dumps({'cmd': command})}))")

    def spawn(self, role):
        task = {"message": f"ROLE_{role} work", "task_name": f"worker_{role.lower()}", "fork_turns": "none"}
        return Use("spawn_agent", task, "collaboration")


class Gemini(Program):
    name = "gemini"
    title = "Gemini CLI 0.72.0"
    cannot = MappingProxyType(
        {
            "nesting": "does not nest",
            "background": "has none",
            "compaction": "tells no hook",
            **dict.fromkeys(("answering", "always", "question"), "takes no answer from a hook"),
            "diamond": "is not run headless; in windows not tested",
            "refused": "is not run headless",
            "once": "it runs such a hook once",
            **without("auto", "teammate", "detached"),
        }
    )
    untested = ("sandbox",)
    prompt_flags = ("-i",)
    allowing_echo = ("--allowed-tools", "run_shell_command")
    run_args = ("-m", "gemini-2.5-pro", "--allowed-tools", "write_file")
    ALLOWED = "run_shell_command,write_file,invoke_agent"

    @property
    def environment(self):
        return {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_CLI_TRUST_WORKSPACE": "true"}

    def __init__(self, project, home):
        super().__init__(project, home)
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False},
        }
        write(home, ".gemini/settings.json", json.dumps(settings))

    def command(self, prompt):
        return [self.modules / ".bin/gemini", "-m", "gemini-2.5-pro", "--allowed-tools", self.ALLOWED, "-p", prompt]

    def interactive(self):
        return [self.modules / ".bin/gemini", "-m", "gemini-2.5-pro"]

    def shell(self, command):
        return Use("run_shell_command", {"command": command})

    def put(self, path, text):
        return Use("write_file", {"file_path": path, "content": text})

    def skip_hooks(self):
        replace_in(self.home / ".gemini/settings.json", "{", '{"hooksConfig": {"enabled": false},', 1)
        return "hooksConfig"

    def looks(self, folder):
        found = Use("glob", {"pattern": "**/*.txt", "dir_path": str(folder)})
        return [Use("read_file", {"file_path": f"{folder}/docs/notes.txt"}), found]

    def board(self, tool, **arguments):
        return Use(f"mcp_flybridge_{tool}", arguments)

    def spawn(self, role):
        return Use("invoke_agent", {"agent_name": "generalist", "prompt": f"ROLE_{role} work"})

    def finish(self, role):
        return Use("complete_task", {"result": {"response": f"{role} is done"}})
