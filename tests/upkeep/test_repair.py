"""Repair in both directions: the files from the log, and a log from whatever is left."""

import shutil

import pytest

from flybridge.model.errors import StorageError
from flybridge.store.user.user_data import data_folder
from flybridge.upkeep import repair
from tests.support.boards import assert_whole, create, edit, file_of, kept, open_store, state, subjects
from tests.support.clients import Client
from tests.support.projects import write


@pytest.fixture
def store(project):
    """A board with some of everything, and a backup of it."""
    with Client(project) as client:
        client.start_workflow(name="Sign-in", agent="lead")
        client.add("A", {"name": "B", "dependencies": ["A"]}, {"name": "C", "parent_task_id": "B"})
        client.execute_task(task_id=1)
        client.log_milestone(task_id=1, message="half way")
        client.send_message(to="human", text="hello")
        client.complete_task(task_id=1, summary="done")
        client.add("D")
    with open_store(project) as opened:
        opened.read()
        yield opened


def log_file(store):
    return store.folder.path / "log" / "000001.jsonl"


def lose(store, *parts):
    for part in parts:
        shutil.rmtree(data_folder() if part == "backup" else store.folder.path / part)


def spoil_line(store, number):
    lines = log_file(store).read_bytes().splitlines(keepends=True)
    lines[number] = b"\0" * (len(lines[number]) - 1) + b"\n"
    log_file(store).write_bytes(b"".join(lines))


def problems(store):
    return [finding.detail for finding in repair.examine(store) if not finding.ok]


def repaired(store, *tables):
    """The state after a repair, which must leave a board that is whole and takes writes."""
    repair.repair(store)
    assert_whole(store)
    after = state(store.read())
    after["events"] = [event for event in after["events"] if event.type != "board.repaired"]
    assert create(store, "Next").id == 5
    return {table: after[table] for table in tables or after}


def test_a_sound_board_is_left_alone(store):
    before, lines = state(store.read()), log_file(store).read_bytes()
    assert repair.repair(store) == ["Rebuilt the index from the log."]
    assert (state(store.read()), log_file(store).read_bytes(), kept(store)) == (before, lines, [])


def test_files_are_rebuilt_from_the_log_and_what_was_there_is_kept(store):
    files = {file: file.read_bytes() for file in store.folder.path.glob("**/*.json") if "cache" not in file.parts}
    write(store.folder.path, "task_1.json", "{")
    write(store.folder.path, "task_77.json", "stray")
    write(store.folder.path, "workflows/workflow_1.json", "garbled")
    lose(store, "agents")
    assert problems(store) == ["Not as the log has them: task_1.json, workflow_1.json, lead.json and task_77.json."]

    repair.repair(store)
    assert {file: file.read_bytes() for file in files} == files
    assert set(kept(store)) == {b"{", b"stray", b"garbled"}
    assert store.read().alerts() == []
    assert_whole(store)


def test_a_good_edit_is_adopted_and_not_undone(store):
    edit(store, 4, subject="Typed")
    repair.repair(store)
    assert subjects(store)[-1] == file_of(store, 4)["subject"] == "Typed"


def test_a_damaged_line_comes_back_from_the_backup(store):
    before = state(store.read())
    spoil_line(store, 2)
    damaged = log_file(store).read_bytes()
    lose(store, "cache")
    assert "damaged at line 3" in problems(store)[0]
    assert repaired(store) == before
    assert kept(store) == [damaged]


def test_a_deleted_log_comes_back_from_the_backup(store):
    before = state(store.read())
    lose(store, "log", "cache")
    assert repaired(store) == before


def test_without_a_backup_the_index_gives_back_every_record_and_event(store):
    before = state(store.read())
    lose(store, "log", "backup")
    assert "its log is missing" in problems(store)[0]
    assert repaired(store) == before


def test_the_json_files_alone_give_a_usable_log(store):
    before = state(store.read())
    lose(store, "log", "cache", "backup")
    (store.folder.path / "board.json").unlink()
    tables = ("tasks", "workflows", "agents", "ready")
    assert repaired(store, *tables) == {table: before[table] for table in tables}


@pytest.mark.parametrize("line", range(9))
def test_with_any_one_line_lost_for_good_the_rest_of_the_history_stays(store, line):
    before = state(store.read())
    [lost] = store.commits_in(store.read(), line, line + 1)
    spoil_line(store, line)
    lose(store, "cache", "backup")
    before["events"] = [event for event in before["events"] if event not in lost.events]
    tables = ("tasks", "workflows", "agents", "events")
    assert repaired(store, *tables) == {table: before[table] for table in tables}


def test_edges_to_lost_tasks_and_cycles_are_dropped(store):
    edit(store, 4, dependencies=[2], blockedBy=[2])
    edit(store, 2, dependencies=[1, 4], blockedBy=[1, 4])
    store.folder.task_file(1).unlink()
    lose(store, "log", "cache", "backup", "workflows")
    after = repaired(store)
    assert [task["subject"] for task in after["tasks"]] == ["B", "C", "D"]
    assert sum(len(task.get("dependencies", [])) for task in after["tasks"]) == 1
    assert after["ready"]


def test_a_log_whose_line_ends_were_converted_is_read_whole(store):
    before = state(store.read())
    log_file(store).write_bytes(log_file(store).read_bytes().replace(b"\n", b"\r\n").rstrip())
    lose(store, "backup")
    assert repaired(store) == before


def test_a_damaged_header_is_rewritten(project, store):
    before = state(store.read())
    write(store.folder.path, "board.json", "<<<<<<<")
    with open_store(project) as fresh, pytest.raises(StorageError, match="doctor --repair"):
        fresh.read()
    assert repaired(store) == before
    assert kept(store) == [b"<<<<<<<"]


def test_a_running_server_carries_on_after_a_repair(project, store):
    with Client(project) as client:
        client.add("E")
        spoil_line(store, 1)
        repair.repair(store)
        client.add("F")
    assert subjects(store) == list("ABCDEF")
    assert_whole(store)
