"""What a long-lived process does by itself."""

import os

from flybridge.upkeep import background, damage
from flybridge.upkeep.background import BackgroundUpkeep, sweep_drafts
from tests.support.boards import create, edit, open_store, subjects
from tests.support.projects import write
from tests.support.servers import eventually, flybridge


def test_edits_are_adopted_and_broken_settings_are_reported_until_mended(project):
    with open_store(project) as store, BackgroundUpkeep(store):
        create(store, "A")
        edit(store, 1, subject="Typed")
        write(project, "flybridge.toml", "revew = 'human'")
        assert "Did you mean 'review'" in eventually(lambda: store.read().alerts())[0].text
        eventually(lambda: subjects(store) == ["Typed"])
        write(project, "flybridge.toml", "review = 'human'")
        eventually(lambda: not store.read().alerts())


def test_a_problem_that_was_mended_and_returns_is_reported_again(project):
    with open_store(project) as store:
        create(store, "A")
        for settings, alerts in (("revew = 1", 1), ("", 0), ("revew = 1", 1)):
            write(project, "flybridge.toml", settings)
            damage.report_settings(store)
            assert len(store.read().alerts()) == alerts


def test_a_chore_that_keeps_failing_is_reported_until_it_works(project, monkeypatch):
    def read_notes(store):
        (project / "notes").read_bytes()

    monkeypatch.setattr(background, "CHORES", (background.Chore(read_notes, 0.01, 0.01),))
    with open_store(project) as store, BackgroundUpkeep(store):
        create(store, "A")
        assert "read_notes keeps failing" in eventually(lambda: store.read().alerts())[0].text
        write(project, "notes", "")
        eventually(lambda: not store.read().alerts())


def test_a_backup_that_fails_is_in_the_queue_and_the_doctors_report_until_it_works(project, tmp_path, monkeypatch):
    in_the_way = write(tmp_path, "in the way", "")
    monkeypatch.setenv("FLYBRIDGE_DATA_HOME", str(in_the_way))
    flybridge(project, "call", "task_create", '{"subject": "A"}')
    assert "backup fails" in flybridge(project, "status").stdout
    assert str(in_the_way) in flybridge(project, "doctor", exit_code=1).stdout
    in_the_way.unlink()
    flybridge(project, "doctor")
    assert "Needs you" not in flybridge(project, "status").stdout


def test_only_our_own_old_drafts_are_swept(project):
    with open_store(project) as store:
        create(store, "A")
        ours, theirs, fresh = (write(store.folder.path, name, "") for name in (".1-2.tmp", ".notes.tmp", ".3-4.tmp"))
        for old in (ours, theirs):
            os.utime(old, (0, 0))
        sweep_drafts(store)
    assert [file.exists() for file in (ours, theirs, fresh)] == [False, True, True]
