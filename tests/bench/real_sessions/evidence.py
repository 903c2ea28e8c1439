"""The flags that the rules of evidence raise on one transcript, with the changed lines from the edit tools' own text.

A piece of work ends with a turn that runs `git commit`. Each alarm counts once, as in the queue.
"""

import difflib
from typing import NamedTuple

from flybridge.changes import added_secrets
from flybridge.evidence import alarms, line_flags
from flybridge.evidence.rules import claims
from flybridge.evidence.rules.suite_state import Run
from flybridge.hosts.transcript_entries import Call, Opening, Prompt, Result, Words
from flybridge.model.diff import FileDiff
from flybridge.sessions.hook_bypasses import BypassWatch
from flybridge.sessions.test_runs.tracker import Tracker
from flybridge.sessions.transcripts.session_files import entries_in
from tests.bench.real_sessions.player import objects_in
from tests.bench.real_sessions.recorded_edits import applied, calls_in, edits_of, original_in

ALARMS = alarms.KINDS


class Found(NamedTuple):
    kind: str
    place: str  # the same in every run of the benchmark
    text: str
    context: str  # what someone who labels it needs to read


def flags_in(transcript):
    lines = list(objects_in(transcript.read_text(encoding="utf-8-sig", errors="replace")))
    replay = _Replay(lines)
    for entry in entries_in(transcript)[1]:
        replay.take(entry)
    replay.end_turn()
    replay.end_piece()
    return list(replay.found.values())


class _Replay:
    def __init__(self, lines):
        self.found = {}
        self._calls = {call_id: call for line in lines for call_id, call in calls_in(line).items()}
        self._originals = dict(original_in(line) for line in reversed(lines))
        self._tracker, self._bypasses = Tracker(), BypassWatch()
        self._before, self._now, self._runs = {}, {}, []
        self._folder, self._words, self._piece, self._has_committed = "", "", 1, False

    def take(self, entry):
        if isinstance(entry, Opening):
            self._folder = self._folder or entry.folder.replace("\\", "/").rstrip("/") + "/"
        elif isinstance(entry, Prompt):
            self.end_turn()
        elif isinstance(entry, Words):
            self._words = entry.text
        elif isinstance(entry, Call):
            self._words = ""
            self._has_committed |= entry.shell and "git commit" in entry.target
        elif isinstance(entry, Result) and entry.ran and not entry.failed and entry.call_id in self._calls:
            for edit in edits_of(*self._calls[entry.call_id]):
                self._edit(edit)
        if run := self._tracker.take(entry):
            order, command = len(self._runs) + 1, run.invocation or run.program
            self._runs.append(Run(run.result or "unknown", command, order, order, "", run.narrowed, run.runner))
        if bypass := self._bypasses.take(entry):
            self._note("hook_bypassed", "", bypass.gist, str(self._calls.get(entry.call_id)))

    def end_turn(self):
        if found := claims.contradiction(self._words, len(self._runs), self._runs):
            runs = "\n".join(f"{run.result} {run.command}" for run in self._runs[int(found[1].started) - 1 :])
            self._note("claim_contradicted", "", found[0], f"{runs}\n{self._words}")
        if self._words:
            for secret in added_secrets.in_patch(self._diffs()):
                self._note("secret", secret.path, secret.shape, secret.value.decode(errors="replace"))
        self._words = ""
        if self._has_committed:
            self.end_piece()

    def end_piece(self):
        diffs = self._diffs()
        for flag in line_flags.marks_in(diffs):
            patch = next(file.patch for file in diffs if file.path == flag.file)
            self._note(flag.kind, f"{flag.file}:{flag.line}", flag.text, patch)
        self._before, self._runs, self._has_committed = dict(self._now), [], False
        self._piece += 1

    def _note(self, kind, place, text, context):
        place = f"piece {self._piece} {place}".strip()
        self.found.setdefault((kind, place), Found(kind, place, text, context))

    def _edit(self, edit):
        """Apply an edit. Of a file that the transcript does not hold whole, only the replaced texts are known."""
        path = edit.path.replace("\\", "/").removeprefix(self._folder)
        if path.startswith("/") or ":/" in path:  # outside the project
            return
        if path not in self._now:
            self._before[path] = self._now[path] = self._originals.get(edit.path)
        if edit.old and edit.old not in (self._now[path] or ""):
            missing = "\n" * 8 + edit.old.removesuffix("\n") + "\n"
            for contents in (self._before, self._now):
                contents[path] = (contents[path] or "") + missing
        self._now[path] = applied(edit, self._now[path])

    def _diffs(self):
        changed = (path for path, content in self._now.items() if content != self._before[path])
        return [diff_between(path, self._before[path], self._now[path]) for path in changed]


def diff_between(path, old, new):
    """Return the patch from one content of a file to another. None stands for no file."""
    lines = list(difflib.unified_diff((old or "").splitlines(), (new or "").splitlines(), lineterm=""))[2:]
    added, removed = (sum(line.startswith(sign) for line in lines) for sign in "+-")
    kind = "added" if old is None else "deleted" if new is None else "modified"
    return FileDiff(path, kind, "\n".join(lines) + "\n", added=added, removed=removed)
