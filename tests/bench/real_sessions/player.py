"""Play a transcript of Claude Code or Codex through the real hook, into a scratch project.

The changes of its edit tools are made. None of its commands is run. Its lines get the time at which they are played.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path, PureWindowsPath

from flybridge.hosts.transcript_entries import Call, Compaction, Failure, Opening, Prompt, Result, Words
from flybridge.hosts.transcript_reader import reader_for
from flybridge.sessions.transcripts.session_files import entries_in
from tests.bench.real_sessions.recorded_edits import applied, calls_in, edits_of, original_in

PROGRAMS = Path(sys.executable).parent
_NEVER_WRITTEN = {".git", ".flybridge", "flybridge.toml", ".claude", ".codex", ".mcp.json"}  # these can run commands


class Player:
    """Plays into `folder`/project, with `folder` as the home. Several players may share a folder."""

    def __init__(self, transcript, folder):
        self.host, entries = entries_in(transcript)
        if self.host not in ("claude", "codex"):
            raise SystemExit(f"{transcript} is a transcript of {self.host}. Only claude and codex can be played.")
        self.project, self.session = folder.resolve() / "project", str(uuid.uuid4())
        self.transcript = folder.resolve() / f"{self.session}.jsonl"
        self.environment = {"HOME": str(folder.resolve()), "PATH": f"{PROGRAMS}{os.pathsep}{os.defpath}"}
        self.environment |= {"LANG": "C.UTF-8", "CLAUDE_PROJECT_DIR": str(self.project)}
        text = transcript.read_text(encoding="utf-8-sig", errors="replace")
        if first_folder := next((entry.folder for entry in entries if isinstance(entry, Opening)), "").rstrip("/"):
            text = _moved(text, first_folder, self.project)
        self._lines = list(objects_in(text))
        self._failed = {entry.call_id for entry in entries if isinstance(entry, Result) and not _succeeded(entry)}
        self._open, self._finished = {}, []
        self._words, self._is_in_turn = "", False

    def set_up(self):
        """Create the project if need be, and commit each edited file as it was before the session."""
        if not self.project.exists():
            self.project.mkdir(parents=True)
            self.run("git", "init", "-q")
            self.run("git", "config", "user.name", "Player")
            self.run("git", "config", "user.email", "player@example.com")
        self.run("flybridge", "init", "--host", self.host)
        for file, content in self._files_at_the_start().items():
            if not file.exists():
                _write(file, content)
        self.run("git", "add", "-A")
        self.run("git", "commit", "-q", "--allow-empty", "-m", "The files before the session")

    def play(self, pace=0.0, most_calls=None):
        """Play the session. It is left open, and in mid-turn if `most_calls` is reached."""
        reader, calls = reader_for(self.host).of(self.transcript, "", {}), 0
        self.fire("SessionStart", source="startup")
        for line in self._lines:
            entries = reader.read(_encoded(line))
            for entry in entries:
                if isinstance(entry, Prompt) and entry.text:
                    self._begin_turn(entry.text)
            if "timestamp" in line:
                line = line | {"timestamp": datetime.now(UTC).isoformat()}
            with self.transcript.open("ab") as file:
                file.write(_encoded(line))
            for entry in entries:
                self._act(entry, line)
                if isinstance(entry, Call):
                    calls += 1
                    time.sleep(pace)
            if calls == most_calls:
                return
        self._end_turn()

    def fire(self, event, **fields):
        payload = {"session_id": self.session, "transcript_path": str(self.transcript), "cwd": str(self.project)}
        return self.run("flybridge-hook", self.host, given=json.dumps(payload | {"hook_event_name": event} | fields))

    def run(self, *command, given=""):
        options = {"capture_output": True, "encoding": "utf-8", "check": True}
        return subprocess.run(command, input=given, cwd=self.project, env=self.environment, **options).stdout

    def _begin_turn(self, prompt):
        if self._words:  # else the prompt came while the agent worked, or after an interruption
            self._end_turn()
        self._is_in_turn = True
        self.fire("UserPromptSubmit", prompt=prompt)

    def _end_turn(self):
        if self._is_in_turn:
            self.fire("Stop", last_assistant_message=self._words, background_tasks=[])
        self._words, self._is_in_turn = "", False
        self._open, self._finished = {}, []

    def _act(self, entry, line):
        if isinstance(entry, Words):
            self._words = entry.text
        elif isinstance(entry, Failure):
            self._words, self._is_in_turn = "", False
        elif isinstance(entry, Compaction):
            self.fire("PreCompact", trigger="auto")
            self.fire("SessionStart", source="compact")
        elif isinstance(entry, Call) and (call := calls_in(line).get(entry.id)):
            self._words, self._is_in_turn = "", True
            self._open[entry.id] = {"tool_name": call[0], "tool_input": call[1], "tool_use_id": entry.id}
            self.fire("PreToolUse", **self._open[entry.id])
        elif isinstance(entry, Result) and entry.call_id in self._open:
            self._finish(self._open.pop(entry.call_id) | {"tool_response": entry.text[:2000]})

    def _finish(self, call):
        if call["tool_use_id"] not in self._failed:
            for file, edit in self._edits(call["tool_name"], call["tool_input"]):
                _write(file, applied(edit, _content_of(file)))
        if self.host == "codex":
            self.fire("PostToolUse", **call)
            return
        self._finished.append(call)
        if not self._open:
            self.fire("PostToolBatch", tool_calls=self._finished)
            self._finished = []

    def _edits(self, tool, arguments):
        """Yield each edit of a call with its file, if that is an ordinary file of the project."""
        for edit in edits_of(tool, arguments):
            if PureWindowsPath(edit.path).drive:
                continue
            file = (self.project / edit.path).resolve()
            if file.is_relative_to(self.project) and _NEVER_WRITTEN.isdisjoint(file.relative_to(self.project).parts):
                yield file, edit

    def _files_at_the_start(self):
        """Return each edited file's first content: as the transcript has it, or else the texts that were replaced."""
        originals = dict(original_in(line) for line in reversed(self._lines))
        first, latest = {}, {}
        for line in self._lines:
            for call_id, (tool, arguments) in calls_in(line).items():
                if call_id in self._failed:
                    continue
                for file, edit in self._edits(tool, arguments):
                    if file not in first:
                        first[file] = latest[file] = None
                        if edit.old:
                            first[file] = latest[file] = originals.get(edit.path, "")
                    if edit.old and first[file] is not None and edit.old not in (latest[file] or ""):
                        missing = edit.old.removesuffix("\n") + "\n"
                        first[file], latest[file] = first[file] + missing, (latest[file] or "") + missing
                    latest[file] = applied(edit, latest[file])
        return first


def _moved(text, folder, project):
    """Return a transcript's text with the project in place of its folder, which may be one on Windows."""
    pattern = re.escape(json.dumps(folder, ensure_ascii=False)[1:-1]) + r"((?:\\\\[\w.-]+)*)"
    if drive := re.match(r"(\w):(\\.*)", folder):  # commands name it as Git Bash does, or with forward slashes
        pattern_in_commands = rf"(?i)(?:/{drive[1]}|{drive[1]}:)" + re.escape(drive[2].replace("\\", "/"))
        text = re.sub(pattern_in_commands, lambda _: json.dumps(str(project))[1:-1], text)
    return re.sub(pattern, lambda found: json.dumps(str(project))[1:-1] + found[1].replace("\\\\", "/"), text)


def _succeeded(result):
    return result.ran and not result.failed


def objects_in(text):
    for raw in text.split("\n"):
        try:
            line = json.loads(raw)
        except ValueError:
            continue
        if isinstance(line, dict):
            yield line


def _encoded(line):
    return json.dumps(line, separators=(",", ":")).encode() + b"\n"


def _content_of(file):
    if file.is_file():
        return file.read_bytes().decode(errors="replace")
    return None


def _write(file, content):
    if content is None:
        file.unlink(missing_ok=True)
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode(errors="replace"))


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.real_sessions.player", description=__doc__)
    parser.add_argument("transcript", type=Path)
    parser.add_argument("folder", type=Path, help="a scratch folder, which serves as the home and holds the project")
    parser.add_argument("--pace", type=float, default=0.0, metavar="SECONDS", help="wait after each call")
    parser.add_argument("--calls", type=int, help="stop after this many calls, in mid-turn")
    given = parser.parse_args()
    player = Player(given.transcript, given.folder)
    player.set_up()
    print(f"Watch it with: cd {player.project} && HOME={player.project.parent} flybridge", flush=True)
    player.play(given.pace, given.calls)


if __name__ == "__main__":
    main()
