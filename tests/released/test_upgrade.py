"""A board that the released code made in format 1 opens whole and goes on, and the released code then keeps out."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from flybridge.board.task_state import hand_edits
from flybridge.board.task_state.status import change_status
from flybridge.model.errors import StorageError
from flybridge.review import settings_trust
from flybridge.store.folder import FORMAT, Folder
from flybridge.store.index.entries import RECORD_TYPES
from flybridge.store.log.segments import Log
from flybridge.store.recovery.backups import backups_of
from flybridge.upkeep import repair, shared_board
from flybridge.upkeep.triggers import COMMANDS_RUN
from tests.support.boards import assert_whole, bound_by_permissions, contents, create, open_store, run_python, subjects
from tests.support.clients import Client
from tests.support.projects import commit_all, write
from tests.support.servers import flybridge
from tests.support.sessions import Session, context
from tests.support.work import alerts_of, diff_of, finish, start, worktree_of

DONE, REVIEWED, UNAPPROVED, ISOLATED, RUNNING = range(1, 6)


def work(server, project):
    """Leaves a task in each state above, with a request to review and an alert."""
    write(project, "flybridge.toml", '[checks.tests]\nrun = "git --version"\n')
    commit_all(project)
    start(server)
    write(project, "done.py", "done = 1\n")
    server.log_milestone(task_id=DONE, message="Half", agent="ann")
    server.complete_task(task_id=DONE, agent="ann")
    write(project, "flybridge.toml", 'review = "agent"\n[checks.tests]\nrun = "git --version"\n')
    commit_all(project)
    server.register_agent(name="vera", role="verifier")
    server.complete_task(task_id=start(server, "bob"), agent="bob")
    server.split_tasks(tasks=[{"name": "Checked", "checks": ["tests"]}], agent="cy")
    server.execute_task(task_id=UNAPPROVED, agent="cy")
    server.refused("CHECK_FAILED", "complete_task", task_id=UNAPPROVED, agent="cy")
    start(server, "dee", isolate=True)
    write(next((project / ".flybridge/worktrees").iterdir()), "apart.py", "apart = 1\n")
    start(server, "eve")
    write(project, "running.py", "running = 1\n")


@pytest.fixture(scope="module")
def made(released, tmp_path_factory):
    """Such a board's log and patches, for the tests that need no more. Filled in by the first of them."""
    return tmp_path_factory.mktemp("format-1") / "board"


@pytest.fixture
def board(released, made, project):
    if not made.exists():
        with released.serve(project) as server:
            work(server, project)
            shutil.copytree(project / ".flybridge", made, ignore=shutil.ignore_patterns("cache", "worktrees"))
        shutil.rmtree(project / ".flybridge")
    return Path(shutil.copytree(made, project / ".flybridge"))


def format_of(project):
    return json.loads((project / ".flybridge/board.json").read_bytes())["format"]


def lasting(project, *, but=""):
    """Every file of the board but those that hooks and servers note things in without the lock."""
    board = project / ".flybridge"
    passing = ("cache", "activity", "snapshots", but)
    files = {file: text for file, text in contents(board).items() if not file.name.endswith(".running.json")}
    return {file: text for file, text in files.items() if file.relative_to(board).parts[0] not in passing}


def assert_has(board, export):
    for table, kind in RECORD_TYPES.items():
        records = [record.document() for record in board.every(kind) if record.key != COMMANDS_RUN]
        assert json.loads(json.dumps(records)) == export.get(table, []), table
    assert json.loads(json.dumps([event._asdict() for event in board.history.events()])) == export["events"]


def assert_upgraded(store):
    board = store.read()
    assert format_of(store.folder.root) == FORMAT
    assert [message.task_id for message in board.conversation() if message.review_request] == [REVIEWED]
    assert [alert.task_id for alert in board.alerts() if alert.unapproved] == [UNAPPROVED]
    assert_whole(store)


@pytest.mark.parametrize("shared", [False, True], ids=["local", "postgres"])
def test_a_board_in_use_is_upgraded_under_a_running_release(released, project, request, shared):
    database = request.getfixturevalue("database") if shared else None
    session = Session("claude", project)
    with released.serve(project) as old, Client(project) as new:
        work(old, project)
        released.hook(session, "SessionStart")
        released.hook(session, "UserPromptSubmit", prompt="Go on")
        old.send_message(to=session.id, text="Keep the TTL", agent="eve")
        export = json.loads(released.run(project, "export", "--format", "json").stdout)

        before = lasting(project, but="agents")  # those files gain keys, and nothing reads them back
        assert_has(new.board, export)
        assert_whole(new.store)
        assert lasting(project, but="agents") == before
        old.update_task(task_id=RUNNING, notes="Still mine", agent="eve")  # each has an index of its own
        assert new.board.task(RUNNING).notes == "Still mine"
        assert_whole(new.store)
        assert format_of(project) == 1

        settings_trust.trust(new.store, settings_trust.proposal(new.store))
        assert format_of(project) == FORMAT
        assert not database or database.run("SELECT format FROM flybridge_boards") == [(FORMAT,)]
        assert alerts_of(new, "check") == []
        assert len(list(project.glob(".flybridge/cache/index-*.sqlite"))) == 1

        before = lasting(project)
        assert "Upgrade Flybridge" in old.refused("STORAGE_ERROR", "start_workflow", name="Late")
        assert "Upgrade Flybridge" in old.refused("STORAGE_ERROR", "list_tasks")
        assert f"has format {FORMAT}" in released.run(project, "doctor", "--repair", exit_code=1).stderr
        assert released.hook(session, "PostToolBatch") == ""
        old.close()
        assert lasting(project) == before
        assert f"has format {FORMAT}" in (project / ".flybridge/cache/hook-faults.jsonl").read_text(encoding="utf-8")

        assert "Keep the TTL" in context(session.after())
        session.before(tool="Write", file_path=str(project / "seen.py"))
        assert [task.owner for task in new.board.tasks(observed_too=True) if task.observed] != []
        new.person.commit(lambda tx: change_status(tx, tx.task(REVIEWED), "cancelled", None))
        asked = [message for message in new.board.conversation() if message.review_request]
        assert [message.receipts["vera"].state for message in asked] == ["undeliverable"]
        assert "+done = 1" in diff_of(new, DONE).patch
        assert (worktree_of(new, ISOLATED) / "apart.py").exists()
        for task_id, line in ((ISOLATED, "+apart = 1"), (RUNNING, "+running = 1"), (UNAPPROVED, "")):
            finish(new, task_id)
            assert new.board.task(task_id).status == "in_review"
            assert line in diff_of(new, task_id).patch
        assert_whole(new.store)


def test_a_release_on_another_machine_stops_and_its_mirror_is_upgraded_later(released, database, project, clone):
    with released.serve(clone) as old, open_store(project) as store:
        old.split_tasks(tasks=[{"name": "Old"}])
        assert subjects(store) == ["Old"]
        old.split_tasks(tasks=[{"name": "Older"}])
        create(store, "New")
        with store.write("human") as tx:
            tx.update(tx.task(1), notes="Changed while the mirror lags")
        lines = database.run("SELECT count(*) FROM flybridge_lines")
        assert f"has format {FORMAT}. Upgrade Flybridge" in old.refused("STORAGE_ERROR", "start_workflow", name="Late")
        assert f"has format {FORMAT}" in released.run(clone, "list").stderr
    assert database.run("SELECT count(*) FROM flybridge_lines") == lines
    assert format_of(clone) == 1
    with open_store(clone) as store:
        assert subjects(store) == ["Old", "Older", "New"]
        assert format_of(clone) == FORMAT
        hand_edits.adopt_all(store)
        assert store.read().alerts() == []
        assert len(list(clone.glob(".flybridge/cache/index-*.sqlite"))) == 1
        assert_whole(store)


def test_a_read_only_board_is_read_as_it_is(board, project):
    script = "from flybridge_tui.cli import main; main()"
    before = lasting(project)
    board.chmod(0o500)
    try:
        assert "Work of eve" in run_python(project, script, "list", under=bound_by_permissions())
    finally:
        board.chmod(0o700)
    assert lasting(project) == before


@contextmanager
def failing(monkeypatch, kind, method):
    def fail(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(StorageError, match="No space"):
        patch.setattr(kind, method, fail)
        yield


@pytest.mark.parametrize(("kind", "method", "marked"), [(Folder, "write_header", 1), (Log, "append", FORMAT)])
def test_an_upgrade_that_is_cut_short_is_finished_by_the_next_write(board, project, monkeypatch, kind, method, marked):
    before = contents(board / "log")
    with open_store(project) as store, failing(monkeypatch, kind, method):
        create(store, "Lost")
    assert (format_of(project), contents(board / "log")) == (marked, before)
    with open_store(project) as store:
        create(store, "Next")
        assert_upgraded(store)


def test_a_copy_in_format_1_is_restored_as_that(released, board, project):
    released.run(project, "send", "eve", "Backed up")
    shutil.rmtree(board)
    with open_store(project) as store:
        repair.restore_board(store, backups_of(store.folder)[0])
        assert format_of(project) == 1
        assert store.read().inbox("eve")[-1].text == "Backed up"
        create(store, "Next")
        assert_upgraded(store)


def test_a_damaged_board_is_repaired_into_todays_format(board, project):
    with (board / "log/000001.jsonl").open("ab") as log:
        log.write(b"no commit\n")
    with open_store(project) as store:
        repair.repair(store)
        assert store.read().count() == RUNNING
        assert_upgraded(store)


def test_sharing_upgrades_it(board, project, database):
    with open_store(project) as store:
        shared_board.share(store)
        assert_upgraded(store)
    assert database.run("SELECT format FROM flybridge_boards") == [(FORMAT,)]


def test_a_released_export_is_imported_and_ours_is_refused_by_the_release(released, board, project, clone):
    released.run(project, "export", "--format", "json", "--output", clone / "old.json")
    flybridge(clone, "import", "old.json")
    with open_store(clone) as store, open_store(project) as original:
        assert [task.subject for task in store.read().tasks()] == subjects(original)
        assert_upgraded(store)
    flybridge(clone, "export", "--format", "json", "--output", project / "new.json")
    assert "Upgrade Flybridge" in released.run(project, "import", "new.json", exit_code=1).stderr
