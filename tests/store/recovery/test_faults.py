"""Faults of the disk, the log, the index and the clock."""

import errno
import json
import os
import re
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest

from flybridge.board.agents import presence
from flybridge.board.caller import Caller
from flybridge.board.task_state import hand_edits
from flybridge.board.tasks import task_edits
from flybridge.board.tasks.drafts import TaskEdit
from flybridge.model.errors import StorageError
from flybridge.store.index.database import index_file
from flybridge.store.log import segments
from tests.support.boards import (
    assert_whole,
    bound_by_permissions,
    contents,
    create,
    edit,
    file_of,
    kept,
    open_store,
    run_python,
    state,
    subjects,
)
from tests.support.clients import Client, Clock
from tests.support.servers import FLYBRIDGE, flybridge
from tests.support.systems import deletes_open_files


def segment(store, number=1):
    return store.folder.path / "log" / f"{number:06}.jsonl"


def rename(store, task_id, name):
    task_edits.update(Caller.person(store), task_id, TaskEdit(name=name))


FULL_DISK = """
import json, os, shutil, subprocess
from flybridge import TaskManager
from flybridge.upkeep import repair
from flybridge.model.errors import StorageError

subprocess.run(["mount", "-t", "tmpfs", "-o", "size=12m", "tmpfs", "disk"], check=True)
acknowledged, refusals = [], []

def fill(leave):
    with open("disk/filler", "wb") as filler:
        filler.write(bytes(max(0, shutil.disk_usage("disk").free - leave)))

def names():
    return [line.split(": ")[1] for line in manager.list_all().splitlines()]

for leave in range(0, 160_000, 4096):
    with TaskManager("disk/board") as manager:
        manager.create(f"before {leave}")
        acknowledged.append(f"before {leave}")
        fill(leave)
        for name in (f"first {leave}", f"second {leave}"):
            try:
                manager.create(name, "text " * 1000)
                acknowledged.append(name)
            except StorageError as error:
                refusals.append(str(error))
            assert names() == acknowledged
    with TaskManager("disk/board") as manager:
        assert names() == acknowledged
    os.remove("disk/filler")

with TaskManager("disk/board") as manager:
    assert names() == acknowledged
    assert all(finding.ok for finding in repair.examine(manager._store))
    assert manager._store.read().alerts() == []
print(json.dumps([acknowledged, refusals]))
"""


def test_a_full_disk_refuses_writes_by_name_and_keeps_serving_reads(project):
    private_mounts = ["unshare", "--mount", "--map-root-user"]
    (project / "disk").mkdir()
    probe = [*private_mounts, "mount", "-t", "tmpfs", "tmpfs", project / "disk"]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True, check=False).returncode:
        pytest.skip("needs the right to mount a small file system in a namespace of its own")
    acknowledged, refusals = json.loads(run_python(project, FULL_DISK, under=private_mounts))
    assert any(name.startswith("second") for name in acknowledged)
    assert refusals
    assert all("No space left" in refusal or "disk is full" in refusal for refusal in refusals)


def test_a_line_that_only_partly_fits_is_taken_back(project, store):
    pytest.importorskip("resource")
    create(store, "A", description="text " * 50_000)
    before = segment(store).read_bytes()
    script = """
import resource, sys, pytest
from flybridge import TaskManager
from flybridge.model.errors import StorageError
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]), int(sys.argv[1])))
with pytest.raises(StorageError, match="Nothing was changed"):
    TaskManager(".flybridge").create("B")
"""
    run_python(project, script, len(before) + 20)
    assert segment(store).read_bytes() == before
    assert create(store, "C").id == 2
    assert_whole(store)


def test_a_line_that_cannot_be_synced_is_not_acknowledged(store, monkeypatch):
    def fail(_):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    create(store, "A")
    with monkeypatch.context() as patch, pytest.raises(StorageError, match="Nothing was changed"):
        patch.setattr(os, "fsync", fail)
        create(store, "B")
    assert subjects(store) == ["A"]
    assert_whole(store)


@pytest.mark.parametrize("pattern", ["", "**/*"], ids=["the folder alone", "all in it"])
def test_a_read_only_board_is_read_and_refuses_writes(project, pattern):
    def run(*arguments):
        command = [*bound_by_permissions(), FLYBRIDGE, *arguments]
        return subprocess.run(command, cwd=project, capture_output=True, encoding="utf-8", check=False)

    with Client(project) as client:
        client.add("A")
    board = project / ".flybridge"
    for path in [board, *(board.glob(pattern) if pattern else [])]:
        path.chmod(path.stat().st_mode & ~0o222)
    before = contents(board)

    assert "#1: A" in run("call", "list_tasks").stdout
    refused = json.loads(run("call", "task_create", '{"subject": "B"}').stdout)
    assert (refused["code"], "read-only" in refused["message"]) == ("STORAGE_ERROR", True)
    assert "read-only" in run("doctor").stdout
    assert contents(board) == before


def test_a_board_that_becomes_writable_again_takes_writes(project):
    script = """
import os, pytest
from flybridge import TaskManager
from flybridge.model.errors import StorageError
manager = TaskManager(".flybridge")
os.chmod(".flybridge", 0o500)
with pytest.raises(StorageError, match="read-only"):
    manager.create("A")
os.chmod(".flybridge", 0o700)
manager.create("B")
print(manager.list_all())
"""
    assert run_python(project, script, under=bound_by_permissions()) == "[ ] #1: B\n"


def test_a_torn_last_line_is_set_aside(store):
    create(store, "A")
    with segment(store).open("ab") as file:
        file.write(b'{"commit":2,"ti')
    create(store, "B")
    assert subjects(store) == ["A", "B"]
    assert kept(store) == [b'{"commit":2,"ti']
    assert_whole(store)


@pytest.mark.parametrize(
    "line",
    [
        b"\0\0\0",
        b"<<<<<<< HEAD",
        b"[]",
        b'{"commit":7,"time":1,"events":[],"changes":[]}',
        b'{"commit":2,"time":1,"events":[],"changes":[{"table":"tasks","key":9,"was":null,"now":{"id":9}}]}',
        b'{"commit":2,"time":1,"events":[],"changes":[{"table":"other","key":9,"was":null,"now":{}}]}',
        b'{"commit":2,"time":1,"events":[],"changes":[{"table":"tasks","key":1,"was":7,"now":7}]}',
    ],
)
def test_a_damaged_line_stops_the_board_and_is_never_taken_for_its_end(store, line):
    create(store, "A")
    with segment(store).open("ab") as file:
        file.write(line + b"\n")
    before = segment(store).read_bytes()
    for use in (store.read, lambda: create(store, "B")):
        with pytest.raises(StorageError, match="doctor --repair"):
            use()
    assert segment(store).read_bytes() == before


def test_a_damaged_line_is_named_by_file_and_number(store):
    create(store, "A")
    with segment(store).open("ab") as file:
        file.write(b"oops\n")
    with pytest.raises(StorageError, match=r"000001\.jsonl is damaged at line 2"):
        store.read()


@deletes_open_files
def test_a_log_that_was_cut_short_or_deleted_is_not_a_younger_board(project):
    with Client(project) as client:
        client.add("A")
        segment(client.store).write_bytes(b"")
        assert "shorter than it was" in client.refused("STORAGE_ERROR", "list_tasks")
        shutil.rmtree(project / ".flybridge" / "cache")
        assert "is missing" in client.refused("STORAGE_ERROR", "list_tasks")


@deletes_open_files
def test_the_log_goes_on_in_new_segments_and_a_lost_one_is_noticed(store, monkeypatch):
    monkeypatch.setattr(segments, "SEGMENT_BYTES", 1000)
    for number in range(12):
        create(store, f"Task {number}")
    assert [commit.number for commit in store.commits_in(store.read(), 2, 11)] == list(range(3, 12))
    assert_whole(store)
    segment(store, 2).unlink()
    shutil.rmtree(store.folder.path / "cache")
    with pytest.raises(StorageError, match="doctor --repair"):
        store.read()


@pytest.mark.parametrize("content", [None, b"", b"not a database" * 999], ids=["deleted", "empty", "garbage"])
def test_a_damaged_index_is_built_again(project, content):
    with Client(project) as client:
        client.add("A", {"name": "B", "dependencies": ["A"]})
        before = state(client.board)
    file = index_file(project / ".flybridge")
    file.unlink()
    if content is not None:
        file.write_bytes(content)
    with open_store(project) as store:
        assert state(store.read()) == before
        assert_whole(store)


def test_an_index_with_damaged_pages_costs_one_call(project):
    with Client(project) as client:
        client.add("A", "B")
    file = index_file(project / ".flybridge")
    with file.open("r+b") as stream:
        stream.seek(4096 * 9)
        stream.write(b"\xff" * 4096 * 3)
    with open_store(project) as store:
        with pytest.raises(StorageError, match="Nothing is lost; call again"):
            subjects(store)
        assert subjects(store) == ["A", "B"]


@deletes_open_files
def test_the_cache_can_be_deleted_under_running_processes(project, store):
    with open_store(project) as other:
        create(store, "A")
        create(other, "B")
        shutil.rmtree(store.folder.path / "cache")
        create(other, "C")
        create(store, "D")
    create(store, "E")
    assert subjects(store) == list("ABCDE")
    assert_whole(store)


@pytest.mark.parametrize("part", ["-wal", "-shm"])
@pytest.mark.parametrize("first", ["the running process", "a new one"])
@deletes_open_files
def test_the_index_heals_when_a_journal_is_deleted_under_a_running_process(project, store, part, first):
    create(store, "A")
    os.remove(f"{index_file(store.folder.path)}{part}")
    for name in "BCDE":
        if (name in "BD") == (first == "a new one"):
            flybridge(project, "call", "task_create", f'{{"subject": "{name}"}}')
        else:
            create(store, name)
    assert subjects(store) == list("ABCDE")
    assert_whole(store)


def test_an_sqlite_that_is_too_old_is_named_before_anything_is_made(project, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 22, 0))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.22.0")
    with pytest.raises(StorageError, match=r"needs SQLite 3\.26 or later, and this Python has 3\.22\.0"):
        open_store(project)
    assert not (project / ".flybridge").exists()


def test_the_index_uses_no_sql_that_is_newer_than_the_oldest_sqlite():
    newer = re.compile(r"RETURNING|ON CONFLICT DO|MATERIALIZED|NULLS (FIRST|LAST)|\biif\(|->>|sqlite_schema|\) STRICT")
    store = Path(segments.__file__).parents[1]
    files = [*store.glob("*.py"), *store.glob("index/*.py"), store / "index/schema.sql"]
    assert [file.name for file in files if newer.search(file.read_text(encoding="utf-8"))] == []


@pytest.mark.parametrize("refusals", [3, 99])
def test_a_write_lands_although_windows_refuses_the_rename(store, monkeypatch, refusals):
    create(store, "A")
    left, replace = iter(range(refusals)), os.replace

    def refusing(*paths):
        if next(left, None) is not None:
            raise PermissionError(errno.EACCES, "The file is being used by another process")
        replace(*paths)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", refusing)
        rename(store, 1, "B")
    assert subjects(store) == ["B"]
    assert file_of(store, 1)["subject"] == ("B" if refusals == 3 else "A")

    hand_edits.adopt_all(store)
    assert file_of(store, 1)["subject"] == "B"
    assert store.read().alerts() == []
    assert not list(store.folder.path.glob(".*.tmp"))


def test_a_clock_set_back_keeps_the_order_the_claim_and_the_edits(project):
    clock = Clock()
    with Client(project, clock=clock) as client:
        client.add("A", "B")
        client.execute_task(task_id=1)
        clock.advance(days=-30)
        client.log_milestone(task_id=1, message="later")
        presence.refresh(client.store)
        edit(client.store, 2, subject="C")
        os.utime(client.store.folder.task_file(2), (clock(), clock()))

        assert client.complete_task(task_id=1)["duration_seconds"] == 0
        assert [event.type for event in client.events()][-3:] == ["milestone.logged", "task.edited", "task.completed"]
        assert subjects(client.store) == ["A", "C"]
        assert_whole(client.store)
