"""Count the wipes that real sessions raise when they are played through the hook. Each of them is false.

Only calls that name a file are played, and only the sessions that overwrite or delete a file which they have changed
before: no other can raise a wipe. None of a session's commands is run.
"""

import argparse
import io
import json
import os
import tempfile
import uuid
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path

from flybridge.hooks import hook
from flybridge.hooks.hook_run import HookRun
from flybridge.hosts.registry import hooks_of
from flybridge.store.folder import Folder
from flybridge.store.store import Store
from flybridge.wipes import examination, watch
from tests.bench.real_sessions.player import Player, objects_in
from tests.bench.real_sessions.recorded_edits import calls_in, edits_of


class QuickPlayer(Player):
    """Runs the hook in this process. With `changes_hands`, each turn is another agent's, to whom all is new."""

    def __init__(self, transcript, folder, *, changes_hands):
        super().__init__(transcript, folder)
        self._changes_hands = changes_hands

    def fire(self, event, **fields):
        calls = fields.get("tool_calls") or [fields]
        if "tool_name" in calls[0] and not any(map(_names_a_file, calls)):
            return
        if event == "UserPromptSubmit" and self._changes_hands:
            self.session = str(uuid.uuid4())
        if "tool_name" in fields and not _names_a_file(fields):
            return
        payload = {"session_id": self.session, "cwd": str(self.project), "hook_event_name": event} | fields
        hooks, board = hooks_of(self.host), str(self.project / ".flybridge")
        if step := hooks.read(json.loads(json.dumps(payload)), board):
            with redirect_stdout(io.StringIO()):
                hook.handle(HookRun(hooks, board, step), {})
        if event.startswith("PostTool") and any((self.project / ".flybridge/activity/unexamined").glob("*")):
            self.wipes()

    def wipes(self):
        with Store(Folder.of_project(self.project)) as store:
            watch.catch_up(store)
            return examination.wipes_on(store.read())


def _names_a_file(call):
    return "file_path" in call["tool_input"] or bool(list(edits_of(call["tool_name"], call["tool_input"])))


def overwrites_in(transcript):
    """Return how often a session overwrites or deletes a file that it has changed before."""
    changed, overwrites = set(), 0
    for line in objects_in(transcript.read_text(encoding="utf-8-sig", errors="replace")):
        for tool, arguments in calls_in(line).values():
            for edit in edits_of(tool, arguments):
                overwrites += edit.path in changed and not edit.old
                changed.add(edit.path)
    return overwrites


def main():
    parser = argparse.ArgumentParser("python -m tests.bench.real_sessions.wipes", description=__doc__)
    parser.add_argument("transcripts", type=Path, nargs="+")
    parser.add_argument("--changing-hands", action="store_true", help="play each turn as another agent")
    given, sums = parser.parse_args(), Counter()
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_", "CLAUDE", "FLYBRIDGE_"))]:
        del os.environ[name]
    for transcript in given.transcripts:
        if not (overwrites := overwrites_in(transcript)):
            continue
        with tempfile.TemporaryDirectory() as folder:
            os.environ["HOME"] = folder
            player = QuickPlayer(transcript, Path(folder), changes_hands=given.changing_hands)
            player.set_up()
            player.play()
            wipes = player.wipes()
        sums.update(sessions=1, overwrites=overwrites, wipes=len(wipes))
        print(f"{transcript.name}: {overwrites} overwrites", *(f"  {one.text}" for one in wipes), sep="\n", flush=True)
    print(f"{sums['wipes']} wipes from {sums['overwrites']} overwrites and deletions in {sums['sessions']} sessions")


if __name__ == "__main__":
    main()
