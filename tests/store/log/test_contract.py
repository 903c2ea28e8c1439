"""What holds for two handles on one board, whether they share a folder or only a database."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from flybridge.board.caller import Caller
from flybridge.board.task_state import hand_edits
from flybridge.board.tasks import task_edits
from flybridge.board.tasks.drafts import TaskDraft
from flybridge.model.errors import InvalidError
from flybridge.store.log import segments
from flybridge.upkeep.background import BackgroundUpkeep
from tests.support.boards import assert_whole, create, edit, file_of, open_store, run_python, state, subjects
from tests.support.clients import Client
from tests.support.servers import eventually
from tests.support.systems import deletes_open_files


@pytest.fixture(params=["folder", "postgres"])
def other_project(request, project):
    if request.param == "folder":
        return project
    request.getfixturevalue("database")
    return request.getfixturevalue("clone")


@pytest.fixture
def other(other_project):
    with open_store(other_project) as opened:
        yield opened


def level(*stores):
    for store in stores:
        store.refresh()
        assert state(store.read()) == state(stores[0].read())
        assert_whole(store)


def test_a_board_that_nobody_wrote_is_empty_and_has_no_folder(store, other):
    assert (subjects(store), subjects(other)) == ([], [])
    assert not store.folder.path.exists()


def test_each_commit_is_decided_on_all_earlier_ones(store, other):
    assert [create(writer, "Task").id for writer in (store, other, other, store)] == [1, 2, 3, 4]
    level(store, other)
    assert list(store.log.read(segments.Position())) == list(other.log.read(segments.Position()))


def test_a_transaction_that_raises_changes_nothing_and_frees_the_lock(store, other):
    def decide(tx):
        task_edits.create(tx, TaskDraft(name="Half"))
        task_edits.create(tx, TaskDraft(name="Bad", dependencies=[99]))

    with pytest.raises(InvalidError):
        Caller.person(store).commit(decide)
    assert create(other, "A").id == 1
    level(store, other)


def test_the_lock_keeps_others_out_until_the_commit(store, other):
    create(store, "A")
    with ThreadPoolExecutor(1) as pool:
        with store.write("human") as tx:
            waiting = pool.submit(create, other, "C")
            with pytest.raises(TimeoutError):
                waiting.result(0.3)
            task_edits.create(tx, TaskDraft(name="B"))
        assert waiting.result(60).id == 3


def test_the_lock_dies_with_its_process(project, other):
    script = """
import os
from flybridge.board.tasks import task_edits
from flybridge.board.tasks.drafts import TaskDraft
from flybridge.store.folder import Folder
from flybridge.store.store import Store
with Store(Folder.find()).write("human") as tx:
    task_edits.create(tx, TaskDraft(name="Never committed"))
    os._exit(0)
"""
    run_python(project, script)
    create(other, "A")
    assert subjects(other) == ["A"]


def test_eight_threads_lose_no_write(store, other):
    with ThreadPoolExecutor(8) as pool:
        made = pool.map(lambda number: create([store, other][number % 2], f"Task {number}").id, range(200))
        assert sorted(made) == list(range(1, 201))
    level(store, other)


def test_eight_claims_have_one_winner(project, other_project, store):
    create(store, "A")
    together = threading.Barrier(8)

    def claim(number):
        with Client([project, other_project][number % 2]) as client:
            client.register_agent(name=f"agent{number}")
            together.wait(60)
            code = client.call("execute_task", task_id=1).get("code", "won")
            together.wait(60)
        return code

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(claim, range(8))) == ["CONFLICT"] * 7 + ["won"]


def test_a_wait_ends_when_another_commits_and_not_before(store, other):
    create(store, "A")
    end = other.read().index.head().end
    assert not other.log.wait(end, 0.1)
    with ThreadPoolExecutor(1) as pool:
        woken = pool.submit(other.log.wait, end, 60)
        create(store, "B")
        assert woken.result(30)
    assert subjects(other) == ["A", "B"]


def test_a_hand_edit_reaches_the_other_side_with_no_call_there(store, other):
    create(store, "A")
    with BackgroundUpkeep(other):
        edit(store, 1, subject="Typed")
        hand_edits.adopt_all(store)
        eventually(lambda: other.folder.task_file(1).exists() and file_of(other, 1)["subject"] == "Typed")


def test_lines_run_across_segments_and_may_be_larger_than_one(store, other, monkeypatch):
    monkeypatch.setattr(segments, "SEGMENT_BYTES", 1000)
    for number in range(9):
        create([store, store, other][number % 3], f"实现 {number} \0🦐", description="x" * (number % 4) ** 8)
    level(store, other)
    assert [commit.number for commit in other.commits_in(other.read(), 0, 9)] == list(range(1, 10))


@deletes_open_files
def test_a_torn_line_and_a_lost_cache_cost_nothing(store, other):
    create(store, "A")
    create(other, "B")
    with open(other.log.segment(1), "ab") as file:
        file.write(b'{"commit":3,')
    assert create(other, "C").id == 3
    shutil.rmtree(store.folder.path / "cache")
    assert create(store, "D").id == 4
    level(store, other)
