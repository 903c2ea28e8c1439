"""The figures that `status --short` keeps from one prompt to the next."""

import os
import shutil

import pytest

from tests.support.servers import Server, flybridge


def short(project, **variables):
    """The line, and whether the board was opened for it."""
    done = flybridge(project, "status", "--short", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"} | variables)
    return done.stdout.strip(), "pydantic" in done.stderr


@pytest.fixture
def counted(project):
    flybridge(project, "add", "Jam")
    assert short(project) == ("0/1 done", True)
    return project


def test_a_board_at_rest_is_opened_again_only_after_a_commit(counted):
    assert short(counted) == ("0/1 done", False)
    flybridge(counted, "add", "Bread")
    assert short(counted) == ("0/2 done", True)


def test_agents_are_taken_on_trust_only_while_a_server_watches_them(counted):
    with Server(counted) as server:
        server.execute_task(agent="api")
        assert short(counted) == ("1 working · 0/1 done", True)
        assert short(counted) == ("1 working · 0/1 done", False)
        server.kill()
    line, opened = short(counted)
    assert opened
    assert "working" not in line


@pytest.mark.parametrize("gone", ["", "log"])
def test_a_deletion_is_not_hidden(counted, gone):
    shutil.rmtree(counted / ".flybridge" / gone)
    assert short(counted)[0] == "1 board not read"


def test_a_newer_format_is_not_hidden(counted):
    (counted / ".flybridge/board.json").write_text('{"format": 99}', encoding="utf-8")
    assert short(counted)[0] == "1 board not read"


def test_a_database_that_is_named_but_not_used_is_not_hidden_or_kept(counted, tmp_path):
    assert "1 board not read" in short(counted, FLYBRIDGE_DATABASE_URL=f"host={tmp_path}")[0]
    assert short(counted)[0] == "0/1 done"


@pytest.mark.parametrize(("old", "new"), [("{", ""), ('"tasks": 1', '"tasks": "#(ls)"'), ('"end": [', '"end": [[],')])
def test_damaged_figures_are_counted_again(counted, old, new):
    file = counted / ".flybridge/cache/counts.json"
    file.write_text(file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    assert short(counted) == ("0/1 done", True)
