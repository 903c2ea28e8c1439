"""An undo gives back the same bytes, modes and names, or refuses."""

import os
import stat
import sys

import pytest

from flybridge.authorship import versions
from flybridge.model.errors import ConflictError
from tests.support.crews import changed_lines
from tests.support.projects import commit_all, git, write

BY_NAME, UNNAMED = "sed -i s/one/ann/ shop.py", "echo sed -i s/one/ann/ shop.py | sh"


def look(file):
    return file.read_bytes(), stat.S_IMODE(file.stat().st_mode)


@pytest.fixture
def stripping(project, shop):
    """A clean filter drops lines from shop.py, as nbstripout does from a notebook."""
    git(project, "config", "filter.strip.clean", "sed /^OUT/d")
    write(project, ".gitattributes", "shop.py filter=strip\n")
    write(project, "shop.py", "one\ntwo\nthree\nOUT of a long run\n")
    commit_all(project)


@pytest.mark.parametrize("command", [BY_NAME, UNNAMED, "rm shop.py", "rm *.py", "echo rm shop.py | sh"])
@pytest.mark.parametrize(
    ("autocrlf", "content"), [("true", b"one\ntwo\n"), ("input", b"one\r\ntwo\r\n"), ("false", b"one\r\ntwo\n")]
)
def test_line_endings(project, shop, ann, command, autocrlf, content):
    git(project, "config", "core.autocrlf", autocrlf)
    shop.write_bytes(content)
    os.utime(shop, (1e9, 1e9))  # git notes no size for a file that is as young as its index
    commit_all(project)
    ann.run(command)
    ann.undo("take")
    assert shop.read_bytes() == content


@pytest.mark.parametrize("command", [BY_NAME, UNNAMED])
def test_a_commit_under_autocrlf(project, ann, command):
    git(project, "config", "core.autocrlf", "true")
    ann.run(command)
    ann.commit()
    assert changed_lines(git(project, "show")) == ["-one", "+ann"]


@pytest.mark.parametrize(
    "command", [BY_NAME, "rm shop.py", "mv shop.py store.py", "sed 1d shop.py > t && mv t shop.py"]
)
@pytest.mark.parametrize("permissions", [0o600, 0o664, 0o750])
def test_permissions(project, shop, ann, command, permissions):
    git(project, "config", "core.fileMode", "false")
    shop.chmod(permissions)
    before = look(shop)
    ann.run(command)
    ann.undo()
    assert look(shop) == before


def test_permissions_that_the_person_has_set_since_stay(shop, ann):
    ann.edit("shop.py", "one", "ann")
    shop.chmod(0o600)
    ann.undo()
    assert look(shop) == (b"one\ntwo\nthree\n", 0o600)


def test_what_a_filter_strips_stays_in_a_file_that_was_named(shop, stripping, ann):
    before = look(shop)
    ann.run(BY_NAME)
    ann.undo()
    assert look(shop) == before


def test_a_filtered_file_that_was_not_stored_is_not_rewritten(project, shop, stripping, ann):
    ann.run(f"{UNNAMED}; echo a > a.py")
    with pytest.raises(ConflictError, match="only a filtered copy"):
        ann.undo("take")
    ann.undo("leave")
    assert (shop.read_bytes(), (project / "a.py").exists()) == (b"ann\ntwo\nthree\nOUT of a long run\n", False)


def test_the_undo_of_a_file_that_is_too_large_to_follow_can_be_taken_back(project, ann, monkeypatch):
    monkeypatch.setattr(versions, "FILE_BYTES", 70_000)
    large = write(project, "large.csv", "row\n" * 20_000)
    commit_all(project)
    ann.run("echo more >> large.csv")
    ann.undo("take")
    assert git(project, "status", "--porcelain") == ""
    ann.redo()
    assert large.read_bytes().endswith(b"row\nmore\n")


def test_a_name_that_changes_only_in_case(project, ann):
    """It shows most on a disk that ignores case."""

    def names():
        return [name for name in os.listdir(project) if name.lower() == "shop.py"]

    ann.run("git mv shop.py Shop.py")
    ann.undo()
    assert names() == ["shop.py"]
    ann.redo()
    ann.commit()
    assert (names(), git(project, "ls-tree", "--name-only", "HEAD").split()) == (["Shop.py"], ["README.md", "Shop.py"])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems take no such name")
def test_a_name_that_is_not_utf_8(project, ann):
    ann.run("echo x > \"$(printf 'caf\\351')\"; echo more >> shop.py")
    ann.finish()
    assert [file.path for file in ann.diff.files] == ["caf\N{REPLACEMENT CHARACTER}", "shop.py"]
    ann.undo("take")
    assert git(project, "status", "--porcelain") == ""


def test_a_deleted_binary_file_is_not_joined_to_one_that_the_person_made_since(project, ann):
    (logo := project / "logo.png").write_bytes(b"\0old")
    ann.run("rm logo.png")
    logo.write_bytes(b"\0mine")
    with pytest.raises(ConflictError, match="you builds on its lines"):
        ann.undo()
    assert logo.read_bytes() == b"\0mine"


def test_a_file_that_gave_way_to_a_folder(project, shop, ann):
    ann.run("rm shop.py && mkdir shop.py && echo a > shop.py/a")
    ann.undo()
    assert git(project, "status", "--porcelain") == ""
    ann.redo()
    assert (shop / "a").read_bytes() == b"a\n"
