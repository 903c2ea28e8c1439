"""`flybridge restore`, and the backups behind it."""

import os
import shutil

from flybridge.store.log import segments
from flybridge.store.recovery import backups
from flybridge.store.recovery.backups import backups_of
from tests.support.boards import assert_whole, create, open_store, state, subjects
from tests.support.clients import Client
from tests.support.projects import git, make_repository, write
from tests.support.servers import flybridge


def test_any_delete_or_clear_can_be_restored(project):
    with Client(project) as client:
        client.add("A", {"name": "B", "dependencies": ["A"]}, "C")
        deleted = client.delete_task(task_id=3)["backup"]
        client.clear_all_tasks(confirm=True)

        lines = flybridge(project, "restore", "--list").stdout.splitlines()
        assert [line.split("  ")[-1].split(",")[0] for line in lines] == [
            "agent cleared 2 tasks",
            "agent deleted #3 C",
            "a copy of this board",
        ]
        assert flybridge(project, "restore", deleted).stdout == "Restored #3.\n"
        assert flybridge(project, "restore").stdout == "Restored #1 and #2.\n"
        assert client.board.task(2).blockedBy == (1,)
        assert "no wipe in the queue, and no delete or clear" in flybridge(project, "restore", exit_code=1).stderr
        assert "no backup 'nope'" in flybridge(project, "restore", "nope", exit_code=1).stderr


def test_with_nothing_to_restore_no_board_is_made(project):
    assert "nothing to restore" in flybridge(project, "restore", exit_code=1).stderr
    assert not (project / ".flybridge").exists()


def test_a_board_deleted_under_a_running_server_is_refused_until_it_is_restored(project):
    with Client(project) as client:
        client.add("A", "B")
        client.execute_task(task_id=1)
        write(project, "a.py", "print()\n")
        client.complete_task(task_id=1)
        client.store.back_up()
        before = state(client.board)
        git(project, "clean", "-fdxq")

        assert "flybridge restore" in client.refused("STORAGE_ERROR", "list_tasks")
        assert "was deleted" in client.refused("STORAGE_ERROR", "task_create", subject="C")
        assert not (project / ".flybridge").exists()

        assert "with 2 tasks" in flybridge(project, "restore").stdout
        assert state(client.board)["tasks"] == before["tasks"]
        assert client.add("C") == [3]
        assert "+print()" in flybridge(project, "diff", 1).stdout
        assert git(project, "status", "--porcelain") == ""
        assert_whole(client.store)


def test_a_board_that_was_started_meanwhile_is_kept_and_can_be_restored_in_turn(project):
    with open_store(project) as store:
        create(store, "Old")
    shutil.rmtree(project / ".flybridge")
    assert "`flybridge restore " in flybridge(project, "init", "--host", "cursor").stdout
    with open_store(project) as store:
        [old] = backups_of(store.folder)
        create(store, "New")
        assert "The board that stood there is in" in flybridge(project, "restore", old.name).stdout
        assert subjects(store) == ["Old"]
        [new] = (backup for backup in backups_of(store.folder) if backup.name != old.name)
        flybridge(project, "restore", new.name)
        assert subjects(store) == ["New"]
        assert_whole(store)


def test_an_empty_board_in_its_place_does_not_hide_the_deleted_one(project):
    with open_store(project) as store:
        create(store, "Old")
    shutil.rmtree(project / ".flybridge")
    flybridge(project, "init", "--host", "cursor")
    with Client(project) as client:
        client.register_agent(name="early")
    assert "with 1 task" in flybridge(project, "restore").stdout


def test_a_backup_follows_the_log_across_segments(project, monkeypatch):
    monkeypatch.setattr(segments, "SEGMENT_BYTES", 1000)
    with open_store(project) as store:
        for number in range(12):
            create(store, f"Task {number}")
            if number % 5 < 2:
                store.back_up()
    [backup] = backups_of(store.folder)
    assert segments_in(backup.path) == segments_in(store.folder.path)
    assert len(segments_in(backup.path)) > 2


def test_a_log_that_lost_its_past_does_not_spoil_the_backup(project):
    with open_store(project) as store:
        create(store, "A")
        create(store, "B")
    whole = segments_in(store.folder.path)
    segment = store.folder.path / "log/000001.jsonl"
    segment.write_bytes(segment.read_bytes().splitlines(keepends=True)[0])
    shutil.rmtree(store.folder.path / "cache")
    with open_store(project) as store:
        create(store, "C", description="longer " * 500)
    copies = [segments_in(backup.path) for backup in backups_of(store.folder)]
    assert sorted(copies) == sorted([whole, segments_in(store.folder.path)])


def test_a_patch_is_backed_up_although_the_clock_was_set_back(project):
    with open_store(project) as store:
        create(store, "A")
        store.back_up()
        patch = write(store.folder.path, "diffs/task_1.patch", "diff")
        for path in (patch, patch.parent):
            os.utime(path, (1e9, 1e9))
    assert (backups_of(store.folder)[0].path / "diffs/task_1.patch").read_bytes() == b"diff"


def test_the_oldest_backups_go_when_the_limit_is_reached(tmp_path, monkeypatch):
    monkeypatch.setattr(backups, "LIMIT_BYTES", 25_000)
    folders = []
    for name in "abc":
        with open_store(make_repository(tmp_path / name)) as store:
            create(store, name, description="x" * 10_000)
        folders.append(store.folder)
    assert [len(backups_of(folder)) for folder in folders] == [0, 1, 1]


def segments_in(board):
    return [file.read_bytes() for file in sorted(board.glob("log/*"))]
