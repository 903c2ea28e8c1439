"""One board on several machines: finding it, moving it into the database, and bringing it back."""

import json
import shutil
import time
from contextlib import nullcontext

import pytest

from flybridge.board import messages
from flybridge.board.agents import presence
from flybridge.board.caller import Caller
from flybridge.changes.diffs import task_diffs
from flybridge.model.errors import ConflictError, StorageError
from flybridge.store.folder import FORMAT
from flybridge.store.live import servers, signals
from flybridge.store.log import addresses
from flybridge.upkeep import repair, shared_board, shared_diffs
from flybridge.upkeep.background import BackgroundUpkeep
from tests.support.boards import assert_whole, contents, create, kept, open_store, run_python, state, subjects
from tests.support.clients import Client
from tests.support.projects import commit_all, git, make_repository, write
from tests.support.servers import eventually, flybridge
from tests.support.sessions import Session, context


@pytest.fixture
def local(project, database, monkeypatch):
    """A client of a local board with finished and running work, made before the database was named."""
    with monkeypatch.context() as patch:
        patch.delenv("FLYBRIDGE_DATABASE_URL")
        client = Client(project)
        client.add("A", "B", "C")
        client.execute_task(task_id=1)
        write(project, "a.py", "print('a')\n")
        client.complete_task(task_id=1)
        client.execute_task(task_id=2)
    with client:
        yield client


def test_a_local_board_never_loads_the_driver(project):
    script = """
import sys
from flybridge import TaskManager
import flybridge.tools.server, flybridge_tui.cli.upkeep.doctor
TaskManager(".flybridge").create("A")
print("psycopg" in sys.modules)
"""
    assert run_python(project, script) == "False\n"


def test_clones_find_each_other_and_other_boards_stay_apart(database, project, clone, tmp_path, monkeypatch):
    stranger = make_repository(tmp_path / "stranger")
    git(stranger, "commit", "-q", "--amend", "-m", "another first commit")
    write(project, "later.md", "")
    commit_all(project)
    for place, name in ((project, "Ours"), (stranger, "Theirs")):
        with open_store(place) as store:
            create(store, name)
    with open_store(clone) as store, open_store(clone, ".tasks") as second:
        assert (subjects(store), subjects(second)) == (["Ours"], [])

    monkeypatch.setenv("FLYBRIDGE_BOARD_NAME", "o'ther; board")
    with open_store(project, "named") as store, open_store(stranger, "named") as same, open_store(clone) as misnamed:
        create(store, "Named")
        assert subjects(same) == ["Named"]
        with pytest.raises(StorageError, match="mirrors the board"):
            create(misnamed, "Lost")


def test_without_a_first_commit_the_board_needs_a_name(database, project, tmp_path):
    commit_all(write(project, "later.md", "").parent)
    git(tmp_path, "clone", "-q", "--depth=1", project.as_uri(), "shallow")
    (tmp_path / "plain").mkdir()
    for place in (tmp_path / "shallow", tmp_path / "plain"):
        with Client(place, board=".flybridge") as client:
            assert "Set FLYBRIDGE_BOARD_NAME" in client.refused("STORAGE_ERROR", "list_tasks")
        assert not (place / ".flybridge").exists()


def test_share_moves_a_board_with_its_history_while_a_server_runs(local, project, clone):
    history = local.events()
    assert "this board is local" in flybridge(project, "list").stderr
    assert "with 3 tasks" in flybridge(project, "share").stdout

    with Client(clone) as far:
        assert far.events()[: len(history)] == history
        assert "+print('a')" in flybridge(clone, "diff", 1).stdout
        far.execute_task(task_id=3, agent="far")
        write(project, "b.py", "")
        assert local.complete_task(task_id=2)["files_changed"]["added"] == ["b.py"]
        assert far.get_task_detail(task_id=2)["task"]["status"] == "completed"
        assert {agent.name: agent.machine for agent in far.board.agents()} == {
            "agent": local.store.log.machine,
            "far": far.store.log.machine,
        }
        assert local.store.log.machine not in ("", far.store.log.machine)
        assert_whole(far.store)


def test_a_damaged_log_is_not_shared(local, clone):
    file = local.store.folder.path / "log" / "000001.jsonl"
    file.write_bytes(b"x" + file.read_bytes()[1:])
    with pytest.raises(StorageError, match="damaged at line 1"):
        shared_board.share(local.store)
    with open_store(clone) as far:
        assert not far.exists()


def test_undo_brings_everything_back_and_closes_the_board_to_others(local, project, clone, database, monkeypatch):
    flybridge(project, "share")
    with Client(clone) as far:
        far.add("From afar", agent="far")
        assert "local again, with 4 tasks" in flybridge(project, "share", "--undo").stdout
        assert "was taken back to" in far.refused("STORAGE_ERROR", "task_create", subject="Lost")

        write(project, "b.py", "")
        assert local.complete_task(task_id=2)["files_changed"]["added"] == ["b.py"]
        assert (local.store.log.machine, addresses.recall(local.store.folder)) == ("", None)
        assert "not shared" in flybridge(project, "share", "--undo", exit_code=1).stderr

        flybridge(project, "share")
        assert far.add("Again") == [5]
        assert far.board.task(2).status == "completed"


def test_a_board_can_be_taken_back_from_a_database_that_is_gone(local, project, database):
    shared_board.share(local.store)
    database.stop()
    assert "cannot be reached" in flybridge(project, "share", "--undo", exit_code=1).stderr
    flybridge(project, "share", "--undo", "--force")
    assert local.add("D") == [4]


def test_share_never_overwrites_another_board_and_join_keeps_the_local_one(local, project, clone):
    with open_store(clone) as far:
        create(far, "Theirs")
    with pytest.raises(ConflictError, match="--join"):
        shared_board.share(local.store)
    assert local.add("D") == [4]

    assert "The board that was here is in" in flybridge(project, "share", "--join").stdout
    assert subjects(local.store) == ["Theirs"]
    assert any(b'"subject": "D"' in content for content in kept(local.store))


def test_a_process_without_the_variable_uses_the_remembered_address(database, store, project, monkeypatch):
    create(store, "A")
    monkeypatch.delenv("FLYBRIDGE_DATABASE_URL")
    with Client(project) as client:
        assert "password" in client.refused("STORAGE_ERROR", "task_create", subject="B")
    monkeypatch.setenv("PGPASSWORD", database.password)
    with open_store(project) as second:
        assert create(second, "B").id == 2

    addresses.forget(store.folder)
    with open_store(project) as cut_off:
        assert subjects(cut_off) == ["A", "B"]
        with pytest.raises(StorageError, match="Set FLYBRIDGE_DATABASE_URL"):
            create(cut_off, "C")


def test_the_password_reaches_no_file_and_no_screen(database, project, scratch_home, monkeypatch):
    def said(*arguments, exit_code=0):
        done = flybridge(project, *arguments, exit_code=exit_code)
        return done.stdout + done.stderr

    screens = [said("share"), said("call", "task_create", '{"subject": "A"}'), said("doctor")]
    database.stop()
    screens.append(said("doctor", exit_code=1))
    secret = database.password
    for password in (secret, f"a@{secret}", f"{secret}/a", f"{secret}%zz", f"{secret} a", f"{secret}?a", f"1/{secret}"):
        monkeypatch.setenv("FLYBRIDGE_DATABASE_URL", database.url.replace(secret, password))
        with Client(project) as client:
            screens += [client.refused("STORAGE_ERROR", "task_create", subject="B"), client.store.log.trouble]
    files = contents(project) | contents(scratch_home)
    assert [screen for screen in screens if secret in screen] == []
    assert [file for file, content in files.items() if secret.encode() in content] == []


def test_leases_use_the_databases_clock(database, project, clone, monkeypatch):
    with Client(project) as near:
        near.add("A")
        near.execute_task(task_id=1)
        real = time.time
        monkeypatch.setattr(time, "time", lambda: real() + 7200)
        with open_store(clone) as far:
            presence.refresh(far)
            assert abs(create(far, "B").created_at - real()) < 600
            assert far.read().agent("agent").live


def test_a_deleted_or_damaged_mirror_is_fetched_again(database, project, store):
    create(store, "A")
    shutil.rmtree(store.folder.path)
    create(store, "B")
    before = state(store.read())["tasks"]
    for name, content in (("log/000001.jsonl", "garbage\n"), ("board.json", "garbage")):
        write(store.folder.path, name, content)
        assert "Fetched the board" in " ".join(repair.repair(store))
        assert state(store.read())["tasks"] == before
        assert json.loads((store.folder.path / "board.json").read_bytes())["shared_as"]
        assert_whole(store)


def test_a_database_that_lost_commits_gets_them_back_from_a_mirror(database, store, clone):
    create(store, "A")
    end = store.log.end()
    create(store, "B")
    database.run("DELETE FROM flybridge_lines WHERE start >= %s", end.offset)
    database.run("UPDATE flybridge_boards SET start = %s", end.offset)
    with pytest.raises(StorageError, match="lacks commits that this copy has"):
        create(store, "C")
    shared_board.share(store)

    database.run("DELETE FROM flybridge_boards")
    with pytest.raises(StorageError, match="`flybridge share` puts this copy there"):
        create(store, "C")
    shared_board.share(store)
    with open_store(clone) as far:
        assert subjects(far) == ["A", "B"]


def test_a_newer_format_in_the_database_is_refused(database, store):
    create(store, "A")
    database.run(f"UPDATE flybridge_boards SET format = {FORMAT + 1}")
    with pytest.raises(StorageError, match="Upgrade Flybridge"):
        create(store, "B")


def test_a_running_tasks_diff_travels_with_its_age_and_then_its_patch(database, project, clone):
    with Client(project) as near, open_store(clone) as far:

        def seen_from_afar():
            far.refresh()
            return task_diffs.diff_of(far, far.read().task(1))

        near.start_task(name="A", goal="Write")
        assert near.store.log.machine in seen_from_afar().changes.unavailable

        write(project, "a.py", "first\n")
        with BackgroundUpkeep(near.store):
            running = eventually(lambda: (diff := seen_from_afar()).files and diff, 90)
        assert "+first" in running.patch
        assert far.read().task(1).started_at < running.published_at < far.now()
        shared_diffs.publish_running(near.store)
        assert seen_from_afar() == running

        (project / "a.py").write_bytes(b"caf\xe9\n")
        shared_diffs.publish_running(near.store)
        assert seen_from_afar().published_at > running.published_at

        near.complete_task(task_id=1)
        far.refresh()
        database.stop()
        saved = seen_from_afar()
        assert (b"+caf\xe9" in saved.as_bytes(), saved.published_at) == (True, None)
        assert [file.name for file in far.folder.path.glob("diffs/*")] == ["task_1.patch"]


@pytest.mark.parametrize("followed", [True, False], ids=["beside a server", "with hooks alone"])
def test_a_message_from_another_machine_reaches_an_agent_through_its_hooks(database, project, store, clone, followed):
    create(store, "A")
    with open_store(clone) as far, BackgroundUpkeep(far) if followed else nullcontext():
        far.read()
        eventually(lambda: servers.any_alive(far.folder.path) == followed)
        session = Session("claude", clone)
        session.fire("SessionStart")
        session.start("id-api")
        session.before("id-api")
        assert session.after("id-api") == {}
        assert signals.read_signal(str(far.folder.path), "id-api")["mail"] != followed

        messages.send(Caller.person(store), "api", "Keep the TTL at 1 h")
        assert "Keep the TTL at 1 h" in context(eventually(lambda: session.after("id-api")))
