"""A deleted board never comes back empty or changed, whichever process finds it gone and whatever is left."""

import os
import shutil
from itertools import permutations

import pytest

from flybridge import TaskManager
from flybridge.model.errors import StorageError
from flybridge.store.recovery import backups
from flybridge.store.recovery.deletion import DeletedError
from flybridge.upkeep import board_copies, repair
from tests.support.boards import assert_whole, create, open_store, subjects
from tests.support.clients import Client
from tests.support.projects import git, write
from tests.support.servers import flybridge
from tests.support.systems import deletes_open_files


@pytest.fixture
def deleted(project):
    with open_store(project) as store:
        create(store, "A")
    git(project, "clean", "-fdxq")
    return store.folder.path


def test_no_command_takes_it_for_an_empty_board(project, deleted):
    for command in (["list"], ["status", "--json"], ["export"], ["stop", "a"], ["call", "list_tasks"]):
        assert "was deleted: `flybridge restore`" in flybridge(project, *command, exit_code=1).stderr
    assert not deleted.exists()


def test_neither_a_new_server_nor_python_starts_another(project, deleted):
    with Client(project) as client:
        assert "flybridge restore" in client.refused("STORAGE_ERROR", "list_tasks")
        assert "flybridge restore" in client.refused("STORAGE_ERROR", "task_create", subject="B")
    with pytest.raises(StorageError, match="flybridge restore"):
        TaskManager(deleted)
    assert not deleted.exists()


def test_the_way_out_of_a_named_board_names_it(project):
    with open_store(project, "plans") as store:
        create(store, "A")
    shutil.rmtree(project / "plans")
    with pytest.raises(StorageError, match=r"`flybridge restore --board \S*plans"):
        TaskManager(project / "plans")


@pytest.mark.parametrize("order", list(permutations(["board.json", "cache", "log", "task_1.json"])), ids=" ".join)
@deletes_open_files
def test_a_process_that_reads_while_the_files_go_leaves_no_board_behind(project, store, order):
    create(store, "A")
    create(store, "B")
    store.back_up()
    for name in order:
        path = store.folder.path / name
        shutil.rmtree(path) if path.is_dir() else path.unlink()
        if (store.folder.path / "log").exists():
            assert subjects(store) == ["A", "B"]
        else:
            with pytest.raises(DeletedError):
                store.read()
    with open_store(project) as new:
        for process in (store, new):
            with pytest.raises(DeletedError):
                create(process, "C")
        repair.restore_board(new, board_copies.copy_meant(new, None))
    assert subjects(store) == ["A", "B"]
    assert_whole(store)


def test_one_that_went_before_its_first_backup_is_missed_too(project, store):
    create(store, "A")
    git(project, "clean", "-fdxq")
    assert "was deleted" in flybridge(project, "list", exit_code=1).stderr
    assert "before a copy of it was made" in flybridge(project, "restore", exit_code=1).stderr
    flybridge(project, "init", "--host", "cursor")
    assert create(store, "B").id == 1


@deletes_open_files
def test_a_backup_that_the_deletion_cut_short_is_not_the_one_restored(project, store):
    create(store, "A")
    store.back_up()
    head = store.read().head()
    shutil.rmtree(store.folder.path / "log")
    with pytest.raises(FileNotFoundError):
        backups.back_up(store.folder, head.board, head.end)
    assert "with 1 task" in flybridge(project, "restore").stdout


@pytest.mark.parametrize("command", [["restore"], ["init", "--host", "cursor"]], ids=["restore", "init"])
def test_a_board_is_private_and_hidden_although_a_stray_file_made_its_folder(project, deleted, command):
    write(deleted, "snapshots/objects/stray", "")
    flybridge(project, *command)
    assert ".flybridge" not in git(project, "status", "--porcelain")
    assert os.name != "posix" or deleted.stat().st_mode & 0o777 == 0o700


@deletes_open_files
def test_init_sets_the_remains_aside(project, store):
    create(store, "A")
    shutil.rmtree(store.folder.path / "log")
    assert "What was left" in flybridge(project, "init", "--host", "cursor").stdout
    assert subjects(store) == []
    assert list(store.folder.path.glob("damaged/*/task_1.json"))
