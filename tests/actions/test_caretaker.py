"""What a long-lived process does by itself."""

from flybridge.actions.caretaker import Caretaker
from tests.support.boards import create, edit, open_store, subjects
from tests.support.projects import write
from tests.support.servers import eventually


def test_edits_are_adopted_and_broken_settings_are_reported_until_mended(project):
    with open_store(project) as store, Caretaker(store):
        create(store, "A")
        edit(store, 1, subject="Typed")
        write(project, "flybridge.toml", "revew = 'human'")
        assert "Did you mean 'review'" in eventually(lambda: store.read().alerts())[0].text
        eventually(lambda: subjects(store) == ["Typed"])
        write(project, "flybridge.toml", "review = 'human'")
        eventually(lambda: not store.read().alerts())
