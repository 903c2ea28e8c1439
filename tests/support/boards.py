"""Boards for the store's tests: opening one, editing its files, and checking that all its parts agree."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from flybridge.board.caller import Caller
from flybridge.board.tasks import task_edits
from flybridge.board.tasks.drafts import TaskDraft
from flybridge.store.folder import Folder
from flybridge.store.index.entries import RECORD_TYPES
from flybridge.store.index_catch_up import replay
from flybridge.store.store import Store
from flybridge.upkeep import repair


def open_store(project, board=None, clock=None):
    return Store(Folder.find(board, cwd=project), clock)


def create(store, name, **fields):
    return task_edits.create(Caller.person(store), TaskDraft(name=name, **fields))


def subjects(store):
    return [task.subject for task in store.read().tasks()]


def file_of(store, task_id):
    return json.loads(store.folder.task_file(task_id).read_bytes())


def edit(store, task_id, **fields):
    """Save a task's file with other values, as an editor does. Returns its bytes."""
    content = json.dumps(file_of(store, task_id) | fields, indent=2).encode()
    store.folder.task_file(task_id).write_bytes(content)
    return content


def kept(store):
    """The content of every file in damaged/."""
    return [file.read_bytes() for file in (store.folder.path / "damaged").rglob("*") if file.is_file()]


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def state(board):
    records = {table: [record.document() for record in board.every(kind)] for table, kind in RECORD_TYPES.items()}
    return records | {"events": board.history.events(), "ready": board.lines("ready"), "tally": board.tally()}


def assert_whole(store):
    """The doctor finds nothing, and the log alone gives the board that the index has."""
    assert not (faults := [finding for finding in repair.examine(store) if not finding.ok]), faults
    assert state(replay(store.log)) == state(store.read())


def run_python(project, script, *arguments, under=()):
    command = [*under, sys.executable, "-c", script, *map(str, arguments)]
    done = subprocess.run(command, cwd=project, capture_output=True, encoding="utf-8", timeout=300, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def bound_by_permissions():
    """The start of a command line. Root ignores file modes until it gives up that right."""
    if os.name != "posix":
        pytest.skip("needs POSIX file modes")
    if os.geteuid() != 0:
        return []
    prefix = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"]
    if not shutil.which("setpriv") or subprocess.run([*prefix, "true"], check=False).returncode:
        pytest.skip("root ignores file modes, and setpriv cannot change that here")
    return prefix
