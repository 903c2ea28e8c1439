"""What a long-lived process does by itself."""

import os

from flybridge.actions.upkeep.background import BackgroundUpkeep, sweep_drafts
from tests.support.boards import create, edit, open_store, subjects
from tests.support.projects import write
from tests.support.servers import eventually


def test_edits_are_adopted_and_broken_settings_are_reported_until_mended(project):
    with open_store(project) as store, BackgroundUpkeep(store):
        create(store, "A")
        edit(store, 1, subject="Typed")
        write(project, "flybridge.toml", "revew = 'human'")
        assert "Did you mean 'review'" in eventually(lambda: store.read().alerts())[0].text
        eventually(lambda: subjects(store) == ["Typed"])
        write(project, "flybridge.toml", "review = 'human'")
        eventually(lambda: not store.read().alerts())


def test_only_our_own_old_drafts_are_swept(project):
    with open_store(project) as store:
        create(store, "A")
        ours, theirs, fresh = (write(store.folder.path, name, "") for name in (".1-2.tmp", ".notes.tmp", ".3-4.tmp"))
        for old in (ours, theirs):
            os.utime(old, (0, 0))
        sweep_drafts(store)
    assert [file.exists() for file in (ours, theirs, fresh)] == [False, True, True]
