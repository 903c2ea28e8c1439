import pytest

from flybridge.store import error_log
from tests.support.clients import Client
from tests.support.crews import Member
from tests.support.projects import commit_all, write


@pytest.fixture
def client(project):
    write(project, "shop.py", "one\ntwo\nthree\n")
    write(project, ".git/info/exclude", "flybridge.toml\n")
    write(project, "flybridge.toml", "ask_before_discard = false\n")  # these are about what has really been discarded
    commit_all(project)
    with Client(project) as client:
        client.register_agent(name="lead")
        yield client
        assert [
            fault for fault in error_log.since(str(client.store.folder.path), 0) if "meant" not in fault.summary
        ] == []


@pytest.fixture
def ann(client):
    return Member(client, "ann")


@pytest.fixture
def bob(client):
    return Member(client, "bob")


@pytest.fixture
def shop(project, client):
    return project / "shop.py"
