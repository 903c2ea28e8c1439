import pytest

from flybridge.store import error_log
from tests.support.clients import Client
from tests.support.crews import Member
from tests.support.projects import commit_all, write
from tests.support.wipes import SHOP


@pytest.fixture
def client(project):
    write(project, "shop.py", SHOP)
    write(project, "cart.py", "items = []\n")
    write(project, ".gitignore", ".env\nbuild/\n")
    commit_all(project)
    with Client(project) as client:
        client.register_agent(name="lead")
        yield client
        assert error_log.since(str(client.store.folder.path), 0) == []


@pytest.fixture
def ann(client):
    return Member(client, "ann")


@pytest.fixture
def bob(client):
    return Member(client, "bob")


@pytest.fixture
def shop(project, client):
    return project / "shop.py"
