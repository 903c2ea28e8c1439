"""Secrets and a shared board: none is sent to the database, and an erasure reaches it and every mirror."""

import pytest

from flybridge.store.index.database import discard_cache
from flybridge.upkeep import shared_board, shared_diffs
from flybridge.upkeep.forget import erasures, forget
from tests.support.boards import assert_whole, contents
from tests.support.clients import Client
from tests.support.projects import write
from tests.support.secrets import KEY, places_with
from tests.support.sessions import Session
from tests.support.work import diff_of, finish, start

PASSWORD = "Zebracorn4tea"


def in_database(database, text):
    """Return whether its tables have the text, in a row or in a dead one's bytes."""
    database.run("CHECKPOINT")
    sql = "SELECT line FROM flybridge_lines UNION ALL SELECT content FROM flybridge_patches"
    files = "SELECT pg_read_binary_file(pg_relation_filepath(oid)) FROM pg_class WHERE relname LIKE 'flybridge%%'"
    return any(text.lower().encode() in content.lower() for (content,) in database.run(sql) + database.run(files))


def test_patches_are_masked_on_their_way_and_the_original_stays(database, project, clone):
    with Client(project) as here, Client(clone) as there:
        task_id = start(here)
        write(project, "keys.py", f"KEY = '{KEY}'\n")
        shared_diffs.publish_running(here.store)
        assert not in_database(database, KEY)
        finish(here, task_id)
        discard_cache(here.store.folder.path)  # so that every patch is fetched again
        here.list_tasks()
        there.list_tasks()
        assert not in_database(database, KEY)
        assert KEY in diff_of(here, task_id).patch
        assert [file.masked for file in diff_of(there, task_id).files] == [True]


def test_what_an_earlier_version_logged_is_erased_before_it_is_shared(database, project, monkeypatch):
    with monkeypatch.context() as local:
        local.delenv("FLYBRIDGE_DATABASE_URL")
        with Client(project) as client:
            client.add(f"Rotate {'x' * len(KEY)}")
    board = project / ".flybridge"
    for file in (board / "log/000001.jsonl", board / "task_1.json"):
        file.write_bytes(file.read_bytes().replace(b"x" * len(KEY), KEY.encode()))
    write(board, "board.json", (board / "board.json").read_text(encoding="utf-8").replace('"format": 3', '"format": 2'))
    discard_cache(board)
    with Client(project) as client:
        shared_board.share(client.store)
        assert client.board.task(1).subject == "Rotate [erased]"
    assert not in_database(database, KEY)


@pytest.mark.parametrize("of_text", [True, False])
@pytest.mark.parametrize("next_step", ["list_tasks", "write"])
def test_an_erasure_reaches_the_database_and_a_mirror_that_was_away(database, project, clone, of_text, next_step):
    with Client(project) as here:
        here.add("Unrelated")
        ann = Session("claude", project)
        ann.fire("UserPromptSubmit", prompt=f"{PASSWORD} opens the database")
        ann.write(None, "settings.py", f"PASSWORD = '{PASSWORD}'\n")
        ann.fire("Stop", last_assistant_message=f"It is {PASSWORD} now.")
        with Client(clone) as there:
            there.list_tasks()
            there.store.back_up()
        assert in_database(database, PASSWORD)
        store = here.store
        forget.forget(
            here.person,
            erasures.of_text(store, PASSWORD) if of_text else erasures.of_task(store, here.board.task(1001)),
        )
        assert not in_database(database, PASSWORD)
        with Client(clone) as there:
            there.list_tasks() if next_step == "list_tasks" else there.add("Later")
            assert_whole(there.store)
            assert not there.events("task.edited")
        here.list_tasks()
        assert_whole(store)
        assert places_with(PASSWORD, project / ".flybridge", clone / ".flybridge") == []
        assert not in_database(database, PASSWORD)
    with Client(clone) as there:
        there.store.read()
        logs = [list(contents(place / ".flybridge/log").values()) for place in (project, clone)]
        assert logs[0] == logs[1]
