import pytest

from flybridge.hosts import faults
from tests.hosts.sessions import Session
from tests.support.clients import Client


@pytest.fixture
def client(project):
    """A board, on which no hook may fail unnoticed."""
    with Client(project) as client:
        client.person.commit(lambda _: None)
        yield client
    assert faults.since(str(project / ".flybridge"), 0) == []


@pytest.fixture
def claude(project, client):
    return Session("claude", project)
