"""Finding a project's board, creating it, and its format version."""

import json
import os
import shutil
from pathlib import Path

import pytest

from flybridge.authorship import slow_git
from flybridge.hooks import failures
from flybridge.model.errors import GitError, InvalidError, StorageError
from flybridge.repo.snapshots.private_git import PrivateGit
from flybridge.store.folder import FORMAT, Folder
from tests.support.boards import assert_whole, contents, create, open_store, subjects
from tests.support.projects import commit_all, git, make_repository, write
from tests.support.servers import flybridge
from tests.support.systems import needs_git, not_under_wine


def test_a_subfolder_and_a_worktree_find_the_main_checkouts_board(project, tmp_path):
    git(project, "worktree", "add", "-q", tmp_path / "side")
    deep = write(tmp_path / "side", "src/deep/a.py", "").parent
    assert Folder.find(cwd=deep) == Folder(project / ".flybridge", project, tmp_path / "side")
    assert Folder.find(cwd=write(project, "src/a.py", "").parent).path == project / ".flybridge"


def test_two_repositories_have_two_boards_even_when_one_is_inside_the_other(project, store):
    create(store, "Outer")
    with open_store(make_repository(project / "vendor" / "inner")) as inner:
        create(inner, "Inner")
        assert (subjects(store), subjects(inner)) == (["Outer"], ["Inner"])


def test_the_board_above_an_inner_repository_is_named_until_the_person_knows(project, store):
    create(store, "Outer")
    inner, above = make_repository(project / "vendor" / "inner"), str(store.folder.path)
    assert above in flybridge(inner, "list").stderr
    assert above in json.loads(flybridge(inner, "call", "list_tasks").stdout)["warning"]
    assert above in json.loads(flybridge(inner, "call", "task_create", '{"subject": "Inner"}').stdout)["warning"]
    later = flybridge(inner, "status", "--json")
    assert above in json.loads(later.stdout)["needs_you"][0]["text"]
    assert later.stderr == ""
    assert above in flybridge(inner, "doctor").stdout


@pytest.mark.parametrize(
    ("board", "cause"),
    [
        ("${workspaceFolder}/.flybridge", "nothing filled in"),
        ("$PROJECT/.flybridge", "nothing filled in"),
        ("%CD%/.flybridge", "nothing filled in"),
        ("~no-such-user/board", "not known"),
        ("../my%20app/.flybridge", "There is no folder .*my%20app"),
        ("README.md/board", "There is no folder"),
        ("~", "cannot be a board"),
        (".", "is a project, not a board"),
        (".flybridge/log", "a part of the board"),
    ],
)
def test_a_path_that_cannot_be_meant_is_refused(project, store, board, cause):
    create(store, "A")
    with pytest.raises(InvalidError, match=cause):
        Folder.find(board, cwd=project)


def test_without_a_repository_the_nearest_parent_with_a_board_wins(tmp_path):
    inner = write(tmp_path, "notes/2025/a.md", "").parent
    assert Folder.find(cwd=inner).path == inner / ".flybridge"
    (tmp_path / "notes" / ".flybridge").mkdir()
    assert Folder.find(cwd=inner).path == tmp_path / "notes" / ".flybridge"


@needs_git
def test_an_empty_dot_git_folder_is_no_checkout(project, tmp_path):
    (project / "src" / ".git").mkdir(parents=True)
    assert Folder.find(cwd=project / "src") == Folder(project / ".flybridge", project, project)
    (tmp_path / ".git").mkdir()
    notes = write(tmp_path, "notes/a.md", "").parent
    assert Folder.find(cwd=notes).path == notes / ".flybridge"


def test_the_flag_wins_over_the_variable_and_the_variable_over_discovery(project, monkeypatch):
    monkeypatch.setenv("FLYBRIDGE_BOARD", "named")
    assert Folder.find(cwd=project).path == project / "named"
    assert Folder.find(".tasks", cwd=project).path == project / ".tasks"


def test_the_root_and_the_home_folder_are_refused_by_naming_the_flag(scratch_home):
    for cwd in (Path(scratch_home.anchor), scratch_home):
        with pytest.raises(InvalidError, match=r"not a project folder.*--board"):
            Folder.find(cwd=cwd)


def test_a_file_is_no_board(project):
    with pytest.raises(InvalidError, match="is a file"):
        Folder.find("README.md", cwd=project)
    write(project, ".flybridge", "")
    with open_store(project) as store, pytest.raises(StorageError, match=r"\.flybridge"):
        create(store, "A")


@pytest.mark.parametrize("name", ["my project", "实现登录🦐", "100% [a]#1 'q' $HOME &"])
def test_odd_project_paths_work(tmp_path, name):
    project = make_repository(tmp_path / name)
    with open_store(project) as store:
        create(store, "A")
        assert_whole(store)
    shutil.rmtree(project / ".flybridge")
    assert "with 1 task" in flybridge(project, "restore").stdout


@not_under_wine("makes no symbolic links")
def test_a_symlink_leads_to_the_same_board(project, store, tmp_path):
    (tmp_path / "link").symlink_to(project)
    create(store, "A")
    with open_store(tmp_path / "link") as linked:
        assert (linked.folder, subjects(linked)) == (store.folder, ["A"])


def test_a_read_creates_nothing(store):
    assert subjects(store) == []
    assert not store.folder.path.exists()


def test_a_new_board_is_private_and_hidden_from_git(project, store):
    create(store, "A")
    assert git(project, "status", "--porcelain") == ""
    assert os.name != "posix" or store.folder.path.stat().st_mode & 0o777 == 0o700


def test_in_an_existing_folder_only_our_own_files_are_ignored(project):
    write(project, "plans/.gitignore", "*.bak")
    commit_all(project)
    write(project, "plans/ideas.md", "")
    with open_store(project, "plans") as store:
        create(store, "A")
    assert git(project, "status", "--porcelain").split() == ["M", "plans/.gitignore", "??", "plans/ideas.md"]
    assert (project / "plans/.gitignore").read_text(encoding="utf-8").startswith("*.bak\n")


def test_a_newer_format_is_refused_and_untouched(project):
    write(project, ".flybridge/board.json", json.dumps({"format": FORMAT + 1, "id": "abc"}))
    write(project, ".flybridge/task_1.json", '{"title": "From the future"}')
    before = contents(project / ".flybridge")
    for command in (["list"], ["doctor", "--repair"], ["call", "log_milestone", '{"task_id": 1, "message": "m"}']):
        assert f"has format {FORMAT + 1}" in flybridge(project, *command, exit_code=1).stderr
    assert contents(project / ".flybridge") == before


def test_a_running_process_stops_writing_to_a_board_that_was_upgraded(store):
    create(store, "A")
    write(store.folder.path, "board.json", json.dumps({"format": FORMAT + 1}))
    with pytest.raises(StorageError, match="Upgrade Flybridge"):
        create(store, "B")


@pytest.mark.parametrize("words", [["add", "Jam"], ["init"], ["serve"], ["doctor", "--repair"], ["list"]])
def test_no_command_makes_a_folder_above_a_mistyped_board(project, words):
    mistyped = project.parent / "my%20shop"
    refusal = flybridge(project, "--board", mistyped / ".flybridge", *words, input="", exit_code=1)
    assert f"There is no folder {mistyped}" in refusal.stderr
    assert not mistyped.exists()


def test_a_project_that_went_away_is_not_made_again(project):
    board = project / ".flybridge"
    with open_store(project) as store:
        project.rename(project.with_name("moved"))
        with pytest.raises(StorageError, match="Nothing was changed"):
            create(store, "Jam")
    failures.record(str(board), "claude", ValueError("of a hook that was still running"))
    for write_late in (
        lambda: slow_git.note(str(board), str(project), "slow"),
        lambda: PrivateGit(board / "s", project),
    ):
        with pytest.raises((FileNotFoundError, GitError)):
            write_late()
    assert not project.exists()
