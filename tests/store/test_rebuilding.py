"""An index that is filled in bulk, by a rebuild or an import, against one that is kept commit by commit."""

import json
import random

import pytest

from flybridge.board.caller import Caller
from flybridge.board.tasks import journal
from flybridge.formats.importer import import_path
from flybridge.model.errors import DamagedError
from flybridge.model.task import Task
from flybridge.store import index_catch_up, progress, transaction
from flybridge.store.index import chains
from flybridge.store.index.database import discard_cache
from flybridge.store.locks.lock import Waiter
from flybridge.store.log import segments
from tests.support.boards import assert_whole, create, edit, file_of, open_store

_TABLES = ("head", "commits", "events", "waits", "workflows", "agents", "messages", "marks", "terms")


def in_bulk(monkeypatch):
    monkeypatch.setattr(index_catch_up, "_LARGE_BYTES", 0)
    monkeypatch.setattr(index_catch_up, "TASKS_AT_ONCE", 4)
    monkeypatch.setattr(transaction, "TASKS_AT_ONCE", 4)
    monkeypatch.setattr(chains, "_MANY", 1)


def rows(store):
    index = store.read().index
    columns = [name for _, name, *_ in index.run("PRAGMA table_info(tasks)") if name != "chain"]
    queries = [
        *(f"SELECT * FROM {table}" for table in _TABLES),
        f"SELECT {', '.join(columns)}, chain * open FROM tasks",
        "SELECT * FROM tallies WHERE tasks",
        "SELECT name, sql FROM sqlite_master",
    ]
    return {sql: sorted(index.run(sql), key=repr) for sql in queries}


def inodes(store):
    return {file: file.stat().st_ino for file in store.folder.path.rglob("*_*.json")}


@pytest.fixture
def worked(project, monkeypatch):
    """Several segments, with tasks that change in a later one than they began in."""
    monkeypatch.setattr(segments, "SEGMENT_BYTES", 6_000)
    dice = random.Random(1)
    with open_store(project) as store:
        person = Caller.person(store)
        for number in range(1, 31):
            create(store, f"Task 登录 {number}", dependencies=dice.sample(range(1, number), min(number - 1, 2)))
        for number in range(1, 9):
            why = {"question": f"How {number}", "chosen": "So", "reasoning": "Because"}
            journal.log_decision(person, number, category=dice.choice(("architecture", "other")), **why)
            with store.write("human") as tx:
                tx.write_status(tx.task(number), "cancelled", notes="later")
        yield store


def test_a_rebuilt_index_equals_the_one_that_was_kept_and_no_file_is_rewritten(worked, monkeypatch):
    before = rows(worked), inodes(worked)
    in_bulk(monkeypatch)
    worked.close_index()
    discard_cache(worked.folder.path)
    assert (rows(worked), inodes(worked)) == before


def test_a_rebuild_keeps_an_edited_file_brings_back_a_lost_one_and_tells_its_progress(worked, monkeypatch):
    in_bulk(monkeypatch)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    edited, told = edit(worked, 20, subject="Mine"), []
    worked.folder.task_file(21).unlink()
    worked.close_index()
    discard_cache(worked.folder.path)
    with Waiter(told.append).waiting():
        worked.read()
    assert worked.folder.task_file(20).read_bytes() == edited
    assert file_of(worked, 21)["subject"] == "Task 登录 21"
    assert told[0] == "Rebuilding the index: 0%"


def test_a_rebuild_refuses_a_damaged_line_and_works_once_it_is_mended(worked, monkeypatch):
    in_bulk(monkeypatch)
    before, segment = rows(worked), worked.folder.path / "log" / "000002.jsonl"
    sound = segment.read_bytes()
    segment.write_bytes(sound.replace(b"\n{", b"\n?", 1))
    worked.close_index()
    discard_cache(worked.folder.path)
    with pytest.raises(DamagedError, match=r"000002\.jsonl is damaged at line 2"):
        worked.read()
    segment.write_bytes(sound)
    assert rows(worked) == before


def test_a_bulk_import_is_one_commit_and_indexed_as_a_rebuild_would(project, monkeypatch):
    tasks = [{"id": n, "name": f"Task {n}", "dependencies": [n - 1] if n > 1 else []} for n in range(1, 20)]
    (project / "tasks.json").write_text(json.dumps({"tasks": tasks}), encoding="utf-8")
    with open_store(project) as store:
        with monkeypatch.context() as patch:
            in_bulk(patch)
            import_path(Caller.person(store), project / "tasks.json")
        before = rows(store)
        assert (store.read().head().number, store.read().critical_path()) == (1, [*range(1, 20)])
        assert_whole(store)
        store.close_index()
        discard_cache(store.folder.path)
        assert rows(store) == before


def test_tasks_added_in_bulk_can_be_changed_in_the_same_commit_and_go_if_it_fails(project, monkeypatch):
    in_bulk(monkeypatch)
    tasks = [Task(id=number, subject="New", rev=1) for number in range(1, 10)]
    with open_store(project) as store:
        with pytest.raises(ZeroDivisionError), store.write("human") as tx:
            tx.add_tasks(task for task in tasks if 1 / (task.id - 7))
        with store.write("human") as tx:
            assert tx.count() == 0
            tx.add_tasks(tasks)
            tx.update(tx.task(3), notes="changed")
        [commit] = store.commits_in(store.read(), 0, 1)
        assert sorted((change.key, change.was) for change in commit.changes) == [(task.id, None) for task in tasks]
        assert (file_of(store, 3)["notes"], file_of(store, 3)["rev"]) == ("changed", 1)
        assert_whole(store)
