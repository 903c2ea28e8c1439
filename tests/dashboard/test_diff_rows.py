"""The rows of a file whose type or mode changed."""

import shutil

import pytest

from flybridge.model.patch import parse_patch, within_limit
from flybridge_tui.dashboard.state.review.rows import rows_of
from tests.support.clients import Client
from tests.support.projects import commit_all, git, make_repository, write
from tests.support.work import diff_of, finish, start

MAKERS = {
    "a file": lambda path: path.write_bytes(b"one\n-- two\n"),
    "a symlink": lambda path: path.symlink_to("README.md"),
    "a submodule": make_repository,
}


def shown(project, change):
    """The saved diff, and its rows without the hunks' headers."""
    with Client(project) as client:
        task = start(client)
        change()
        finish(client, task)
        diff = diff_of(client, task)
    rows = [row for file in diff.files for row in rows_of(file)]
    return diff, [(row.kind, row.text) for row in rows if row.kind != "hunk"]


def lines_of(path):
    if path.is_symlink():
        return [str(path.readlink())]
    if path.is_dir():
        return [f"Subproject commit {git(path, 'rev-parse', 'HEAD')}"]
    return path.read_text(encoding="utf-8").splitlines()


def replace(path, make):
    (shutil.rmtree if path.is_dir() else type(path).unlink)(path)
    make(path)


@pytest.mark.parametrize(("old", "new"), [(old, new) for old in MAKERS for new in MAKERS if old != new])
def test_a_change_of_type_shows_only_real_lines(project, old, new):
    thing = project / "thing"
    MAKERS[old](thing)
    commit_all(project)
    removed = lines_of(thing)
    diff, rows = shown(project, lambda: replace(thing, MAKERS[new]))
    added = lines_of(thing)
    assert rows == [
        ("note", f"Was {old}, is now {new}."),
        *(("removed", line) for line in removed),
        *(("added", line) for line in added),
    ]
    cut_short = parse_patch(within_limit(diff.files, 1)[0].patch)
    for (file,) in (diff.files, cut_short):
        assert (file.kind, file.added, file.removed) == ("modified", len(added), len(removed))


def test_a_change_of_mode_alone(project):
    _, rows = shown(project, lambda: (project / "README.md").chmod(0o755))
    assert rows == [("note", "Was a file, is now an executable file.")]


def test_a_binary_file_that_becomes_a_symlink(project):
    write(project, "thing", "\0")
    _, rows = shown(project, lambda: replace(project / "thing", MAKERS["a symlink"]))
    assert rows[1:] == [("note", "Listed only: it is binary."), ("added", "README.md")]


def test_a_file_that_makes_way_for_a_repository_with_unsaved_work(project):
    write(project, "thing", "lost\n")
    diff, rows = shown(project, lambda: replace(project / "thing", lambda path: write(make_repository(path), "a", "")))
    assert {file.path: file.kind for file in diff.files} == {
        "thing": "deleted",
        "thing/README.md": "added",
        "thing/a": "added",
    }
    assert ("removed", "lost") in rows
