"""Fixtures for the tests that run the real hook. Their folders' `conftest.py` files import them."""

import pytest

from flybridge.store import error_log
from tests.support.clients import Client
from tests.support.sessions import Session


@pytest.fixture
def client(project):
    """A board, on which no hook may fail unnoticed."""
    with Client(project) as client:
        client.person.commit(lambda _: None)
        yield client
    assert error_log.since(str(project / ".flybridge"), 0) == []


@pytest.fixture
def claude(project, client):
    return Session("claude", project)
